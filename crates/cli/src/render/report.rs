//! The text of `report`, and the sentences that its other renderings share.

use firsthand_record::report::{
    Cluster, Confidence, Finding, Input, InputState, LeakCounts, Ranking, Report, Scope, Standing, Tally,
};

use super::leak::sparkline;
use super::path::path;
use super::{Style, count, counted, inert, unlisted_note};

pub(crate) const MAX_FINDINGS_PER_CLUSTER: usize = 5;

/// A verdict and its reason for each thing that there is to say. A gap comes first.
pub(crate) fn headlines(report: &Report, scope: &Scope) -> Vec<(&'static str, String)> {
    let (gaps, inputs) = (report.coverage.gaps().count() as u64, report.coverage.inputs.len() as u64);
    let gap = format!("{} of {} left a gap, so findings may be missing", count(gaps), counted(inputs, "input"));
    let noun = if scope.baseline.is_some() { "new cluster" } else { "cluster" };
    let gate = match (scope.fail_on.map(|least| least.name()), scope.failing) {
        (None, _) => {
            ("PASSED", format!("{}, and --fail-on is never", counted(report.clusters().len() as u64, "cluster")))
        }
        (Some(least), 0) => ("PASSED", format!("no {noun} reaches {least}")),
        (Some(least), 1) => ("FAILED", format!("1 {noun} reaches {least}")),
        (Some(least), many) => ("FAILED", format!("{} reach {least}", counted(many, noun))),
    };
    let gate = (gaps == 0 || scope.failing > 0).then_some(gate);
    (gaps > 0).then_some(("INCOMPLETE", gap)).into_iter().chain(gate).collect()
}

/// What became of the results, of the leaks among them, and of the baseline.
pub(crate) fn summary(report: &Report, scope: &Scope) -> Vec<String> {
    let (all, clusters) = (&report.coverage.tally, counted(report.clusters().len() as u64, "cluster"));
    let LeakCounts { confirmed, static_only, runtime_only } = scope.leaks;
    let leaks = (scope.leaks != LeakCounts::default()).then(|| {
        let [confirmed, runtime_only, static_only] = [confirmed, runtime_only, static_only].map(count);
        format!("Leaks: {confirmed} confirmed, {runtime_only} runtime only, {static_only} static only.")
    });
    let baseline = scope.baseline.as_ref().map(|baseline| {
        let (new, known, unseen) = (count(baseline.new), count(baseline.known), counted(baseline.unseen, "finding"));
        format!("Against the baseline: {new} new, {known} known, and {unseen} of it not seen again.")
    });
    leaks.into_iter().chain(baseline).chain([format!("{clusters} from {}.", tally(all))]).collect()
}

pub(crate) fn tally(tally: &Tally) -> String {
    let skipped = tally.skipped_because.iter().map(|(reason, &number)| format!("{} skipped ({reason})", count(number)));
    let suppressed = (tally.suppressed > 0).then(|| format!("{} suppressed", count(tally.suppressed)));
    let (total, lost) = (counted(tally.total, "result"), Vec::from_iter(suppressed.into_iter().chain(skipped)));
    if lost.is_empty() { total } else { format!("{total}: {} kept, {}", count(tally.kept), lost.join(", ")) }
}

pub(crate) fn state(input: &Input) -> &'static str {
    match input.state {
        InputState::Clean | InputState::Observed => "read",
        InputState::NotEvaluated => "not evaluated",
        InputState::Error => "unfinished",
    }
}

/// Who wrote it and how, as far as that is known.
pub(crate) fn source(input: &Input) -> String {
    let format = input.format.iter().filter(|&format| !input.tools.contains(format));
    input.tools.iter().chain(format).map(String::as_str).collect::<Vec<_>>().join(", ")
}

/// By rank, but with what the baseline excuses last.
pub(crate) fn by_urgency(clusters: &[Cluster]) -> impl Iterator<Item = &Cluster> {
    let those = |is_known| clusters.iter().filter(move |one| (one.baseline == Some(Standing::Known)) == is_known);
    those(false).chain(those(true))
}

/// With what is new first, and then what was seen at run time, so that a short list has those.
pub(crate) fn telling_findings(cluster: &Cluster) -> Vec<&Finding> {
    let mut findings: Vec<_> = cluster.findings.iter().collect();
    if findings.len() > MAX_FINDINGS_PER_CLUSTER {
        findings.sort_by_key(|finding| (finding.baseline, !finding.check.runtime));
        findings.truncate(MAX_FINDINGS_PER_CLUSTER);
    }
    findings
}

pub(crate) fn place(path: &str, line: u32) -> String {
    match (path, line) {
        ("", _) => "(no location)".to_owned(),
        (_, 0) => path.to_owned(),
        _ => format!("{path}:{line}"),
    }
}

pub(crate) fn labels(cluster: &Cluster) -> impl Iterator<Item = &str> {
    let standing = cluster.baseline.map(|standing| if standing == Standing::New { "new" } else { "known" });
    cluster.leak.map(|leak| leak.name()).into_iter().chain(standing)
}

pub(crate) fn text(report: &Report, top: usize, style: Style) -> String {
    let Ok(Ranking { scope, clusters }) = &report.outcome else { return String::new() };
    let mut text = String::new();
    for (verdict, reason) in headlines(report, scope) {
        let paint = match verdict {
            "PASSED" => Style::good,
            "FAILED" => Style::bad,
            _ => Style::action,
        };
        text += &format!("{}  {reason}\n", paint(style, verdict));
        for gap in report.coverage.gaps().filter(|_| verdict == "INCOMPLETE") {
            text += &format!("  {}: {}\n", inert(&gap.path), inert(gap.detail.as_deref().unwrap_or_default()));
            text.extend(gap.hint.iter().map(|hint| format!("    {}\n", style.quiet(inert(hint)))));
        }
    }
    text.extend(by_urgency(clusters).take(top).map(|one| cluster(one, scope, style)));
    if clusters.len() > top {
        text += &format!("\n{}\n", unlisted_note((clusters.len() - top) as u64, "cluster", "--top"));
    }
    text += "\n";
    text.extend(summary(report, scope).into_iter().map(|line| line + "\n"));
    for input in &report.coverage.inputs {
        let source = Some(source(input)).filter(|source| !source.is_empty()).map(|source| format!(" ({source})"));
        let line = format!("  {}{}: {}, {}", input.path, source.unwrap_or_default(), state(input), tally(&input.tally));
        let notes = input.notes.iter().map(|note| format!("    Note: {note}."));
        text.extend([line].into_iter().chain(notes).map(|line| style.quiet(inert(&line)) + "\n"));
    }
    text
}

fn cluster(cluster: &Cluster, scope: &Scope, style: Style) -> String {
    let grade = format!("{} {}", cluster.severity.name(), cluster.confidence.name());
    let grade = match (cluster.fails(scope.fail_on), cluster.confidence) {
        (true, Confidence::High) => style.bad(grade),
        (true, Confidence::Candidate) => style.action(grade),
        (false, _) => grade,
    };
    let kind = [&*cluster.category].into_iter().chain(labels(cluster)).collect::<Vec<_>>().join(", ");
    let mut text = format!("\n{grade}  {}  {}\n", inert(&place(&cluster.path, cluster.line)), inert(&kind));
    let shown = telling_findings(cluster);
    for finding in &shown {
        let line = if finding.line == cluster.line || finding.line == 0 {
            String::new()
        } else {
            format!(", line {}", finding.line)
        };
        let origin = style.quiet(format!("({}{line})", inert(&finding.check.tool)));
        text += &format!("  {}  {}  {origin}\n", inert(&finding.check.rule), inert(&finding.message));
        if let Some(about) = &finding.particulars {
            if let [first, .., last] = about.series[..] {
                text += &format!("    {}  {} to {}\n", sparkline(&about.series), count(first), count(last));
            }
            text += &path(&about.retention_path, about.cut, 4, style);
        }
    }
    if let more @ 1.. = cluster.findings.len() - shown.len() {
        text += &format!("  and {} more\n", count(more as u64));
    }
    text
}
