//! The text of `heap census`.

use firsthand_record::heap::Census;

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
        let line = |[objects, bytes, garbage, garbage_bytes]: [String; 4], name: &str| {
            format!("{objects:>13} {bytes:>9} {garbage:>13} {garbage_bytes:>9}  {name}")
        };
        text += &(style.quiet(line(["reachable", "size", "garbage", "size"].map(str::to_owned), "type")) + "\n");
        for row in &self.rows {
            let reachable = &row.reachable;
            let figures =
                [count(reachable.count), size(reachable.bytes), count(row.garbage_count), size(row.garbage_bytes)];
            text += &(line(figures, &inert(&reachable.type_name)) + "\n");
        }
        let on_heap = self.rows.iter().filter(|row| row.reachable.count + row.garbage_count > 0).count() as u64;
        if scope.types_on_heap > on_heap {
            text += &format!("\n{}\n", unlisted_note(scope.types_on_heap - on_heap, "type", "--top"));
        }
        text
    }

    fn footer(&self, style: Style) -> String {
        provenance(&self.scope.source, self.scope.objects_on_heap, style)
    }
}
