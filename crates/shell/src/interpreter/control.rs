//! Lists, branches and loops. Where a condition is not known, every way is taken.

use std::rc::Rc;

use super::{Jump, PAST_LIMIT, Shell, Status};
use crate::syntax::{Command, List, Step, Word};
use crate::{HOLE, is_known, wildcard};

/// A `while` loop that goes on longer is waiting for something.
const MAX_ROUNDS: usize = 1000;

impl Shell {
    pub(super) fn run_list(&mut self, list: &[Step]) -> Status {
        let mut status = Some(true);
        for step in list {
            status = match (step.needs, status) {
                _ if self.jump.is_some() => break,
                (Some(needed), Some(actual)) if needed != actual => continue,
                // What follows `&&` is expected to run, and what follows `||` is not.
                (Some(true), None) => self.perhaps(|shell| shell.run_pipeline(step)).filter(|is_ok| !is_ok),
                (Some(false), None) => {
                    self.tentatively(|shell| shell.in_subshell(|shell| shell.run_pipeline(step))).filter(|is_ok| *is_ok)
                }
                _ => self.run_pipeline(step),
            };
            self.files.footprint.is_background |= step.is_background;
            self.status = status;
        }
        status
    }

    fn run_pipeline(&mut self, step: &Step) -> Status {
        let status = match &step.stages[..] {
            [only] => self.run_stage(only),
            stages => {
                let (outer, mut status) = (self.input.clone(), None);
                for stage in stages {
                    (status, self.input) = self.captured(|shell| shell.in_subshell(|shell| shell.run_stage(stage)));
                }
                let output = std::mem::replace(&mut self.input, outer);
                self.print(&output);
                status
            }
        };
        status.map(|is_ok| is_ok != step.is_negated)
    }

    pub(super) fn run_command(&mut self, command: &Command, arguments: Vec<String>) -> Status {
        match command {
            Command::Simple(words) => self.run_simple(words, &arguments),
            Command::Group(list) => self.run_list(list),
            Command::Subshell(list) => self.in_subshell(|shell| shell.run_list(list)),
            Command::If { condition, then, otherwise } => match self.run_list(condition) {
                Some(is_met) => self.run_list(if is_met { then } else { otherwise }),
                None => {
                    self.one_of(&[then, otherwise], !self.is_in_file && !condition.iter().any(|step| step.is_negated))
                }
            },
            Command::Loop { condition, continues_on, body, step } => self.repeat(condition, *continues_on, body, step),
            Command::For { name, words, body } => {
                for value in words.as_ref().map(|words| self.fields(words)).unwrap_or_else(|| self.arguments()) {
                    self.set(name, &value);
                    if !self.run_round(body) {
                        break;
                    }
                }
                self.status
            }
            Command::Case { word, arms } => self.choose(word, arms),
            Command::Function { name, body } => {
                self.scope.functions.insert(name.clone(), Rc::clone(body));
                Some(true)
            }
            Command::Test(words) => self.extended_test(words),
            Command::Arithmetic(word) => {
                let expression = self.joined(word);
                self.calculate(&expression).map(|value| value != 0)
            }
        }
    }

    /// Afterwards, what the branches disagree on is a hole.
    fn one_of(&mut self, branches: &[&List], expects_first: bool) -> Status {
        let (start, mut ends) = (self.copy_of_scope(), Vec::new());
        for (index, branch) in branches.iter().enumerate() {
            let take = if index == 0 && expects_first { Self::perhaps } else { Self::tentatively };
            take(self, |shell: &mut Self| {
                shell.run_list(branch);
                let end = std::mem::replace(&mut shell.scope, start.clone());
                ends.extend(shell.jump.is_none().then_some(end));
                None
            });
        }
        self.scope = ends.pop().unwrap_or(start);
        for end in ends {
            if end.folder != self.scope.folder {
                self.scope.folder = HOLE.to_owned();
            }
            let ours = self.scope.variables.clone();
            for name in
                ours.keys().chain(end.variables.keys()).filter(|name| ours.get(*name) != end.variables.get(*name))
            {
                self.set(name, HOLE);
            }
        }
        None
    }

    /// Whether the loop goes on.
    fn run_round(&mut self, body: &List) -> bool {
        self.run_list(body);
        let jump = self.jump.take_if(|jump| matches!(jump, Jump::Break | Jump::Continue));
        jump != Some(Jump::Break) && self.jump.is_none() && self.spend(1)
    }

    fn repeat(&mut self, condition: &List, continues_on: bool, body: &List, step: &List) -> Status {
        let changes = self.files.change_count;
        for _ in 0..MAX_ROUNDS {
            match self.run_list(condition) {
                None => return self.perhaps(|shell| shell.run_list(body)).and(None),
                Some(status) if status == continues_on && self.run_round(body) => self.run_list(step),
                Some(_) => return Some(true),
            };
        }
        if self.files.change_count == changes { None } else { self.give_up(PAST_LIMIT) }
    }

    fn choose(&mut self, word: &Word, arms: &[(Vec<Word>, List)]) -> Status {
        let (subject, mut possible) = (self.joined(word), Vec::new());
        for (patterns, body) in arms {
            let patterns: Vec<_> = patterns.iter().map(|pattern| self.pattern(pattern)).collect();
            let fits = |pattern: &String| {
                (is_known(&subject) && is_known(pattern)).then(|| wildcard::matches(pattern, &subject))?
            };
            let fits: Vec<_> = patterns.iter().map(fits).collect();
            if fits.contains(&None) {
                possible.push(body);
            } else if fits.contains(&Some(true)) {
                possible.push(body);
                return if possible.len() == 1 { self.run_list(body) } else { self.one_of(&possible, false) };
            }
        }
        if possible.is_empty() { Some(true) } else { self.one_of(&possible, false) }
    }
}
