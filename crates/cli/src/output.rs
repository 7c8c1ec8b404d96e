//! Getting a record to the user, whatever the outcome.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use firsthand_record::{Classification, Collector, Evidence, Failure, Record, Stage};

use crate::flags::OutputFlags;
use crate::render::{self, Render};

pub(crate) struct Output {
    is_json: bool,
    file: Result<Option<RecordFile>, Failure>,
}

impl Output {
    pub(crate) fn new(flags: OutputFlags, arguments: &[OsString]) -> Self {
        Self { is_json: flags.json, file: flags.out.map(|path| RecordFile::claim(path, arguments)).transpose() }
    }

    /// Runs `evaluate`, unless its record could not be kept, and reports what came of it.
    pub(crate) fn deliver<E: Evidence + Render>(
        self,
        collector: Collector,
        evaluate: impl FnOnce() -> Result<E, Failure>,
    ) -> ExitCode {
        let outcome = self.file.as_ref().map_err(Failure::clone).and_then(|_| catch_panic(evaluate));
        let mut record = Record::new(collector, outcome);
        if let Ok(Some(file)) = &self.file
            && let Err(error) = file.write(&json(&record))
        {
            record.outcome = Err(unwritable(&file.path, &error));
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

fn unwritable(path: &Path, error: &io::Error) -> Failure {
    Failure::error(
        Classification::OutputFailed,
        Stage::WriteRecord,
        format!("cannot write {}: {error}", path.display()),
    )
    .with_hint("choose a file in a folder that exists, that you may write to, and that has room")
}

/// The file that `--out` names.
struct RecordFile {
    path: PathBuf,
    /// A pipe or device, which is written to and never replaced.
    is_stream: bool,
}

impl RecordFile {
    /// Removes an earlier record at once, so that it cannot pass for ours if we are killed.
    fn claim(given: PathBuf, arguments: &[OsString]) -> Result<Self, Failure> {
        let existing = fs::metadata(&given).ok();
        if existing.as_ref().is_some_and(|existing| existing.is_file() && is_an_input(&given, existing, arguments)) {
            return Err(Failure::usage(format!("--out {} would overwrite an input", given.display()))
                .with_hint("choose another file for the record"));
        }
        let path = resolve_links(given.clone());
        // Such a link stands for a stream that the caller opened, even if that is a file.
        let is_stream =
            path.starts_with("/proc") || existing.is_some_and(|existing| !existing.is_file() && !existing.is_dir());
        let file = Self { path, is_stream };
        if !is_stream {
            match fs::remove_file(&file.path) {
                Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
                _ => tempfile::tempfile_in(file.folder()).map(drop),
            }
            .map_err(|error| unwritable(&given, &error))?;
        }
        Ok(file)
    }

    fn folder(&self) -> &Path {
        self.path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }

    fn write(&self, text: &str) -> io::Result<()> {
        if self.is_stream {
            return File::options().append(true).open(&self.path)?.write_all(text.as_bytes());
        }
        let mut sibling =
            tempfile::Builder::new().prefix(".firsthand-").make_in(self.folder(), |path| File::create_new(path))?;
        sibling.write_all(text.as_bytes())?;
        sibling.persist(&self.path).map(drop).map_err(|failed| failed.error)
    }
}

/// Follows links, even to a file that is not there yet, but not those of `/proc`.
fn resolve_links(mut path: PathBuf) -> PathBuf {
    const MAX_LINKS: usize = 40;
    for _ in 0..MAX_LINKS {
        let Ok(destination) = fs::read_link(&path) else { break };
        let folder = fs::canonicalize(Path::new(".").join(path.parent().unwrap_or(&path))).unwrap_or_default();
        if folder.starts_with("/proc") {
            return folder.join(path.file_name().unwrap_or_default());
        }
        path = folder.join(destination);
    }
    path
}

/// Whether the file is a dump or library, or is named by another argument. It takes the raw
/// arguments, so that it also holds for a command line that was refused.
fn is_an_input(path: &Path, file: &fs::Metadata, arguments: &[OsString]) -> bool {
    let values =
        arguments.iter().zip(&arguments[1..]).filter(|&(before, _)| before != "--type").map(|(_, argument)| {
            let bytes = argument.as_bytes();
            let value = bytes.strip_prefix(b"--").and_then(|flag| flag.splitn(2, |&byte| byte == b'=').nth(1));
            OsStr::from_bytes(value.unwrap_or(bytes))
        });
    let mentions =
        values.filter(|value| fs::metadata(value).is_ok_and(|other| firsthand_sys::is_same_file(file, &other)));
    let mut magic = [0; 4];
    let is_binary = File::open(path).and_then(|mut file| io::Read::read_exact(&mut file, &mut magic)).is_ok()
        && magic == *b"\x7fELF";
    is_binary || mentions.count() > 1
}
