//! Large runs of bytes that live outside the allocator.

use std::fs::File;
use std::io;
use std::ops::Deref;

use memmap2::{Advice, Mmap, MmapMut};

/// A mapped file, or a buffer that was filled once. It starts on a page boundary.
#[derive(Debug)]
pub struct Bytes(Mmap);

impl Bytes {
    pub fn map(file: &File) -> io::Result<Self> {
        // SAFETY: the mapping is read-only, and its readers check every offset that they take from
        // it. Another process that rewrites the file can make them fail, and one that truncates it
        // ends this process with SIGBUS, but neither leads them outside the mapping.
        unsafe { Mmap::map(file) }.map(Self)
    }

    /// Returns `len` bytes as `fill` left them. They are zero when it starts.
    pub fn filled_by<E>(len: usize, fill: impl FnOnce(&mut [u8]) -> Result<(), E>) -> io::Result<Result<Self, E>> {
        let mut buffer = MmapMut::map_anon(len)?;
        // Both are hints: huge pages fill faster, and another process's heap has no place in our core dump.
        let _ = buffer.advise(Advice::HugePage);
        let _ = buffer.advise(Advice::DontDump);
        match fill(&mut buffer) {
            Ok(()) => Ok(Ok(Self(buffer.make_read_only()?))),
            Err(error) => Ok(Err(error)),
        }
    }
}

impl Deref for Bytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.0
    }
}

/// Starts to load `items[index]` into the cache. An index out of bounds does nothing.
#[inline(always)]
pub fn prefetch<T>(items: &[T], index: usize) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    // SAFETY: a prefetch reads nothing that the program can see, and never faults.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(items.as_ptr().wrapping_add(index).cast()) }
}
