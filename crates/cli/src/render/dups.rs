//! The text of `heap dups`.

use firsthand_record::heap::Dups;

use super::{Outline, Style, count, inert, provenance, size, unlisted_note};

impl Outline for Dups {
    fn headline(&self, style: Style) -> String {
        let scope = &self.scope;
        let total =
            format!("{} of {} strings is wasted on copies", size(scope.wasted_bytes), count(scope.strings_compared));
        match scope.findings_found {
            0 => format!(
                "{}  {total}, and no value or field wastes {}",
                style.good("NO FINDINGS"),
                size(scope.min_wasted_bytes)
            ),
            _ => format!("{}  {total}", style.bad("DUPLICATED")),
        }
    }

    fn details(&self, style: Style) -> String {
        let line = |wasted: &str, strings: &str, values: &str, holder: &str| {
            format!("{wasted:>9} {strings:>11} {values:>9}  {holder}")
        };
        let mut text = String::new();
        if !self.findings.is_empty() {
            text += &format!("\n{}\n", style.quiet(line("wasted", "strings", "values", "held by")));
        }
        for finding in &self.findings {
            text += &line(
                &size(finding.wasted_bytes),
                &count(finding.count),
                &count(finding.distinct_values),
                &inert(&finding.holder),
            );
            text.extend(finding.value.iter().map(|value| format!("  \"{}\"", inert(value))));
            text += "\n";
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
