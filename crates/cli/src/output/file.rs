//! A file that a record or page is written to.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use firsthand_flags::{Outline, OutputKind};
use firsthand_record::{Classification, Failure, Stage};
use firsthand_sys::files::create_private_file;
use firsthand_sys::last_words::Destination;
use firsthand_sys::paths;

use super::earlier::Replaceable;
use super::inputs::is_an_input;

const BUFFER_BYTES: usize = 256 << 10;

pub(super) fn unwritable(path: &Path, error: &io::Error) -> Failure {
    Failure::error(
        Classification::OutputFailed,
        Stage::WriteRecord,
        format!("cannot write {}: {error}", path.display()),
    )
    .with_hint("choose a file in a folder that exists, that you may write to, and that has room")
}

/// The file that a flag such as `--out` or `--html` names.
pub(super) struct OutputFile {
    pub(super) kind: OutputKind,
    replaceable: Replaceable,
    path: PathBuf,
    /// A pipe or device, which is written to and never replaced.
    is_stream: bool,
}

impl OutputFile {
    /// It changes nothing.
    pub(super) fn at(kind: OutputKind, given: &Path, outline: &Outline) -> Self {
        let path = resolve_links(given.to_owned());
        // Such a link stands for a stream that the caller opened, even if that is a file.
        let is_stream = path.starts_with(paths::DESCRIPTORS)
            || fs::metadata(given).is_ok_and(|existing| !existing.is_file() && !existing.is_dir());
        Self { kind, replaceable: Replaceable::new(kind, &outline.command()), path, is_stream }
    }

    /// Removes an earlier output at once, so that it cannot pass for ours if we are killed.
    pub(super) fn claim(&self, outline: &Outline) -> Result<(), Failure> {
        if self.path.is_file() && is_an_input(&self.path, outline) {
            return Err(self.refusal("an input"));
        }
        if self.is_stream {
            return Ok(());
        }
        self.require_replaceable()?;
        match fs::remove_file(&self.path) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
            _ => tempfile::tempfile_in(self.folder()).map(drop),
        }
        .map_err(|error| unwritable(&self.path, &error))
    }

    fn require_replaceable(&self) -> Result<(), Failure> {
        match self.path.is_file().then(|| self.replaceable.includes(&self.path)) {
            Some(Ok(false)) => Err(self.refusal(&format!("a file that is not {}", self.replaceable))),
            Some(Err(error)) if error.kind() != ErrorKind::NotFound => {
                Err(self.refusal(&format!("a file that cannot be read ({error})")))
            }
            _ => Ok(()),
        }
    }

    fn refusal(&self, what: &str) -> Failure {
        let flag = self.kind.flag();
        Failure::usage(format!("--{flag} {} would overwrite {what}", self.path.display()))
            .with_hint(format!("--{flag} takes the name of the file to write: give it a new one"))
    }

    /// The same for every name of one file, even of one that is not there. A stream has none.
    pub(super) fn identity(&self) -> Option<PathBuf> {
        let folder = paths::real(self.folder()).ok().filter(|_| !self.is_stream)?;
        let name = self.path.file_name()?;
        Some(name.to_str().map_or_else(|| folder.join(name), |name| folder.join(&*paths::folded(name))))
    }

    pub(super) fn destination(&self) -> Option<Destination> {
        match self.is_stream {
            // Opening a named pipe would wait for its reader, and closing it again would end that reader.
            true if !self.path.starts_with(paths::DESCRIPTORS) => None,
            true => File::options().append(true).open(&self.path).ok().map(Destination::Open),
            false => Some(Destination::New(self.path.clone())),
        }
    }

    fn folder(&self) -> &Path {
        self.path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }

    pub(super) fn write(&self, fill: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>) -> Result<(), Failure> {
        if !self.is_stream {
            // The command that was run, or someone else, may have put a file there since it was claimed.
            self.require_replaceable()?;
        }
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
