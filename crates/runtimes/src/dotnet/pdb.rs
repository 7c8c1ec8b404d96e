//! The source lines of methods, from a portable PDB.
//!
//! The container is that of ECMA-335 II.24.2, and the tables are those of dotnet/runtime's
//! `PortablePdb-Metadata.md`.

use std::io::Read;
use std::path::Path;

use firsthand_heap::Location;
use firsthand_sys::Bytes;
use flate2::read::DeflateDecoder;
use memchr::memmem;

use crate::content;

/// An embedded one comes after the code, and few other things spell its mark.
const MAX_MARKS: usize = 16;
const MAX_BYTES: u64 = 256 << 20;
const DOCUMENT_TABLE: u32 = 0x30;
const METHOD_TABLE: u32 = 0x31;
const WIDE_GUIDS: u8 = 2;
const WIDE_BLOBS: u8 = 4;

pub(crate) struct Pdb(Vec<u8>);

impl Pdb {
    /// The one beside an assembly or embedded in it, unless it is from another build.
    pub(crate) fn of(assembly: &Path) -> Option<Self> {
        let image = Bytes::map(&content::open(assembly).ok()?).ok()?;
        let read = |source: &mut dyn Read| {
            let mut bytes = Vec::new();
            source.take(MAX_BYTES).read_to_end(&mut bytes).ok()?;
            let pdb = Self(bytes);
            // The assembly's CodeView entry has the id.
            memmem::find(&image, &[b"RSDS", pdb.stream("#Pdb")?.get(..16)?].concat()).map(|_| pdb)
        };
        let beside = content::open(&assembly.with_extension("pdb")).ok().and_then(|mut file| read(&mut file));
        let embedded = |at: usize| read(&mut DeflateDecoder::new(image.get(at + 8..)?));
        beside.or_else(|| memmem::rfind_iter(&image, b"MPDB").take(MAX_MARKS).find_map(embedded))
    }

    fn stream(&self, wanted: &str) -> Option<&[u8]> {
        let mut root = Reader(self.0.strip_prefix(b"BSJB")?.get(8..)?);
        let version_length = root.fixed(4)?;
        root.take(version_length + 2)?;
        for _ in 0..root.fixed(2)? {
            let (offset, size, length) = (root.fixed(4)?, root.fixed(4)?, memchr::memchr(0, root.0)?);
            if &root.take((length + 1).next_multiple_of(4))?[..length] == wanted.as_bytes() {
                return self.0.get(offset..offset + size);
            }
        }
        None
    }

    fn blob(&self, index: usize) -> Option<Reader<'_>> {
        let mut heap = Reader(self.stream("#Blob")?.get(index..)?);
        let length = heap.compressed()?;
        heap.take(length).map(Reader)
    }

    /// The first line of any of these methods.
    pub(super) fn earliest(&self, methods: &[u32]) -> Option<Location> {
        self.least_point(methods, 0)
    }

    /// The line of the statement that has this offset in a method's IL.
    pub(crate) fn line_at(&self, method: u32, offset: u32) -> Option<Location> {
        self.least_point(&[method], offset as usize)
    }

    fn least_point(&self, methods: &[u32], offset: usize) -> Option<Location> {
        let mut tables = Reader(self.stream("#~")?);
        let (heap_sizes, present) = (tables.take(8)?[6], tables.fixed(8)?);
        tables.take(8)?;
        // They are the first two tables of a PDB.
        if present.trailing_zeros() != DOCUMENT_TABLE || present >> METHOD_TABLE & 1 == 0 {
            return None;
        }
        let (document_count, method_count) = (tables.fixed(4)?, tables.fixed(4)?);
        tables.take(4 * (present.count_ones() as usize - 2))?;
        let width = |is_wide: bool| if is_wide { 4 } else { 2 };
        let (guid, blob) = (width(heap_sizes & WIDE_GUIDS != 0), width(heap_sizes & WIDE_BLOBS != 0));
        let document = width(document_count > u16::MAX.into());
        let documents = tables.take(document_count * 2 * (guid + blob))?;
        let rows = tables.take(method_count * (document + blob))?;

        let start = |token: &u32| {
            let mut row = Reader(rows.chunks(document + blob).nth((*token as usize & 0xff_ffff).checked_sub(1)?)?);
            point_at(row.fixed(document)?, self.blob(row.fixed(blob)?)?, offset)
        };
        let (document, line) = methods.iter().filter_map(start).min()?;
        let name = Reader(documents.chunks(2 * (guid + blob)).nth(document.checked_sub(1)?)?).fixed(blob)?;
        Some(Location { file: self.document_name(name)?, line: line as u32 })
    }

    fn document_name(&self, index: usize) -> Option<String> {
        let mut name = self.blob(index)?;
        let separator = Some(name.take(1)?).filter(|&separator| separator != [0]).unwrap_or_default();
        let parts: Vec<_> = std::iter::from_fn(|| Some(self.blob(name.compressed()?)?.0)).take(1024).collect();
        let is_path = parts.iter().map(|part| part.len()).sum::<usize>() <= content::MAX_NAME_BYTES;
        is_path.then(|| String::from_utf8_lossy(&parts.join(separator)).into_owned())
    }
}

/// The document and line of the last sequence point up to an offset, or else of the first. Hidden ones are passed.
fn point_at(document: usize, mut points: Reader<'_>, wanted: usize) -> Option<(usize, usize)> {
    let _local_signature = points.compressed()?;
    let mut document = if document == 0 { points.compressed()? } else { document };
    let (mut offset, mut found) = (None, None::<(usize, usize)>);
    while let Some(step) = points.compressed() {
        if step == 0 && offset.is_some() {
            document = points.compressed()?;
            continue;
        }
        offset = Some(offset.unwrap_or(0) + step);
        if found.is_some() && offset > Some(wanted) {
            break;
        }
        if (points.compressed()?, points.compressed()?) != (0, 0) {
            // Only the first line is given whole.
            let line = match found {
                Some((_, before)) => before.checked_add_signed(points.signed()?)?,
                None => points.compressed()?,
            };
            let _column = points.compressed()?;
            found = Some((document, line));
        }
    }
    found
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.0.split_off(..length)
    }

    fn fixed(&mut self, width: usize) -> Option<usize> {
        Some(self.take(width)?.iter().rfold(0, |number, &byte| number << 8 | usize::from(byte)))
    }

    /// A compressed number that is rotated, so that the sign is its lowest bit.
    fn signed(&mut self) -> Option<isize> {
        let (length, rotated) = (self.0.len(), self.compressed()? as isize);
        let bits = [6, 13, 0, 28][length - self.0.len() - 1];
        Some((rotated >> 1) - ((rotated & 1) << bits))
    }

    /// One, two or four bytes, high end first.
    fn compressed(&mut self) -> Option<usize> {
        let (first, more) = match self.fixed(1)? {
            first @ ..0x80 => (first, 0),
            first @ ..0xc0 => (first & 0x3f, 1),
            first => (first & 0x1f, 3),
        };
        Some(self.take(more)?.iter().fold(first, |number, &byte| number << 8 | usize::from(byte)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hidden_points_and_changes_of_document_are_passed() {
        let (header, hidden, to_document_7, on_line_300) = ([0, 2], [0, 0, 0], [0, 7], [4, 0, 9, 0x81, 0x2c, 5]);
        let points = [&header[..], &hidden, &to_document_7, &on_line_300].concat();
        assert_eq!(point_at(0, Reader(&points), 0), Some((7, 300)));
        assert_eq!(point_at(0, Reader(&points[..7]), 0), None);
        let (three_down, two_up) = ([6, 0, 9, 6, 0], [5, 0, 9, 0x7d, 0]);
        let points = [&points[..], &three_down, &two_up].concat();
        assert_eq!([9, 10, 14, 15].map(|offset| point_at(0, Reader(&points), offset).unwrap().1), [300, 303, 303, 301]);
    }

    #[test]
    fn a_name_that_repeats_a_long_part_is_refused() {
        let name_length = |repeats: u8| {
            let blobs = [&[0, 100][..], &[b'a'; 100], &[repeats + 1, b'/'], &vec![1; repeats.into()]].concat();
            let stream = [&[36, 0, 0, 0, blobs.len() as u8, 0, 0, 0][..], b"#Blob\0\0\0"].concat();
            let pdb = Pdb([&b"BSJB"[..], &[0; 14], &[1, 0], &stream, &blobs].concat());
            pdb.document_name(102).map(|name| name.len())
        };
        assert_eq!([2, 100].map(name_length), [Some(201), None]);
    }
}
