//! The Linux side of every interface in this crate.

mod allocator;
mod identity;
mod inspect;
mod pause;
mod process;
pub(crate) mod room;
pub(crate) mod supervise;
pub(crate) mod usage;
mod writes;

use std::fs::File;
use std::io;
use std::path::PathBuf;

pub(crate) use allocator::HugePageAllocator;
pub(crate) use identity::pids_and_parents;
pub use identity::{boot_id, host_name, listing, pid_namespace};
pub use process::{Process, ptrace_scope};
pub use room::available_memory;
pub use writes::writers;

pub use crate::unix::common::*;

/// Makes this process die with the thread that started it, and leave no core dump if it crashes.
pub(crate) fn become_disposable() {
    // SAFETY: both calls take integers and change only this process's own attributes.
    unsafe {
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
        libc::prctl(libc::PR_SET_DUMPABLE, 0);
    }
}

/// The kernel has a file for each, so a turn leaves nothing behind and is shared by all users.
pub(crate) fn turn_file(subject: crate::turn::Subject) -> io::Result<File> {
    File::open(match subject {
        crate::turn::Subject::Process(pid) => format!("/proc/{pid}"),
        crate::turn::Subject::Ports => "/proc/self/ns/net".to_owned(),
    })
}

/// The group's bits in the mode bound what an ACL grants.
pub(crate) fn grants_beyond_mode(_: &File) -> io::Result<bool> {
    Ok(false)
}

/// A path that starts this program again. On Linux it does even if the file has since been replaced.
pub fn own_executable() -> PathBuf {
    "/proc/self/exe".into()
}
