//! Noticing an agent that goes round in circles, or leaves an error behind. It only advises.

use std::hash::{DefaultHasher, Hasher};

use firsthand_record::gate::{Decision, Rule, Ruling};
use firsthand_workspace::{Conversation, Outcome, digest};

use crate::hosts::{Action, Tool, lists};
use crate::ruling;

const REPEATING: usize = 3;
const STALLED: usize = 5;
const LONGEST_CYCLE: usize = 4;
const MAX_ERRORS: usize = 16;
/// A number after one of these differs from run to run.
const VOLATILE_LABELS: [&str; 12] = [
    "pid",
    "pgid",
    "ppid",
    "process",
    "time",
    "timestamp",
    "duration",
    "durationms",
    "duration_ms",
    "elapsed",
    "took",
    "elapsed_ms",
];
const TIME_UNITS: [&str; 9] = ["s", "ms", "us", "µs", "ns", "sec", "secs", "seconds", "m"];
/// Agents use these to ask a question, and a failure is then an answer.
const PROBES: &str = "[ cat command diff false find git grep ls rg stat test which";

/// Equal for results that differ only in process ids, times and durations.
pub(crate) fn result_digest(text: &str) -> u64 {
    let (mut hasher, mut rest) = (DefaultHasher::new(), text);
    while let Some(start) = rest.find(|c: char| c.is_ascii_digit()) {
        let (before, after) = rest.split_at(start);
        let number = after.split(|c: char| !c.is_ascii_digit() && !".:".contains(c)).next().unwrap_or_default();
        rest = &after[number.len()..];
        let label = before.trim_end_matches([' ', ':', '=', '"', '\\', '#', '(']).as_bytes();
        let is_labelled = |name: &&str| {
            label.len().checked_sub(name.len()).is_some_and(|at| label[at..].eq_ignore_ascii_case(name.as_bytes()))
        };
        let unit =
            rest.strip_prefix(' ').unwrap_or(rest).split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
        let clock = number.trim_start_matches(|c: char| c.is_ascii_digit()).as_bytes();
        let is_clock =
            matches!(clock, [b':', _, _, b':', _, _, ..]) || (before.ends_with('T') && clock.starts_with(b":"));
        let is_epoch =
            number.starts_with('1') && [10, 13].contains(&number.split('.').next().unwrap_or_default().len());
        hasher.write(before.as_bytes());
        if !(is_clock || is_epoch || TIME_UNITS.contains(&unit) || VOLATILE_LABELS.iter().any(is_labelled)) {
            hasher.write(number.as_bytes());
        }
    }
    hasher.write(rest.as_bytes());
    hasher.finish()
}

/// How many times the last `period` outcomes have come in a row.
fn rounds(outcomes: &[Outcome], period: usize) -> usize {
    let is_same = |(a, b): &(&Outcome, &Outcome)| {
        a.call == b.call && (a.result == b.result || (period == 1 && a.has_failed && b.has_failed))
    };
    1 + outcomes.iter().rev().zip(outcomes.iter().rev().skip(period)).take_while(is_same).count() / period
}

pub(crate) fn note(conversation: &mut Conversation, outcome: Outcome, tool: &str) -> Option<Ruling> {
    let outcomes = &mut conversation.outcomes;
    outcomes.push(outcome);
    outcomes.drain(..outcomes.len().saturating_sub(STALLED * LONGEST_CYCLE));
    let (period, rounds) = (1..=LONGEST_CYCLE)
        .map(|period| (period, rounds(outcomes, period)))
        .find(|&(_, rounds)| rounds >= REPEATING)?;
    let (verdict, times) =
        if rounds >= STALLED { ("STALLED", format!("{STALLED} or more")) } else { ("REPEATING", rounds.to_string()) };
    let what = match period {
        1 if outcome.has_failed => format!("the same `{tool}` call has failed {times} times in a row"),
        1 => format!("the same `{tool}` call has given the same result {times} times in a row"),
        _ => format!("the same {period} calls have given the same results {times} times in a row"),
    };
    Some(ruling(
        Decision::Warn,
        Rule::Repetition,
        format!("{verdict}: {what}. Use what you have, try another way, or tell the user what is in the way."),
    ))
}

/// What a later success must share with a failure to make up for it, and how to name that.
fn subject(tool: &Tool) -> Option<(u64, String)> {
    if tool.action() != Action::Shell {
        return Some((digest(&[&tool.path()?]), format!("`{}`", tool.name))).filter(|_| tool.action() == Action::Write);
    }
    let command = tool.command()?;
    let first_words = command
        .split(['&', ';', '\n', '|'])
        .filter_map(|part| part.split_whitespace().find(|word| !word.contains('=')));
    let program =
        first_words.into_iter().find(|word| !["cd", "export", "source"].contains(word))?.rsplit('/').next()?;
    let is_plain_name = program.len() <= 40 && program.chars().all(|c| c.is_alphanumeric() || "-_.+".contains(c));
    (is_plain_name && !lists(PROBES, program)).then(|| (digest(&[program]), format!("`{program}` in `{}`", tool.name)))
}

pub(crate) fn track_errors(conversation: &mut Conversation, tool: &Tool, has_failed: bool) {
    if !has_failed && conversation.errors.is_empty() {
        return;
    }
    let whole_tool = (digest(&[&tool.name]), format!("`{}`", tool.name));
    let (key, name) = subject(tool).unwrap_or(whole_tool.clone());
    conversation.errors.retain(|(open, _)| *open != key && (has_failed || *open != whole_tool.0));
    if has_failed && conversation.errors.len() < MAX_ERRORS {
        conversation.errors.push((key, name));
    }
}

pub(crate) fn unresolved(conversation: &mut Conversation) -> Option<Ruling> {
    let mut names: Vec<_> = conversation.errors.drain(..).map(|(_, name)| name).collect();
    names.dedup();
    let message = format!("The turn ended with an error that no success followed: {} failed.", names.join(", "));
    (!names.is_empty()).then(|| ruling(Decision::Warn, Rule::UnresolvedError, message))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_pids_and_times_are_ignored() {
        let are_alike = |text: &str| result_digest(&text.replace('#', "1")) == result_digest(&text.replace('#', "2"));
        let volatile = [
            "PGID: 2340#",
            "(pid=#)",
            "at 10:00:0#.5",
            "2027-01-02T10:0#Z",
            "in 0.#s",
            "took # ms",
            r#"{"duration_ms":#}"#,
        ];
        let telling = ["# passed", "a.py:#:3", "#% done", "version 1.#", "# samples"];
        assert_eq!((volatile.map(are_alike), telling.map(are_alike)), ([true; 7], [false; 5]));
    }
}
