//! `firsthand heap`.

use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use firsthand_flags::heap::{Group, HeapQuestion, LibraryFlag, TargetFlags};
use firsthand_flags::{Command, CommandLine, Parsed};
use firsthand_heap::{CensusQuery, DupsQuery, Heap, Matching, Profile, RootsQuery, ShowQuery, Subject, WasteQuery};
use firsthand_record::heap::Grouping;
use firsthand_record::{Collector, Evidence, Failure, Mode};
use firsthand_runtimes::{Keeper, Options, Target, open_and_ask};

use crate::output::{Answer, Journalling, Output};
use crate::page::Page;
use crate::progress::Bar;
use crate::render::Outline;

/// Answers a question for the MCP server, and then each further one from the same open heap.
pub(crate) fn serve(question: HeapQuestion, output: Output) -> ExitCode {
    let (further, mut keeper) = (crate::mcp::further_command_lines(), Keeper::default());
    run(question, output, Some(&mut keeper));
    for CommandLine { parsed, outline } in further.map(CommandLine::parse) {
        match parsed {
            Parsed::Accepted(cli) => match cli.command {
                Command::Heap { question, .. } => run(question, Output::claim(&outline), Some(&mut keeper)),
                _ => break,
            },
            Parsed::Refused(error) => crate::refuse(crate::usage_failure(&error), &outline),
            Parsed::Help(_) => break,
        };
    }
    ExitCode::SUCCESS
}

pub(crate) fn run(question: HeapQuestion, output: Output, keeper: Option<&mut Keeper>) -> ExitCode {
    let asking = Asking { text: format!("{question:?}"), is_about_object: false, keeper, output };
    match question {
        HeapQuestion::Roots { target, type_name, exact, sample, max_hops } => {
            let query = RootsQuery { type_name, matching: matching(exact), sample, max_hops };
            asking.ask(&target, |heap| firsthand_heap::roots(heap, &query))
        }
        HeapQuestion::Census { target, top, max, type_name, by, exact } => {
            let query =
                CensusQuery { top, limits: max, type_name, grouping: by.map(grouping), matching: matching(exact) };
            asking.ask(&target, |heap| firsthand_heap::census(heap, &query))
        }
        HeapQuestion::Suspects { target, top } => asking.ask(&target, |heap| firsthand_heap::suspects(heap, top)),
        HeapQuestion::Dups { target, min_wasted_bytes, top, show_values } => {
            let query = DupsQuery { min_wasted_bytes, top, shows_values: show_values };
            asking.with_values(show_values).ask(&target, |heap| firsthand_heap::dups(heap, &query))
        }
        HeapQuestion::Show { target, id, top, show_values } => {
            let (query, asking) =
                (ShowQuery { id, top, shows_values: show_values }, Asking { is_about_object: true, ..asking });
            asking.with_values(show_values).ask(&target, |heap| firsthand_heap::show(heap, &query))
        }
        HeapQuestion::Holders { target, subject, exact, top } => {
            let asking = Asking { is_about_object: subject.id.is_some(), ..asking };
            let of_type = Subject::Type(subject.type_name.unwrap_or_default(), matching(exact));
            let subject = subject.id.map_or(of_type, Subject::Object);
            asking.ask(&target, |heap| firsthand_heap::holders(heap, &subject, top))
        }
        HeapQuestion::Threads { target, top } => asking.ask(&target, |heap| firsthand_heap::threads(heap, top)),
        HeapQuestion::Waste { target, min_wasted_bytes, top } => {
            asking.ask(&target, |heap| firsthand_heap::waste(heap, &WasteQuery { min_wasted_bytes, top }))
        }
        HeapQuestion::Diff { before, after, top, library } => {
            diff(&before, &after, top, &reading_options(&library), asking.output)
        }
    }
}

pub(crate) fn reading_options(library: &LibraryFlag) -> Options {
    Options { helper: firsthand_sys::own_executable(), debugging_library: library.dac.clone(), force: library.force }
}

fn matching(is_exact: bool) -> Matching {
    if is_exact { Matching::Exact } else { Matching::Subtypes }
}

fn grouping(group: Group) -> Grouping {
    match group {
        Group::Namespace => Grouping::Namespace,
        Group::Module => Grouping::Module,
        Group::Loader => Grouping::Loader,
    }
}

/// One heap is open at a time.
fn diff(before: &Path, after: &Path, top: usize, options: &Options, output: Output) -> ExitCode {
    let target = format!("{} {}", before.display(), after.display());
    let (collector, draws) =
        (Collector { mode: Some(Mode::Dump), target: Some(target), ..Collector::default() }, output.has_page());
    output.deliver(collector, || {
        let bar = Arc::new(Bar::on_stderr());
        let earlier = open_and_ask(&Target::Dump(before.into()), options, bar.clone(), Profile::of)?.1;
        let question = |heap: &Heap| with_picture(firsthand_heap::diff(&earlier, heap, top)?, heap, draws);
        Ok(open_and_ask(&Target::Dump(after.into()), options, bar, question)?.1)
    })
}

fn with_picture<T>(found: T, heap: &Heap, draws: bool) -> Result<Answer<T>, Failure> {
    Ok(Answer { found, picture: if draws { firsthand_heap::picture(heap)? } else { Vec::new() } })
}

/// A question about one heap, on its way to an answer.
struct Asking<'a> {
    text: String,
    is_about_object: bool,
    keeper: Option<&'a mut Keeper>,
    output: Output,
}

impl Asking<'_> {
    /// Values from a heap stay out of the journal.
    fn with_values(self, shows_values: bool) -> Self {
        let journalling = if shows_values { Journalling::WithoutFindings } else { Journalling::Whole };
        Self { output: self.output.journalling(journalling), ..self }
    }

    fn ask<E: Evidence + Outline + Page + Clone + 'static>(
        self,
        flags: &TargetFlags,
        question: impl Fn(&Heap) -> Result<E, Failure>,
    ) -> ExitCode {
        let (target, given) = match (flags.source.pid, flags.source.dump.clone().unwrap_or_default()) {
            (Some(pid), _) => {
                firsthand_sys::room::volunteer_to_be_killed();
                (Target::Process(pid), pid.to_string())
            }
            (None, path) => (Target::Dump(path.clone()), path.display().to_string()),
        };
        let collector = Collector { mode: Some(target.mode()), target: Some(given), ..Collector::default() };
        let (options, draws) = (reading_options(&flags.library), self.output.has_page());
        let question = |heap: &Heap| with_picture(question(heap)?, heap, draws);
        self.output.deliver(collector, || match (self.keeper, Arc::new(Bar::on_stderr())) {
            (Some(keeper), bar) => keeper.ask((&target, &options, bar), (&self.text, self.is_about_object), question),
            (None, bar) => Ok(open_and_ask(&target, &options, bar, question)?.1),
        })
    }
}
