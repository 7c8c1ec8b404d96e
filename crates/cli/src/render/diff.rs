//! The text of `heap diff`.

use firsthand_record::heap::Diff;

use super::path::path;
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
        for ty in &self.types {
            let counts = style.quiet(format!("{} to {}", count(ty.count_before), count(ty.count_after)));
            let (bytes, objects) = (signed(ty.bytes_growth, size), signed(ty.count_growth, count));
            text += &format!("\n{bytes:>10} {objects:>11}  {}  {counts}\n", inert(&ty.type_name));
            for gained in &ty.shapes {
                text += &format!(
                    "{:>22}  {}\n",
                    signed(gained.growth.cast_signed(), count),
                    inert(&gained.shape.kind.to_string())
                );
                text += &path(&gained.shape.path, gained.shape.cut, 24, style);
            }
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
