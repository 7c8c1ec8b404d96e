//! The text of `heap diff`.

use firsthand_record::heap::Diff;

use super::names::fit;
use super::path::{heading, retention};
use super::{Outline, Style, count, inert, signed, size, unlisted_note};

impl Outline for Diff {
    fn headline(&self, _: Style) -> String {
        let (before, after) = (&self.scope.before, &self.scope.after);
        let change = |old: u64, new: u64| new.wrapping_sub(old).cast_signed();
        format!(
            "{} and {} objects reachable, from {} to {}",
            signed(change(before.bytes_reachable, after.bytes_reachable), size),
            signed(change(before.objects_reachable, after.objects_reachable), count),
            size(before.bytes_reachable),
            size(after.bytes_reachable),
        )
    }

    fn details(&self, style: Style) -> String {
        let mut text = String::new();
        for holder in &self.holders {
            let lead = format!("{:>10}  ", signed(holder.bytes_growth.cast_signed(), size));
            text +=
                &format!("\n{}", heading(&lead, holder.shape.held_by.as_deref(), holder.shape.id.as_deref(), style));
            let [before, after] = [holder.retained_bytes_before, holder.retained_bytes_after].map(size);
            let entries = (holder.entries_before != holder.entries_after).then(|| {
                format!(", and from {} to {} entries", count(holder.entries_before), count(holder.entries_after))
            });
            text += &format!(
                "{:12}{}\n",
                "",
                style.quiet(format!("from {before} to {after}{}", entries.unwrap_or_default()))
            );
            text += &retention(&holder.shape, 12, style);
        }
        if let unlisted @ 1.. = self.scope.holders_grown.saturating_sub(self.holders.len() as u64) {
            text += &format!("\n{}\n", unlisted_note(unlisted, "holder", "--top"));
        }
        text += if self.types.is_empty() { "" } else { "\nBy type:\n" };
        for ty in &self.types {
            let counts = format!("  {} to {}", count(ty.count_before), count(ty.count_after));
            let lead = format!("{:>10} {:>11}  ", signed(ty.bytes_growth, size), signed(ty.count_growth, count));
            let name = fit(&ty.type_name, style.width.saturating_sub(lead.len() + counts.len()));
            text += &format!("{lead}{name}{}\n", style.quiet(counts));
        }
        if let unlisted @ 1.. = self.scope.types_changed - self.types.len() as u64 {
            text += &format!("\n{}\n", unlisted_note(unlisted, "changed type", "--top"));
        }
        text
    }

    fn footer(&self, style: Style) -> String {
        let (before, after) = (&self.scope.before.source, &self.scope.after.source);
        let notes =
            before.limitations.iter().chain(&after.limitations).map(|limitation| format!("Note: {limitation}."));
        let lines = [format!("Compared two heaps from {}.", after.runtime)].into_iter().chain(notes);
        lines.map(|line| style.quiet(inert(&line)) + "\n").collect()
    }
}
