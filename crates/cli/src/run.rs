//! `firsthand run`.

mod json;
mod screen;
mod text;

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::process::ExitCode;

use clap::Args;
use firsthand_record::Failure;
use firsthand_record::run::RunRecord;
use firsthand_run::{LongForm, Request};
use firsthand_workspace::Workspace;
use serde::Serialize;

use self::screen::Screen;
use crate::output::{Delivery, Output};
use crate::render::{self, Style};

const USAGE: &str = "\
firsthand run <ID> [--claim <TEXT>]
       firsthand run --list [--config <FILE>]
       firsthand run --config <FILE> --command-id <ID> --claim <TEXT> --environment-label <TEXT>
                     --cwd <FOLDER> --artifact-dir <FOLDER> --run-id <ID>";

const AFTER_HELP: &str = r#"Example:
  firsthand run tests --claim "The cart's tests pass"

The allowlist is a JSON file that only you can write:
  { "version": 1, "commands": {
      "tests": { "argv": ["cargo", "test"], "timeout_seconds": 300, "max_output_bytes": 65536 } } }
A command may also have "env": ["PATH", "HOME"] and "on_output_limit": "keep-ends".
For the short form, name the file in firsthand.toml:
  [run]
  allowlist = "commands.json"

Exit codes are the command's own, or:
  2      Refused, and nothing ran; or the evidence could not be kept
  124    It ran out of time
  125    It printed more than its cap
  126    It could not be started
  128+N  It died of signal N, or that signal interrupted the run"#;

const LONG_FORM: &str = "Long form, as context-kit's run-evidence-command.py takes it";

// Python's argparse takes a flag's prefix, and the last of a repeated flag.
#[derive(Debug, Args)]
#[command(override_usage = USAGE, after_help = AFTER_HELP, infer_long_args = true, args_override_self = true)]
pub(crate) struct Flags {
    /// The command to run, from the workspace's allowlist
    #[arg(conflicts_with_all = ["list", "config", "long"], required_unless_present_any = ["list", "config", "long"])]
    id: Option<String>,
    /// What the run is to confirm or refute
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    claim: Option<String>,
    /// List the allowlist's commands, and run none
    #[arg(long, conflicts_with_all = ["claim", "long"])]
    list: bool,
    /// The allowlist [default: $CONTEXT_KIT_RUNTIME_EVIDENCE_CONFIG]
    #[arg(long, value_name = "FILE", help_heading = LONG_FORM)]
    config: Option<OsString>,
    #[command(flatten)]
    long: LongFlags,
    #[arg(from_global)]
    json: bool,
}

#[derive(Debug, Args)]
#[group(id = "long")]
#[command(next_help_heading = LONG_FORM)]
struct LongFlags {
    /// The command to run
    #[arg(long, value_name = "ID")]
    command_id: Option<String>,
    /// Your name for this environment, such as "staging"
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    environment_label: Option<String>,
    /// The absolute path to run in
    #[arg(long, value_name = "FOLDER")]
    cwd: Option<OsString>,
    /// Where the artifacts go [default: $CONTEXT_KIT_DATA/runtime-evidence]
    #[arg(long, value_name = "FOLDER")]
    artifact_dir: Option<OsString>,
    /// The artifacts' name, which no earlier run there may have
    #[arg(long, value_name = "ID")]
    run_id: Option<String>,
}

impl Flags {
    fn into_request(self) -> Result<Request, Failure> {
        if let Some(id) = &self.id {
            return Request::in_workspace(Workspace::current()?, id, self.claim);
        }
        let missing = |flag| {
            Failure::usage(format!("the long form needs {flag}")).with_hint("add --help to see what the command takes")
        };
        Request::long_form(LongForm {
            config: self.config,
            command_id: self.long.command_id.ok_or_else(|| missing("--command-id"))?,
            claim: self.claim.ok_or_else(|| missing("--claim"))?,
            environment_label: self.long.environment_label.ok_or_else(|| missing("--environment-label"))?,
            cwd: self.long.cwd.ok_or_else(|| missing("--cwd"))?,
            artifact_dir: self.long.artifact_dir,
            run_id: self.long.run_id.ok_or_else(|| missing("--run-id"))?,
        })
    }
}

pub(crate) fn run(flags: Flags, output: Output) -> ExitCode {
    let is_long_form = flags.id.is_none() && !flags.list;
    let mut screen = Screen::new(flags.id.is_some() && !flags.json);
    let record = output.attempt(|| {
        if flags.list {
            return firsthand_run::list(flags.config).map(RunRecord::Listing);
        }
        let request = flags.into_request()?;
        let interrupts = firsthand_run::catch_interrupts()?;
        let report = firsthand_run::run(&request, Some(&interrupts), &mut |stream, bytes| screen.show(stream, bytes))?;
        Ok(RunRecord::Report(report.into()))
    });
    output.emit(Delivered { record: record.unwrap_or_else(RunRecord::from), is_long_form, unshown: screen.finish() })
}

pub(crate) fn refuse(failure: Failure, output: Output) -> ExitCode {
    output.emit(Delivered { record: failure.into(), is_long_form: false, unshown: [false; 2] })
}

#[derive(Serialize)]
#[serde(transparent)]
struct Delivered {
    record: RunRecord,
    #[serde(skip)]
    is_long_form: bool,
    /// Whether the command's stdout, and its stderr, are still to be printed.
    #[serde(skip)]
    unshown: [bool; 2],
}

impl Delivered {
    fn unshown_output(&self) -> [Option<&str>; 2] {
        let RunRecord::Report(report) = &self.record else { return [None; 2] };
        let Some(seen) = &report.observations else { return [None; 2] };
        [self.unshown[0].then_some(&seen.stdout_excerpt), self.unshown[1].then_some(&seen.stderr_excerpt)]
    }
}

impl Delivery for Delivered {
    fn text(&self, style: Style) -> String {
        match &self.record {
            RunRecord::Report(_) if self.is_long_form => self.json(),
            RunRecord::Report(report) => screen::lines(self.unshown_output()[0]) + &text::report(report, style),
            RunRecord::Listing(listing) => text::listing(listing, style),
            RunRecord::Unevaluated(_) => String::new(),
        }
    }

    fn exit_code(&self) -> u8 {
        self.record.exit_code()
    }

    fn complaint(&self, style: Style) -> String {
        let failure = match (self.record.failure(), &self.record) {
            (None, _) => String::new(),
            (Some(_), RunRecord::Report(report)) if self.is_long_form && report.citation().is_some() => String::new(),
            (Some(failure), RunRecord::Report(_)) if !self.is_long_form => render::failure(failure, style),
            (Some(failure), _) if !self.is_long_form && io::stderr().is_terminal() => render::failure(failure, style),
            (Some(failure), _) => json::failure(failure),
        };
        screen::lines(self.unshown_output()[1]) + &failure
    }

    fn fail(&mut self, failure: Failure) {
        self.record.fail(failure);
    }

    fn json(&self) -> String {
        if self.is_long_form { json::line(self) } else { json::indented(self) }
    }
}
