//! How a keeper hears that this process has been interrupted.

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::sync::OnceLock;

use crate::unix::checked;

/// Readable from the first signal on. It is never closed, so a handler cannot write to a stale number.
static ALARM: OnceLock<OwnedFd> = OnceLock::new();

pub(crate) fn prepare() -> io::Result<()> {
    // SAFETY: the call takes integers, and nothing else owns the file that it opens.
    let alarm = unsafe { OwnedFd::from_raw_fd(checked(libc::eventfd(0, libc::EFD_CLOEXEC | libc::EFD_NONBLOCK))?) };
    ALARM.get_or_init(|| alarm);
    Ok(())
}

pub(super) fn file() -> Option<RawFd> {
    ALARM.get().map(AsRawFd::as_raw_fd)
}

pub(crate) fn ring() {
    if let Some(alarm) = file() {
        // SAFETY: this is one `write`, which a handler may call. Being the first, it cannot fail and set `errno`.
        unsafe { libc::eventfd_write(alarm, 1) };
    }
}
