//! `firsthand verify`.

mod markdown;

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use firsthand_flags::OutputKind;
use firsthand_flags::heap::LibraryFlag;
use firsthand_flags::verify::Flags;
use firsthand_record::{Classification, Collector, Failure, Record};
use firsthand_run::Request;
use firsthand_verify::{Question, Runner};
use firsthand_workspace::Attempting;

pub(crate) use self::markdown::is_verify_markdown;
use crate::output::{Journalling, Output};
use crate::progress::Rounds;
use crate::render::{Style, inert};

/// How much of a failed command's output is shown.
const TAIL_LINES: usize = 60;

pub(crate) fn run(flags: &Flags, output: Output) -> ExitCode {
    let question = Question { commit: flags.commit.as_deref(), base: flags.base.as_deref() };
    let mut runner = Announcing { is_quiet: output.is_json() };
    let outcome = output.attempt(|| firsthand_gate::commands::verify(&question, flags.run.then_some(&mut runner as _)));
    let written = output.write(OutputKind::Markdown, |file| file.write_all(markdown::markdown(&outcome).as_bytes()));
    let journalling = if flags.run { Journalling::Whole } else { Journalling::Nothing };
    output.journalling(journalling).emit(Record::new(Collector::default(), written.and(outcome)))
}

/// It says on standard error what it runs, and how that failed.
struct Announcing {
    is_quiet: bool,
}

impl Announcing {
    fn say(&self, text: &str) {
        let _ = (!self.is_quiet).then(|| io::stderr().write_all(text.as_bytes()));
    }

    fn announce(&self, id: &str, commit: Option<&str>) {
        let place = commit.map(|commit| format!(" on commit {commit:.12}")).unwrap_or_default();
        self.say(&(Style::for_stream(&io::stderr()).quiet(inert(&format!("Running {id}{place}"))) + "\n"));
    }
}

/// Any other failure is the run's result.
fn unless_fatal(failure: Option<&Failure>) -> Result<(), Failure> {
    match failure {
        Some(failure @ Failure::Error { error })
            if [Classification::Interrupted, Classification::OutputFailed].contains(&error.classification) =>
        {
            Err(failure.clone())
        }
        _ => Ok(()),
    }
}

impl Runner for Announcing {
    fn command(&mut self, id: &str, commit: Option<&str>, request: &Request) -> Result<(), Failure> {
        self.announce(id, commit);
        let report = firsthand_run::run(request, Some(&firsthand_run::catch_interrupts()?), &mut |_, _| {})?;
        for seen in report.observations.iter().filter(|seen| seen.exit_code != 0) {
            for excerpt in [&seen.stdout_excerpt, &seen.stderr_excerpt].into_iter().chain(&seen.spawn_error) {
                let text = crate::run::lines(&firsthand_run::without_colours(excerpt));
                let lines: Vec<_> = text.split_inclusive('\n').collect();
                self.say(&lines[lines.len().saturating_sub(TAIL_LINES)..].concat());
            }
        }
        unless_fatal(report.execution.failure())
    }

    fn scenario(&mut self, id: &str, commit: Option<&str>, file: &Path, attempting: Attempting) -> Result<(), Failure> {
        self.announce(id, commit);
        let (options, rounds) =
            (crate::heap::reading_options(&LibraryFlag::default()), Rounds::on_stderr(self.is_quiet));
        let outcome = firsthand_leak::replay_as(file, attempting, &options, |round| rounds.show(round));
        outcome
            .iter()
            .for_each(|leaks| self.say(&crate::render::Outline::headline(leaks, Style::for_stream(&io::stderr()))));
        outcome
            .as_ref()
            .err()
            .inspect(|failure| self.say(&crate::render::failure(failure, Style::for_stream(&io::stderr()))));
        unless_fatal(outcome.as_ref().err())
    }
}
