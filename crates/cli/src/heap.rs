//! `firsthand heap`.

use std::process::ExitCode;

use firsthand_heap::{CensusQuery, Progress, RootsQuery};
use firsthand_record::{Collector, Evidence, Failure};
use firsthand_runtimes::{Target, dotnet};

use crate::flags::{HeapQuestion, TargetFlags};
use crate::output::Output;
use crate::progress::Bar;
use crate::render::Render;

pub(crate) fn run(question: &HeapQuestion, output: Output) -> ExitCode {
    match question {
        HeapQuestion::Roots { target, type_name, sample, max_hops } => {
            let query = RootsQuery { type_name: type_name.clone(), sample: *sample, max_hops: *max_hops };
            ask(target, output, |heap, progress| firsthand_heap::roots(heap, &query, progress))
        }
        HeapQuestion::Census { target, top, max } => {
            let query = CensusQuery { top: *top, limits: max.clone() };
            ask(target, output, |heap, progress| firsthand_heap::census(heap, &query, progress))
        }
    }
}

fn ask<E: Evidence + Render>(
    flags: &TargetFlags,
    output: Output,
    question: impl Fn(&dotnet::Heap<'_>, &dyn Progress) -> Result<E, Failure>,
) -> ExitCode {
    let target = flags.target();
    let given = match &target {
        Target::Process(pid) => pid.to_string(),
        Target::Dump(path) => path.display().to_string(),
    };
    let collector = Collector { mode: Some(target.mode()), target: Some(given), ..Collector::default() };
    output.deliver(collector, || {
        let options = dotnet::Options { helper: firsthand_sys::own_executable(), debugging_library: flags.dac.clone() };
        let bar = Bar::on_stderr();
        firsthand_runtimes::examine(&target, &options, &bar, |heap| question(heap, &bar))
    })
}
