//! ELF core files, as `createdump` writes them.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use firsthand_sys::{Mapping, Thread};
use object::LittleEndian as LE;
use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, ProgramHeader};

use super::{Parts, Segment, damaged};
use crate::content::Flaw;

pub(super) fn parse(bytes: &[u8]) -> Result<Parts, Flaw> {
    if bytes.starts_with(super::MINIDUMP) {
        return Err(Flaw::Elsewhere { what: "a Windows minidump", system: "Windows" });
    }
    let header = header(bytes)?;
    let program_headers = header.program_headers(LE, bytes).map_err(damaged)?;
    let needed = program_headers.iter().map(|part| part.p_offset(LE).saturating_add(part.p_filesz(LE))).max();
    if needed > Some(bytes.len() as u64) {
        return Err(Flaw::Truncated);
    }
    // Otherwise a small file could stand for any amount of memory or notes.
    if program_headers.iter().map(|part| part.p_filesz(LE)).fold(0, u64::saturating_add) > bytes.len() as u64 {
        return Err(damaged("its parts overlap"));
    }

    let (mut segments, mut mappings, mut threads) = (Vec::new(), Vec::new(), Vec::new());
    let mut general_writer = None;
    for part in program_headers {
        let (start, size) = part.file_range(LE);
        if part.p_type(LE) == elf::PT_LOAD && size > 0 {
            segments.push(Segment { address: part.p_vaddr(LE), in_file: start as usize..(start + size) as usize });
        }
        let Some(mut notes) = part.notes(LE, bytes).map_err(damaged)? else { continue };
        while let Some(note) = notes.next().map_err(damaged)? {
            match note.n_type(LE) {
                elf::NT_FILE => mappings = parse_mappings(note.desc()).ok_or(damaged("bad list of files"))?,
                elf::NT_PRSTATUS => threads.push(parse_thread(note.desc()).ok_or(damaged("bad thread"))?),
                _ if note.name() == b"GDB" => general_writer = Some("gdb's `gcore`"),
                // `createdump` writes none of the processor's extended state.
                _ if note.name() == b"LINUX" => general_writer = general_writer.or(Some("the kernel")),
                _ => {}
            }
        }
    }
    Ok(Parts { segments, mappings, threads, general_writer })
}

fn header(bytes: &[u8]) -> Result<&FileHeader64<LE>, Flaw> {
    if bytes.starts_with(b"\x7fELF\x01") {
        return Err(Flaw::Foreign("it is from a 32-bit system"));
    }
    match FileHeader64::<LE>::parse(bytes).map_err(damaged)? {
        header if header.e_type(LE) != elf::ET_CORE => Err(Flaw::Foreign("it is a program or library, not a dump")),
        header if header.e_machine(LE) == elf::EM_AARCH64 => Err(Flaw::Foreign("it is from an ARM processor")),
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
    let registers = bytemuck::pod_read_unaligned(note.get(112..112 + size_of::<[u64; 27]>())?);
    Some(Thread::of_linux(bytemuck::pod_read_unaligned(note.get(32..36)?), &registers))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each of its segments is the whole file.
    fn core_file(segments: u64) -> Vec<u8> {
        let header = [u64::from_le_bytes(*b"\x7fELF\x02\x01\x01\0"), 0, 4 | 62 << 16, 0, 64, 0, 56 << 48, segments];
        let segment = |index| [1, 0, index << 20, 0, 64 + 56 * segments, 0, 0];
        header.into_iter().chain((0..segments).flat_map(segment)).flat_map(u64::to_le_bytes).collect()
    }

    #[test]
    fn the_same_bytes_cannot_be_two_parts_of_memory() {
        assert_eq!([1, 2].map(|segments| parse(&core_file(segments)).is_ok()), [true, false]);
    }
}
