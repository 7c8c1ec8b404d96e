//! Our own records, read through the types that write them.

use firsthand_record::gate::{Findings, Found};
use firsthand_record::heap::{Census, Diff, Dups, Location, Roots, Suspects, Waste};
use firsthand_record::leak::Leaks;
use firsthand_record::replace::{self, Leftovers, Replacement};
use firsthand_record::report::{self, InputState, Particulars, ReportRecord, Severity};
use firsthand_record::run::{self, RunRecord, Termination};
use firsthand_record::verify::Verification;
use firsthand_record::{Evidence, Record};
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

use super::harness::{self, NOT_LEAKED, PLAIN_LEAK, heap_rule};
use super::{Ledger, Origin, RUN_AGAIN, Rule, text, verification};

const HEAP: &str = "firsthand heap";
const DUPLICATE: &str = "RUNTIME-DUP-IMMUTABLE";
const WASTE: &str = "RUNTIME-WASTE";
const NOWHERE: (&str, u32) = ("", 0);

pub(super) fn is_ours(schema: &str) -> bool {
    schema.starts_with("firsthand-") || schema.starts_with("own-runtime/")
}

/// Loosely typed, so that a failure which this version has no name for is still told in its own words.
#[derive(Deserialize)]
struct Envelope {
    execution: Value,
}

pub(super) fn read(schema: &str, text: &str, ledger: &mut Ledger) -> Result<(), String> {
    ledger.input.format = Some(schema.to_owned());
    let Envelope { execution } = parse(text)?;
    let Some(kind) = schema.strip_suffix("/1") else {
        return Err(format!("this version of firsthand does not read {schema}"));
    };
    let command = match kind.strip_prefix("firsthand-") {
        None | Some("dups" | "suspects" | "diff" | "show" | "holders" | "threads" | "waste") => HEAP.to_owned(),
        Some("leak") => harness::TOOL.to_owned(),
        Some(command) => format!("firsthand {command}"),
    };
    ledger.ran(&command);
    let failure = match execution["state"].as_str() {
        Some("not_evaluated") => Some((InputState::NotEvaluated, "did not look", &execution["reason"])),
        Some("error") => Some((InputState::Error, "did not finish", &execution["error"])),
        Some("clean" | "observed") if execution["scope"].is_object() => None,
        Some("clean" | "observed") => return Err("it is malformed: it claims a result, and has no scope".to_owned()),
        _ => return Err("it is malformed: it has no known execution.state".to_owned()),
    };
    if let Some((state, what, cause)) = failure {
        let why = format!("{command} {what}: {}", cause["detail"].as_str().unwrap_or("it gives no reason"));
        ledger.gap(state, &why, cause["hint"].as_str().unwrap_or(RUN_AGAIN));
        return Ok(());
    }
    let limitations = execution["scope"]["limitations"].as_array().into_iter().flatten();
    ledger.input.notes.extend(limitations.filter_map(Value::as_str).map(str::to_owned));

    match (schema, execution["scope"]["verb"].as_str()) {
        (Leaks::SCHEMA, _) => leaks(evidence(text)?, ledger),
        (Census::SCHEMA, Some("census")) => census(evidence(text)?, ledger),
        (Roots::SCHEMA, _) => roots(evidence(text)?, ledger),
        (Dups::SCHEMA, _) => dups(evidence(text)?, ledger),
        (Waste::SCHEMA, _) => waste(evidence(text)?, ledger),
        (Suspects::SCHEMA, _) => no_verdict(evidence::<Suspects>(text)?.suspects.len(), ledger),
        (Diff::SCHEMA, _) => no_verdict(evidence::<Diff>(text)?.types.len(), ledger),
        (run::SCHEMA, _) => {
            // The report's own error names the key that is wrong.
            let record = parse(text).or_else(|_| parse(text).map(RunRecord::Report))?;
            command_run(&command, record, ledger);
        }
        (replace::SCHEMA, Some("leftovers")) => leftovers(&command, evidence(text)?, ledger),
        (replace::SCHEMA, _) => parse::<Replacement>(text).map(drop)?,
        (Verification::SCHEMA, _) => verification::read(evidence::<Found<_>>(text)?.findings, ledger),
        (report::SCHEMA, _) => earlier_report(parse(text)?, ledger)?,
        _ => ledger.input.notes.push("only its state was read: it is of a kind that has no findings".to_owned()),
    }
    // Whatever exited 1 must not come out of a report as nothing.
    if execution["state"] == "observed" && ledger.findings.is_empty() {
        let message = format!("{command} found what it was asked about; its record has the details");
        ledger.keep(plain_rule(&command, "RECORD-OBSERVED", Severity::P1), &message);
    }
    Ok(())
}

fn parse<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, String> {
    serde_json::from_str(text).map_err(|error| text::explain(&error))
}

fn evidence<E: Evidence>(text: &str) -> Result<E, String> {
    parse::<Record<E>>(text)?.outcome.map_err(|failure| failure.to_string())
}

pub(super) fn plain_rule<'a>(tool: &'a str, id: &'a str, severity: Severity) -> Rule<'a> {
    Rule { tool, id, severity, origin: Origin::Unstated }
}

fn about(type_name: &str) -> Particulars {
    Particulars { type_name: type_name.to_owned(), ..Particulars::default() }
}

fn leaks(leaks: Leaks, ledger: &mut Ledger) {
    let measured_after = Some(leaks.scope.looks()).filter(|looks| looks.get(1) != Some(&1)).unwrap_or_default();
    for found in leaks.findings.into_iter().chain(leaks.saturated) {
        if !found.leaked {
            ledger.input.tally.skip(1, NOT_LEAKED);
            continue;
        }
        let particulars = Particulars {
            type_name: found.type_name,
            location_derived: found.location_derived,
            held_by: found.held_by,
            key: found.key,
            sites: found
                .sites
                .into_iter()
                .map(|site| Location { file: ledger.in_root(&site.location.file), ..site.location })
                .collect(),
            declared_in: found.declared_in.map(|file| ledger.in_root(&file)),
            measured_after: measured_after.clone(),
            series: found.series,
            retention_path: found.path,
            cut: found.cut,
        };
        let rule = heap_rule(harness::TOOL, &found.rule);
        ledger.keep_at(rule, &found.message, (&found.location, found.line), particulars);
    }
}

fn roots(roots: Roots, ledger: &mut Ledger) {
    for retained in &roots.retained {
        if retained.count <= retained.expected {
            ledger.input.tally.skip(1, "not retained");
            continue;
        }
        let (name, mut holders) = (&retained.type_name, IndexMap::new());
        // One collection can have several shapes, and more as it grows.
        for shape in retained.roots.iter().filter(|shape| shape.kind.is_durable()) {
            holders
                .entry(shape.key.clone().unwrap_or_else(|| format!("{} {}", shape.rule(), shape.holder_name())))
                .or_insert((shape, 0))
                .1 += shape.instances;
        }
        let unlisted = retained.count.saturating_sub(holders.values().map(|&(_, count)| count).sum());
        for (key, (shape, count)) in holders {
            let message = format!("{name} is retained: {count} held, by a root of kind {}", shape.kind);
            let (held_by, retention_path) = (Some(shape.holder_name()), shape.path.clone());
            let particulars = Particulars { held_by, key: Some(key), retention_path, cut: shape.cut, ..about(name) };
            ledger.keep_at(heap_rule(HEAP, shape.rule()), &message, NOWHERE, particulars);
        }
        if unlisted > 0 {
            let message = format!("{name} is retained: {unlisted} held by paths that are not listed: raise --sample");
            let shapes = roots.scope.path_shapes.saturating_sub(roots.scope.sample_budget);
            ledger.keep_at(heap_rule(HEAP, PLAIN_LEAK), &message, NOWHERE, not_listed(name, shapes));
        }
    }
}

/// Nothing but their number is known, so a baseline excuses them only while that stays the same.
fn not_listed(type_name: &str, count: u64) -> Particulars {
    Particulars { held_by: Some(format!("{count} more that are not listed")), ..about(type_name) }
}

fn census(census: Census, ledger: &mut Ledger) {
    if census.scope.limits.is_empty() {
        ledger.input.notes.push("it has no --max, so it judged nothing".to_owned());
    }
    for limit in &census.scope.limits {
        if limit.is_exceeded() {
            let message = format!("{}: {} reachable, and the limit is {}", limit.type_name, limit.count, limit.max);
            ledger.keep_at(heap_rule(HEAP, PLAIN_LEAK), &message, NOWHERE, about(&limit.type_name));
        } else {
            ledger.input.tally.skip(1, "within its limit");
        }
    }
}

/// A string's value stays in the record that was asked to show it.
fn dups(dups: Dups, ledger: &mut Ledger) {
    if let unlisted @ 1.. = dups.scope.findings_found.saturating_sub(dups.findings.len() as u64) {
        let message = format!("{unlisted} more duplicates were found than are listed: raise --top");
        ledger.keep_at(heap_rule(HEAP, DUPLICATE), &message, NOWHERE, not_listed("string", unlisted));
    }
    for found in dups.findings {
        let message =
            format!("{} strings in {} waste {} bytes on copies", found.count, found.holder, found.wasted_bytes);
        let particulars = Particulars { held_by: Some(found.holder), ..about(&found.type_name) };
        ledger.keep_at(heap_rule(HEAP, DUPLICATE), &message, NOWHERE, particulars);
    }
}

fn waste(waste: Waste, ledger: &mut Ledger) {
    let rule = || Rule { origin: Origin::Heap, ..plain_rule(HEAP, WASTE, Severity::P3) };
    if let unlisted @ 1.. = waste.scope.findings_found.saturating_sub(waste.findings.len() as u64) {
        let message = format!("{unlisted} more fields waste memory than are listed: raise --top");
        ledger.keep_at(rule(), &message, NOWHERE, not_listed("object", unlisted));
    }
    for found in waste.findings {
        let (kind, name) = (found.kind.label(), &found.type_name);
        let message = format!("{} {kind} {name} in {} waste {} bytes", found.count, found.holder, found.wasted_bytes);
        ledger.keep_at(rule(), &message, NOWHERE, Particulars { held_by: Some(found.holder), ..about(name) });
    }
}

fn no_verdict(rows: usize, ledger: &mut Ledger) {
    ledger.input.tally.skip(rows as u64, "no verdict");
    ledger.input.notes.push("it describes a heap, and judges nothing".to_owned());
}

fn command_run(tool: &str, record: RunRecord, ledger: &mut Ledger) {
    let RunRecord::Report(report) = record else {
        return ledger.input.notes.push("it lists commands, and ran none".to_owned());
    };

    let (ending, is_gap) = match report.observations.map(|seen| (seen.termination_reason, seen.exit_code)) {
        Some((Termination::Completed, _)) => return,
        Some((Termination::ChildNonzero, code)) => (format!("exited {code}"), false),
        Some((Termination::Timeout, _)) => ("ran out of time".to_owned(), true),
        Some((Termination::OutputLimit, _)) => ("was stopped at its limit of output".to_owned(), true),
        _ => ("did not finish".to_owned(), true),
    };
    let message = format!("the command {} {ending}", report.reproduction_command_id);
    ledger.keep(plain_rule(tool, "RUN-FAILED", Severity::P1), &message);
    if is_gap {
        ledger.gap(InputState::Error, &message, RUN_AGAIN);
    }
}

fn leftovers(tool: &str, found: Leftovers, ledger: &mut Ledger) {
    for leftover in found.leftovers {
        let (rule, place) = (plain_rule(tool, "REPLACE-LEFTOVER", Severity::P3), (&*leftover.relpath, 0));
        ledger.keep_at(rule, "A replacement left this file behind", place, Particulars::default());
    }
    if let Some(folder) = found.scope.folders_unreadable.first() {
        ledger.gap(InputState::Error, &format!("{tool} could not search {folder}"), RUN_AGAIN);
    }
}

/// Its findings keep their tools, so that a report cannot confirm what it was made from. Its gaps stay gaps.
fn earlier_report(record: ReportRecord, ledger: &mut Ledger) -> Result<(), String> {
    let clusters = record.clusters.ok_or("it is malformed: it claims a result, and has no clusters")?;
    for found in clusters.iter().flat_map(|cluster| &cluster.findings) {
        let (check, path) = (&found.check, ledger.context.root.relative(&found.path));
        let origin = if check.runtime { Origin::Heap } else { Origin::Unstated };
        let kept = ledger.keep(Rule { origin, ..plain_rule(&check.tool, &check.rule, check.severity) }, &found.message);
        (kept.path, kept.line, kept.column) = (path.into(), found.line, found.column);
        kept.particulars.clone_from(&found.particulars);
    }
    if let Some(gap) = record.coverage.gaps().next() {
        let why = format!("it has a gap of its own at {}: {}", gap.path, gap.detail.as_deref().unwrap_or_default());
        ledger.gap(gap.state, &why, gap.hint.as_deref().unwrap_or(RUN_AGAIN));
    }
    Ok(())
}
