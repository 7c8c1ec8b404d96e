//! A dump's bytes, unpacked if they were gzipped, and the format that they are in.

use std::borrow::Cow;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::ops::{Deref, Range};
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;

use firsthand_heap::Progress;
use firsthand_record::{Classification, Failure, Stage};
use firsthand_sys::Bytes;
use flate2::bufread::MultiGzDecoder;

use crate::system::HERE;
use crate::{dump, jvm};

const GZIP: &[u8] = &[0x1f, 0x8b];
const PE: &[u8] = b"MZ\x90\0";
/// Enough to tell a format by.
const HEAD_BYTES: u64 = 4096;

/// No real name is longer. Any number of things in a file can share one, and each gets a copy.
pub(crate) const MAX_NAME_BYTES: usize = 4096;

pub(crate) enum Content {
    Mapped(Bytes),
    Unpacked(Vec<u8>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    /// A core file or a minidump.
    Memory,
    Hprof,
    V8,
}

/// Why a file cannot be read.
#[derive(Debug)]
pub(crate) enum Flaw {
    Truncated,
    Corrupt(String),
    Foreign(&'static str),
    /// A sound file of a kind that has a next step of its own.
    Unsupported {
        what: &'static str,
        hint: &'static str,
    },
    /// The fault is not the file's.
    Unmapped(io::Error),
    /// Only firsthand on that system can read it.
    Elsewhere {
        what: &'static str,
        system: &'static str,
    },
    /// A minidump that is not a full one. A core file shows that only later.
    #[cfg_attr(all(unix, not(fuzzing)), expect(dead_code))]
    WithoutHeap,
}

impl Flaw {
    pub(crate) fn into_failure(self, what: &dyn Display) -> Failure {
        let (cause, hint) = match self {
            Self::Truncated => {
                ("it is truncated".into(), "copy or write it again, and check that the disk has room".into())
            }
            Self::Corrupt(cause) => (format!("it is corrupted: {cause}"), "copy or write it again".into()),
            Self::Foreign(cause) => (
                cause.into(),
                format!("pass a .NET dump from {} on x64, a V8 .heapsnapshot, or a JVM .hprof", HERE.write_dump),
            ),
            Self::Unsupported { what, hint } => (format!("it is {what}"), hint.into()),
            Self::Unmapped(error) if error.kind() == ErrorKind::OutOfMemory => return out_of_memory(),
            Self::Unmapped(error) => {
                (format!("it cannot be mapped into memory: {error}"), "copy it to a local disk".into())
            }
            Self::Elsewhere { what, system } => {
                (format!("it is {what}"), format!("read a .NET dump from {system} with firsthand on {system} x64"))
            }
            Self::WithoutHeap => (
                "it is not a full dump, and so does not have the heap".into(),
                format!("write a full one: {}, or \"Create memory dump file\" in Task Manager", HERE.write_full_dump),
            ),
        };
        Failure::unreadable(Stage::OpenTarget, format!("cannot read {what}: {cause}")).with_hint(hint)
    }
}

/// As text, and cut if it is too long.
pub(crate) fn name(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(&bytes[..bytes.len().min(MAX_NAME_BYTES)])
}

pub(crate) fn open(path: &Path) -> Result<File, Failure> {
    let fail = |cause: &dyn Display| {
        Failure::unreadable(Stage::OpenTarget, format!("cannot read {}: {cause}", path.display()))
    };
    let unopened = |error| fail(&error).with_hint("check the path, and that you may read the file");
    // Opening a pipe would wait for a writer.
    if !fs::metadata(path).map_err(unopened)?.is_file() {
        return Err(fail(&"it is not a regular file").with_hint("pass the path of a dump on disk"));
    }
    File::open(path).map_err(unopened)
}

/// A file that changed while `read` had it was neither its old self nor its new one, whatever came of it.
pub(crate) fn while_unchanged<T>(path: &Path, read: impl FnOnce(File) -> Result<T, Failure>) -> Result<T, Failure> {
    let file = open(path)?;
    let handle = file.try_clone();
    let stamp = || handle.as_ref().ok()?.metadata().ok().map(|file| (file.len(), file.modified().ok()));
    let before = stamp();
    // Readers trust what they have checked once, and may panic when it changes.
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| read(file)));
    if stamp() != before {
        return Err(changed_while_read());
    }
    outcome.unwrap_or_else(|payload| panic::resume_unwind(payload))
}

pub fn changed_while_read() -> Failure {
    Failure::unreadable(
        Stage::OpenTarget,
        "a file was truncated or changed while it was being read, or its disk failed",
    )
    .with_hint("wait until whatever writes or copies the file is done, and try again")
}

pub fn out_of_memory() -> Failure {
    Failure::error(Classification::LimitExceeded, Stage::Walk, "firsthand ran out of memory, address space or threads")
        .with_hint("raise its limits (`ulimit -d`, `-v` and `-u`), or run it where there is more memory")
}

/// The first bytes of each kind of dump that OpenJ9 writes.
const OPENJ9_FILES: [(&[u8], &str); 3] = [
    (b"\0\x12portable heap dump", "an OpenJ9 portable heap dump (.phd), which has no roots and no field names"),
    (b"// Version: ", "an OpenJ9 classic heap dump, which has no roots and no field names"),
    (b"0SECTION ", "an OpenJ9 javacore, which has threads and no heap"),
];

impl Content {
    pub(crate) fn of(file: &File, progress: &dyn Progress) -> Result<(Self, Format), Flaw> {
        let bytes = Bytes::map(file).map_err(Flaw::Unmapped)?;
        if !bytes.starts_with(GZIP) {
            let content = Self::Mapped(bytes);
            return content.format().map(|format| (content, format));
        }

        progress.begin("unpacking", 0);
        let failed = |error: io::Error| match error.kind() {
            ErrorKind::UnexpectedEof => Flaw::Truncated,
            ErrorKind::OutOfMemory => Flaw::Unmapped(error),
            _ => Flaw::Corrupt(error.to_string()),
        };
        let (mut decoder, mut unpacked) = (MultiGzDecoder::new(&*bytes), Vec::new());
        decoder.by_ref().take(HEAD_BYTES).read_to_end(&mut unpacked).map_err(failed)?;
        let format = Self::Unpacked(unpacked.clone()).format()?;
        if format == Format::Memory {
            return Err(Flaw::Foreign("it is a compressed core dump; unpack it first"));
        }
        let room = firsthand_sys::available_memory().map_or(u64::MAX, |available| available / 2);
        if decoder.take(room).read_to_end(&mut unpacked).map_err(failed)? as u64 == room {
            return Err(Flaw::Foreign("it unpacks to more than half of the free memory; unpack it first"));
        }
        Ok((Self::Unpacked(unpacked), format))
    }

    fn format(&self) -> Result<Format, Flaw> {
        if let Some((_, what)) = OPENJ9_FILES.iter().find(|(start, _)| self.starts_with(start)) {
            return Err(Flaw::Unsupported { what, hint: jvm::OPENJ9_HINT });
        }
        Err(Flaw::Foreign(match self.without_byte_order_mark().trim_ascii_start() {
            _ if self.starts_with(jvm::MAGIC) => return Ok(Format::Hprof),
            _ if self.starts_with(b"\x7fELF") || self.starts_with(dump::MINIDUMP) => return Ok(Format::Memory),
            [b'{', ..] => return Ok(Format::V8),
            [] => "it is empty",
            [b'P', b'K', 3, 4, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x1f, 0x8b, ..] => {
                "it is compressed; unpack it first"
            }
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "it is UTF-16 text; save it as UTF-8",
            _ if self.starts_with(PE) => "it is a program or library, not a dump",
            [0xcf, 0xfa, 0xed, 0xfe, ..] => "it is a macOS file",
            _ => "it is not a heap dump",
        }))
    }

    pub(crate) fn without_byte_order_mark(&self) -> &[u8] {
        self.strip_prefix("\u{feff}".as_bytes()).unwrap_or(self)
    }

    /// Says that a part will not be read again.
    pub(crate) fn release(&self, part: Range<usize>) {
        if let Self::Mapped(bytes) = self {
            bytes.release(part);
        }
    }
}

impl Deref for Content {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Mapped(bytes) => bytes,
            Self::Unpacked(bytes) => bytes,
        }
    }
}
