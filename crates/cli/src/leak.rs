//! `firsthand leak`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use firsthand_leak::{EXAMPLE, replay_on_tree};
use firsthand_record::leak::Leaks;
use firsthand_record::{Collector, Failure, Mode};

use crate::flags::{LibraryFlag, OutputFlags};
use crate::output::{Answer, Journalling, Output};
use crate::progress::Rounds;

#[derive(Debug, Args)]
#[command(after_help = "\
Example:
  firsthand leak --example > scenario.yml
  firsthand leak scenario.yml --html leak.html

Exit codes:
  0  STEADY or SATURATING
  1  LEAKING
  2  The scenario is broken, or could not be played to its end")]
pub(crate) struct Flags {
    /// The scenario, in YAML, or its id under [leak.scenarios] in firsthand.toml
    #[arg(required_unless_present_any = ["example", "schema"])]
    scenario: Option<PathBuf>,
    /// Print a scenario with comments, to start from
    #[arg(long, exclusive = true)]
    example: bool,
    /// Print the JSON Schema of scenarios, for an editor
    #[arg(long, exclusive = true)]
    schema: bool,
    #[command(flatten)]
    library: LibraryFlag,
    /// Also write a self-contained page to FILE, with the growth curves and paths
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    html: Option<PathBuf>,
}

pub(crate) fn run(flags: Flags, output: OutputFlags, arguments: &[OsString]) -> ExitCode {
    let Some(path) = flags.scenario else {
        let text = if flags.schema {
            serde_json::to_string_pretty(&firsthand_leak::schema()).expect("a schema is JSON") + "\n"
        } else {
            EXAMPLE.into()
        };
        return crate::manuals::print(text.as_bytes());
    };
    let is_json = output.json;
    let output = Output::new(output, flags.html, arguments);
    let options = flags.library.options();
    let outcome = output.attempt(|| {
        let rounds = Rounds::on_stderr(is_json);
        replay_on_tree(&path, &options, |round| rounds.show(round))
    });
    let has_output = outcome.as_ref().is_err_and(|failure| !failure.output_tail().is_empty());
    let collector =
        Collector { mode: Some(Mode::Attach), target: Some(path.display().to_string()), ..Collector::default() };
    output
        .journalling(if has_output { Journalling::Nothing } else { Journalling::Whole })
        .deliver(collector, || outcome.map(|found| Answer { found, picture: Vec::new() }))
}

pub(crate) fn refuse(failure: Failure, output: Output) -> ExitCode {
    output.deliver::<Leaks>(Collector::default(), || Err(failure))
}
