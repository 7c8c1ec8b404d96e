//! The source file of a class. A dump has it only for classes on a stack; the class file has it for any.

use std::io::Read;
use std::path::{Path, PathBuf};

use firsthand_heap::Graph;
use firsthand_sys::{Bytes, Process};
use flate2::read::DeflateDecoder;
use memchr::memmem;

use super::Heap;
use super::file::Cursor;
use crate::content;

const MAX_CLASS_BYTES: u64 = 16 << 20;
/// The fixed part of a zip entry's local header.
const ZIP_HEADER: usize = 30;

impl Heap<'_> {
    /// As a path from the root of the packages.
    pub(super) fn source_file(&self, type_name: &str) -> Option<String> {
        let outermost = type_name.split('$').next()?;
        let path = outermost.replace('.', "/");
        let on_stack = self.hprof.source_files.iter().find_map(|(serial, &file)| {
            let class = self.classes.by_id.get(self.hprof.classes_by_serial.get(serial)?)?;
            self.hprof.name(file).filter(|_| self.types()[*class as usize].name == outermost)
        });
        let in_class_file = || {
            let entries = class_path(self.process.filter(|process| process.shares_our_trust())?);
            entries.iter().find_map(|entry| source_attribute(&class_file(entry, &format!("{path}.class"))?))
        };
        let package = &path[..path.rfind('/').map_or(0, |slash| slash + 1)];
        Some(format!("{package}{}", on_stack.or_else(in_class_file)?))
    }
}

fn class_path(process: &Process) -> Vec<PathBuf> {
    let arguments = process.arguments();
    let given = arguments.windows(2).find(|pair| ["-cp", "-classpath", "--class-path", "-jar"].contains(&&*pair[0]));
    let list = given.map(|pair| pair[1].clone()).or_else(|| process.variable("CLASSPATH")).unwrap_or_default();
    let expand = |entry: PathBuf| match entry.parent().filter(|_| entry.ends_with("*")).map(Path::read_dir) {
        Some(jars) => jars.into_iter().flatten().flatten().map(|jar| jar.path()).collect(),
        None => vec![entry],
    };
    std::env::split_paths(&list).map(|entry| process.folder().join(entry)).flat_map(expand).collect()
}

/// From a folder or a jar. It may be followed by other bytes.
fn class_file(entry: &Path, name: &str) -> Option<Vec<u8>> {
    let read = |source: &mut dyn Read| {
        let mut bytes = Vec::new();
        source.take(MAX_CLASS_BYTES).read_to_end(&mut bytes).ok().map(|_| bytes)
    };
    if entry.is_dir() {
        return read(&mut content::open(&entry.join(name)).ok()?);
    }
    let jar = Bytes::map(&content::open(entry).ok()?).ok()?;
    memmem::find_iter(&jar, name).find_map(|at| {
        let header = jar.get(at.checked_sub(ZIP_HEADER)?..at).filter(|header| header.starts_with(b"PK\x03\x04"))?;
        let number = |at: usize| usize::from(u16::from_le_bytes([header[at], header[at + 1]]));
        let (is_stored, name_length, extra_length) = (number(8) == 0, number(26), number(28));
        let mut data = jar.get(at + name_length + extra_length..)?;
        if is_stored { read(&mut data) } else { read(&mut DeflateDecoder::new(data)) }
    })
}

/// The `SourceFile` attribute, as chapter 4 of the JVM specification lays a class file out.
fn source_attribute(class: &[u8]) -> Option<String> {
    let mut file = Cursor::new(class.strip_prefix(b"\xca\xfe\xba\xbe")?, 4, 0);
    let count = usize::from(file.u16()?);
    let mut constants: Vec<&[u8]> = vec![&[]];
    while constants.len() < count {
        let length = match file.u8()? {
            1 => file.u16()?.into(),
            7 | 8 | 16 | 19 | 20 => 2,
            15 => 3,
            3 | 4 | 9..=12 | 17 | 18 => 4,
            // A long or a double takes two numbers.
            5 | 6 => {
                constants.push(&[]);
                8
            }
            _ => return None,
        };
        constants.push(file.take(length)?);
    }
    let constant = |index: u16| constants.get(usize::from(index)).copied();
    let attributes = |file: &mut Cursor<'_>| {
        let mut source = None;
        for _ in 0..file.u16()? {
            let (name, length) = (constant(file.u16()?)?, file.u32()?);
            let body = file.take(length as usize)?;
            if name == b"SourceFile" {
                source = constant(Cursor::new(body, 0, 0).u16()?);
            }
        }
        Some(source)
    };
    file.take(6)?;
    let interfaces = usize::from(file.u16()?);
    file.take(2 * interfaces)?;
    for _fields_then_methods in 0..2 {
        for _ in 0..file.u16()? {
            file.take(6)?;
            attributes(&mut file)?;
        }
    }
    Some(String::from_utf8_lossy(attributes(&mut file)??).into_owned())
}

#[cfg(fuzzing)]
pub fn read_class(entry: &Path, name: &str) -> bool {
    class_file(entry, name).and_then(|class| source_attribute(&class)).is_some()
}
