//! Plays a command as bash would, over text that may have holes.

mod arithmetic;
mod builtins;
mod conditions;
mod control;
mod expand;
mod parameters;
mod redirects;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, Instant};

use firsthand_sys::paths::in_bash;

use crate::files::{Files, MAX_TEXT_BYTES, Node};
use crate::programs::{self, GitState};
use crate::syntax::{self, Part, Stage, SyntaxError, Word, assigned_name};
use crate::{HOLE, Setting, is_known};

const MAX_STEPS: usize = 50_000;
/// A host that times the hook out lets the call through.
const MAX_TIME: Duration = Duration::from_secs(5);
const MAX_FOLDERS: usize = 64;
const MAX_DEPTH: usize = 100;
/// Every shell has exported these already.
const INHERITED: [&str; 2] = ["PATH", "HOME"];
const PAST_LIMIT: &str = "it is too long or too deeply nested to follow";

/// Whether a command succeeds, if that is known.
pub(crate) type Status = Option<bool>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effort {
    /// What programs print is left as a hole.
    Quick,
    Thorough,
}

/// What a subshell gets a copy of.
#[derive(Clone, Default)]
pub(crate) struct Scope {
    /// Absolute, as `$PWD` spells it.
    pub(crate) folder: String,
    /// Each is an array. `@` has the arguments.
    variables: BTreeMap<String, Rc<Vec<String>>>,
    /// Those that programs get, of the ones that were set here.
    pub(crate) exported: BTreeSet<String>,
    functions: BTreeMap<String, Rc<Stage>>,
    folder_stack: Vec<String>,
    options: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Jump {
    Continue,
    Break,
    Return,
    Exit,
}

pub(crate) struct Shell {
    pub(crate) files: Files,
    pub(crate) scope: Scope,
    /// What is left of standard input.
    pub(crate) input: String,
    output: String,
    pub(crate) repository: Option<PathBuf>,
    pub(crate) git: GitState,
    /// Whether the command hides its errors, and so expects that a file may be missing.
    pub(crate) expects_errors: bool,
    /// Whether it is in a script file, whose branches are not all meant for this call.
    pub(crate) is_in_file: bool,
    status: Status,
    jump: Option<Jump>,
    steps: usize,
    started: Instant,
    depth: usize,
    effort: Effort,
    has_skipped_work: bool,
    /// Whether something was written on a condition that was not known.
    has_guessed: bool,
}

impl Shell {
    pub(crate) fn new(setting: &Setting, effort: Effort) -> Self {
        let mut shell = Self {
            files: Files::seen_from(&setting.folder),
            scope: Scope { folder: in_bash(setting.folder.to_string_lossy()).into_owned(), ..Scope::default() },
            input: HOLE.to_owned(),
            output: String::new(),
            repository: setting.repository.clone(),
            git: GitState::default(),
            expects_errors: false,
            is_in_file: false,
            status: Some(true),
            jump: None,
            steps: 0,
            started: Instant::now(),
            depth: 0,
            effort,
            has_skipped_work: false,
            has_guessed: false,
        };
        shell.set_array("@", Vec::new());
        setting.variables.iter().for_each(|(name, value)| shell.set(name, value));
        shell
    }

    pub(crate) fn would_learn_more(&self) -> bool {
        self.has_skipped_work && (self.has_guessed || self.files.has_met_hole)
    }

    /// Whether to work out what a program prints.
    pub(crate) fn is_thorough(&mut self) -> bool {
        self.has_skipped_work |= self.effort == Effort::Quick;
        self.effort == Effort::Thorough
    }

    pub(crate) fn path(&self, name: &str) -> String {
        let name = in_bash(name);
        if name.starts_with(['/', '\0']) { name.into_owned() } else { format!("{}/{name}", self.scope.folder) }
    }

    /// Gives a file content that is not known.
    pub(crate) fn write(&mut self, name: &str) {
        self.files.write(&self.path(name), HOLE);
    }

    /// A file's text, or for `-` the input.
    pub(crate) fn read(&mut self, name: &str) -> String {
        match name {
            "-" | "/dev/stdin" => std::mem::take(&mut self.input),
            _ => self.files.text(&self.path(name)),
        }
    }

    pub(crate) fn look(&self, name: &str, follows: bool) -> Option<Node> {
        self.files.look(&self.path(name), follows).filter(|node| *node != Node::Absent || !self.files.is_unsure())
    }

    pub(crate) fn print(&mut self, text: &str) {
        self.output += if self.output.len() + text.len() > MAX_TEXT_BYTES { HOLE } else { text };
    }

    /// For a program whose output and status are not known.
    pub(crate) fn prints_something(&mut self) -> Status {
        self.print(HOLE);
        None
    }

    pub(crate) fn give_up(&mut self, cause: impl Into<String>) -> Status {
        self.files.unknown(cause, None);
        let (here, folders) = (self.files.resolve(&self.scope.folder, true), &mut self.files.footprint.folders);
        folders.extend(here.filter(|here| folders.len() < MAX_FOLDERS && !folders.contains(here)));
        self.prints_something()
    }

    /// For a program or script that has a hole.
    pub(crate) fn give_up_on_hole(&mut self) -> Status {
        self.files.has_met_hole = true;
        self.give_up("what it runs is known only when it runs")
    }

    pub(crate) fn run_text(&mut self, text: &str) -> Status {
        if !is_known(text) {
            self.give_up_on_hole();
        }
        let (list, error) = syntax::parse(text);
        self.spend(text.len() / 1024);
        let status = self.run_list(&list);
        match error {
            None => status,
            Some(SyntaxError::Malformed) => self.give_up("it could not be parsed as bash"),
            Some(SyntaxError::PastLimit) => self.give_up(PAST_LIMIT),
        }
    }

    /// Whether there is still effort left.
    pub(crate) fn spend(&mut self, steps: usize) -> bool {
        self.steps += if self.started.elapsed() > MAX_TIME { MAX_STEPS } else { steps };
        if self.steps > MAX_STEPS {
            self.files.unknown(PAST_LIMIT, None);
        }
        self.steps <= MAX_STEPS
    }

    fn nested(&mut self, run: impl FnOnce(&mut Self) -> Status) -> Status {
        if self.depth >= MAX_DEPTH || !self.spend(1) {
            return self.give_up(PAST_LIMIT);
        }
        self.depth += 1;
        let status = run(self);
        self.depth -= 1;
        status
    }

    /// Values are shared, and all else is paid for.
    fn copy_of_scope(&mut self) -> Scope {
        let Scope { variables, exported, folder_stack, options, .. } = &self.scope;
        let texts = variables.keys().chain(exported).chain(folder_stack).chain(options);
        self.spend(texts.map(|text| 64 + text.len()).sum::<usize>() / 1024);
        self.scope.clone()
    }

    /// The words with `value` in place of each `placeholder`, or one hole if they would be too long.
    pub(crate) fn filled_in(&mut self, words: &[String], placeholder: &str, value: &str) -> Vec<String> {
        let length = |word: &String| word.len() + word.matches(placeholder).count() * value.len();
        if !self.spend(words.iter().map(length).sum::<usize>() / 1024) {
            return vec![HOLE.to_owned()];
        }
        words.iter().map(|word| word.replace(placeholder, value)).collect()
    }

    pub(crate) fn in_subshell<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> T {
        let scope = self.copy_of_scope();
        let status = run(self);
        (self.scope, self.jump) = (scope, None);
        status
    }

    pub(crate) fn in_folder<T>(&mut self, folder: &str, run: impl FnOnce(&mut Self) -> T) -> T {
        self.in_subshell(|shell| {
            shell.scope.folder = in_bash(folder).into_owned();
            run(shell)
        })
    }

    pub(crate) fn captured(&mut self, run: impl FnOnce(&mut Self) -> Status) -> (Status, String) {
        let outer = std::mem::take(&mut self.output);
        let status = run(self);
        (status, std::mem::replace(&mut self.output, outer))
    }

    /// Runs what is not expected to run, but may. Its writes are unknown ones.
    pub(crate) fn tentatively(&mut self, run: impl FnOnce(&mut Self) -> Status) -> Status {
        let was_tentative = std::mem::replace(&mut self.files.is_tentative, true);
        let status = self.perhaps(run);
        self.files.is_tentative = was_tentative;
        status
    }

    /// Runs what is expected to run, but may not. Its writes count, and it ends nothing.
    fn perhaps(&mut self, run: impl FnOnce(&mut Self) -> Status) -> Status {
        let (changes, printed) = (self.files.change_count, self.output.len());
        let status = run(self);
        self.has_guessed |= self.files.change_count != changes;
        if self.output.len() > printed {
            self.output.replace_range(printed.., HOLE);
        }
        self.jump = None;
        status
    }

    /// The arguments of a simple command.
    fn prepare(&mut self, command: &syntax::Command) -> Vec<String> {
        let syntax::Command::Simple(words) = command else { return Vec::new() };
        let words = &words[assignment_count(words)..];
        match words.first().map(|word| &word[..]) {
            Some([Part::Bare(name)]) if builtins::DECLARING.contains(&name.as_str()) => {
                words[1..].iter().for_each(|word| self.assign(word));
                let is_exporting = name == "export"
                    || words.iter().filter_map(bare_start).any(|flag| flag.starts_with('-') && flag.contains('x'));
                let names = words[1..].iter().filter_map(|word| assignment_target(word).or(bare_start(word)));
                self.scope
                    .exported
                    .extend(names.filter(|name| is_exporting && !name.starts_with('-')).map(str::to_owned));
                vec!["true".to_owned()]
            }
            _ => self.fields(words),
        }
    }

    fn run_simple(&mut self, words: &[Word], arguments: &[String]) -> Status {
        let assignments = &words[..assignment_count(words)];
        if arguments.is_empty() {
            self.status = Some(true);
            assignments.iter().for_each(|word| self.assign(word));
            let inherited = assignments.iter().filter_map(assignment_target).filter(|name| INHERITED.contains(name));
            self.scope.exported.extend(inherited.map(str::to_owned));
            return self.status;
        }
        let names = assignments.iter().filter_map(assignment_target);
        let earlier: Vec<_> = names.map(|name| (name, self.scope.variables.get(name).cloned())).collect();
        assignments.iter().for_each(|word| self.assign(word));
        let passed = earlier.iter().map(|(name, _)| *name);
        let passed: Vec<_> = passed.filter(|name| self.scope.exported.insert((*name).to_owned())).collect();
        let status = match self.scope.functions.get(&arguments[0]).cloned() {
            Some(body) => self.with_arguments(&arguments[1..], |shell| shell.run_stage(&body)),
            None => self.run_program(arguments),
        };
        passed.into_iter().for_each(|name| _ = self.scope.exported.remove(name));
        for (name, value) in earlier {
            self.scope.variables.remove(name);
            self.scope.variables.extend(value.map(|value| (name.to_owned(), value)));
        }
        status
    }

    pub(crate) fn with_arguments(&mut self, arguments: &[String], run: impl FnOnce(&mut Self) -> Status) -> Status {
        let outer = self.scope.variables.insert("@".to_owned(), Rc::new(arguments.to_vec()));
        let status = run(self);
        self.scope.variables.insert("@".to_owned(), outer.unwrap_or_default());
        self.jump = self.jump.filter(|jump| *jump != Jump::Return);
        status
    }

    pub(crate) fn run_program(&mut self, arguments: &[String]) -> Status {
        let Some((name, rest)) = arguments.split_first() else { return Some(true) };
        self.spend(rest.len() / 64);
        self.nested(|shell| builtins::run(shell, name, rest).unwrap_or_else(|| programs::run(shell, name, rest)))
    }
}

fn bare_start(word: &Word) -> Option<&str> {
    if let Part::Bare(text) = word.first()? { Some(text) } else { None }
}

fn assignment_target(word: &Word) -> Option<&str> {
    assigned_name(bare_start(word)?)
}

fn assignment_count(words: &[Word]) -> usize {
    words.iter().map_while(assignment_target).count()
}
