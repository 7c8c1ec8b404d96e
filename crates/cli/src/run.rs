//! `firsthand run`.

mod json;
mod screen;
mod text;

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use firsthand_flags::run::Flags;
use firsthand_record::Failure;
use firsthand_record::run::RunRecord;
use firsthand_run::{LongForm, Request, Stream, without_colours};
use firsthand_workspace::Workspace;
use serde::Serialize;

use self::screen::Screen;
pub(crate) use self::screen::lines;
use crate::output::{Delivery, Output};
use crate::render::{self, Style};

fn request(flags: Flags) -> Result<Request, Failure> {
    if let Some(id) = &flags.id {
        return Request::in_workspace(Workspace::current()?, id, flags.claim);
    }
    let missing = |flag| {
        Failure::usage(format!("the long form needs {flag}")).with_hint("add --help to see what the command takes")
    };
    Request::long_form(LongForm {
        config: flags.config,
        command_id: flags.long.command_id.ok_or_else(|| missing("--command-id"))?,
        claim: flags.claim.ok_or_else(|| missing("--claim"))?,
        environment_label: flags.long.environment_label.ok_or_else(|| missing("--environment-label"))?,
        cwd: flags.long.cwd.ok_or_else(|| missing("--cwd"))?,
        artifact_dir: flags.long.artifact_dir,
        run_id: flags.long.run_id.ok_or_else(|| missing("--run-id"))?,
    })
}

pub(crate) fn run(flags: Flags, output: Output) -> ExitCode {
    let is_long_form = flags.id.is_none() && !flags.list;
    let mut screen = Screen::new(flags.id.is_some() && !output.is_json());
    let record = output.attempt(|| {
        if flags.list {
            return firsthand_run::list(flags.config).map(RunRecord::Listing);
        }
        let request = request(flags)?;
        screen.drops_colours = request.drops_colours();
        let interrupts = firsthand_run::catch_interrupts()?;
        let report = firsthand_run::run(&request, Some(&interrupts), &mut |stream, bytes| screen.show(stream, bytes))?;
        // What this run reported is what a later one is compared with.
        let _ = request.owner().map(|workspace| firsthand_verify::advance_after_run(&workspace));
        Ok(RunRecord::Report(report.into()))
    });
    let drops_colours = screen.drops_colours;
    output.emit(Delivered {
        record: record.unwrap_or_else(RunRecord::from),
        is_long_form,
        drops_colours,
        unshown: screen.finish(),
    })
}

pub(crate) fn refuse(failure: Failure, output: Output) -> ExitCode {
    output.emit(Delivered { record: failure.into(), is_long_form: false, drops_colours: false, unshown: [false; 2] })
}

#[derive(Serialize)]
#[serde(transparent)]
struct Delivered {
    record: RunRecord,
    #[serde(skip)]
    is_long_form: bool,
    #[serde(skip)]
    drops_colours: bool,
    /// Whether the command's stdout, and its stderr, are still to be printed.
    #[serde(skip)]
    unshown: [bool; 2],
}

impl Delivered {
    fn unshown_output(&self, stream: Stream) -> String {
        let RunRecord::Report(report) = &self.record else { return String::new() };
        let seen = report.observations.as_ref().filter(|_| self.unshown[stream as usize]);
        let excerpt = seen.map_or("", |seen| [&seen.stdout_excerpt, &seen.stderr_excerpt][stream as usize]);
        lines(&if self.drops_colours { without_colours(excerpt) } else { excerpt.into() })
    }
}

impl Delivery for Delivered {
    fn text(&self, style: Style) -> String {
        match &self.record {
            RunRecord::Report(_) if self.is_long_form => self.json(),
            RunRecord::Report(report) => self.unshown_output(Stream::Stdout) + &text::report(report, style),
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
        self.unshown_output(Stream::Stderr) + &failure
    }

    fn fail(&mut self, failure: Failure) {
        self.record.fail(failure);
    }

    fn json(&self) -> String {
        if self.is_long_form { json::line(self) } else { json::indented(self) }
    }
}
