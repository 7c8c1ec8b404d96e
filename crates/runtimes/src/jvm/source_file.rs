//! The source file of a class. A dump has it only for classes on a stack; the class file has it for any.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::PoisonError;

use firsthand_heap::{Graph, Location};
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
    /// The file is a path from the root of the packages. Only a class file has a line: that of the first code in it.
    pub(super) fn source_of(&self, type_name: &str) -> Option<Location> {
        let mut known = self.locations.lock().unwrap_or_else(PoisonError::into_inner);
        known.entry(type_name.to_owned()).or_insert_with(|| self.find_source(type_name)).clone()
    }

    fn find_source(&self, type_name: &str) -> Option<Location> {
        let (outermost, path) = (type_name.split('$').next()?, type_name.replace('.', "/"));
        // A lambda's class has no file, and the first line of the class around it is not the lambda's.
        let (path, has_lines) = path.split_once("$$").map_or((&*path, true), |(outer, _)| (outer, false));
        let on_stack = self.hprof.source_files.iter().find_map(|(serial, &file)| {
            let class = self.classes.by_id.get(self.hprof.classes_by_serial.get(serial)?)?;
            self.hprof.name(file).filter(|_| self.types()[*class as usize].name == outermost)
        });
        let in_class_file = || {
            let entries = class_path(self.process.filter(|process| process.shares_our_trust())?);
            entries.iter().find_map(|entry| source_attribute(&class_file(entry, &format!("{path}.class"))?))
        };
        let package = &path[..path.rfind('/').map_or(0, |slash| slash + 1)];
        let (file, line) = in_class_file().or(on_stack.map(|file| (file, 0)))?;
        Some(Location { file: format!("{package}{file}"), line: if has_lines { line } else { 0 } })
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

/// The `SourceFile` attribute and the lowest line of any method, as chapter 4 of the JVM specification lays a class file out.
fn source_attribute(class: &[u8]) -> Option<(String, u32)> {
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
    let mut lines = Vec::new();
    let mut attributes = |file: &mut Cursor<'_>| {
        let mut source = None;
        for _ in 0..file.u16()? {
            let (name, length) = (constant(file.u16()?)?, file.u32()?);
            let body = file.take(length as usize)?;
            if name == b"SourceFile" {
                source = constant(Cursor::new(body, 0, 0).u16()?);
            } else if name == b"Code" {
                lines.extend(lowest_line(body, |index| constant(index) == Some(b"LineNumberTable")));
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
    let source = String::from_utf8_lossy(attributes(&mut file)??).into_owned();
    Some((source, lines.into_iter().min().unwrap_or(0).into()))
}

/// A `Code` attribute has its sizes, its instructions and its handlers, and then attributes of its own.
fn lowest_line(code: &[u8], is_line_table: impl Fn(u16) -> bool) -> Option<u16> {
    let mut code = Cursor::new(code, 4, 0);
    let instructions = code.u32()? as usize;
    code.take(instructions)?;
    let handlers = usize::from(code.u16()?);
    code.take(8 * handlers)?;
    for _ in 0..code.u16()? {
        let (name, length) = (code.u16()?, code.u32()?);
        let body = code.take(length as usize)?;
        if is_line_table(name) {
            return body.get(2..)?.as_chunks().0.iter().map(|&[_, _, high, low]| u16::from_be_bytes([high, low])).min();
        }
    }
    None
}

#[cfg(fuzzing)]
pub fn read_class(entry: &Path, name: &str) -> bool {
    class_file(entry, name).and_then(|class| source_attribute(&class)).is_some()
}
