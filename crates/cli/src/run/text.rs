//! The short form and the list, as text for a person.

use firsthand_record::Execution;
use firsthand_record::run::{Limits, Listing, Observations, OnOutputLimit, Report, Termination};

use crate::render::{Style, count, inert, size, tree_note};

/// It ends with the citation, if there is evidence to cite.
pub(super) fn report(report: &Report, style: Style) -> String {
    let (Some(seen), Some(citation)) = (&report.observations, report.citation()) else { return String::new() };
    let id = &report.reproduction_command_id;
    let headline = match &report.execution {
        Execution::Clean { scope } => Some(style.good(format!("{id} {}", ending(seen, scope)))),
        Execution::Observed { scope } => Some(style.bad(format!("{id} {}", ending(seen, scope)))),
        Execution::Failed(_) => None,
    };
    let notes = report.particular_limitations().iter().map(|note| style.quiet(format!("Note: {note}")));
    headline
        .into_iter()
        .chain(notes)
        .chain(tree_note(report.tree.as_ref(), style))
        .chain([inert(&citation)])
        .map(|line| line + "\n")
        .collect()
}

fn ending(seen: &Observations, limits: &Limits) -> String {
    match (seen.termination_reason, seen.signal) {
        (Termination::Timeout, _) => format!("timed out after {} s", limits.timeout_seconds),
        (Termination::OutputLimit, _) => format!(
            "printed more than {} bytes; \"on_output_limit\": \"keep-ends\" would let it finish",
            count(limits.max_output_bytes)
        ),
        (_, Some(signal)) => format!("died of signal {signal}"),
        _ => format!("exited with {}", seen.exit_code),
    }
}

pub(super) fn listing(listing: &Listing, style: Style) -> String {
    let width = listing.commands.iter().map(|command| command.id.len()).max().unwrap_or(0);
    let rows = listing.commands.iter().map(|command| format!("{:width$}  {}\n", command.id, limits(&command.limits)));
    let source = match &listing.execution {
        Execution::Clean { scope } if listing.commands.is_empty() => format!("No commands in {}", scope.config),
        Execution::Clean { scope } => format!("From {}", scope.config),
        _ => String::new(),
    };
    rows.chain([style.quiet(inert(&source)) + "\n"]).collect()
}

fn limits(limits: &Limits) -> String {
    let at_cap = if limits.on_output_limit == OnOutputLimit::KeepEnds { "keeps the ends past" } else { "stops past" };
    let env = match limits.env.as_deref() {
        None => String::new(),
        Some([]) => ", gets no variables".to_owned(),
        Some(names) => format!(", gets only {}", inert(&names.join(" "))),
    };
    format!("up to {} s, {at_cap} {}{env}", limits.timeout_seconds, size(limits.max_output_bytes))
}
