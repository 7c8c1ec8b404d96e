//! `firsthand heap`.

use std::path::Path;
use std::process::ExitCode;

use firsthand_flags::heap::{HeapQuestion, LibraryFlag, TargetFlags};
use firsthand_heap::{CensusQuery, DupsQuery, Graph, Profile, Progress, RootsQuery, Survey};
use firsthand_record::heap::{Census, Diff, Dups, Roots, Suspects};
use firsthand_record::{Collector, Evidence, Failure, Mode};
use firsthand_runtimes::{Options, Question, Target, examine};

use crate::output::{Answer, Journalling, Output};
use crate::page::Page;
use crate::progress::Bar;
use crate::render::Outline;

pub(crate) fn run(question: HeapQuestion, output: Output) -> ExitCode {
    match question {
        HeapQuestion::Roots { target, type_name, sample, max_hops } => {
            ask(&target, output, RootsQuery { type_name, sample, max_hops })
        }
        HeapQuestion::Census { target, top, max } => ask(&target, output, CensusQuery { top, limits: max }),
        HeapQuestion::Suspects { target, top } => ask(&target, output, SuspectsQuery { top }),
        HeapQuestion::Dups { target, min_wasted_bytes, top, show_values } => {
            let output =
                output.journalling(if show_values { Journalling::WithoutFindings } else { Journalling::Whole });
            ask(&target, output, DupsQuery { min_wasted_bytes, top, shows_values: show_values })
        }
        HeapQuestion::Diff { before, after, top, library } => {
            let target = format!("{} {}", before.display(), after.display());
            let collector = Collector { mode: Some(Mode::Dump), target: Some(target), ..Collector::default() };
            let draws = output.has_page();
            output.deliver(collector, || diff(&before, &after, top, &reading_options(&library), draws))
        }
    }
}

pub(crate) fn reading_options(library: &LibraryFlag) -> Options {
    Options { helper: firsthand_sys::own_executable(), debugging_library: library.dac.clone(), force: library.force }
}

fn ask<Q: Query<Found: Evidence + Outline + Page>>(flags: &TargetFlags, output: Output, query: Q) -> ExitCode {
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
    let question = Asked { query, draws: output.has_page() };
    output.deliver(collector, || examine(&target, &reading_options(&flags.library), &Bar::on_stderr(), &question))
}

/// One heap is open at a time. Only both together say which types to trace, so the first is read twice.
fn diff(before: &Path, after: &Path, top: usize, options: &Options, draws: bool) -> Result<Answer<Diff>, Failure> {
    let bar = Bar::on_stderr();
    let read = |path: &Path, query, draws| examine(&Target::Dump(path.into()), options, &bar, &Asked { query, draws });
    let earlier = read(before, ProfileQuery::Counts, false)?.found;
    let later = read(after, ProfileQuery::GrownSince(&earlier, top), draws)?;
    let growth = firsthand_heap::diff(&earlier, &later.found, top);
    let earlier = read(before, ProfileQuery::Types(&growth), false)?.found;
    Ok(Answer { found: firsthand_heap::diff(&earlier, &later.found, top), picture: later.picture })
}

/// A query, and whether the page needs a picture of the same heap.
struct Asked<Q> {
    query: Q,
    draws: bool,
}

impl<Q: Query> Question for Asked<Q> {
    type Answer = Answer<Q::Found>;

    fn ask(&self, graph: &impl Graph, progress: &dyn Progress) -> Result<Self::Answer, Failure> {
        let mut heap = Heap { graph, progress, survey: None };
        let found = self.query.answer(&mut heap)?;
        Ok(Answer { found, picture: if self.draws { firsthand_heap::picture(heap.survey()?)? } else { Vec::new() } })
    }
}

struct Heap<'a, G> {
    graph: &'a G,
    progress: &'a dyn Progress,
    survey: Option<Survey<'a, G>>,
}

impl<'a, G: Graph> Heap<'a, G> {
    fn survey(&mut self) -> Result<&Survey<'a, G>, Failure> {
        let survey = self.survey.take().map_or_else(|| Survey::of(self.graph, self.progress), Ok)?;
        Ok(self.survey.insert(survey))
    }
}

trait Query {
    type Found;

    fn answer(&self, heap: &mut Heap<'_, impl Graph>) -> Result<Self::Found, Failure>;
}

impl Query for RootsQuery {
    type Found = Roots;

    fn answer(&self, heap: &mut Heap<'_, impl Graph>) -> Result<Roots, Failure> {
        firsthand_heap::roots(heap.graph, self, heap.progress)
    }
}

impl Query for CensusQuery {
    type Found = Census;

    fn answer(&self, heap: &mut Heap<'_, impl Graph>) -> Result<Census, Failure> {
        firsthand_heap::census(heap.graph, self, heap.progress)
    }
}

struct SuspectsQuery {
    top: usize,
}

impl Query for SuspectsQuery {
    type Found = Suspects;

    fn answer(&self, heap: &mut Heap<'_, impl Graph>) -> Result<Suspects, Failure> {
        firsthand_heap::suspects(heap.survey()?, self.top)
    }
}

impl Query for DupsQuery {
    type Found = Dups;

    fn answer(&self, heap: &mut Heap<'_, impl Graph>) -> Result<Dups, Failure> {
        firsthand_heap::dups(heap.survey()?, self)
    }
}

enum ProfileQuery<'a> {
    Counts,
    GrownSince(&'a Profile, usize),
    Types(&'a Diff),
}

impl Query for ProfileQuery<'_> {
    type Found = Profile;

    fn answer(&self, heap: &mut Heap<'_, impl Graph>) -> Result<Profile, Failure> {
        let survey = heap.survey()?;
        let mut profile = Profile::of(survey);
        match *self {
            Self::Counts => {}
            Self::GrownSince(earlier, top) => {
                earlier.check_comparable(&profile)?;
                profile.trace(survey, &firsthand_heap::diff(earlier, &profile, top))?;
            }
            Self::Types(growth) => profile.trace(survey, growth)?,
        }
        Ok(profile)
    }
}
