//! PE images.

use memchr::memmem;
use object::LittleEndian as LE;
use object::pe::{self, ImageDosHeader, ImageFileHeader, ImageNtHeaders64, ImageSectionHeader};
use object::read::pe::ImageNtHeaders;

use super::find_in;
use crate::memory::{Memory, PAGE};

pub(crate) struct Image<'a, M> {
    memory: &'a M,
    header: ImageNtHeaders64,
    /// Each section, and where it is in `memory`.
    sections: Vec<(ImageSectionHeader, u64)>,
}

impl<'a, M: Memory> Image<'a, M> {
    pub(crate) fn loaded(memory: &'a M, base: u64) -> Option<Self> {
        Self::parse(memory, base, |section| section.virtual_address.get(LE))
    }

    pub(crate) fn file(file: &'a M) -> Option<Self> {
        Self::parse(file, 0, |section| section.pointer_to_raw_data.get(LE))
    }

    fn parse(memory: &'a M, base: u64, offset_of: impl Fn(&ImageSectionHeader) -> u32) -> Option<Self> {
        let page = &*memory.read_vec::<u8>(base, PAGE as usize)?;
        let mut offset = ImageDosHeader::parse(page).ok()?.nt_headers_offset().into();
        let (&header, _) = ImageNtHeaders64::parse(page, &mut offset).ok()?;
        let sections = header.sections(page, offset).ok()?;
        let sections = sections.iter().map(|section| (*section, base.wrapping_add(offset_of(section).into())));
        Some(Self { memory, header, sections: sections.collect() })
    }

    /// What a loaded image is for, unless that is x64. A 64-bit dump can be of a 32-bit process.
    pub(crate) fn other_processor(memory: &M, base: u64) -> Option<&'static str> {
        let page = &*memory.read_vec::<u8>(base, PAGE as usize)?;
        let after_signature = page.get(ImageDosHeader::parse(page).ok()?.nt_headers_offset() as usize + 4..)?;
        match object::from_bytes::<ImageFileHeader>(after_signature).ok()?.0.machine.get(LE) {
            pe::IMAGE_FILE_MACHINE_AMD64 => None,
            pe::IMAGE_FILE_MACHINE_I386 => Some("32-bit x86"),
            pe::IMAGE_FILE_MACHINE_ARM64 | pe::IMAGE_FILE_MACHINE_ARMNT => Some("ARM"),
            _ => Some("an unknown processor"),
        }
    }

    /// The time stamp and the image's size, by which symbol servers and single-file apps also know it.
    pub(crate) fn build_id(&self) -> Option<Vec<u8>> {
        let parts = [self.header.file_header.time_date_stamp, self.header.optional_header.size_of_image];
        Some(parts.map(|part| part.get(LE).to_le_bytes()).concat())
    }

    /// The first three numbers of the version in its `VS_FIXEDFILEINFO`.
    pub(crate) fn file_version(&self) -> Option<[u32; 3]> {
        const SIGNATURE: [u8; 8] = [0xbd, 0x04, 0xef, 0xfe, 0, 0, 1, 0];
        let read = |resources: &[u8]| {
            let numbers = resources[memmem::find(resources, &SIGNATURE)? + SIGNATURE.len()..].get(..8)?;
            let [minor, major, _revision, build] = bytemuck::pod_read_unaligned::<[u16; 4]>(numbers);
            Some([major, minor, build].map(u32::from))
        };
        self.find_in_sections(|section| section.raw_name() == b".rsrc", read)
    }

    /// Applies `find` to each section of initialised data, until it gives something.
    pub(crate) fn find_in_data<T>(&self, find: impl Fn(&[u8]) -> Option<T>) -> Option<T> {
        self.find_in_sections(|section| section.characteristics.get(LE).contains(pe::IMAGE_SCN_MEM_WRITE), find)
    }

    fn find_in_sections<T>(
        &self,
        is_wanted: impl Fn(&ImageSectionHeader) -> bool,
        find: impl Fn(&[u8]) -> Option<T>,
    ) -> Option<T> {
        let wanted = self.sections.iter().filter(|(section, _)| is_wanted(section));
        find_in(self.memory, wanted.map(|(section, start)| (*start, section.size_of_raw_data.get(LE).into())), find)
    }
}
