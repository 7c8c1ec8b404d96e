//! The records of an HPROF file.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::content::{self, Flaw};

/// An object's address, or the number of a name.
pub(super) type Id = u64;

pub(super) const REFERENCE: u8 = 2;

/// Reads big-endian values, each only if the bytes are there.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    /// The file up to the end of what is being read.
    bytes: &'a [u8],
    pub(super) at: usize,
    pub(super) id_size: usize,
}

impl<'a> Cursor<'a> {
    #[inline]
    pub(super) fn new(bytes: &'a [u8], at: usize, id_size: usize) -> Self {
        Self { bytes, at, id_size }
    }

    #[inline]
    pub(super) fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        let taken = self.bytes.get(self.at..self.at + length)?;
        self.at += length;
        Some(taken)
    }

    #[inline]
    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.take(N)?.first_chunk().copied()
    }

    #[inline]
    pub(super) fn u8(&mut self) -> Option<u8> {
        self.array().map(u8::from_be_bytes)
    }

    pub(super) fn u16(&mut self) -> Option<u16> {
        self.array().map(u16::from_be_bytes)
    }

    #[inline]
    pub(super) fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_be_bytes)
    }

    #[inline]
    pub(super) fn id(&mut self) -> Option<Id> {
        if self.id_size == 8 { self.array().map(u64::from_be_bytes) } else { self.u32().map(Id::from) }
    }

    #[inline]
    pub(super) fn size_of(&self, basic_type: u8) -> Option<usize> {
        match basic_type {
            REFERENCE => Some(self.id_size),
            4..=11 => Some(1 << (basic_type % 4)),
            _ => None,
        }
    }

    /// A value of a type that comes first. Anything but a reference reads as null.
    fn typed_reference(&mut self) -> Option<Id> {
        match self.u8()? {
            REFERENCE => self.id(),
            primitive => self.take(self.size_of(primitive)?).map(|_| 0),
        }
    }
}

fn of_old_agent(what: &'static str) -> Flaw {
    let hint =
        "write a dump with `jcmd PID GC.heap_dump FILE`, or have the agent write one heap: `heap=dump,format=b,doe=n`";
    Flaw::Unsupported { what, hint }
}

/// All but the heap itself.
#[derive(Default)]
pub(super) struct Hprof<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) id_size: usize,
    pub(super) names: FxHashMap<Id, &'a [u8]>,
    /// The id of each class's name.
    pub(super) class_names: FxHashMap<Id, Id>,
    pub(super) classes_by_serial: FxHashMap<u32, Id>,
    /// The method's name and its class's serial number.
    pub(super) frames: FxHashMap<Id, (Id, u32)>,
    /// The line that each frame is at, if it is known.
    pub(super) lines: FxHashMap<Id, u32>,
    /// The name of the source file of each class that is on a stack, by its serial number.
    pub(super) source_files: FxHashMap<u32, Id>,
    /// The frames of each thread.
    pub(super) stacks: FxHashMap<u32, Vec<Id>>,
    pub(super) segments: Vec<Range<usize>>,
}

impl<'a> Hprof<'a> {
    pub(super) fn parse(bytes: &'a [u8]) -> Result<Self, Flaw> {
        if bytes.starts_with(b"JAVA PROFILE 1.0.1, created") {
            return Err(of_old_agent("a text profile from the old hprof agent"));
        }
        let mut file = Cursor::new(bytes, memchr::memchr(0, bytes).ok_or(Flaw::Truncated)? + 1, 0);
        if bytes.starts_with(b"JAVA PROFILE 1.0.3") {
            return Err(Flaw::Foreign("it is from Android; `hprof-conv` converts it"));
        }
        file.id_size = file.u32().ok_or(Flaw::Truncated)? as usize;
        if ![4, 8].contains(&file.id_size) {
            return Err(Flaw::Corrupt(format!("it has ids of {} bytes", file.id_size)));
        }
        file.take(8).ok_or(Flaw::Truncated)?;

        let mut hprof = Self { bytes, id_size: file.id_size, ..Self::default() };
        let (mut is_open, mut is_complete, mut is_from_agent) = (false, false, false);
        while file.at < bytes.len() {
            let record = file.at;
            let (Some(tag), Some(_time), Some(length)) = (file.u8(), file.u32(), file.u32()) else {
                return Err(Flaw::Truncated);
            };
            let start = file.at;
            file.take(length as usize).ok_or(Flaw::Truncated)?;
            match tag {
                // Only the agent writes its settings.
                0x0e => is_from_agent = true,
                0x0c | 0x1c if is_complete && is_from_agent => {
                    return Err(of_old_agent(
                        "from the old hprof agent, which added a heap on each signal and at exit",
                    ));
                }
                0x0c | 0x1c if is_complete => return Err(Flaw::Foreign("it has more than one heap")),
                0x0c | 0x1c => {
                    hprof.segments.push(start..file.at);
                    (is_open, is_complete) = (tag == 0x1c, tag == 0x0c);
                }
                0x2c => (is_open, is_complete) = (false, true),
                _ => {
                    let body = Cursor::new(&bytes[..file.at], start, file.id_size);
                    hprof
                        .note(tag, body)
                        .ok_or_else(|| Flaw::Corrupt(format!("there is no valid record at byte {record}")))?;
                }
            }
        }
        if is_from_agent && hprof.segments.is_empty() {
            return Err(of_old_agent("a profile from the old hprof agent, with no heap in it"));
        }
        // A file that was cut between two records is otherwise sound.
        if is_open || hprof.segments.is_empty() { Err(Flaw::Truncated) } else { Ok(hprof) }
    }

    fn note(&mut self, tag: u8, mut body: Cursor<'a>) -> Option<()> {
        match tag {
            0x01 => drop(self.names.insert(body.id()?, &body.bytes[body.at..])),
            0x02 => {
                let (serial, class, _trace, name) = (body.u32()?, body.id()?, body.u32()?, body.id()?);
                self.classes_by_serial.insert(serial, class);
                self.class_names.insert(class, name);
            }
            0x04 => {
                let (frame, method, _signature, file, class) =
                    (body.id()?, body.id()?, body.id()?, body.id()?, body.u32()?);
                self.frames.insert(frame, (method, class));
                self.lines.insert(frame, body.u32()?.cast_signed().max(0).cast_unsigned());
                self.source_files.insert(class, file);
            }
            0x05 => {
                let (_serial, thread, count) = (body.u32()?, body.u32()?, body.u32()?);
                self.stacks.insert(thread, (0..count).map(|_| body.id()).collect::<Option<_>>()?);
            }
            0x03 | 0x06 | 0x07 | 0x0a | 0x0b | 0x0d => {}
            _ => return None,
        }
        Some(())
    }

    pub(super) fn name(&self, id: Id) -> Option<String> {
        self.names.get(&id).map(|name| content::name(name).into_owned())
    }

    /// Calls `visit` with each entry of a segment, and where its length is if it is an object.
    #[inline]
    pub(super) fn entries(
        &self,
        segment: &Range<usize>,
        mut visit: impl FnMut(Entry, usize) -> Option<()>,
    ) -> Result<(), Flaw> {
        let mut cursor = Cursor::new(&self.bytes[..segment.end], segment.start, self.id_size);
        while cursor.at < segment.end {
            let start = cursor.at;
            firsthand_sys::prefetch(self.bytes, start + 1024);
            let visited = entry(&mut cursor).and_then(|(entry, position)| visit(entry, position));
            visited.ok_or_else(|| Flaw::Corrupt(format!("there is no valid object at byte {start}")))?;
        }
        Ok(())
    }
}

pub(super) enum Entry {
    Instance { id: Id, class: Id, length: usize },
    ReferenceArray { id: Id, class: Id },
    PrimitiveArray { id: Id, element: u8 },
    Class(Box<ClassDump>),
    Root(RawRoot),
}

#[derive(Clone, Copy)]
pub(super) struct RawRoot {
    pub(super) tag: u8,
    pub(super) id: Id,
    /// The thread's serial number and the frame's depth, which is `u32::MAX` for a root in no frame.
    pub(super) frame: Option<(u32, u32)>,
}

pub(super) struct ClassDump {
    pub(super) id: Id,
    pub(super) parent: Id,
    pub(super) loader: Id,
    /// Its signers, protection domain and constants.
    pub(super) others: Vec<Id>,
    /// The name and value of each.
    pub(super) statics: Vec<(Id, Id)>,
    /// The name and type of each that it declares.
    pub(super) fields: Vec<(Id, u8)>,
}

#[inline(always)]
fn entry(cursor: &mut Cursor<'_>) -> Option<(Entry, usize)> {
    let (tag, id) = (cursor.u8()?, cursor.id()?);
    match tag {
        0x21 => {
            let (_trace, class, position, length) = (cursor.u32()?, cursor.id()?, cursor.at, cursor.u32()? as usize);
            cursor.take(length).map(|_| (Entry::Instance { id, class, length }, position))
        }
        0x22 => {
            let (_trace, position, length, class) = (cursor.u32()?, cursor.at, cursor.u32()? as usize, cursor.id()?);
            cursor.take(length * cursor.id_size).map(|_| (Entry::ReferenceArray { id, class }, position))
        }
        0x23 => {
            let (_trace, position, length, element) = (cursor.u32()?, cursor.at, cursor.u32()? as usize, cursor.u8()?);
            let size = cursor.size_of(element).filter(|_| element != REFERENCE)?;
            cursor.take(length * size).map(|_| (Entry::PrimitiveArray { id, element }, position))
        }
        _ => rare_entry(cursor, tag, id).map(|entry| (entry, 0)),
    }
}

#[cold]
fn rare_entry(cursor: &mut Cursor<'_>, tag: u8, id: Id) -> Option<Entry> {
    let mut frame = None;
    match tag {
        0xff | 0x05 | 0x07 => {}
        0x01 => drop(cursor.id()?),
        0x02 | 0x03 => frame = Some((cursor.u32()?, cursor.u32()?)),
        0x04 | 0x06 => frame = Some((cursor.u32()?, u32::MAX)),
        0x08 => frame = Some((cursor.u32()?, cursor.u32().map(|_trace| u32::MAX)?)),
        0x20 => {
            let (_trace, parent, loader) = (cursor.u32()?, cursor.id()?, cursor.id()?);
            let mut others = vec![cursor.id()?, cursor.id()?];
            cursor.take(2 * cursor.id_size + 4)?;
            for _ in 0..cursor.u16()? {
                cursor.u16()?;
                others.push(cursor.typed_reference()?);
            }
            let statics =
                (0..cursor.u16()?).map(|_| Some((cursor.id()?, cursor.typed_reference()?))).collect::<Option<_>>()?;
            let fields = (0..cursor.u16()?).map(|_| Some((cursor.id()?, cursor.u8()?))).collect::<Option<_>>()?;
            return Some(Entry::Class(Box::new(ClassDump { id, parent, loader, others, statics, fields })));
        }
        _ => return None,
    }
    Some(Entry::Root(RawRoot { tag, id, frame }))
}
