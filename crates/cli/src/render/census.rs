//! The text of `heap census`.

use firsthand_record::heap::{Census, Grouping};

use super::{Outline, Style, count, inert, provenance, size, unlisted_note};

impl Outline for Census {
    fn headline(&self, style: Style) -> String {
        let scope = &self.scope;
        let mut text = String::new();
        for limit in &scope.limits {
            let state = if limit.is_exceeded() { style.bad("EXCEEDED") } else { style.good("WITHIN") };
            let (name, max) = (inert(&limit.type_name), count(limit.max));
            text += &format!("{state}  {} {name} reachable, at most {max} allowed\n", count(limit.count));
        }
        text += if scope.limits.is_empty() { "" } else { "\n" };
        text + &format!(
            "{} of {} objects are reachable: {} of {} ({:.1}%)",
            count(scope.objects_reachable),
            count(scope.objects_on_heap),
            size(scope.bytes_reachable),
            size(scope.bytes_on_heap),
            scope.retained_share_pct,
        )
    }

    fn details(&self, style: Style) -> String {
        let (scope, mut text) = (&self.scope, "\n".to_owned());
        let has_retained = scope.type_name.is_some() || scope.grouped_by.is_some();
        let line = |retained: &str, [objects, bytes, garbage, garbage_bytes]: [String; 4], name: &str| {
            let retained = if has_retained { format!("{retained:>9}") } else { String::new() };
            style.line(&format!("{retained}{objects:>13} {bytes:>9} {garbage:>13} {garbage_bytes:>9}  "), name)
        };
        let noun = row_noun(self);
        text += &(style
            .quiet(line("retained", ["reachable", "size", "garbage", "size"].map(str::to_owned), noun).trim_end())
            + "\n");
        for row in &self.rows {
            let reachable = &row.reachable;
            let figures =
                [count(reachable.count), size(reachable.bytes), count(row.garbage_count), size(row.garbage_bytes)];
            text += &line(&row.retained_bytes.map(size).unwrap_or_default(), figures, &reachable.type_name);
        }
        let on_heap = self.rows.iter().filter(|row| row.reachable.count + row.garbage_count > 0).count() as u64;
        if scope.types_on_heap > on_heap {
            let note = unlisted_note(scope.types_on_heap - on_heap, noun, "--top");
            text += &format!("\n{} in {note}\n", size(scope.bytes_unlisted));
        }
        text
    }

    fn footer(&self, style: Style) -> String {
        provenance(&self.scope.source, self.scope.objects_on_heap, style)
    }
}

pub(crate) fn row_noun(census: &Census) -> &'static str {
    match census.scope.grouped_by {
        None => "type",
        Some(Grouping::Namespace) => "namespace",
        Some(Grouping::Module) => "module",
        Some(Grouping::Loader) => "loader",
    }
}
