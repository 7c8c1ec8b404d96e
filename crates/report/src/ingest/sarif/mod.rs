//! SARIF 2.1.0 and 1.0.0.

mod message;
mod resolve;
mod results;
mod wire;

use std::sync::Arc;

use firsthand_record::report::{Check, InputState, Particulars, Severity};

use self::message::Message;
use self::resolve::{Described, Descriptors, Resolved};
use self::results::{Results, RuleUse};
use self::wire::{Level, Run};
pub(super) use self::wire::{Log, VERSIONS};
use super::{Ledger, Origin, RUN_AGAIN, Rule, finding, one_line};

pub(super) const NO_RUNS: &str = "it has no runs, so no tool looked";
/// Roslyn reports an analyser or generator that crashed or could not be loaded as a mere warning.
const ANALYSER_FAILURES: [&str; 6] = ["AD0001", "CS8032", "CS8034", "CS8784", "CS8785", "CS9057"];

/// What becomes of the results that use a rule in one way.
enum Fate<'a> {
    Kept(Arc<Check>, Resolved<'a>),
    Suppressed,
    Skipped(&'static str),
}

pub(super) fn read(log: Log, ledger: &mut Ledger) {
    ledger.input.format = log.version.map(|version| format!("SARIF {version}"));
    let runs = log.runs.unwrap_or_default();
    if runs.is_empty() {
        ledger.gap(InputState::NotEvaluated, NO_RUNS, RUN_AGAIN);
    }
    for mut run in runs {
        let results = run.results.take();
        let name = run.tool.as_ref().and_then(|tool| tool.driver.as_ref().map_or(&tool.name, |it| &it.name).as_deref());
        let name = name.map(str::trim).filter(|name| !name.is_empty());
        let tool = name.unwrap_or("an unnamed tool");
        ledger.ran(tool);
        if let Some(why) = failure(&run) {
            ledger.gap(InputState::Error, &format!("{tool} did not finish: {why}"), RUN_AGAIN);
        }
        if name.is_none() {
            ledger.gap(InputState::NotEvaluated, "it is malformed: a run does not name its tool", RUN_AGAIN);
        }
        if run.external_property_file_references.as_ref().is_some_and(|files| files.contains_key("results")) {
            let why = format!("{tool} put results in external property files, which are not read");
            ledger.gap(InputState::NotEvaluated, &why, "have it write one whole log");
        }
        match results {
            Some(results) => read_results(results, &run, tool, ledger),
            None => ledger.gap(
                InputState::NotEvaluated,
                &format!("{tool} did not look: its run has no `results`"),
                RUN_AGAIN,
            ),
        }
    }
}

/// By the standard, one notification of an error means that the run failed, whatever else it claims.
fn failure(run: &Run) -> Option<String> {
    let invocations = || run.invocations.iter().flatten();
    let lists = (0..).zip(invocations()).flat_map(|(number, one)| {
        [(number, &one.tool_execution_notifications), (number, &one.tool_configuration_notifications)]
    });
    let mut lists = lists.chain([(0, &run.tool_notifications), (0, &run.configuration_notifications)]);
    let described = Descriptors::of(run, Described::Notifications);
    if let Some(error) =
        lists.find_map(|(number, list)| list.iter().flatten().find_map(|one| described.error_in(number, one)))
    {
        return Some(error);
    }
    let failed = invocations()
        .find(|one| one.execution_successful == Some(false) || one.process_start_failure_message.is_some())?;
    let why = failed.process_start_failure_message.as_ref().or(failed.exit_code_description.as_ref());
    Some(why.map_or("it says that its execution failed".to_owned(), String::clone))
}

fn read_results(results: Results, run: &Run, tool: &str, ledger: &mut Ledger) {
    let rules = Descriptors::of(run, Described::Rules);
    let fates: Vec<_> = results.rules.iter().map(|used| fate(used, &rules, tool, ledger)).collect();
    let relative = |file| Arc::from(ledger.context.root.relative(&resolve::path(run, file)));
    let paths: Vec<Arc<str>> = results.files.iter().map(relative).collect();
    ledger.findings.reserve(results.entries.len());
    for entry in results.entries {
        let (check, rule) = match &fates[entry.rule as usize] {
            Fate::Kept(check, rule) => (check, rule),
            Fate::Suppressed => {
                ledger.input.tally.suppress(1);
                continue;
            }
            Fate::Skipped(reason) => {
                ledger.input.tally.skip(1, reason);
                continue;
            }
        };
        let text = entry.message.map(|message| match message {
            Message::Plain(text) => text,
            composed => composed.text(|id| rule.template(id)),
        });
        let text = text.filter(|text| !text.trim().is_empty());
        let text = text.unwrap_or_else(|| check.title.as_deref().unwrap_or(&check.rule).into());
        let mut found = finding(check.clone(), paths[entry.file as usize].clone(), text);
        if !found.path.is_empty() && entry.line > 0 {
            (found.line, found.column) = (entry.line, entry.column);
        }
        let name = entry.logical.and_then(|logical| resolve::logical_name(run, &logical));
        found.particulars =
            name.map(|name| Particulars { type_name: one_line(name.into()).into(), ..Particulars::default() }.into());
        ledger.findings.push(found);
    }
}

fn fate<'a>(used: &'a RuleUse, rules: &Descriptors<'a>, tool: &str, ledger: &mut Ledger) -> Fate<'a> {
    let resolved = rules.resolve(used);
    let rule = resolved.descriptor;
    let id = used
        .id
        .as_deref()
        .or(used.reference.as_ref().and_then(|it| it.id.as_deref()))
        .or(rule.and_then(|rule| rule.id.as_deref()));
    let id = id.filter(|id| !id.trim().is_empty()).unwrap_or("no-rule");
    let level = rules.level(used, id, rule);
    match used.kind.unwrap_or(level) {
        _ if used.is_absent => return Fate::Skipped("absent since the tool's baseline"),
        Level::Pass => return Fate::Skipped("passed"),
        Level::NotApplicable => return Fate::Skipped("not applicable"),
        Level::Informational => return Fate::Skipped("informational"),
        _ if used.is_suppressed => return Fate::Suppressed,
        _ => {}
    }
    if ANALYSER_FAILURES.contains(&id) {
        ledger.gap(InputState::Error, &format!("{tool} did not finish: an analyser failed, with {id}"), RUN_AGAIN);
    }
    let severity = match level {
        Level::Error => Severity::P1,
        Level::Warning => Severity::P2,
        Level::Note | Level::None => Severity::P3,
        // It could mean anything, so it must not pass for less than the gate.
        _ => {
            let why = format!("it is malformed: {id} has a level that SARIF does not define");
            ledger.gap(InputState::NotEvaluated, &why, "SARIF's levels are error, warning, note and none");
            Severity::P2
        }
    };
    let mut check = ledger.check(Rule { tool, id, severity, origin: Origin::Unstated });
    if let Some(rule) = rule {
        let text = |message: &Option<Message>| {
            message.as_ref().map(|text| String::from(one_line(text.text(|_| None)))).filter(|text| !text.is_empty())
        };
        check.title = text(&rule.short_description);
        check.description = text(&rule.full_description).or(check.description);
        check.help_uri = rule.help_uri.clone().filter(|uri| uri.starts_with("https://") || uri.starts_with("http://"));
    }
    Fate::Kept(check.into(), resolved)
}
