//! Instructions that portable code cannot ask for.

/// Starts to load `items[index]` into the cache. An index out of bounds does nothing.
#[inline(always)]
pub fn prefetch<T>(items: &[T], index: usize) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    // SAFETY: a prefetch reads nothing that the program can see, and never faults.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(items.as_ptr().wrapping_add(index).cast()) }
}
