//! The text of `heap suspects`.

use firsthand_record::heap::{Suspect, Suspects};

use super::path::{PathView, contents, heading, retention};
use super::{Outline, Style, count, provenance, size, unlisted_note};

impl Outline for Suspects {
    fn headline(&self, _: Style) -> String {
        let scope = &self.scope;
        format!("{} is reachable, in {} objects", size(scope.bytes_reachable), count(scope.objects_reachable))
    }

    fn details(&self, style: Style) -> String {
        let (scope, mut text) = (&self.scope, String::new());
        for suspect in &self.suspects {
            let share = 100.0 * suspect.retained_bytes as f64 / scope.bytes_reachable.max(1) as f64;
            let lead = format!("{:>9} {share:>3.0}%  {}", size(suspect.retained_bytes), multiplicity(suspect));
            text += &format!("\n{}", style.line(&lead, &suspect.type_name));
            text += &heading(
                &format!("{:16}{} ", "", if suspect.shared { "shared by" } else { "held by" }),
                suspect.held_by.as_deref(),
                suspect.id.as_deref(),
                style,
            );
            text += &(retention(suspect, 16, style) + &contents(&suspect.contents, 16, style));
            if let Some(own) = suspect.own_bytes.filter(|&own| own < suspect.retained_bytes) {
                let note = format!("and   {:>9} in other suspects", size(suspect.retained_bytes - own));
                text += &format!("{:16}{}\n", "", style.quiet(note));
            }
        }
        text += &format!("\n{:>9}       in none of these\n", size(scope.bytes_in_no_listed_suspect));
        if let unlisted @ 1.. = scope.suspects_found - self.suspects.len() as u64 {
            text += &format!("\n{}\n", unlisted_note(unlisted, "suspect", "--top"));
        }
        text
    }

    fn footer(&self, style: Style) -> String {
        provenance(&self.scope.source, self.scope.objects_on_heap, style)
    }
}

/// What comes before a suspect's type.
pub(crate) fn multiplicity(suspect: &Suspect) -> String {
    let times = if suspect.instances > 1 { format!("{} x ", count(suspect.instances)) } else { String::new() };
    times + if suspect.dead_loader { "dead loader " } else { "" }
}

impl<'a> From<&'a Suspect> for PathView<'a> {
    fn from(suspect: &'a Suspect) -> Self {
        Self { hops: &suspect.path, cut: suspect.cut, shown_from: suspect.shown_from, locations: &suspect.locations }
    }
}
