//! The text of `heap show`.

use firsthand_record::heap::{Item, Show, ShownEntry};

use super::names::{fit, source_place};
use super::path::retention;
use super::{Outline, Style, count, counted, inert, provenance, size, unlisted_note};

const MAX_NAME_WIDTH: usize = 32;

impl Outline for Show {
    fn headline(&self, style: Style) -> String {
        let (object, item) = (&self.object, &self.object.item);
        let retained = item.retained_bytes.map_or("is garbage".to_owned(), |bytes| format!("retains {}", size(bytes)));
        let length = object.length.map(|length| format!(", length {}", count(length))).unwrap_or_default();
        let room = object.capacity.map(|capacity| format!(" with room for {}", count(capacity))).unwrap_or_default();
        let name = fit(&item.type_name, style.width);
        format!(
            "{name}\n{} {retained} ({} itself){length}{room}",
            item.id.as_deref().unwrap_or_default(),
            size(object.bytes)
        )
    }

    fn details(&self, style: Style) -> String {
        let (scope, object, mut text) = (&self.scope, &self.object, String::new());
        text.extend(object.item.value.iter().map(|value| inert(value) + "\n"));
        text.extend(object.location.iter().map(|location| source_place(location, style.width) + "\n"));
        text.extend(object.retention.iter().map(|shape| format!("\nPath\n{}", retention(shape, 2, style))));

        let fields = object.fields.iter().map(|field| (field.name.clone(), &field.item));
        text += &section("Fields", fields.collect(), style);
        if let unlisted @ 1.. = scope.fields_found - object.fields.len() as u64 {
            text += &format!("  and {} that retain less\n", counted(unlisted, "field"));
        }
        let entries = object.entries.iter().flat_map(|entry| {
            let label = move |name: &str| entry_label(entry) + if name.is_empty() { "" } else { "." } + name;
            let key = entry.key.iter().filter(|_| entry.values.is_empty()).map(move |key| (label(""), key));
            key.chain(entry.values.iter().map(move |value| (label(&value.name), &value.item)))
        });
        text += &section("First entries", entries.collect(), style);
        text +=
            &section("Largest children", object.children.iter().map(|child| (String::new(), child)).collect(), style);
        if let unlisted @ 1.. = scope.children_found - object.children.len() as u64 {
            text += &format!("  {}\n", unlisted_note(unlisted, "object", "--top"));
        }
        text + if scope.shows_values { "" } else { "\nValues and keys are hidden; --show-values shows them.\n" }
    }

    fn footer(&self, style: Style) -> String {
        provenance(&self.scope.source, self.scope.objects_on_heap, style)
    }
}

fn section(title: &str, rows: Vec<(String, &Item)>, style: Style) -> String {
    let widest = MAX_NAME_WIDTH.min(style.width / 4);
    let names: Vec<_> = rows.iter().map(|(name, _)| fit(name, widest)).collect();
    let column = names.iter().map(|name| name.chars().count()).max().unwrap_or(0);
    let id_column = rows.iter().filter_map(|(_, item)| item.id.as_ref()).map(String::len).max().unwrap_or(0);
    let row = |((_, item), name): (&(String, &Item), &String)| {
        let (retained, id) =
            (item.retained_bytes.map(size).unwrap_or_default(), item.id.as_deref().unwrap_or_default());
        let lead = format!("  {retained:>9}  {id:id_column$}  {name:column$}{}", if column > 0 { "  " } else { "" });
        let value = item.value.as_deref().map(|value| format!(" {}", inert(value))).unwrap_or_default();
        format!("{}{value}\n", style.line(&lead, &item.type_name).trim_end())
    };
    if rows.is_empty() {
        String::new()
    } else {
        format!("\n{title}\n{}", rows.iter().zip(&names).map(row).collect::<String>())
    }
}

/// Its index or its key, in brackets.
pub(crate) fn entry_label(entry: &ShownEntry) -> String {
    let key = entry.key.as_ref().map(|key| key.value.clone().unwrap_or_else(|| fit(&key.type_name, 0)));
    format!("[{}]", key.or(entry.index.map(|index| index.to_string())).unwrap_or_default())
}

/// Its type, and its value if that is shown.
pub(crate) fn item_label(item: &Item) -> String {
    item.value.as_ref().map_or_else(|| item.type_name.clone(), |value| format!("{} {value}", item.type_name))
}
