//! What libFuzzer leaves to a sanitizer, which the stable compiler does not have.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr;

/// In place of `-malloc_limit_mb`.
const MAX_ALLOCATION: usize = 512 << 20;
const SIGNAL_STACK_BYTES: usize = 1 << 20;

struct Capped;

#[global_allocator]
static ALLOCATOR: Capped = Capped;

fn admit(size: usize) {
    if size > MAX_ALLOCATION {
        std::alloc::handle_alloc_error(Layout::from_size_align(size, 1).unwrap());
    }
}

// SAFETY: each call goes to the system's allocator as it is, or aborts.
unsafe impl GlobalAlloc for Capped {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        admit(layout.size());
        // SAFETY: as above.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        admit(layout.size());
        // SAFETY: as above.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        admit(size);
        // SAFETY: as above.
        unsafe { System.realloc(pointer, layout, size) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// libFuzzer's handler needs a stack of its own to save the input that overflowed ours.
pub fn report_stack_overflows() {
    let room = vec![0_u8; SIGNAL_STACK_BYTES].leak();
    let stack = libc::stack_t { ss_sp: room.as_mut_ptr().cast(), ss_flags: 0, ss_size: room.len() };
    // SAFETY: the room is never freed, and nothing else uses it. Zeros are the default action.
    unsafe {
        assert_eq!(libc::sigaltstack(&stack, ptr::null_mut()), 0);
        // libFuzzer keeps the flags that it finds.
        let action = libc::sigaction { sa_flags: libc::SA_ONSTACK, ..std::mem::zeroed() };
        assert_eq!(libc::sigaction(libc::SIGSEGV, &action, ptr::null_mut()), 0);
    }
}
