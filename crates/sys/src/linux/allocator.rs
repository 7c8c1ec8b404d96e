//! Huge pages for large allocations.

use std::alloc::{GlobalAlloc, Layout, System};

const HUGE_PAGE: usize = 2 << 20;

/// The system allocator, with large blocks backed by huge pages where the kernel has them.
///
/// Tables with an entry per heap object are filled once and then read at random, so page faults
/// and TLB misses are much of their cost.
#[derive(Debug)]
pub(crate) struct HugePageAllocator;

fn advised(block: *mut u8, size: usize) -> *mut u8 {
    if size >= 2 * HUGE_PAGE && !block.is_null() {
        let lead = block.align_offset(HUGE_PAGE);
        // SAFETY: the range lies inside the block, and this advice does not change its contents.
        unsafe { libc::madvise(block.add(lead).cast(), (size - lead) & !(HUGE_PAGE - 1), libc::MADV_HUGEPAGE) };
    }
    block
}

// SAFETY: every call goes to `System` unchanged.
unsafe impl GlobalAlloc for HugePageAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps this method's contract, which is also `System`'s.
        advised(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as in `alloc`.
        advised(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as in `alloc`.
        unsafe { System.realloc(block, layout, size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as in `alloc`.
        unsafe { System.dealloc(block, layout) }
    }
}
