//! The page of `report`. Its gaps and coverage are markup, and its clusters are data that a script pages through.

use std::collections::HashMap;

use firsthand_record::report::{Cluster, Finding, Input, Ranking, Report};
use serde::Serialize;

use super::heap::path;
use super::leak::curve;
use super::{badge, escaped, frame, script_data, section};
use crate::render::counted;
use crate::render::inert;
use crate::render::report::{by_urgency, headlines, labels, source, state, summary, tally};

pub(crate) fn report_page(report: &Report) -> String {
    let mut badge = badge(report.execution().state());
    let Ranking { scope, clusters } = match &report.outcome {
        Ok(ranking) => ranking,
        Err(failure) => {
            let hint = format!("<p>{}</p>", escaped(failure.hint().unwrap_or_default()));
            return frame(badge, "report", failure.detail(), &hint, "");
        }
    };
    if report.gap().is_some() {
        badge = ("failed", "Did not see everything");
    }
    let headline: String =
        headlines(report, scope).iter().map(|(verdict, why)| format!("{verdict}  {why}\n")).collect();
    let body = [
        format!("<style>\n{}</style>\n", include_str!("report.css")),
        section("Gaps", report.coverage.gaps(), gap),
        format!("<p>{}</p>\n", escaped(&summary(report, scope).join(" "))),
        if clusters.is_empty() { String::new() } else { browser(clusters) },
        section("Coverage", &report.coverage.inputs, input),
    ];
    let target = format!("report of {}", counted(report.coverage.inputs.len() as u64, "input"));
    let footer = format!(
        "A cluster has the related findings of one file, within {} of its first, and the runtime leaks of that \
         file or type. Two distinct tools make it high.",
        counted(scope.line_tol.into(), "line")
    );
    frame(badge, &target, &headline, &body.concat(), &footer)
}

fn gap(input: &Input) -> String {
    let [detail, hint] = [&input.detail, &input.hint].map(|text| escaped(text.as_deref().unwrap_or_default()));
    let name = escaped(&input.path);
    format!("<article class=\"gap\"><h3><b>{name}</b> {detail}</h3><p class=\"note\">{hint}</p></article>\n")
}

fn input(input: &Input) -> String {
    let facts = [source(input), tally(&input.tally)].into_iter().chain(input.notes.iter().cloned());
    format!(
        "<article><h3><b>{}</b> <small>{}</small></h3><p class=\"note\">{}</p></article>\n",
        escaped(&input.path),
        state(input),
        escaped(&facts.filter(|fact| !fact.is_empty()).collect::<Vec<_>>().join(" · ")),
    )
}

/// Each distinct text is in the page once. `report.js` describes the rows.
#[derive(Default, Serialize)]
struct Data<'a> {
    texts: Vec<String>,
    clusters: Vec<ClusterRow>,
    #[serde(skip)]
    numbers: HashMap<&'a str, usize>,
    #[serde(skip)]
    templates: String,
    #[serde(skip)]
    template_count: usize,
}

type ClusterRow = (usize, u32, usize, usize, usize, Box<[usize]>, Box<[FindingRow]>);
type FindingRow = (usize, usize, u32, usize, usize);

impl<'a> Data<'a> {
    fn text(&mut self, text: &'a str) -> usize {
        *self.numbers.entry(text).or_insert_with(|| {
            self.texts.push(inert(text));
            self.texts.len() - 1
        })
    }

    fn add(&mut self, cluster: &'a Cluster) {
        let row = (
            self.text(&cluster.path),
            cluster.line,
            self.text(cluster.severity.name()),
            self.text(cluster.confidence.name()),
            self.text(&cluster.category),
            labels(cluster).map(|label| self.text(label)).collect(),
            cluster.findings.iter().map(|finding| self.finding(finding)).collect(),
        );
        self.clusters.push(row);
    }

    fn finding(&mut self, finding: &'a Finding) -> FindingRow {
        let (check, template) = (&finding.check, self.template(finding));
        (self.text(&check.tool), self.text(&check.rule), finding.line, self.text(&finding.message), template)
    }

    /// The number of a template with its curve and path, or 0.
    fn template(&mut self, finding: &Finding) -> usize {
        let is_drawn = finding.particulars.as_ref().filter(|it| it.series.len() > 1 || !it.retention_path.is_empty());
        let Some(about) = is_drawn else { return 0 };
        let curve = if about.series.len() > 1 {
            curve(&about.series, &about.measured_after, Default::default())
        } else {
            String::new()
        };
        self.template_count += 1;
        let (number, path) =
            (self.template_count, path(crate::render::PathView::plain(&about.retention_path, about.cut)));
        self.templates += &format!("<template id=\"evidence-{number}\">{curve}{path}</template>\n");
        number
    }
}

fn browser(clusters: &[Cluster]) -> String {
    let mut data = Data::default();
    by_urgency(clusters).for_each(|cluster| data.add(cluster));
    format!(
        "{}{}<script type=\"application/json\" id=\"data\">{}</script>\n<script>\n{}</script>\n",
        include_str!("report.html"),
        data.templates,
        script_data(&data),
        include_str!("report.js"),
    )
}
