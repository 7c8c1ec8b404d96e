//! Getting a record to the user, whatever the outcome.

mod earlier;
mod file;
mod inputs;
mod last_words;

use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::process::ExitCode;

use firsthand_flags::OutputKind;
use firsthand_heap::PictureBox;
use firsthand_record::{Classification, Collector, Evidence, Failure, Record, Stage};
use firsthand_sys::last_words::LastWords;
use firsthand_workspace::Workspace;
use serde::Serialize;

use self::file::{OutputFile, unwritable};
use crate::page::{Page, page};
use crate::render::{self, Outline, Render, Style};

#[derive(Clone)]
pub(crate) struct Answer<T> {
    pub(crate) found: T,
    /// Empty unless there is a page to draw it on.
    pub(crate) picture: Vec<PictureBox>,
}

/// A command's record, as it reaches the user.
pub(crate) trait Delivery: Serialize {
    /// What a person reads on standard output.
    fn text(&self, style: Style) -> String;
    fn exit_code(&self) -> u8;
    /// What a person reads on standard error.
    fn complaint(&self, style: Style) -> String;
    /// The record could not be written out. Afterwards, the exit code must be neither 0 nor 1.
    fn fail(&mut self, failure: Failure);

    fn json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a record has only text keys") + "\n"
    }
}

impl<E: Evidence + Render> Delivery for Record<E> {
    fn text(&self, style: Style) -> String {
        self.outcome.as_ref().map(|evidence| evidence.render(style)).unwrap_or_default()
    }

    fn exit_code(&self) -> u8 {
        self.state().exit_code()
    }

    fn complaint(&self, style: Style) -> String {
        self.outcome.as_ref().err().map(|failure| render::failure(failure, style)).unwrap_or_default()
    }

    fn fail(&mut self, failure: Failure) {
        self.outcome = Err(failure);
    }
}

/// How much of a record goes to the workspace's journal, where there is one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Journalling {
    Whole,
    /// Its findings have strings from a heap.
    WithoutFindings,
    /// It only reads the state, or was refused before it began.
    Nothing,
}

pub(crate) struct Output {
    is_json: bool,
    journalling: Journalling,
    files: Vec<OutputFile>,
    /// Why the first file that could not be claimed was not.
    refusal: Option<Failure>,
}

impl Output {
    /// Every file is claimed even after one is refused, so that no earlier output is left to pass for this one.
    pub(crate) fn claim(outline: &firsthand_flags::Outline) -> Self {
        let mut output = Self::without_files(outline);
        for (kind, path) in outline.outputs() {
            let file = OutputFile::at(kind, path, outline);
            let is_same = |other: &&OutputFile| other.identity().is_some_and(|other| Some(other) == file.identity());
            let claimed = match output.files.iter().find(is_same) {
                Some(other) => {
                    let detail = format!("--{} and --{} name the same file", other.kind.flag(), kind.flag());
                    Err(Failure::usage(detail).with_hint("give each a file of its own"))
                }
                None => file.claim(outline),
            };
            match claimed {
                Ok(()) => output.files.push(file),
                Err(failure) => _ = output.refusal.get_or_insert(failure),
            }
        }
        output
    }

    pub(crate) fn without_files(outline: &firsthand_flags::Outline) -> Self {
        Self { is_json: outline.has("json"), journalling: Journalling::Whole, files: Vec::new(), refusal: None }
    }

    pub(crate) fn is_json(&self) -> bool {
        self.is_json
    }

    pub(crate) fn journalling(self, journalling: Journalling) -> Self {
        Self { journalling, ..self }
    }

    pub(crate) fn has_page(&self) -> bool {
        self.files.iter().any(|file| file.kind == OutputKind::Page)
    }

    /// Fills the file of that kind, if the command line names one.
    pub(crate) fn write(
        &self,
        kind: OutputKind,
        fill: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
    ) -> Result<(), Failure> {
        self.files.iter().find(|file| file.kind == kind).map_or(Ok(()), |file| file.write(fill))
    }

    /// Runs `evaluate`, unless its record could not be kept. A panic becomes a failure.
    pub(crate) fn attempt<T>(&self, evaluate: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
        self.refusal.clone().map_or_else(|| catch_panic(evaluate), Err)
    }

    /// While they live, running out of memory or losing a mapped file ends in a record of that.
    pub(crate) fn last_words_for<E: Evidence + Outline + Page>(&self, collector: &Collector) -> LastWords {
        self.prepare_last_words(|failure| {
            let record = Record::<E>::new(collector.clone(), Err(failure));
            [record.json(), if self.has_page() { page(&record, &[]) } else { String::new() }]
        })
    }

    /// Reports what came of a question that has a page.
    pub(crate) fn deliver<E: Evidence + Outline + Page>(
        self,
        collector: Collector,
        evaluate: impl FnOnce() -> Result<Answer<E>, Failure>,
    ) -> ExitCode {
        let last_words = self.last_words_for::<E>(&collector);
        let (outcome, picture) = self
            .attempt(evaluate)
            .map_or_else(|failure| (Err(failure), Vec::new()), |answer| (Ok(answer.found), answer.picture));
        drop(last_words);
        let mut record = Record::new(collector, outcome);
        // The page comes first, so that the record can say that it failed.
        if let Err(failure) = self.write(OutputKind::Page, |file| file.write_all(page(&record, &picture).as_bytes())) {
            record.fail(failure);
        }
        self.emit(record)
    }

    pub(crate) fn emit(self, mut record: impl Delivery) -> ExitCode {
        if let Err(failure) = self.write(OutputKind::Record, |file| file.write_all(record.json().as_bytes())) {
            record.fail(failure);
        }
        if self.journalling != Journalling::Nothing
            && let Ok(workspace) = Workspace::current()
        {
            // The journal is a courtesy here. The record itself goes to the caller.
            let is_private = self.journalling == Journalling::WithoutFindings;
            let _ = workspace.journal_record(|| serde_json::to_value(&record).ok(), is_private);
        }
        let text = if self.is_json { record.json() } else { record.text(Style::for_stream(&io::stdout())) };
        let complain = |text: String| drop(io::stderr().write_all(text.as_bytes()));
        let style = Style::for_stream(&io::stderr());
        complain(record.complaint(style));
        // A reader such as `head` has seen all that it wanted.
        if let Err(error) = io::stdout().write_all(text.as_bytes())
            && error.kind() != ErrorKind::BrokenPipe
        {
            let failure = unwritable(Path::new("standard output"), &error);
            complain(render::failure(&failure, style));
            record.fail(failure);
        }
        ExitCode::from(record.exit_code())
    }
}

fn catch_panic<E>(evaluate: impl FnOnce() -> Result<E, Failure>) -> Result<E, Failure> {
    panic::catch_unwind(AssertUnwindSafe(evaluate)).unwrap_or_else(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        let detail = format!("firsthand panicked: {}", message.unwrap_or("no message"));
        Err(Failure::error(Classification::Panic, Stage::Walk, detail)
            .with_hint("this is a bug in firsthand; please report it"))
    })
}
