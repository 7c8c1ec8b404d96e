//! The text of `heap holders`.

use firsthand_record::heap::Holders;

use super::names::{fit, fit_member};
use super::path::heading;
use super::{Outline, Style, count, counted, provenance, unlisted_note};

impl Outline for Holders {
    fn headline(&self, style: Style) -> String {
        let scope = &self.scope;
        let which = scope.id.clone().unwrap_or_else(|| format!("{} reachable", count(scope.instances_reachable)));
        let lead = format!("{} to {which} ", counted(scope.references, "reference"));
        let name = fit(&scope.type_name, style.width.saturating_sub(lead.len()));
        lead + &name + if scope.id.is_some() && scope.instances_reachable == 0 { ", which is garbage" } else { "" }
    }

    fn details(&self, style: Style) -> String {
        let mut text = String::new();
        if !self.holders.is_empty() {
            text += &format!("\n{}\n", style.quiet(format!("{:>11} {:>11}  held by", "references", "objects")));
        }
        for row in &self.holders {
            let objects = if row.objects == 0 { "root".to_owned() } else { count(row.objects) };
            text += &heading(
                &format!("{:>11} {objects:>11}  ", count(row.references)),
                Some(&row.held_by),
                row.id.as_deref(),
                style,
            );
            if row.objects > 0 && !row.held_by.starts_with(&row.holder) && row.held_by != row.member {
                let inside = format!(
                    "{}{}{}",
                    row.holder,
                    if row.member == "[]" { "" } else { "." },
                    row.member.trim_start_matches("[]")
                );
                let fit = if row.member == "[]" { fit } else { fit_member };
                text += &format!("{:27}{}\n", "", style.quiet(format!("in {}", fit(&inside, style.width - 30))));
            }
        }
        if let unlisted @ 1.. = self.scope.holders_found - self.holders.len() as u64 {
            text += &format!("\n{}\n", unlisted_note(unlisted, "holder", "--top"));
        }
        text
    }

    fn footer(&self, style: Style) -> String {
        provenance(&self.scope.source, self.scope.objects_on_heap, style)
    }
}
