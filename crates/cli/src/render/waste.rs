//! The text of `heap waste`.

use firsthand_record::heap::Waste;

use super::path::heading;
use super::{Outline, Style, count, provenance, size, unlisted_note};

impl Outline for Waste {
    fn headline(&self, style: Style) -> String {
        let total = format!("{} is in spare room, equal arrays and boxes", size(self.scope.wasted_bytes));
        match self.scope.findings_found {
            0 => format!(
                "{}  {total}, and no field wastes {}",
                style.good("NO FINDINGS"),
                size(self.scope.min_wasted_bytes)
            ),
            _ => format!("{}  {total}", style.bad("WASTED")),
        }
    }

    fn details(&self, style: Style) -> String {
        let mut text = String::new();
        for finding in &self.findings {
            let lead = format!("{:>9}  {} {} ", size(finding.wasted_bytes), count(finding.count), finding.kind.label());
            text += &format!("\n{}", style.line(&lead, &finding.type_name));
            text += &heading(&format!("{:11}held by ", ""), Some(&finding.holder), Some(&finding.id), style);
        }
        if let unlisted @ 1.. = self.scope.findings_found - self.findings.len() as u64 {
            text += &format!("\n{}\n", unlisted_note(unlisted, "finding", "--top"));
        }
        text
    }

    fn footer(&self, style: Style) -> String {
        provenance(&self.scope.source, self.scope.objects_on_heap, style)
    }
}
