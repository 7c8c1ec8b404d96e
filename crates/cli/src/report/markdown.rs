//! A report as a pull request's comment.

use firsthand_record::inert;
use firsthand_record::report::{Cluster, Finding, Input, Ranking, Report};

use crate::render::advice;
use crate::render::counted;
use crate::render::report::{by_urgency, headlines, labels, place, source, state, summary, tally, telling_findings};

/// GitHub takes 65,536 characters. These parts and the fixed words stay under that in bytes.
const GAP_BYTES: usize = 10_000;
const CLUSTER_BYTES: usize = 30_000;
const PATH_BYTES: usize = 10_000;
const INPUT_BYTES: usize = 10_000;
const MAX_CLUSTERS: usize = 50;
const MAX_CHARS: usize = 240;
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

/// As many parts as fit, and a count of the rest.
fn within(bytes: usize, parts: impl Iterator<Item = String>, total: usize, noun: &str) -> String {
    let (mut kept, mut left) = (String::new(), total);
    for part in parts {
        if kept.len() + part.len() > bytes {
            break;
        }
        (kept, left) = (kept + &part, left - 1);
    }
    if left > 0 { format!("{kept}\nNot listed here: {}.\n", counted(left as u64, noun)) } else { kept }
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

/// A long path keeps its end, which has the file's name.
fn code(outside: &str) -> String {
    let start = outside.char_indices().rev().nth(MAX_CHARS).map_or(0, |(start, _)| start);
    format!("<code>{}{}</code>", if start > 0 { "…" } else { "" }, escaped(&outside[start..]))
}

fn text(outside: &str) -> String {
    outside.char_indices().nth(MAX_CHARS).map_or_else(|| escaped(outside), |(end, _)| escaped(&outside[..end]) + "…")
}

/// Entities are text both in Markdown and in the HTML within it, where a backslash is not an escape.
fn escaped(outside: &str) -> String {
    // GitHub finds mentions, references and addresses after it has decoded entities, so a joiner has to break them.
    const JOINER: &str = "&#8288;";
    let characters: Vec<_> = inert(outside).chars().collect();
    let mut text = String::new();
    for (index, &character) in characters.iter().enumerate() {
        let (before, after) = (&characters[..index], characters.get(index + 1).copied().unwrap_or(' '));
        let follows = |word: &str| {
            before.len() >= word.len()
                && word.chars().rev().zip(before.iter().rev()).all(|(a, b)| a.eq_ignore_ascii_case(b))
        };
        match character {
            '_' if after.is_alphanumeric() && before.last().is_some_and(|last| last.is_alphanumeric()) => {
                text.push('_')
            }
            '&' => text += "&amp;",
            '<' => text += "&lt;",
            '>' => text += "&gt;",
            '|' | '`' | '*' | '_' | '[' | ']' | '\\' | '~' | '$' => text += &format!("&#{};", u32::from(character)),
            _ => text.push(character),
        }
        let begins_link = match character {
            '@' => true,
            '#' => after.is_ascii_digit(),
            '-' => follows("gh") && after.is_ascii_digit(),
            ':' => after == '/',
            'w' | 'W' => follows("ww") && after == '.',
            _ => false,
        };
        text.extend(begins_link.then_some(JOINER));
    }
    text
}
