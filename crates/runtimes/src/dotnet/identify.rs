//! Which .NET runtime a target has loaded.

use std::fmt;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use firsthand_record::{Failure, Stage};
use firsthand_sys::Mapping;
use memchr::memmem;
use object::LittleEndian as LE;
use object::elf::{self, FileHeader64, ProgramHeader64};
use object::read::elf::{FileHeader, NoteIterator, ProgramHeader};

use crate::Target;
use crate::memory::Memory;

pub(super) const RUNTIME_FILE: &str = "libcoreclr.so";
const SUPPORTED: RangeInclusive<u32> = 8..=10;
const PAGE: u64 = 4096;
/// A runtime has under a megabyte of initialised data.
const MAX_DATA_BYTES: usize = 16 << 20;

/// A runtime as it is loaded in a target.
pub(super) struct Runtime {
    pub(super) base: u64,
    /// As the target names it, and so not to be trusted.
    pub(super) path: PathBuf,
    /// That of its `libcoreclr.so`, or of the one that a single-file app was built with.
    pub(super) build_id: Vec<u8>,
    pub(super) stamp: Stamp,
}

/// The version and commit that the build writes into each of the runtime's native files.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Stamp {
    text: String,
    pub(super) major: u32,
    minor: u32,
    build: u32,
}

impl Stamp {
    fn find(data: &[u8]) -> Option<Self> {
        const MARK: &[u8] = b"@(#)Version ";
        let rest = &data[memmem::find(data, MARK)? + MARK.len()..];
        let text = str::from_utf8(&rest[..memchr::memchr(0, rest)?]).ok()?;
        let mut numbers = text.split('.').map(|number| number.parse().ok());
        Some(Self { text: text.to_owned(), major: numbers.next()??, minor: numbers.next()??, build: numbers.next()?? })
    }

    /// The product's version. A file's build number is the patch followed by two digits of the year.
    pub(super) fn version(&self) -> String {
        format!("{}.{}.{}", self.major, self.minor, self.build / 100)
    }
}

impl fmt::Display for Stamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, ".NET {}", self.version())
    }
}

impl Runtime {
    pub(super) fn find(target: &Target, memory: &impl Memory, mappings: &[Mapping]) -> Result<Self, Failure> {
        let refuse = |detail: String| Failure::unreadable(Stage::CreateRuntime, detail);
        let images = || mappings.iter().filter(|mapping| mapping.file_offset == 0);
        // The kernel adds " (deleted)" to a file that an upgrade has replaced.
        let is_runtime =
            |path: &Path| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(RUNTIME_FILE));
        let runtime = match images().find(|mapping| is_runtime(&mapping.path)) {
            Some(mapping) => Self::shared(memory, mapping).ok_or_else(|| {
                refuse(format!("{target} has a .NET runtime but not its data: it is a mini dump, or damaged"))
                    .with_hint("write a dump that has the heap: `createdump --withheap PID`")
            })?,
            None => images().find_map(|mapping| Self::single_file(memory, mapping)).ok_or_else(|| {
                refuse(format!("no managed runtime in {target}")).with_hint(
                    "firsthand reads .NET on CoreCLR, not Mono or Native AOT; \
                     if a launcher such as `dotnet run` or a script started the app, name the app's own process",
                )
            })?,
        };
        if !SUPPORTED.contains(&runtime.stamp.major) {
            return Err(refuse(format!("{target} runs {}, which firsthand cannot read", runtime.stamp))
                .with_hint(format!("run the app on .NET {} to {}", SUPPORTED.start(), SUPPORTED.end())));
        }
        Ok(runtime)
    }

    fn shared(memory: &impl Memory, mapping: &Mapping) -> Option<Self> {
        let image = Image::loaded(memory, mapping.addresses.start)?;
        let stamp = Stamp::find(&image.data())?;
        Some(Self { base: mapping.addresses.start, path: mapping.path.clone(), build_id: image.build_id()?, stamp })
    }

    /// A single-file app has the runtime linked in, and says which in its `DotNetRuntimeInfo`.
    fn single_file(memory: &impl Memory, mapping: &Mapping) -> Option<Self> {
        let data = Image::loaded(memory, mapping.addresses.start)?.data();
        let build_id = memmem::find_iter(&data, b"DotNetRuntimeInfo\0").find_map(|start| {
            // The name is followed by a small version, and by the build id with its length.
            let [1..=255, 0, 0, 0, length, build_id @ ..] = data.get(start + 20..start + 48)? else { return None };
            Some(build_id.get(..usize::from(*length))?.to_vec())
        })?;
        Some(Self { base: mapping.addresses.start, path: mapping.path.clone(), build_id, stamp: Stamp::find(&data)? })
    }
}

/// An ELF executable or library, either loaded or as a file.
pub(super) struct Image<'a, M> {
    memory: &'a M,
    /// Each segment, and where it is in `memory`.
    segments: Vec<(ProgramHeader64<LE>, u64)>,
}

impl<'a, M: Memory> Image<'a, M> {
    fn loaded(memory: &'a M, base: u64) -> Option<Self> {
        let headers = program_headers(memory, base)?;
        let lowest = headers.iter().find(|segment| segment.p_type(LE) == elf::PT_LOAD)?.p_vaddr(LE);
        let placed =
            |segment: ProgramHeader64<LE>| (segment, base.wrapping_sub(lowest).wrapping_add(segment.p_vaddr(LE)));
        Some(Self { memory, segments: headers.into_iter().map(placed).collect() })
    }

    pub(super) fn file(file: &'a M) -> Option<Self> {
        let segments = program_headers(file, 0)?.into_iter().map(|segment| (segment, segment.p_offset(LE)));
        Some(Self { memory: file, segments: segments.collect() })
    }

    pub(super) fn build_id(&self) -> Option<Vec<u8>> {
        let mut note_segments = self.segments.iter().filter(|(segment, _)| segment.p_type(LE) == elf::PT_NOTE);
        note_segments.find_map(|(segment, address)| {
            let bytes = self.memory.read_vec(*address, segment.p_filesz(LE).min(PAGE) as usize)?;
            let notes = NoteIterator::<FileHeader64<LE>>::new(LE, segment.p_align(LE), &bytes).ok()?;
            let mut notes = notes.map_while(Result::ok);
            notes.find(|note| note.n_type(LE) == elf::NT_GNU_BUILD_ID).map(|note| note.desc().to_vec())
        })
    }

    pub(super) fn stamp(&self) -> Option<Stamp> {
        Stamp::find(&self.data())
    }

    /// The initialised data. What a dump left out is zero.
    fn data(&self) -> Vec<u8> {
        let is_writable = |segment: &ProgramHeader64<LE>| {
            segment.p_type(LE) == elf::PT_LOAD && segment.p_flags(LE).contains(elf::PF_W)
        };
        let mut data = Vec::new();
        for (segment, start) in self.segments.iter().filter(|(segment, _)| is_writable(segment)) {
            let end = start.saturating_add(segment.p_filesz(LE));
            for page in (start / PAGE..end.div_ceil(PAGE)).take((MAX_DATA_BYTES - data.len()) / PAGE as usize) {
                let filled = data.len();
                data.resize(filled + PAGE as usize, 0);
                // The last page of a file is short.
                let length = (end - page * PAGE).min(PAGE) as usize;
                let _ = self.memory.read_into(page * PAGE, &mut data[filled..][..length]);
            }
        }
        data
    }
}

fn program_headers(memory: &impl Memory, base: u64) -> Option<Vec<ProgramHeader64<LE>>> {
    let first_page = memory.read_vec::<u8>(base, PAGE as usize)?;
    let header = FileHeader64::<LE>::parse(&*first_page).ok()?;
    Some(header.program_headers(LE, &*first_page).ok()?.to_vec())
}
