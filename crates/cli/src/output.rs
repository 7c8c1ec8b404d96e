//! Getting a record to the user, whatever the outcome.

use std::ffi::OsString;
use std::io::{self, ErrorKind, Write};
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::process::ExitCode;

use firsthand_heap::PictureBox;
use firsthand_record::{Classification, Collector, Evidence, Failure, Record, Stage};

use crate::flags::OutputFlags;
use crate::output_file::{OutputFile, unwritable};
use crate::page::{Page, page};
use crate::render::{self, Render};

pub(crate) struct Answer<T> {
    pub(crate) found: T,
    /// Empty unless there is a page to draw it on.
    pub(crate) picture: Vec<PictureBox>,
}

pub(crate) struct Output {
    is_json: bool,
    record_file: Result<Option<OutputFile>, Failure>,
    page_file: Result<Option<OutputFile>, Failure>,
}

impl Output {
    pub(crate) fn new(flags: OutputFlags, arguments: &[OsString]) -> Self {
        let page_file = match flags.html {
            Some(path) if flags.out.as_ref() == Some(&path) => {
                Err(Failure::usage("--out and --html name the same file").with_hint("give each a file of its own"))
            }
            path => path.map(|path| OutputFile::claim(path, arguments)).transpose(),
        };
        Self {
            is_json: flags.json,
            record_file: flags.out.map(|path| OutputFile::claim(path, arguments)).transpose(),
            page_file,
        }
    }

    pub(crate) fn has_page(&self) -> bool {
        matches!(self.page_file, Ok(Some(_)))
    }

    /// Runs `evaluate`, unless its record could not be kept, and reports what came of it.
    pub(crate) fn deliver<E: Evidence + Render + Page>(
        self,
        collector: Collector,
        evaluate: impl FnOnce() -> Result<Answer<E>, Failure>,
    ) -> ExitCode {
        let answer = self
            .record_file
            .as_ref()
            .and(self.page_file.as_ref())
            .map_err(Failure::clone)
            .and_then(|_| catch_panic(evaluate));
        let (outcome, picture) =
            answer.map_or_else(|failure| (Err(failure), Vec::new()), |answer| (Ok(answer.found), answer.picture));
        let mut record = Record::new(collector, outcome);
        // The page comes first, so that the record can say that it failed.
        if let Ok(Some(file)) = &self.page_file
            && let Err(failure) = file.write(&page(&record, &picture))
        {
            record.outcome = Err(failure);
        }
        if let Ok(Some(file)) = &self.record_file
            && let Err(failure) = file.write(&json(&record))
        {
            record.outcome = Err(failure);
        }

        let text = match &record.outcome {
            _ if self.is_json => json(&record),
            Ok(evidence) => evidence.render(render::Style::for_stream(&io::stdout())),
            Err(_) => String::new(),
        };
        let complain = |failure: &Failure| {
            let _ =
                io::stderr().write_all(render::failure(failure, render::Style::for_stream(&io::stderr())).as_bytes());
        };
        record.outcome.as_ref().err().map(complain);
        match io::stdout().write_all(text.as_bytes()) {
            // A reader such as `head` has seen all that it wanted.
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                complain(&unwritable(Path::new("standard output"), &error));
                ExitCode::from(2)
            }
            _ => ExitCode::from(record.state().exit_code()),
        }
    }
}

fn json(record: &Record<impl Evidence>) -> String {
    serde_json::to_string_pretty(record).expect("a record has only text keys") + "\n"
}

fn catch_panic<E>(evaluate: impl FnOnce() -> Result<E, Failure>) -> Result<E, Failure> {
    panic::catch_unwind(AssertUnwindSafe(evaluate)).unwrap_or_else(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        let detail = format!("firsthand panicked: {}", message.unwrap_or("no message"));
        Err(Failure::error(Classification::Panic, Stage::Walk, detail)
            .with_hint("this is a bug in firsthand; please report it"))
    })
}
