//! The sections of the page of `leak`.

use firsthand_record::leak::{Finding, Leaks, Metric};

use super::heap::path;
use super::{Page, escaped, section};
use crate::render::leak::{amount, brief, coverage, ignored, place, rate, sites};

/// The plot's corners, within a drawing of 640 by 170.
const LEFT: f64 = 100.0;
const RIGHT: f64 = 628.0;
const TOP: f64 = 12.0;
const BOTTOM: f64 = 144.0;
const MAX_DOTS: usize = 100;

impl Page for Leaks {
    fn sections(&self) -> String {
        let others = self.all().filter(|finding| !finding.leaked);
        let (scope, looks) = (&self.scope, self.scope.looks());
        let totals = [
            ("Objects", &scope.objects_reachable, Metric::Instances),
            ("Bytes", &scope.bytes_reachable, Metric::Bytes),
        ];
        let note = |text: String| format!("<p class=\"note\">{}</p>\n", escaped(&text));
        section("Leaks", self.all().filter(|finding| finding.leaked), |finding| card(finding, &looks))
            + &section("Not leaking", others, |finding| card(finding, &looks))
            + &section("The whole reachable heap", totals, |(title, series, metric)| {
                format!("<article><h3>{title}</h3>{}</article>\n", curve(series, &looks, metric))
            })
            + &section("Left out of the verdict", self.ignored.iter().map(ignored), note)
            + &section("What was measured", scope.coverage.iter().flat_map(coverage), note)
    }
}

fn card(finding: &Finding, looks: &[u32]) -> String {
    let also = finding.also.iter().map(|growth| format!("with {}", brief(growth)));
    let note: Vec<_> = [Some(finding.message.clone()), sites(finding).or_else(|| place(finding))]
        .into_iter()
        .flatten()
        .chain(also)
        .collect();
    let rule = if finding.leaked { format!("<small>{}</small>", escaped(&finding.rule)) } else { String::new() };
    format!(
        "<article class=\"{}\"><h3><b>{}</b> {} {rule}</h3><p class=\"note\">{}</p>{}{}</article>\n",
        if finding.leaked { "observed" } else { "clean" },
        escaped(&finding.type_name),
        rate(finding),
        escaped(&note.join(" · ")),
        curve(&finding.series, looks, finding.metric),
        path(finding.into()),
    )
}

/// `looks` has the round of each value. Without them, there is a value for every round.
pub(super) fn curve(series: &[u64], looks: &[u32], metric: Metric) -> String {
    let (count, round_of) =
        (|value| amount(value, metric), |index: usize| looks.get(index).map_or(index, |&round| round as usize));
    let (low, high) = (*series.iter().min().unwrap_or(&0), *series.iter().max().unwrap_or(&0));
    let (rounds, values) = (round_of(series.len().saturating_sub(1)), (0..).map(round_of).zip(series));
    let point = |(round, &value): (usize, &u64)| {
        let x = LEFT + (RIGHT - LEFT) * round as f64 / rounds.max(1) as f64;
        (x, BOTTOM - (BOTTOM - TOP) * (value - low) as f64 / (high - low).max(1) as f64)
    };
    let line: String = values.clone().map(point).map(|(x, y)| format!("{x:.1},{y:.1} ")).collect();
    let dot = |(round, value): (usize, &u64)| {
        let (x, y) = point((round, value));
        format!("<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"3\"><title>round {round}: {}</title></circle>", count(*value))
    };
    let dots: String = values.filter(|_| series.len() <= MAX_DOTS).map(dot).collect();
    let (side, below) = (LEFT - 10.0, BOTTOM + 18.0);
    let (lowest, highest) = (count(low), if high > low { count(high) } else { String::new() });
    format!(
        "<svg viewBox=\"0 0 640 170\" role=\"img\" aria-label=\"From {} to {} in {rounds} rounds\">\
         <path d=\"M{LEFT} {TOP}V{BOTTOM}H{RIGHT}\"/><polyline points=\"{line}\"/>{dots}\
         <text x=\"{side}\" y=\"{TOP}\">{highest}</text><text x=\"{side}\" y=\"{BOTTOM}\">{lowest}</text>\
         <text x=\"{LEFT}\" y=\"{below}\" class=\"start\">baseline</text>\
         <text x=\"{RIGHT}\" y=\"{below}\">round {rounds}</text></svg>",
        count(*series.first().unwrap_or(&0)),
        count(*series.last().unwrap_or(&0)),
    )
}
