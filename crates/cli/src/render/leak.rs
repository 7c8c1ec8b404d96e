//! The text of `leak`.

use firsthand_record::leak::{Coverage, Deed, Finding, Growth, Ignored, Leaks, Metric, Verdict};

use super::path::{PathView, retention};
use super::{Outline, Style, count, inert, provenance, size, tree_note};

const LEVELS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const MAX_SPARKS: usize = 32;
/// No budget gives a cache more.
const FULL_ROUNDS_FOR_CACHES: u32 = 500;
/// The record has all that grows with a leak.
const MAX_ALSO: usize = 3;

impl Outline for Leaks {
    fn headline(&self, style: Style) -> String {
        let leaked = self.all().filter(|finding| finding.leaked).count();
        let (verdict, what) = match self.verdict() {
            Verdict::Leaking => (style.bad("LEAKING"), format!("{leaked} leak{}", if leaked == 1 { "" } else { "s" })),
            Verdict::Saturating => (style.good("SATURATING"), "growth came to an end".to_owned()),
            Verdict::Steady if self.ignored.iter().any(|entry| !entry.is_built_in && !entry.growth.is_empty()) => {
                (style.good("STEADY"), "only what is ignored piled up".to_owned())
            }
            Verdict::Steady if self.scope.suspects.is_empty() => (style.good("STEADY"), "nothing piled up".to_owned()),
            Verdict::Steady => (style.good("STEADY"), "no suspect piled up".to_owned()),
        };
        format!("{verdict}  {what} in {} rounds of {}", count(self.scope.rounds.into()), inert(&self.scenario))
    }

    fn details(&self, style: Style) -> String {
        let looks = self.scope.looks();
        let finding = |finding: &Finding| {
            let (name, curve) = (inert(&finding.type_name), sparkline(&evenly(&finding.series, &looks)));
            let name = if finding.leaked { style.bad(name) } else { name };
            let text = format!("\n  {name}  {curve}  {}, {}\n", span(&finding.growth()), rate(finding));
            let rule = finding.leaked.then(|| finding.rule.clone());
            let holder = finding.held_by.as_ref().map(|field| format!("held by {field}"));
            let declared =
                place(finding).filter(|_| finding.sites.is_empty() && finding.verdict != Verdict::Saturating);
            let facts = Vec::from_iter([rule, holder, declared].into_iter().flatten()).join("  ");
            let also =
                finding.also.iter().take(MAX_ALSO).map(|growth| style.quiet(inert(&format!("with {}", brief(growth)))));
            let lines =
                [inert(&facts)].into_iter().chain(sites(finding).map(|sites| style.action(inert(&sites)))).chain(also);
            let lines: String = lines.filter(|line| !line.is_empty()).map(|line| format!("  {line}\n")).collect();
            text + &lines + &retention(finding, 4, style)
        };
        let accepted = self
            .ignored
            .iter()
            .filter(|entry| !entry.is_built_in)
            .map(|entry| format!("\n  {}\n", inert(&ignored(entry))));
        self.all().map(finding).chain(accepted).collect()
    }

    fn footer(&self, style: Style) -> String {
        let advice = (self.verdict() == Verdict::Leaking).then(|| {
            let (rounds, is_dense) = (self.scope.rounds_for_caches, self.scope.looks().get(1) == Some(&1));
            let remedy = match rounds {
                _ if is_dense => "raise `iterations`",
                ..FULL_ROUNDS_FOR_CACHES => "raise `budget`, or `ignore` it",
                _ => "`ignore` it in the scenario",
            };
            format!("A cache that takes over {} rounds to fill looks the same: {remedy}.", count(rounds.into()))
        });
        let notes =
            self.scope.coverage.iter().flat_map(coverage).chain(advice).map(|note| style.quiet(inert(&note)) + "\n");
        let objects = self.scope.objects_reachable.last().copied().unwrap_or(0);
        let changed = tree_note(self.tree.as_ref(), style).map(|note| note + "\n");
        provenance(&self.scope.source, objects, style) + &changed.unwrap_or_default() + &notes.collect::<String>()
    }
}

pub(crate) fn amount(value: u64, metric: Metric) -> String {
    if metric.is_in_bytes() { size(value) } else { count(value) }
}

fn span(Growth { baseline, last, metric, .. }: &Growth) -> String {
    let unit = if *metric == Metric::Entries { " entries" } else { "" };
    format!("{} to {}{unit}", amount(*baseline, *metric), amount(*last, *metric))
}

pub(crate) fn brief(growth: &Growth) -> String {
    format!("{} from {}, held by {}", growth.type_name, span(growth), growth.held_by)
}

pub(crate) fn rate(finding: &Finding) -> String {
    let rate = finding.growth_per_iteration;
    match finding.verdict {
        Verdict::Leaking if finding.metric.is_in_bytes() => format!("+{} per round", size(rate.round() as u64)),
        Verdict::Leaking => format!("{:+} per round", (rate * 100.0).round() / 100.0),
        Verdict::Saturating => "then flat".to_owned(),
        Verdict::Steady => "steady".to_owned(),
    }
}

pub(crate) fn sites(finding: &Finding) -> Option<String> {
    let verb = |deed| if deed == Deed::Stores { "stored" } else { "made" };
    let sites: Vec<_> = finding.sites.iter().map(|site| format!("{} at {}", verb(site.does), site.location)).collect();
    (!sites.is_empty()).then(|| sites.join(", "))
}

pub(crate) fn ignored(Ignored { holder, reason, growth, .. }: &Ignored) -> String {
    let what = Vec::from_iter(growth.iter().map(brief)).join("; ");
    format!("Ignored {holder} ({reason}): {}", if what.is_empty() { "no such holder grew" } else { &what })
}

/// A sentence for what was measured in one part, and one for each reason why something was not.
pub(crate) fn coverage(Coverage { name, measured, not_measured, .. }: &Coverage) -> Vec<String> {
    let list = |metrics: &[Metric]| Vec::from_iter(metrics.iter().map(|metric| metric.name())).join(", ");
    let omissions = not_measured.iter().map(|omission| match measured.is_empty() {
        true => format!("Not measured: {name}, since {}.", omission.reason),
        false => format!("Not measured in {name}: {}, since {}.", list(&omission.metrics), omission.reason),
    });
    (!measured.is_empty())
        .then(|| format!("Measured in {name}: {}.", list(measured)))
        .into_iter()
        .chain(omissions)
        .collect()
}

/// A series as if its looks were evenly spaced, with straight lines between them.
fn evenly(series: &[u64], looks: &[u32]) -> Vec<u64> {
    let Some(&rounds) = looks.last().filter(|&&rounds| looks.len() == series.len() && rounds as usize >= looks.len())
    else {
        return series.to_vec();
    };
    let at = |step: u32| {
        let round = f64::from(rounds) * f64::from(step) / 15.0;
        let next = looks.partition_point(|&look| f64::from(look) < round).clamp(1, looks.len() - 1);
        let share = (round - f64::from(looks[next - 1])) / f64::from(looks[next] - looks[next - 1]);
        (series[next - 1] as f64 * (1.0 - share) + series[next] as f64 * share).round() as u64
    };
    (0..16).map(at).collect()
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

impl<'a> From<&'a Finding> for PathView<'a> {
    fn from(finding: &'a Finding) -> Self {
        Self {
            hops: &finding.path,
            cut: finding.cut.filter(|_| finding.leaked),
            shown_from: finding.shown_from,
            locations: &[],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sparkline_spans_its_series_and_fits_a_line() {
        assert_eq!([&[10, 11, 17, 17][..], &[5, 5]].map(sparkline), ["▁▂██", "▁▁"]);
        assert_eq!(sparkline(&evenly(&[0, 10, 70, 70], &[0, 10, 70, 150])), "▁▂▃▄▅▆▇█████████");
        assert_eq!(sparkline(&Vec::from_iter(0..3200)).chars().count(), MAX_SPARKS);
    }
}
