//! A file that a record or page is written to.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use firsthand_record::{Classification, Failure, Stage};
use firsthand_sys::files::{create_private_file, identity, stamp_of_input};
use firsthand_sys::paths;
use firsthand_workspace::{ALLOWLIST_VARIABLE, STATE_FOLDER, Workspace};

use crate::flags;

const BUFFER_BYTES: usize = 256 << 10;

pub(crate) fn unwritable(path: &Path, error: &io::Error) -> Failure {
    Failure::error(
        Classification::OutputFailed,
        Stage::WriteRecord,
        format!("cannot write {}: {error}", path.display()),
    )
    .with_hint("choose a file in a folder that exists, that you may write to, and that has room")
}

/// The file that a flag such as `--out` or `--html` names.
pub(crate) struct OutputFile {
    path: PathBuf,
    /// A pipe or device, which is written to and never replaced.
    is_stream: bool,
}

impl OutputFile {
    /// Removes an earlier record at once, so that it cannot pass for ours if we are killed.
    pub(crate) fn claim(given: PathBuf, arguments: &[OsString]) -> Result<Self, Failure> {
        if given.is_file() && is_an_input(&given, arguments) {
            return Err(Failure::usage(format!("writing {} would overwrite an input", given.display()))
                .with_hint("choose another file for the output"));
        }
        if firsthand_report::is_others_log(&given) {
            return Err(Failure::usage(format!(
                "writing {} would overwrite another tool's SARIF log",
                given.display()
            ))
            .with_hint("to read it, name it with no flag before it; otherwise choose another file for the output"));
        }
        let file = Self::at(&given);
        if !file.is_stream {
            match fs::remove_file(&file.path) {
                Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
                _ => tempfile::tempfile_in(file.folder()).map(drop),
            }
            .map_err(|error| unwritable(&given, &error))?;
        }
        Ok(file)
    }

    /// The same for every name of one file, even of one that is not there. A stream has none.
    pub(crate) fn identity(given: &Path) -> Option<PathBuf> {
        let file = Self::at(given);
        let folder = paths::real(file.folder()).ok().filter(|_| !file.is_stream)?;
        let name = file.path.file_name()?;
        Some(name.to_str().map_or_else(|| folder.join(name), |name| folder.join(&*paths::folded(name))))
    }

    fn at(given: &Path) -> Self {
        let path = resolve_links(given.to_owned());
        // Such a link stands for a stream that the caller opened, even if that is a file.
        let is_stream = path.starts_with(paths::DESCRIPTORS)
            || fs::metadata(given).is_ok_and(|existing| !existing.is_file() && !existing.is_dir());
        Self { path, is_stream }
    }

    fn folder(&self) -> &Path {
        self.path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }

    pub(crate) fn write(&self, text: &str) -> Result<(), Failure> {
        self.write_with(|file| file.write_all(text.as_bytes()))
    }

    /// For what is too large to hold as one text.
    pub(crate) fn write_with(&self, fill: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>) -> Result<(), Failure> {
        self.replace(|file| {
            let mut buffered = BufWriter::with_capacity(BUFFER_BYTES, file);
            fill(&mut buffered).and_then(|()| buffered.flush())
        })
        .map_err(|error| unwritable(&self.path, &error))
    }

    fn replace(&self, fill: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
        if self.is_stream {
            return fill(&File::options().append(true).open(&self.path)?);
        }
        // It has names from the heap, and its strings if they were asked for.
        let sibling = tempfile::Builder::new().prefix(".firsthand-").make_in(self.folder(), create_private_file)?;
        fill(sibling.as_file())?;
        sibling.persist(&self.path).map(drop).map_err(|failed| failed.error)
    }
}

/// Follows links, even to a file that is not there yet, but not those that stand for open streams.
fn resolve_links(mut path: PathBuf) -> PathBuf {
    const MAX_LINKS: usize = 40;
    for _ in 0..MAX_LINKS {
        let Ok(destination) = fs::read_link(&path) else { break };
        let folder = paths::real(Path::new(".").join(path.parent().unwrap_or(&path))).unwrap_or_default();
        if folder.starts_with(paths::DESCRIPTORS) {
            return folder.join(path.file_name().unwrap_or_default());
        }
        path = folder.join(destination);
    }
    path
}

/// Whether the file is a dump or library, is named by another argument, or is one that firsthand relies on.
/// It takes the raw arguments, so that it also holds for a command line that was refused.
fn is_an_input(path: &Path, arguments: &[OsString]) -> bool {
    let (real_path, file) = (paths::real(path).ok(), identity(path).ok());
    let is_replace = flags::salvage(arguments).words.first().is_some_and(|command| command == "replace");
    // A file that another process is replacing keeps its path, but not its identity.
    let is_it = |other: &Path| {
        identity(other).is_ok_and(|other| Some(other) == file)
            || paths::real(other).is_ok_and(|other| Some(other) == real_path)
    };
    let mentions = values(arguments).filter(|&(flag, value)| flag != b"--type" && is_it(value));
    firsthand_runtimes::is_heap_input(path)
        || mentions.count() > 1
        || real_path.as_deref().is_some_and(is_our_own)
        || (is_replace && stamp_of_input().is_ok_and(|input| Some(input.identity) == file))
        || unnamed_inputs(arguments, is_replace).iter().any(|input| is_it(input))
}

/// Each argument as a path, after the flag that it is attached to or the argument that it follows.
fn values(arguments: &[OsString]) -> impl Iterator<Item = (&[u8], &Path)> {
    arguments.iter().zip(&arguments[1..]).map(|(before, argument)| match paths::split_at_equals(argument) {
        (flag, Some(value)) if flag.starts_with(b"--") => (flag, Path::new(value)),
        _ => (before.as_encoded_bytes(), Path::new(argument)),
    })
}

/// Whether it is a part of a workspace's state, or of a run's evidence.
fn is_our_own(path: &Path) -> bool {
    let points_to_itself = |report: &[u8]| {
        let report: serde_json::Value = serde_json::from_slice(report).unwrap_or_default();
        let pointer =
            report["artifact_output_pointers"]["report"].as_str().and_then(|pointer| paths::real(pointer).ok());
        pointer == Some(path.with_extension("json"))
    };
    let is_artifact =
        path.extension().is_some_and(|kind| ["json", "stdout", "stderr"].iter().any(|ours| kind == *ours))
            && ["stdout", "stderr"].iter().all(|stream| path.with_extension(stream).is_file())
            && fs::read(path.with_extension("json")).is_ok_and(|report| points_to_itself(&report));
    is_artifact || path.iter().any(|name| name == STATE_FOLDER)
}

/// Those that no argument names from the current directory.
fn unnamed_inputs(arguments: &[OsString], is_replace: bool) -> Vec<PathBuf> {
    let mut inputs = Vec::from_iter(std::env::var_os(ALLOWLIST_VARIABLE).map(PathBuf::from));
    if let Ok(workspace) = Workspace::current() {
        let targets =
            values(arguments).filter(|&(flag, _)| is_replace && flag != b"--out").map(|(_, value)| value.to_owned());
        // As `replace` reads a path, a final `/` means nothing.
        inputs.extend(
            targets.chain(workspace.listed_files()).map(|path| workspace.root().join(path).components().collect()),
        );
    }
    inputs
}
