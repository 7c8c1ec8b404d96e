//! A dump of a process's memory, in this system's format. Only its own system can load the debugging library for one.

#[cfg(fuzzing)]
mod minidump;
#[cfg_attr(unix, path = "core_file.rs")]
#[cfg_attr(windows, path = "minidump.rs")]
mod native;

use std::fs::File;
use std::ops::Range;

use firsthand_sys::{Bytes, Mapping, Thread};

use crate::content::Flaw;
use crate::memory::Memory;

pub(crate) const MINIDUMP: &[u8] = b"MDMP";

/// What a dump's format has to give.
struct Parts {
    segments: Vec<Segment>,
    mappings: Vec<Mapping>,
    threads: Vec<Thread>,
    general_writer: Option<&'static str>,
}

pub(crate) struct MemoryDump {
    pub(crate) file: File,
    pub(crate) bytes: Bytes,
    pub(crate) mappings: Vec<Mapping>,
    pub(crate) threads: Vec<Thread>,
    /// What wrote it, if that knows nothing of runtimes, and so by default leaves out mapped files.
    pub(crate) general_writer: Option<&'static str>,
    /// In order of address. Neighbours in both memory and the file are merged.
    segments: Vec<Segment>,
}

struct Segment {
    address: u64,
    in_file: Range<usize>,
}

impl MemoryDump {
    pub(crate) fn parse(file: File) -> Result<Self, Flaw> {
        let bytes = Bytes::map(&file).map_err(Flaw::Unmapped)?;
        let Parts { mut segments, mappings, threads, general_writer } = native::parse(&bytes)?;
        segments.sort_by_key(|segment| segment.address);
        segments.dedup_by(|next, merged| {
            let is_adjacent = merged.in_file.end == next.in_file.start
                && next.address - merged.address == merged.in_file.len() as u64;
            if is_adjacent {
                merged.in_file.end = next.in_file.end;
            }
            is_adjacent
        });
        Ok(Self { file, bytes, mappings, threads, general_writer, segments })
    }

    /// Where the memory from `address` on is in the file, up to the next part that was left out.
    pub(crate) fn locate(&self, address: u64) -> Option<Range<usize>> {
        let index = self.segments.partition_point(|segment| segment.address <= address).checked_sub(1)?;
        let Segment { address: start, in_file } = &self.segments[index];
        let skipped = usize::try_from(address - start).ok().filter(|&skipped| skipped < in_file.len())?;
        Some(in_file.start + skipped..in_file.end)
    }
}

impl Memory for MemoryDump {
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

#[cfg(fuzzing)]
pub fn read_minidump(bytes: &[u8]) -> bool {
    minidump::parse(bytes).is_ok()
}
