//! A required command that an agent runs itself leaves no evidence.

use firsthand_record::gate::{Decision, Rule, Ruling};
use firsthand_shell::Footprint;
use firsthand_verify::shell_word;

use crate::hook::{Occasion, Visit};
use crate::ruling;

/// They only start the program that follows.
const STARTERS: [&str; 10] = ["python", "python3", "uv", "poetry", "pdm", "npx", "run", "time", "timeout", "env"];

impl Visit<'_> {
    /// Once in a turn.
    pub(in crate::hook) fn advice_on_direct_run(
        &mut self,
        occasion: &Occasion,
        footprint: &Footprint,
    ) -> Option<Ruling> {
        let required = &self.workspace.config().ok()?.stop.require;
        if footprint.unknown.is_empty() || required.is_empty() || self.conversation().turn.was_told_to_use_run {
            return None;
        }
        let (line, commands) = (occasion.event.tool.command()?, firsthand_run::invocations_of(self.workspace).ok()?);
        let typed: Vec<_> = line.split(['\n', ';', '&', '|']).map(|command| gist(command.split_whitespace())).collect();
        let is_typed = |id: &&String| {
            let listed = commands.get(*id).map(|command| gist(command.argv.iter().map(String::as_str)));
            listed.is_some_and(|listed| !listed.is_empty() && typed.contains(&listed))
        };
        let id = required.iter().find(is_typed)?;
        self.conversation().turn.was_told_to_use_run = true;
        let message = format!(
            "This is the required check `{id}`, and run like this it does not count. Run `firsthand run {}` in its place: it \
             runs the same command, shows its output, and keeps the evidence.",
            shell_word(id)
        );
        Some(ruling(Decision::Warn, Rule::Unverified, message))
    }
}

/// The program and its operands, without options, variables and redirections.
fn gist<'a>(words: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let words = words
        .take_while(|word| !word.contains(['<', '>']))
        .filter(|word| !word.starts_with('-') && !word.contains('='));
    let names = words
        .map(|word| word.trim_matches(['"', '\'']).trim_end_matches('/'))
        .filter_map(|word| word.rsplit('/').next());
    names.filter(|word| !STARTERS.contains(word) && word.parse::<u32>().is_err()).collect()
}
