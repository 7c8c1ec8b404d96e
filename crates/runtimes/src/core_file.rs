//! ELF core files, as `createdump` writes them.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use firsthand_record::{Failure, Stage};
use firsthand_sys::{Bytes, Mapping, Registers, Thread};
use object::LittleEndian as LE;
use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, ProgramHeader};

use crate::memory::Memory;

const HOW_TO_DUMP: &str = "write one with `createdump --withheap PID` or `dotnet-dump collect`";

pub(crate) struct CoreFile {
    pub(crate) file: File,
    pub(crate) bytes: Bytes,
    pub(crate) mappings: Vec<Mapping>,
    pub(crate) threads: Vec<Thread>,
    /// In order of address. Neighbours in both memory and the file are merged.
    segments: Vec<Segment>,
}

struct Segment {
    address: u64,
    in_file: Range<usize>,
}

impl CoreFile {
    pub(crate) fn open(path: &Path) -> Result<Self, Failure> {
        let fail = |cause: &dyn std::fmt::Display| {
            Failure::unreadable(Stage::OpenTarget, format!("cannot read {}: {cause}", path.display()))
        };
        let unopened = |error| fail(&error).with_hint("check the path, and that you may read the file");
        // Opening a pipe would wait for a writer.
        if !fs::metadata(path).map_err(unopened)?.is_file() {
            return Err(fail(&"it is not a regular file").with_hint("pass the path of a dump on disk"));
        }
        let file = File::open(path).map_err(unopened)?;
        Self::parse(file).map_err(|defect| fail(&defect.cause).with_hint(defect.hint))
    }

    pub(crate) fn parse(file: File) -> Result<Self, Defect> {
        let bytes = Bytes::map(&file).map_err(|error| Defect::new(error, "copy the dump to a local disk"))?;
        let header = header(&bytes)?;
        let program_headers = header.program_headers(LE, &*bytes).map_err(Defect::damaged)?;
        let needed = program_headers.iter().map(|part| part.p_offset(LE).saturating_add(part.p_filesz(LE))).max();
        if let Some(needed) = needed.filter(|&needed| needed > bytes.len() as u64) {
            let cause = format!("it is truncated: it has {} of {needed} bytes", bytes.len());
            return Err(Defect::new(cause, "copy or write it again, and check that the disk has room"));
        }

        let (mut segments, mut mappings, mut threads) = (Vec::new(), Vec::new(), Vec::new());
        for part in program_headers {
            let (start, size) = part.file_range(LE);
            if part.p_type(LE) == elf::PT_LOAD && size > 0 {
                segments.push(Segment { address: part.p_vaddr(LE), in_file: start as usize..(start + size) as usize });
            }
            let Some(mut notes) = part.notes(LE, &*bytes).map_err(Defect::damaged)? else { continue };
            while let Some(note) = notes.next().map_err(Defect::damaged)? {
                match note.n_type(LE) {
                    elf::NT_FILE => {
                        mappings = parse_mappings(note.desc()).ok_or(Defect::damaged("bad list of files"))?
                    }
                    elf::NT_PRSTATUS => threads.push(parse_thread(note.desc()).ok_or(Defect::damaged("bad thread"))?),
                    _ => {}
                }
            }
        }
        segments.sort_by_key(|segment| segment.address);
        segments.dedup_by(|next, merged| {
            let is_adjacent = merged.in_file.end == next.in_file.start
                && next.address - merged.address == merged.in_file.len() as u64;
            if is_adjacent {
                merged.in_file.end = next.in_file.end;
            }
            is_adjacent
        });
        Ok(Self { file, bytes, mappings, threads, segments })
    }

    /// Where the memory from `address` on is in the file, up to the next part that was left out.
    pub(crate) fn locate(&self, address: u64) -> Option<Range<usize>> {
        let index = self.segments.partition_point(|segment| segment.address <= address).checked_sub(1)?;
        let Segment { address: start, in_file } = &self.segments[index];
        let skipped = usize::try_from(address - start).ok().filter(|&skipped| skipped < in_file.len())?;
        Some(in_file.start + skipped..in_file.end)
    }
}

impl Memory for CoreFile {
    fn read_into(&self, mut address: u64, mut buffer: &mut [u8]) -> Option<()> {
        while !buffer.is_empty() {
            let source = &self.bytes[self.locate(address)?];
            let part = buffer.split_off_mut(..source.len().min(buffer.len()))?;
            part.copy_from_slice(&source[..part.len()]);
            address = address.checked_add(part.len() as u64)?;
        }
        Some(())
    }
}

/// Why a file is no usable core file.
pub(crate) struct Defect {
    pub(crate) cause: String,
    hint: String,
}

impl Defect {
    fn new(cause: impl ToString, hint: &str) -> Self {
        Self { cause: cause.to_string(), hint: hint.to_owned() }
    }

    fn damaged(detail: impl std::fmt::Display) -> Self {
        Self::new(format!("it is truncated or corrupted ({detail})"), "copy or write the dump again")
    }
}

fn header(bytes: &[u8]) -> Result<&FileHeader64<LE>, Defect> {
    let not_ours = |what: &str| Err(Defect::new(what, &format!("pass a dump from Linux x64: {HOW_TO_DUMP}")));
    match bytes {
        [] => not_ours("it is empty"),
        [0x1f, 0x8b, ..] | [b'P', b'K', 3, 4, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] => {
            Err(Defect::new("it is compressed", "unpack it first"))
        }
        [b'M', b'D', b'M', b'P', ..] => not_ours("it is a Windows minidump"),
        [0xcf, 0xfa, 0xed, 0xfe, ..] => not_ours("it is a macOS file"),
        [0x7f, b'E', b'L', b'F', 1, ..] => not_ours("it is from a 32-bit system"),
        [0x7f, b'E', b'L', b'F', ..] => match FileHeader64::<LE>::parse(bytes).map_err(Defect::damaged)? {
            header if header.e_type(LE) != elf::ET_CORE => not_ours("it is a program or library, not a dump"),
            header if header.e_machine(LE) != elf::EM_X86_64 => not_ours("it is not from an x64 processor"),
            header => Ok(header),
        },
        _ => not_ours("it is not an ELF core dump"),
    }
}

/// `NT_FILE`: a count and a page size, that many address ranges with offsets in pages, then the paths.
fn parse_mappings(note: &[u8]) -> Option<Vec<Mapping>> {
    let (head, rest) = note.split_at_checked(16)?;
    let [count, page_size] = bytemuck::pod_read_unaligned::<[u64; 2]>(head);
    let (ranges, paths) = rest.split_at_checked(usize::try_from(count).ok()?.checked_mul(24)?)?;
    let entries =
        ranges.chunks_exact(24).map(bytemuck::pod_read_unaligned::<[u64; 3]>).zip(paths.split(|&byte| byte == 0));
    let mapping = |([start, end, pages], path): ([u64; 3], &[u8])| Mapping {
        addresses: start..end,
        file_offset: pages.saturating_mul(page_size),
        path: OsStr::from_bytes(path).into(),
    };
    Some(entries.map(mapping).collect())
}

/// `NT_PRSTATUS`: the kernel's `elf_prstatus`.
fn parse_thread(note: &[u8]) -> Option<Thread> {
    Some(Thread {
        id: bytemuck::pod_read_unaligned(note.get(32..36)?),
        registers: bytemuck::pod_read_unaligned(note.get(112..112 + size_of::<Registers>())?),
    })
}
