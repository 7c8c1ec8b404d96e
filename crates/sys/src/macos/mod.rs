//! The macOS side of every interface in this crate. Layouts are those of XNU's headers.

mod acl;
mod process;
mod sockets;
pub(crate) mod supervise;
mod table;

pub(crate) use std::alloc::System as HugePageAllocator;
use std::ffi::CStr;
use std::ptr;

pub(crate) use acl::grants_beyond_mode;
pub use process::Process;
pub use table::listing;
pub(crate) use table::pids_and_parents;

pub use crate::plain::{boot_id, own_executable, pid_namespace, ptrace_scope, writers};
pub(crate) use crate::plain::{room, turn_file};
pub use crate::unix::common::*;
use crate::unix::host::{system_names, text};

pub fn host_name() -> Option<String> {
    Some(text(&system_names().nodename))
}

/// From the percentage that `memory_pressure` reports as free.
pub fn available_memory() -> Option<u64> {
    let number = |name: &CStr| {
        let (mut value, mut size) = (0_u64, size_of::<u64>());
        // SAFETY: the name ends in a NUL, and no more than `size` bytes are written. A narrower
        // number fills the low ones.
        let result =
            unsafe { libc::sysctlbyname(name.as_ptr(), (&raw mut value).cast(), &mut size, ptr::null_mut(), 0) };
        (result == 0).then_some(value)
    };
    Some(number(c"hw.memsize")? / 100 * number(c"kern.memorystatus_level")?)
}

/// No library is hosted on macOS, and a helper ends when its channel closes.
pub(crate) fn become_disposable() {}

/// `N` bytes of a structure from the kernel.
fn field<const N: usize>(bytes: &[u8], offset: usize) -> [u8; N] {
    std::array::from_fn(|index| bytes[offset + index])
}
