//! ELF images.

use memchr::memmem;
use object::LittleEndian as LE;
use object::elf::{self, FileHeader64, ProgramHeader64};
use object::read::elf::{FileHeader, NoteIterator, ProgramHeader};

use super::{MAX_DATA_BYTES, find_in};
use crate::memory::{Memory, PAGE};

pub(crate) struct Image<'a, M> {
    memory: &'a M,
    /// Each segment, and where it is in `memory`.
    segments: Vec<(ProgramHeader64<LE>, u64)>,
}

impl<'a, M: Memory> Image<'a, M> {
    pub(crate) fn loaded(memory: &'a M, base: u64) -> Option<Self> {
        let headers = program_headers(memory, base)?;
        let lowest = headers.iter().find(|segment| segment.p_type(LE) == elf::PT_LOAD)?.p_vaddr(LE);
        let placed =
            |segment: ProgramHeader64<LE>| (segment, base.wrapping_sub(lowest).wrapping_add(segment.p_vaddr(LE)));
        Some(Self { memory, segments: headers.into_iter().map(placed).collect() })
    }

    pub(crate) fn file(file: &'a M) -> Option<Self> {
        let segments = program_headers(file, 0)?.into_iter().map(|segment| (segment, segment.p_offset(LE)));
        Some(Self { memory: file, segments: segments.collect() })
    }

    /// What a loaded image is for, unless that is x64.
    pub(crate) fn other_processor(memory: &M, base: u64) -> Option<&'static str> {
        match memory.read::<[u8; 20]>(base)? {
            [0x7f, b'E', b'L', b'F', .., 3, 0] => Some("32-bit x86"),
            [0x7f, b'E', b'L', b'F', .., 40 | 183, 0] => Some("ARM"),
            _ => None,
        }
    }

    pub(crate) fn build_id(&self) -> Option<Vec<u8>> {
        let mut note_segments = self.segments.iter().filter(|(segment, _)| segment.p_type(LE) == elf::PT_NOTE);
        note_segments.find_map(|(segment, address)| {
            let bytes = self.memory.read_vec(*address, segment.p_filesz(LE).min(PAGE) as usize)?;
            let notes = NoteIterator::<FileHeader64<LE>>::new(LE, segment.p_align(LE), &bytes).ok()?;
            let mut notes = notes.map_while(Result::ok);
            notes.find(|note| note.n_type(LE) == elf::NT_GNU_BUILD_ID).map(|note| note.desc().to_vec())
        })
    }

    /// The first three numbers of the version that .NET's build stamps into each native file.
    pub(crate) fn file_version(&self) -> Option<[u32; 3]> {
        const MARK: &[u8] = b"@(#)Version ";
        self.find_in_data(|data| super::version_numbers(&data[memmem::find(data, MARK)? + MARK.len()..]))
    }

    /// Applies `find` to each segment of initialised data, until it gives something.
    pub(crate) fn find_in_data<T>(&self, find: impl Fn(&[u8]) -> Option<T>) -> Option<T> {
        find_in(self.memory, self.writable().map(|(segment, start)| (*start, segment.p_filesz(LE))), find)
    }

    /// The words of all static variables, those that start as zero too.
    pub(crate) fn static_words(&self) -> Vec<u64> {
        let read = |(segment, start): &(ProgramHeader64<LE>, u64)| {
            self.memory.read_sparse(start & !7, segment.p_memsz(LE).min(MAX_DATA_BYTES).next_multiple_of(8))
        };
        self.writable().flat_map(|segment| bytemuck::pod_collect_to_vec::<u8, u64>(&read(segment))).collect()
    }

    fn writable(&self) -> impl Iterator<Item = &(ProgramHeader64<LE>, u64)> {
        let is_writable = |segment: &ProgramHeader64<LE>| {
            segment.p_type(LE) == elf::PT_LOAD && segment.p_flags(LE).contains(elf::PF_W)
        };
        self.segments.iter().filter(move |(segment, _)| is_writable(segment))
    }
}

fn program_headers(memory: &impl Memory, base: u64) -> Option<Vec<ProgramHeader64<LE>>> {
    let first_page = memory.read_vec::<u8>(base, PAGE as usize)?;
    let header = FileHeader64::<LE>::parse(&*first_page).ok()?;
    Some(header.program_headers(LE, &*first_page).ok()?.to_vec())
}
