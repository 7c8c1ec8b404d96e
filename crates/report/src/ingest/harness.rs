//! The results of the older leak harness, which have the keys of `leak` and no `execution`.

use firsthand_record::heap::Hop;
use firsthand_record::report::{InputState, Particulars, Severity};
use serde::Deserialize;

use super::{Ledger, Origin, Position, RUN_AGAIN, Rule, text};

pub(super) const TOOL: &str = "leak-harness";
pub(super) const PLAIN_LEAK: &str = "RUNTIME-LEAK";
pub(super) const NOT_LEAKED: &str = "not leaked";

#[derive(Deserialize)]
struct Results {
    tool: Option<String>,
    scenario: Option<String>,
    iterations: Option<u64>,
    findings: Vec<Suspect>,
}

#[derive(Deserialize)]
struct Suspect {
    leaked: bool,
    rule: Option<String>,
    #[serde(rename = "type")]
    type_name: Option<String>,
    message: Option<String>,
    location: Option<String>,
    #[serde(default)]
    line: Position,
    #[serde(rename = "locationDerived")]
    location_derived: Option<bool>,
    series: Option<Vec<u64>>,
    path: Option<Vec<Hop>>,
}

pub(super) fn heap_rule<'a>(tool: &'a str, id: &'a str) -> Rule<'a> {
    Rule { tool, id, severity: Severity::P1, origin: Origin::Heap }
}

pub(super) fn read(text: &str, ledger: &mut Ledger) -> Result<(), String> {
    let results: Results = serde_json::from_str(text)
        .map_err(|error| format!("it has `findings`, but as a leak-harness result {}", text::explain(&error)))?;
    let tool = results.tool.as_deref().unwrap_or(TOOL);
    // Any tool may write an empty `findings`.
    if results.findings.is_empty() && results.tool.as_deref() != Some(TOOL) && results.scenario.is_none() {
        return Err("it has `findings`, but nothing shows that it is a leak-harness result".to_owned());
    }
    ledger.input.format = Some(TOOL.to_owned());
    ledger.ran(tool);
    if results.iterations == Some(0) {
        ledger.gap(InputState::NotEvaluated, "its scenario ran for 0 iterations", RUN_AGAIN);
    }
    for suspect in results.findings {
        if !suspect.leaked {
            ledger.input.tally.skip(1, NOT_LEAKED);
            continue;
        }
        let name = suspect.type_name.as_deref().unwrap_or("Something");
        let message = suspect.message.filter(|message| !message.is_empty()).unwrap_or(format!("{name} leaks"));
        let particulars = Particulars {
            type_name: suspect.type_name.unwrap_or_default(),
            location_derived: suspect.location_derived.unwrap_or_default(),
            series: suspect.series.unwrap_or_default(),
            retention_path: suspect.path.unwrap_or_default(),
            ..Particulars::default()
        };
        let rule = heap_rule(tool, suspect.rule.as_deref().unwrap_or(PLAIN_LEAK));
        ledger.keep_at(rule, &message, (&suspect.location.unwrap_or_default(), suspect.line.0), particulars);
    }
    Ok(())
}
