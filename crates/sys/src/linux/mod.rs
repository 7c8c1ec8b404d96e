//! The Linux side of every interface in this crate.

mod allocator;
mod identity;
mod inspect;
mod memory_limit;
mod pause;
mod process;
pub mod supervise;

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

pub use allocator::HugePageAllocator;
pub use identity::{Listing, boot_id, host_name, listing, pid_namespace, process_exists, survive_file_size_limit};
pub use inspect::{Signal, family};
pub use memory_limit::available_memory;
pub use pause::{Registers, Thread};
pub use process::{AttachError, Mapping, Process, ptrace_scope};

/// The flags with which `open` neither follows a final link nor waits on a pipe.
pub const OPEN_PLAIN_FILE: i32 = libc::O_NOFOLLOW | libc::O_NONBLOCK;

/// Makes this process die with the thread that started it, and leave no core dump if it crashes.
pub fn become_disposable_helper() {
    // SAFETY: both calls take integers and change only this process's own attributes.
    unsafe {
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
        libc::prctl(libc::PR_SET_DUMPABLE, 0);
    }
}

/// Has this process end as it would on SIGTERM.
pub fn interrupt_self() {
    // SAFETY: both calls take and give integers.
    unsafe { libc::kill(libc::getpid(), libc::SIGTERM) };
}

pub fn is_same_file(a: &Metadata, b: &Metadata) -> bool {
    (a.dev(), a.ino()) == (b.dev(), b.ino())
}

/// A path that starts this program again, even if its file has since been replaced.
pub fn own_executable() -> PathBuf {
    "/proc/self/exe".into()
}
