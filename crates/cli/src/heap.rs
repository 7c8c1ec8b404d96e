//! `firsthand heap`.

use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use firsthand_flags::heap::{HeapQuestion, LibraryFlag, TargetFlags};
use firsthand_heap::{CensusQuery, DupsQuery, Heap, Matching, Profile, RootsQuery};
use firsthand_record::{Collector, Evidence, Failure, Mode};
use firsthand_runtimes::{Options, Target, open_and_ask};

use crate::output::{Answer, Journalling, Output};
use crate::page::Page;
use crate::progress::Bar;
use crate::render::Outline;

pub(crate) fn run(question: HeapQuestion, output: Output) -> ExitCode {
    match question {
        HeapQuestion::Roots { target, type_name, exact, sample, max_hops } => {
            let query = RootsQuery { type_name, matching: matching(exact), sample, max_hops };
            ask(&target, output, |heap| firsthand_heap::roots(heap, &query))
        }
        HeapQuestion::Census { target, top, max, exact } => {
            let query = CensusQuery { top, limits: max, matching: matching(exact) };
            ask(&target, output, |heap| firsthand_heap::census(heap, &query))
        }
        HeapQuestion::Suspects { target, top } => ask(&target, output, |heap| firsthand_heap::suspects(heap, top)),
        HeapQuestion::Dups { target, min_wasted_bytes, top, show_values } => {
            let query = DupsQuery { min_wasted_bytes, top, shows_values: show_values };
            ask(&target, with_values(output, show_values), |heap| firsthand_heap::dups(heap, &query))
        }
        HeapQuestion::Diff { before, after, top, library } => {
            let target = format!("{} {}", before.display(), after.display());
            let collector = Collector { mode: Some(Mode::Dump), target: Some(target), ..Collector::default() };
            let (draws, dump) = (output.has_page(), |path: &Path| Target::Dump(path.into()));
            output.deliver(collector, || {
                let options = reading_options(&library);
                let earlier = answer(&dump(&before), &options, false, Profile::of)?.found;
                answer(&dump(&after), &options, draws, |heap| firsthand_heap::diff(&earlier, heap, top))
            })
        }
    }
}

pub(crate) fn reading_options(library: &LibraryFlag) -> Options {
    Options { helper: firsthand_sys::own_executable(), debugging_library: library.dac.clone(), force: library.force }
}

fn matching(is_exact: bool) -> Matching {
    if is_exact { Matching::Exact } else { Matching::Subtypes }
}

/// Values from a heap stay out of the journal.
fn with_values(output: Output, shows_values: bool) -> Output {
    output.journalling(if shows_values { Journalling::WithoutFindings } else { Journalling::Whole })
}

fn ask<E: Evidence + Outline + Page>(
    flags: &TargetFlags,
    output: Output,
    question: impl Fn(&Heap) -> Result<E, Failure>,
) -> ExitCode {
    let target =
        flags.source.pid.map_or_else(|| Target::Dump(flags.source.dump.clone().unwrap_or_default()), Target::Process);
    let given = match &target {
        Target::Process(pid) => pid.to_string(),
        Target::Dump(path) => path.display().to_string(),
    };
    let collector = Collector { mode: Some(target.mode()), target: Some(given), ..Collector::default() };
    if flags.source.pid.is_some() {
        firsthand_sys::room::volunteer_to_be_killed();
    }
    let draws = output.has_page();
    output.deliver(collector, || answer(&target, &reading_options(&flags.library), draws, question))
}

/// `draws` says whether a page needs a picture of the same heap.
fn answer<T>(
    target: &Target,
    options: &Options,
    draws: bool,
    question: impl Fn(&Heap) -> Result<T, Failure>,
) -> Result<Answer<T>, Failure> {
    let with_picture = |heap: &Heap| {
        Ok(Answer { found: question(heap)?, picture: if draws { firsthand_heap::picture(heap)? } else { Vec::new() } })
    };
    open_and_ask(target, options, Arc::new(Bar::on_stderr()), with_picture).map(|(_, answer)| answer)
}
