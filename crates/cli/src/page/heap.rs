//! The sections of each heap question's page.

use firsthand_record::heap::{
    Census, Diff, Dups, Holders, Hop, Item, Retention, RootKind, Roots, Share, Show, Suspects, Threads, Waste,
};

use super::{Page, escaped, section, table};
use crate::render::{PathView, advice, count, counted, entry_label, item_label, multiplicity, row_noun, signed, size};

/// A framework's own hops are folded, and open on a click.
pub(super) fn path(PathView { hops, cut, shown_from, locations }: PathView<'_>) -> String {
    let hop = |(index, hop): (usize, &Hop)| {
        let mark = cut.filter(|cut| cut.hop == index).map(|cut| format!(" <mark>{}</mark>", advice(cut.remedy)));
        let places = locations.iter().filter(|found| found.hop == index);
        let places: String =
            places.map(|found| format!(" <code>{}</code>", escaped(&found.location.to_string()))).collect();
        let leads_to = escaped(hop.leads_to.as_deref().unwrap_or_default());
        format!(
            "<li><code>{}</code> <span>{leads_to}</span>{}{places}",
            escaped(&hop.reference),
            mark.unwrap_or_default()
        )
    };
    let items: Vec<_> = hops.iter().enumerate().map(hop).collect();
    let (folded, shown) = items.split_at(shown_from.min(items.len()));
    let folded = (!folded.is_empty()).then(|| {
        format!("<details><summary>{} framework hops</summary><ol>{}</ol></details>", folded.len(), folded.concat())
    });
    format!("{}<ol>{}</ol>", folded.unwrap_or_default(), shown.concat())
}

/// A figure and what it is of, over the path that holds that.
fn card(figure: &str, name: &str, kind: &RootKind, view: PathView<'_>, notes: &[String]) -> String {
    let notes: Vec<_> = notes.iter().filter(|note| !note.is_empty()).map(|note| escaped(note)).collect();
    format!(
        "<article><h3><b>{figure}</b> {} <small>{}</small></h3>{}<p class=\"note\">{}</p></article>\n",
        escaped(name),
        escaped(&kind.to_string()),
        path(view),
        notes.join("<br>"),
    )
}

fn shape_card(figure: &str, name: &str, shape: &Retention, note: String) -> String {
    card(figure, name, &shape.kind, shape.into(), &[note, holder_note(shape.held_by.as_ref(), shape.id.as_ref())])
}

fn holder_note(held_by: Option<&String>, id: Option<&String>) -> String {
    held_by.zip(id).map(|(held_by, id)| format!("Held by {held_by}. Id {id}")).unwrap_or_default()
}

fn contents_note(shares: &[Share]) -> String {
    let parts = shares.iter().map(|part| format!("{} in {} × {}", size(part.bytes), count(part.count), part.type_name));
    format!("Holds {}", parts.collect::<Vec<_>>().join(", "))
}

impl Page for Roots {
    fn sections(&self) -> String {
        let shapes =
            self.retained.iter().flat_map(|retained| retained.roots.iter().map(|shape| (&retained.type_name, shape)));
        let holders = self.holders.iter().filter(|_| self.scope.holders_found > 1);
        section("Retention paths", shapes, |(name, shape)| {
            shape_card(&count(shape.instances), name, shape, String::new())
        }) + &section("Holders that must all let go", holders, |holder| {
            let note = format!(
                "Alone it frees {}, {}",
                counted(holder.frees_alone, "instance"),
                size(holder.frees_alone_bytes)
            );
            shape_card(&count(holder.shape.instances), &holder.shape.holder_name(), &holder.shape, note)
        })
    }
}

impl Page for Census {
    fn sections(&self) -> String {
        let rows = self.rows.iter().map(|row| {
            let reachable = &row.reachable;
            let retained = row.retained_bytes.map(size).unwrap_or_default();
            let garbage = [count(row.garbage_count), size(row.garbage_bytes)];
            (retained, [count(reachable.count), size(reachable.bytes)], garbage, reachable.type_name.clone())
        });
        let noun = row_noun(self)[..1].to_uppercase() + &row_noun(self)[1..];
        let title = format!("{noun}s");
        if self.rows.iter().any(|row| row.retained_bytes.is_some()) {
            let rows = rows.map(|(retained, [objects, bytes], _, name)| [retained, objects, bytes, name]);
            return table(&title, ["Retained", "Reachable", "Size", &noun], rows);
        }
        let rows = rows.map(|(_, [objects, bytes], [garbage, garbage_bytes], name)| {
            [objects, bytes, garbage, garbage_bytes, name]
        });
        table(&title, ["Reachable", "Size", "Garbage", "Size", &noun], rows)
    }
}

impl Page for Suspects {
    fn sections(&self) -> String {
        section("Where memory accumulates", &self.suspects, |suspect| {
            let notes = [contents_note(&suspect.contents), holder_note(suspect.held_by.as_ref(), suspect.id.as_ref())];
            let name = multiplicity(suspect).replace(" x ", " × ") + &suspect.type_name;
            card(&size(suspect.retained_bytes), &name, &suspect.kind, suspect.into(), &notes)
        })
    }
}

impl Page for Dups {
    fn sections(&self) -> String {
        let rows = self.findings.iter().map(|finding| {
            let value = finding.value.as_ref().map(|value| format!("  \"{value}\"")).unwrap_or_default();
            [
                size(finding.wasted_bytes),
                count(finding.count),
                count(finding.distinct_values),
                finding.holder.clone() + &value,
            ]
        });
        table("Duplicate strings", ["Wasted", "Strings", "Values", "Held by"], rows)
    }
}

impl Page for Diff {
    fn sections(&self) -> String {
        let rows = self.types.iter().map(|ty| {
            [
                signed(ty.bytes_growth, size),
                signed(ty.count_growth, count),
                count(ty.count_before),
                count(ty.count_after),
                ty.type_name.clone(),
            ]
        });
        section("Growth by holder", &self.holders, |holder| {
            let note = format!("From {} to {}", size(holder.retained_bytes_before), size(holder.retained_bytes_after));
            shape_card(&format!("+{}", size(holder.bytes_growth)), &holder.type_name, &holder.shape, note)
        }) + &table("Growth by type", ["Size", "Objects", "Before", "After", "Type"], rows)
    }
}

impl Page for Show {
    fn sections(&self) -> String {
        let object = &self.object;
        let row = |name: &str, item: &Item| {
            let label = if name.is_empty() { item_label(item) } else { format!("{name}: {}", item_label(item)) };
            [item.retained_bytes.map(size).unwrap_or_default(), item.id.clone().unwrap_or_default(), label]
        };
        let entries = object.entries.iter().flat_map(|entry| {
            entry.values.iter().map(move |value| row(&(entry_label(entry) + &value.name), &value.item))
        });
        section("Path", &object.retention, |shape| {
            shape_card(&size(object.bytes), &object.item.type_name, shape, String::new())
        }) + &table(
            "Fields",
            ["Retained", "Id", "Field"],
            object.fields.iter().map(|field| row(&field.name, &field.item)),
        ) + &table("First entries", ["Retained", "Id", "Entry"], entries)
            + &table("Largest children", ["Retained", "Id", "Type"], object.children.iter().map(|child| row("", child)))
    }
}

impl Page for Holders {
    fn sections(&self) -> String {
        let rows = self.holders.iter().map(|row| {
            [count(row.references), count(row.objects), row.id.clone().unwrap_or_default(), row.held_by.clone()]
        });
        table("Holders", ["References", "Objects", "Id", "Held by"], rows)
    }
}

impl Page for Threads {
    fn sections(&self) -> String {
        section("Stacks", &self.threads, |group| {
            let frames = group.frames.iter().map(|frame| {
                let locals = frame.locals.iter().map(|local| {
                    format!(
                        " <mark>{} in {} × {}</mark>",
                        size(local.retained_bytes),
                        count(local.count),
                        escaped(&local.type_name)
                    )
                });
                let place = escaped(&frame.location.as_ref().map(ToString::to_string).unwrap_or_default());
                format!(
                    "<li><code>{}</code> <span>{place}</span>{}",
                    escaped(&frame.method),
                    locals.collect::<String>()
                )
            });
            format!(
                "<article><h3><b>{}</b> {} <small>{}</small></h3><ol>{}</ol><p class=\"note\">{}</p></article>\n",
                size(group.retained_bytes),
                counted(group.count, "thread"),
                escaped(&group.names.join(", ")),
                frames.collect::<String>(),
                escaped(&contents_note(&group.contents)),
            )
        })
    }
}

impl Page for Waste {
    fn sections(&self) -> String {
        let rows = self.findings.iter().map(|found| {
            [
                size(found.wasted_bytes),
                count(found.count),
                format!("{} {} in {}", found.kind.label(), found.type_name, found.holder),
            ]
        });
        table("Waste", ["Wasted", "Objects", "What, and held by"], rows)
    }
}
