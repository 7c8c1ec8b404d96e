//! Inputs in a line each, and reports as a few lines.

use firsthand_record::report::{Cluster, Finding, Report, Severity};
use firsthand_report::{Context, Policy, Reading, Root, Taxonomy, assess};
use serde_json::{Value, json};

pub(crate) const POLICY: Policy = Policy { fail_on: Some(Severity::P1), line_tol: 3, baseline: None };

pub(crate) fn context() -> Context {
    Context { root: Root::new(["/repo"], []), taxonomy: Taxonomy::built_in() }
}

/// A warning at `path` or `path:line`.
pub(crate) fn result(rule: &str, place: &str) -> Value {
    said(rule, place, "Something is wrong")
}

pub(crate) fn said(rule: &str, place: &str, message: &str) -> Value {
    let (uri, line) = split(place);
    let location = json!({ "artifactLocation": { "uri": uri }, "region": { "startLine": line } });
    json!({ "ruleId": rule, "message": { "text": message }, "locations": [{ "physicalLocation": location }] })
}

fn split(place: &str) -> (&str, Option<u32>) {
    let numbered = place.rsplit_once(':').and_then(|(path, line)| Some((path, Some(line.parse().ok()?))));
    numbered.unwrap_or((place, None))
}

pub(crate) fn with(mut value: Value, keys: Value) -> Value {
    value.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    value
}

pub(crate) fn log(tool: &str, results: impl IntoIterator<Item = Value>) -> Value {
    log_of(json!({ "tool": { "driver": { "name": tool } }, "results": Vec::from_iter(results) }))
}

/// `run` replaces the keys of one that has no results.
pub(crate) fn log_of(run: Value) -> Value {
    json!({ "version": "2.1.0", "runs": [with(json!({ "tool": { "driver": { "name": "lint" } }, "results": [] }), run)] })
}

pub(crate) fn leak(type_name: &str, place: &str) -> Value {
    let (location, line) = split(place);
    json!({ "rule": "RUNTIME-LEAK-SUBSCRIPTION", "type": type_name, "location": location, "line": line, "leaked": true })
}

pub(crate) fn derived(type_name: &str, place: &str) -> Value {
    with(leak(type_name, place), json!({ "locationDerived": true }))
}

pub(crate) fn harness(findings: impl IntoIterator<Item = Value>) -> Value {
    json!({ "tool": "leak-harness", "scenario": "open", "iterations": 10, "findings": Vec::from_iter(findings) })
}

pub(crate) fn report(inputs: &[Value]) -> Report {
    report_by(inputs, &context(), &POLICY)
}

pub(crate) fn report_by(inputs: &[Value], context: &Context, policy: &Policy) -> Report {
    let read = |(index, input): (usize, &Value)| Reading::of(&index.to_string(), input.to_string().as_bytes(), context);
    balanced(assess(inputs.iter().enumerate().map(read).collect(), policy))
}

pub(crate) fn report_of_bytes(bytes: impl std::io::Read) -> Report {
    balanced(assess(vec![Reading::of("0", bytes, &context())], &POLICY))
}

/// Every result is accounted for, and every kept one is in exactly one cluster.
fn balanced(report: Report) -> Report {
    let tally = &report.coverage.tally;
    assert_eq!(tally.total, tally.kept + tally.suppressed + tally.skipped);
    assert_eq!(tally.total, report.coverage.inputs.iter().map(|input| input.tally.total).sum::<u64>());
    assert_eq!(tally.kept, findings(&report).len() as u64);
    report
}

pub(crate) fn findings(report: &Report) -> Vec<&Finding> {
    report.clusters().iter().flat_map(|cluster| &cluster.findings).collect()
}

pub(crate) fn exit_code(report: &Report) -> u8 {
    report.execution().state().exit_code()
}

/// Kept, suppressed and skipped.
pub(crate) fn counts(report: &Report) -> [u64; 3] {
    let tally = &report.coverage.tally;
    [tally.kept, tally.suppressed, tally.skipped]
}

/// Each cluster as `P1 high path:line RULE+RULE`.
pub(crate) fn outline(report: &Report) -> Vec<String> {
    let line = |cluster: &Cluster| {
        let rules: Vec<_> = cluster.findings.iter().map(|finding| &*finding.check.rule).collect();
        let rules = rules.join("+").replace("RUNTIME-LEAK-SUBSCRIPTION", "leak");
        format!("{} {} {}:{} {rules}", cluster.severity.name(), cluster.confidence.name(), cluster.path, cluster.line)
    };
    report.clusters().iter().map(line).collect()
}

#[track_caller]
pub(crate) fn assert_gap(report: &Report, says: &str) {
    let gap = report.gap().unwrap_or_else(|| panic!("no gap that says {says:?}: {report:#?}"));
    assert!(gap.detail().contains(says) && gap.hint().is_some_and(|hint| !hint.is_empty()), "{says:?}: {gap:?}");
    assert_ne!(exit_code(report), 0);
}
