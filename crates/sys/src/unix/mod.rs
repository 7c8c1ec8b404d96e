//! What Linux and macOS have in common.

pub(crate) mod fatal;
pub(crate) mod files;
pub(crate) mod helper;
pub(crate) mod host;
pub(crate) mod interrupts;
pub(crate) mod paths;
pub(crate) mod program;
mod signals;

use std::ffi::c_int;
use std::io;

/// The part of a system's interface that is the same on both.
pub(crate) mod common {
    pub use std::os::unix::process::parent_id;

    pub use super::host::{is_superuser, login_name};
    pub use super::signals::{process_exists, survive_file_size_limit};
    pub(crate) use super::{fatal, files, helper, paths};

    pub(crate) const NO_SUCH_PROCESS: i32 = libc::ESRCH;
}

/// It neither allocates nor locks, so it may follow a `fork`.
pub(crate) fn checked(result: c_int) -> io::Result<c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
