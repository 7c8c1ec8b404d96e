//! A report as a pull request's comment.

use firsthand_record::report::{Cluster, Finding, Input, Ranking, Report};

use crate::markdown::{code, text, within};
use crate::render::advice;
use crate::render::report::{by_urgency, headlines, labels, place, source, state, summary, tally, telling_findings};

/// GitHub takes 65,536 characters. These parts and the fixed words stay under that in bytes.
const GAP_BYTES: usize = 10_000;
const CLUSTER_BYTES: usize = 30_000;
const PATH_BYTES: usize = 10_000;
const INPUT_BYTES: usize = 10_000;
const MAX_CLUSTERS: usize = 50;
const NO_REPORT: &str = "## INCOMPLETE: there is no report\n";
const COVERAGE: &str =
    "\n<details><summary>Coverage</summary>\n\n| Input | From | State | Results |\n|---|---|---|---|\n";
const ENDING: &str = "\n</details>\n";

/// Whether the text is what [`markdown`] writes, with nothing added before or after it.
pub(crate) fn is_report_markdown(text: &str) -> bool {
    let has_verdict = ["## PASSED: ", "## FAILED: ", "## INCOMPLETE: "].iter().any(|start| text.starts_with(start));
    let is_failure = text.starts_with(NO_REPORT) && text.lines().count() == 4;
    is_failure || (has_verdict && text.contains(COVERAGE) && text.ends_with(ENDING))
}

pub(super) fn markdown(report: &Report) -> String {
    let Ranking { scope, clusters } = match &report.outcome {
        Ok(ranking) => ranking,
        Err(failure) => {
            let [detail, hint] = [failure.detail(), failure.hint().unwrap_or_default()].map(text);
            return format!("{NO_REPORT}\n- Error: {detail}\n- Next: {hint}\n");
        }
    };
    let mut page = String::new();
    for (verdict, reason) in headlines(report, scope) {
        page += &format!("## {verdict}: {reason}\n\n");
        if verdict == "INCOMPLETE" {
            let gaps = report.coverage.gaps();
            let gap =
                |gap: &Input| format!("- {}: {}\n", code(&gap.path), text(gap.detail.as_deref().unwrap_or_default()));
            page += &(within(GAP_BYTES, gaps.map(gap), report.coverage.gaps().count(), "gap") + "\n");
        }
    }
    page += &(summary(report, scope).join(" ") + "\n");
    let listed = || by_urgency(clusters).take(MAX_CLUSTERS);
    if !clusters.is_empty() {
        page += "\n| Severity | Confidence | Where | Findings |\n|---|---|---|---|\n";
        page += &within(CLUSTER_BYTES, listed().map(row), clusters.len(), "cluster");
    }
    let paths: Vec<_> = listed().flat_map(telling_findings).filter_map(retention_path).collect();
    page += &within(PATH_BYTES, paths.iter().cloned(), paths.len(), "retention path");
    let inputs = &report.coverage.inputs;
    page += COVERAGE;
    page + &within(INPUT_BYTES, inputs.iter().map(input), inputs.len(), "input") + ENDING
}

fn row(cluster: &Cluster) -> String {
    let shown = telling_findings(cluster);
    let finding =
        |one: &&Finding| format!("{} {} ({})", code(&one.check.rule), text(&one.message), text(&one.check.tool));
    let more =
        (cluster.findings.len() > shown.len()).then(|| format!("and {} more", cluster.findings.len() - shown.len()));
    format!(
        "| {} | {} | {}<br>{} | {} |\n",
        cluster.severity.name(),
        [cluster.confidence.name()].into_iter().chain(labels(cluster)).collect::<Vec<_>>().join(", "),
        code(&place(&cluster.path, cluster.line)),
        text(&cluster.category),
        shown.iter().map(finding).chain(more).collect::<Vec<_>>().join("<br>"),
    )
}

fn retention_path(finding: &Finding) -> Option<String> {
    let about = finding.particulars.as_ref().filter(|about| !about.retention_path.is_empty())?;
    let hops = about.retention_path.iter().enumerate().map(|(index, hop)| {
        let cut = about.cut.filter(|cut| cut.hop == index).map(|cut| format!(" **{}**", advice(cut.remedy)));
        format!("1. {}{}\n", code(&String::from(hop.clone())), cut.unwrap_or_default())
    });
    let (name, hops) = (code(&about.type_name), hops.collect::<String>());
    Some(format!("\n<details><summary>What keeps {name} alive</summary>\n\n{hops}\n</details>\n"))
}

fn input(input: &Input) -> String {
    let results: Vec<_> =
        [tally(&input.tally)].iter().chain(input.notes.iter().take(3)).map(|line| text(line)).collect();
    format!("| {} | {} | {} | {} |\n", code(&input.path), text(&source(input)), state(input), results.join("<br>"))
}
