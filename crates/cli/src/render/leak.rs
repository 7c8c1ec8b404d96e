//! The text of `leak`.

use firsthand_record::leak::{Finding, Leaks, Verdict};

use super::path::path;
use super::{Outline, Style, count, inert, provenance, tree_note};

const LEVELS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const MAX_SPARKS: usize = 32;

impl Outline for Leaks {
    fn headline(&self, style: Style) -> String {
        let leaked = self.all().filter(|finding| finding.leaked).count();
        let (verdict, what) = match self.verdict() {
            Verdict::Leaking => (style.bad("LEAKING"), format!("{leaked} leak{}", if leaked == 1 { "" } else { "s" })),
            Verdict::Saturating => (style.good("SATURATING"), "growth came to an end".to_owned()),
            Verdict::Steady if self.scope.suspects.is_empty() => (style.good("STEADY"), "nothing piled up".to_owned()),
            Verdict::Steady => (style.good("STEADY"), "no suspect piled up".to_owned()),
        };
        format!("{verdict}  {what} in {} rounds of {}", count(self.scope.rounds.into()), inert(&self.scenario))
    }

    fn details(&self, style: Style) -> String {
        let finding = |finding: &Finding| {
            let (name, curve) = (inert(&finding.type_name), sparkline(&finding.series));
            let name = if finding.leaked { style.bad(name) } else { name };
            let (baseline, last) = (count(finding.baseline), count(finding.last));
            let mut text = format!("\n  {name}  {curve}  {baseline} to {last}, {}\n", rate(finding));
            let rule = finding.leaked.then(|| finding.rule.clone());
            let holder = finding.held_by.as_ref().map(|field| format!("held by {field}"));
            let facts: Vec<_> = [rule, holder, place(finding)].into_iter().flatten().collect();
            if !facts.is_empty() {
                text += &format!("  {}\n", inert(&facts.join("  ")));
            }
            text + &path(&finding.path, finding.cut.filter(|_| finding.leaked), 4, style)
        };
        self.all().map(finding).collect()
    }

    fn footer(&self, style: Style) -> String {
        let advice = (self.verdict() == Verdict::Leaking).then(|| {
            let rounds = 2 * self.iterations;
            style.quiet(format!("A cache that takes over {rounds} rounds to fill looks the same: raise `iterations`."))
                + "\n"
        });
        let objects = self.scope.objects_reachable.last().copied().unwrap_or(0);
        let changed = tree_note(self.tree.as_ref(), style).map(|note| note + "\n");
        provenance(&self.scope.source, objects, style) + &changed.unwrap_or_default() + &advice.unwrap_or_default()
    }
}

pub(crate) fn rate(finding: &Finding) -> String {
    match finding.verdict {
        Verdict::Leaking => format!("{:+} per round", (finding.growth_per_iteration * 100.0).round() / 100.0),
        Verdict::Saturating => "then flat".to_owned(),
        Verdict::Steady => "steady".to_owned(),
    }
}

pub(crate) fn place(finding: &Finding) -> Option<String> {
    let line = if finding.line == 0 { String::new() } else { format!(":{}", finding.line) };
    (!finding.location.is_empty()).then(|| format!("{}{line}", finding.location))
}

pub(super) fn sparkline(series: &[u64]) -> String {
    let (low, high) = (series.iter().min().unwrap_or(&0), series.iter().max().unwrap_or(&0));
    let level = |rounds: &[u64]| {
        LEVELS[(u128::from(rounds[rounds.len() - 1] - low) * 7 / u128::from(high - low).max(1)) as usize]
    };
    series.chunks(series.len().div_ceil(MAX_SPARKS).max(1)).map(level).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sparkline_spans_its_series_and_fits_a_line() {
        assert_eq!([&[10, 11, 17, 17][..], &[5, 5]].map(sparkline), ["▁▂██", "▁▁"]);
        assert_eq!(sparkline(&Vec::from_iter(0..3200)).chars().count(), MAX_SPARKS);
    }
}
