//! `firsthand leak`.

use std::process::ExitCode;

use firsthand_flags::leak::Flags;
use firsthand_leak::{EXAMPLE, Scenario, replay, replay_on_tree};
use firsthand_record::leak::Leaks;
use firsthand_record::{Collector, Failure, Mode};

use crate::heap::reading_options;
use crate::output::{Answer, Journalling, Output};
use crate::progress::Rounds;

pub(crate) fn run(flags: Flags, output: Output) -> ExitCode {
    if flags.schema || flags.example {
        let text = if flags.schema {
            serde_json::to_string_pretty(&firsthand_leak::schema()).expect("a schema is JSON") + "\n"
        } else {
            EXAMPLE.into()
        };
        return crate::manuals::print(text.as_bytes());
    }
    let options = reading_options(&flags.library);
    let collector = Collector {
        mode: Some(Mode::Attach),
        target: flags.scenario().map(|path| path.display().to_string()),
        ..Collector::default()
    };
    let last_words = output.last_words_for::<Leaks>(&collector);
    let outcome = output.attempt(|| {
        let rounds = Rounds::on_stderr(output.is_json());
        let show = |round| rounds.show(round);
        match flags.scenario() {
            Some(path) => replay_on_tree(path, &options, show),
            None if flags.get.is_empty() => Err(Failure::usage("a program is given, and nothing to ask it for")
                .with_hint("add --get PATH, or name a scenario in its place")),
            None => replay(&Scenario::of_requests(&flags.get, &flags.program)?, &options, show),
        }
    });
    drop(last_words);
    let has_output = outcome.as_ref().is_err_and(|failure| !failure.output_tail().is_empty());
    output
        .journalling(if has_output { Journalling::Nothing } else { Journalling::Whole })
        .deliver(collector, || outcome.map(|found| Answer { found, picture: Vec::new() }))
}

pub(crate) fn refuse(failure: Failure, output: Output) -> ExitCode {
    output.deliver::<Leaks>(Collector::default(), || Err(failure))
}
