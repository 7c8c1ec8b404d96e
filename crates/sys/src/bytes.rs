//! Large runs of bytes that live outside the allocator.

use std::fs::File;
use std::io;
use std::ops::{Deref, DerefMut};

use memmap2::{Mmap, MmapMut};

/// A mapped file. It starts on a page boundary.
#[derive(Debug)]
pub struct Bytes(Mmap);

impl Bytes {
    pub fn map(file: &File) -> io::Result<Self> {
        // SAFETY: the mapping is read-only, and its readers check every offset that they take from
        // it. Another process that rewrites the file can make them fail, and one that truncates it
        // raises SIGBUS, which `last_words` reports, but neither leads them outside the mapping.
        unsafe { Mmap::map(file) }.map(Self)
    }

    /// Lets the pages of a part go. They are read from the file again if they are needed after all.
    /// Windows trims them by itself.
    #[cfg_attr(windows, expect(unused_variables))]
    pub fn release(&self, part: std::ops::Range<usize>) {
        #[cfg(unix)]
        // SAFETY: the mapping is of a file and is never written, so dropping pages changes no contents.
        let _ = unsafe { self.0.unchecked_advise_range(memmap2::UncheckedAdvice::DontNeed, part.start, part.len()) };
    }
}

impl Deref for Bytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.0
    }
}

/// Zeroed room for a copy of another process's memory. A page costs nothing until it is written.
#[derive(Debug)]
pub struct Buffer(MmapMut);

impl Buffer {
    pub fn new(len: usize) -> io::Result<Self> {
        let buffer = MmapMut::map_anon(len)?;
        // Both are hints: huge pages fill faster, and the copy has no place in a core dump of ours.
        #[cfg(target_os = "linux")]
        let _ = [memmap2::Advice::HugePage, memmap2::Advice::DontDump].map(|advice| buffer.advise(advice));
        Ok(Self(buffer))
    }
}

impl Deref for Buffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.0
    }
}
