//! ELF core files, as `createdump` writes them.

use std::ffi::OsStr;
use std::fs::File;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;

use firsthand_sys::{Bytes, Mapping, Registers, Thread};
use object::LittleEndian as LE;
use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, ProgramHeader};

use crate::content::Flaw;
use crate::memory::Memory;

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
    pub(crate) fn parse(file: File) -> Result<Self, Flaw> {
        let bytes = Bytes::map(&file).map_err(damaged)?;
        let header = header(&bytes)?;
        let program_headers = header.program_headers(LE, &*bytes).map_err(damaged)?;
        let needed = program_headers.iter().map(|part| part.p_offset(LE).saturating_add(part.p_filesz(LE))).max();
        if needed > Some(bytes.len() as u64) {
            return Err(Flaw::Truncated);
        }

        let (mut segments, mut mappings, mut threads) = (Vec::new(), Vec::new(), Vec::new());
        for part in program_headers {
            let (start, size) = part.file_range(LE);
            if part.p_type(LE) == elf::PT_LOAD && size > 0 {
                segments.push(Segment { address: part.p_vaddr(LE), in_file: start as usize..(start + size) as usize });
            }
            let Some(mut notes) = part.notes(LE, &*bytes).map_err(damaged)? else { continue };
            while let Some(note) = notes.next().map_err(damaged)? {
                match note.n_type(LE) {
                    elf::NT_FILE => mappings = parse_mappings(note.desc()).ok_or(damaged("bad list of files"))?,
                    elf::NT_PRSTATUS => threads.push(parse_thread(note.desc()).ok_or(damaged("bad thread"))?),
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

fn damaged(detail: impl std::fmt::Display) -> Flaw {
    Flaw::Corrupt(format!("its headers are truncated or invalid ({detail})"))
}

fn header(bytes: &[u8]) -> Result<&FileHeader64<LE>, Flaw> {
    if bytes.starts_with(b"\x7fELF\x01") {
        return Err(Flaw::Foreign("it is from a 32-bit system"));
    }
    match FileHeader64::<LE>::parse(bytes).map_err(damaged)? {
        header if header.e_type(LE) != elf::ET_CORE => Err(Flaw::Foreign("it is a program or library, not a dump")),
        header if header.e_machine(LE) != elf::EM_X86_64 => Err(Flaw::Foreign("it is not from an x64 processor")),
        header => Ok(header),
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
