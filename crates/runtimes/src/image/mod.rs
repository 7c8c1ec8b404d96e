//! Executables and libraries, either loaded in a target or as files.

#[cfg_attr(unix, path = "elf.rs")]
#[cfg_attr(windows, path = "pe.rs")]
mod native;
#[cfg(fuzzing)]
mod pe;

use object::read::macho::{FatArch, MachOFatFile32};
use object::{NameOrOrdinal, Object, ObjectSymbol};

use crate::memory::Memory;

/// A runtime has under a megabyte of initialised data.
const MAX_DATA_BYTES: u64 = 16 << 20;

pub(crate) use native::Image;

/// Applies `find` to each part of an image, by its address and length, until it gives something.
fn find_in<T>(
    memory: &impl Memory,
    mut parts: impl Iterator<Item = (u64, u64)>,
    find: impl Fn(&[u8]) -> Option<T>,
) -> Option<T> {
    let mut left = MAX_DATA_BYTES;
    parts.find_map(|(start, length)| {
        let length = length.min(left);
        left -= length;
        find(&memory.read_sparse(start, length))
    })
}

/// Whether a program's file exports a symbol of that name.
pub(crate) fn exports(file: &[u8], name: &str) -> bool {
    // A universal Mach-O file has a program for each processor.
    let universal = MachOFatFile32::parse(file).ok();
    let first = universal.and_then(|all| all.arches().first()?.data(file).ok());
    let Ok(program) = object::File::parse(first.unwrap_or(file)) else { return false };
    program.exports().is_ok_and(|mut all| {
        all.any(|export| export.is_ok_and(|export| export.name() == NameOrOrdinal::Name(name.as_bytes())))
    })
}

/// Whether a library's file needs a symbol of one of those names. One that cannot be parsed may.
pub(crate) fn imports_any(file: &[u8], names: &[&str]) -> bool {
    let Ok(library) = object::File::parse(file) else { return true };
    library
        .dynamic_symbols()
        .any(|symbol| symbol.is_undefined() && symbol.name().is_ok_and(|name| names.contains(&name)))
}

/// Reads the first three numbers of `8.0.15-preview`.
pub(crate) fn version_numbers(text: &[u8]) -> Option<[u32; 3]> {
    let mut numbers = text.split(|byte| b".-".contains(byte)).map(|number| str::from_utf8(number).ok()?.parse().ok());
    Some([numbers.next()??, numbers.next()??, numbers.next()??])
}

#[cfg(fuzzing)]
pub fn read_images(bytes: &[u8]) -> bool {
    let _ = (exports(bytes, "main"), pe::Image::other_processor(&bytes, 0));
    let pe = [pe::Image::file(&bytes), pe::Image::loaded(&bytes, 0)].into_iter().flatten();
    let pe = pe.map(|image| (image.build_id(), image.file_version(), image.find_in_data(version_numbers)));
    let elf = Image::file(&bytes).map(|image| (image.build_id(), image.file_version(), None));
    pe.chain(elf).filter(|(id, version, _)| id.is_some() && version.is_some()).count() > 0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_long_parts_are_searched_no_further_than_one() {
        let (memory, searched) = (vec![0; 1 << 20], std::cell::Cell::new(0));
        let find = |data: &[u8]| {
            searched.set(searched.get() + data.len() as u64);
            None::<()>
        };
        find_in(&&memory[..], [(0, 1 << 20); 70].into_iter(), find);
        assert_eq!(searched.get(), MAX_DATA_BYTES);
    }
}
