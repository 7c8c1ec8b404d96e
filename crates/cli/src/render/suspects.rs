//! The text of `heap suspects`.

use firsthand_record::heap::Suspects;

use super::path::{brief, path};
use super::{Outline, Style, count, inert, provenance, size, unlisted_note};

impl Outline for Suspects {
    fn headline(&self, _: Style) -> String {
        let scope = &self.scope;
        format!("{} is reachable, in {} objects", size(scope.bytes_reachable), count(scope.objects_reachable))
    }

    fn details(&self, style: Style) -> String {
        let (scope, mut text) = (&self.scope, String::new());
        for suspect in &self.suspects {
            let share = 100.0 * suspect.retained_bytes as f64 / scope.bytes_reachable.max(1) as f64;
            let crowd = if suspect.instances > 1 { format!("{} x ", count(suspect.instances)) } else { String::new() };
            text +=
                &format!("\n{:>9} {share:>3.0}%  {crowd}{}\n", size(suspect.retained_bytes), inert(&suspect.type_name));
            text += &path(&suspect.path, None, 16, style);
            for (part, lead) in suspect.contents.iter().zip(["holds"].into_iter().chain(std::iter::repeat(""))) {
                let line = format!(
                    "{lead:5} {:>9} in {} x {}",
                    size(part.bytes),
                    count(part.count),
                    brief(&inert(&part.type_name))
                );
                text += &format!("{:16}{}\n", "", style.quiet(line));
            }
        }
        if let unlisted @ 1.. = scope.suspects_found - self.suspects.len() as u64 {
            text += &format!("\n{}\n", unlisted_note(unlisted, "suspect", "--top"));
        }
        text
    }

    fn footer(&self, style: Style) -> String {
        provenance(&self.scope.source, self.scope.objects_on_heap, style)
    }
}
