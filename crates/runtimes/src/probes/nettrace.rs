//! The allocations in an EventPipe stream, with the source lines of their stacks.
//!
//! The container is version 4 of PerfView's `NetTraceFormat_v5.md`, and the events are those of the runtime's
//! `ClrEtwAll.man`. A stack is a list of addresses, which the events at the stream's end map to methods.

use std::io::{self, Read};
use std::path::PathBuf;

use rustc_hash::FxHashMap;

use super::{Allocated, Allocation, Frame};
use crate::dotnet::Pdb;

pub(super) const RUNTIME: &str = "Microsoft-Windows-DotNETRuntime";
const RUNDOWN: &str = "Microsoft-Windows-DotNETRuntimeRundown";
/// The magic, and then the name of the serialization with its length.
const STREAM_HEADER_BYTES: u64 = 32;
const TRACE_OBJECT_BYTES: u64 = 48;
const END_OF_STREAM: u8 = 1;
/// From here up, an IL offset stands for a prolog, an epilog or nothing.
const SPECIAL_OFFSETS: u32 = 0xffff_fffd;

#[derive(Clone, Copy)]
enum Event {
    Allocation,
    Method,
    /// It comes just before the method that it is for.
    OffsetMap,
    Module,
}

/// One compilation of a method.
struct Code {
    start: u64,
    length: u32,
    module: u64,
    token: u32,
    owner: String,
    /// Each native offset with its IL offset.
    offsets: Vec<(u32, u32)>,
}

#[derive(Default)]
pub(super) struct Trace {
    events: FxHashMap<u64, Event>,
    /// Each different stack, with its number here.
    stacks: FxHashMap<Vec<u8>, usize>,
    /// The stream gives its ids out again after each sequence point.
    stack_numbers: FxHashMap<u64, usize>,
    /// By type handle and stack.
    counts: FxHashMap<(u64, usize), u64>,
    pending_offsets: FxHashMap<u64, Vec<(u32, u32)>>,
    code: Vec<Code>,
    modules: FxHashMap<u64, PathBuf>,
}

impl Trace {
    pub(super) fn read(stream: impl Read) -> io::Result<Self> {
        let (mut stream, mut trace) = (stream.take(u64::MAX), Self::default());
        let malformed = || io::Error::other("its trace has an unknown layout");
        let take = |stream: &mut io::Take<_>, length: u64| {
            let mut bytes = Vec::new();
            let is_whole = stream.by_ref().take(length).read_to_end(&mut bytes)? as u64 == length;
            if is_whole { Ok(bytes) } else { Err(io::Error::from(io::ErrorKind::UnexpectedEof)) }
        };
        let last_number = |bytes: Vec<u8>| bytes.last_chunk().map_or(0, |&last| u64::from(u32::from_le_bytes(last)));
        take(&mut stream, STREAM_HEADER_BYTES)?;
        while take(&mut stream, 1)?[0] != END_OF_STREAM {
            // The object's type has two tags, two versions, its name and a closing tag.
            let name_length = last_number(take(&mut stream, 14)?);
            let name = take(&mut stream, name_length + 1)?;
            let name = &name[..name.len() - 1];
            let mut length = TRACE_OBJECT_BYTES;
            if name != b"Trace" {
                length = last_number(take(&mut stream, 4)?);
                let position = u64::MAX - stream.limit();
                take(&mut stream, position.next_multiple_of(4) - position)?;
            }
            let block = take(&mut stream, length + 1)?;
            let block = Reader(&block[..block.len() - 1]);
            match name {
                b"StackBlock" => trace.read_stacks(block),
                b"MetadataBlock" => each_event(block, |_, _, payload| trace.read_metadata(payload)),
                b"EventBlock" => each_event(block, |kind, stack, payload| trace.read_event(kind, stack, payload)),
                _ => Some(()),
            }
            .ok_or_else(malformed)?;
        }
        Ok(trace)
    }

    fn read_stacks(&mut self, mut block: Reader<'_>) -> Option<()> {
        let first = block.fixed(4)?;
        for id in first..first + block.fixed(4)? {
            let (length, next) = (block.fixed(4)?, self.stacks.len());
            self.stack_numbers.insert(id, *self.stacks.entry(block.take(length)?.to_vec()).or_insert(next));
        }
        Some(())
    }

    fn read_metadata(&mut self, mut payload: Reader<'_>) -> Option<()> {
        let id = payload.fixed(4)?;
        let event = match (&*payload.text()?, payload.fixed(4)?) {
            (RUNTIME, 20 | 32) => Event::Allocation,
            (RUNDOWN, 144) => Event::Method,
            (RUNDOWN, 150) => Event::OffsetMap,
            (RUNDOWN, 154) => Event::Module,
            _ => return Some(()),
        };
        self.events.insert(id, event);
        Some(())
    }

    fn read_event(&mut self, kind: u64, stack: u64, mut payload: Reader<'_>) -> Option<()> {
        let Some(&event) = self.events.get(&kind) else { return Some(()) };
        let (first, second) = (payload.fixed(8)?, payload.fixed(8)?);
        match event {
            Event::Allocation => {
                if let Some(&stack) = self.stack_numbers.get(&stack) {
                    *self.counts.entry((second, stack)).or_default() += 1;
                }
            }
            Event::OffsetMap => {
                let (_extent, count) = (payload.fixed(1)?, payload.fixed(2)?);
                let mut list = || (0..count).map(|_| Some(payload.fixed(4)? as u32)).collect::<Option<Vec<_>>>();
                let (in_il, in_native) = (list()?, list()?);
                self.pending_offsets.insert(first, in_native.into_iter().zip(in_il).collect());
            }
            Event::Method => {
                let (start, length, token) = (payload.fixed(8)?, payload.fixed(4)? as u32, payload.fixed(4)? as u32);
                let (_flags, owner) = (payload.fixed(4)?, payload.text()?);
                let offsets = self.pending_offsets.remove(&first).unwrap_or_default();
                self.code.push(Code { start, length, module: second, token, owner, offsets });
            }
            Event::Module => {
                let _flags = payload.fixed(8)?;
                self.modules.insert(first, payload.text()?.into());
            }
        }
        Some(())
    }

    /// A frame has a line only if its assembly has a PDB.
    pub(super) fn allocations(mut self) -> Vec<Allocation> {
        self.code.sort_unstable_by_key(|code| code.start);
        let mut pdbs = FxHashMap::<u64, Option<Pdb>>::default();
        let mut locate = |return_address: u64| {
            let address = return_address.checked_sub(1)?;
            let code = &self.code[self.code.partition_point(|code| code.start <= address).checked_sub(1)?];
            let offset = u32::try_from(address - code.start).ok().filter(|&offset| offset < code.length)?;
            let pdb = pdbs.entry(code.module).or_insert_with(|| Pdb::of(self.modules.get(&code.module)?)).as_ref()?;
            let passed = code.offsets.iter().filter(|&&(native, il)| native <= offset && il < SPECIAL_OFFSETS);
            let location = pdb.line_at(code.token, passed.max().map_or(0, |&(_, il)| il))?;
            Some(Frame { owner: code.owner.clone(), location })
        };
        let (mut known, mut frames) = (FxHashMap::default(), vec![Vec::new(); self.stacks.len()]);
        for (stack, &number) in &self.stacks {
            for &address in stack.as_chunks().0 {
                let frame = known.entry(address).or_insert_with(|| locate(u64::from_le_bytes(address)));
                frames[number].extend(frame.clone());
            }
        }
        let allocation = |(&(handle, stack), &count): (&(u64, usize), &u64)| Allocation {
            of: Allocated::Handle(handle),
            count,
            frames: frames[stack].clone(),
        };
        self.counts.iter().map(allocation).collect()
    }
}

/// Calls `take` with each event's kind, stack and payload. A header leaves out what is as in the event before.
fn each_event(mut block: Reader<'_>, mut take: impl FnMut(u64, u64, Reader<'_>) -> Option<()>) -> Option<()> {
    let (header_bytes, is_compressed) = (block.fixed(2)?, block.fixed(2)? & 1 != 0);
    block.take(header_bytes.checked_sub(4).filter(|_| is_compressed)?)?;
    let (mut kind, mut stack, mut length) = (0, 0, 0);
    while let Some(flags) = block.fixed(1) {
        let count = |flag: u64| u64::from(flags & flag != 0);
        let mut read_if = |flag, before| if flags & flag != 0 { block.varying() } else { Some(before) };
        kind = read_if(1, kind)?;
        // The sequence number, capturing thread and processor, and then the thread.
        [2, 2, 2, 4].into_iter().try_for_each(|flag| read_if(flag, 0).map(drop))?;
        stack = read_if(8, stack)?;
        let (_timestamp, _activities) = (block.varying()?, block.take(16 * (count(16) + count(32)))?);
        length = if flags & 128 != 0 { block.varying()? } else { length };
        take(kind, stack, Reader(block.take(length)?))?;
    }
    Some(())
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn take(&mut self, length: u64) -> Option<&'a [u8]> {
        self.0.split_off(..usize::try_from(length).ok()?)
    }

    fn fixed(&mut self, width: u64) -> Option<u64> {
        Some(self.take(width)?.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    /// Seven bits to a byte, low end first.
    fn varying(&mut self) -> Option<u64> {
        let length = self.0.iter().take(10).position(|&byte| byte < 0x80)? as u64 + 1;
        Some(self.take(length)?.iter().rfold(0, |number, &byte| number << 7 | u64::from(byte & 0x7f)))
    }

    /// UTF-16, up to a NUL.
    fn text(&mut self) -> Option<String> {
        let units: Vec<_> =
            std::iter::from_fn(|| self.fixed(2).filter(|&unit| unit != 0)).map(|unit| unit as u16).collect();
        String::from_utf16(&units).ok()
    }
}
