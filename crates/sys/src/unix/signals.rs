//! Sending signals, and surviving one.

use std::ffi::c_int;
use std::io;

use super::checked;
use crate::{Process, Signal};

fn number(signal: Signal) -> c_int {
    match signal {
        Signal::Quit => libc::SIGQUIT,
        Signal::Terminate => libc::SIGTERM,
        Signal::User1 => libc::SIGUSR1,
    }
}

impl Process {
    /// Whether it has a handler for the signal.
    pub fn handles(&self, signal: Signal) -> bool {
        self.caught_signals().is_some_and(|mask| mask >> (number(signal) - 1) & 1 != 0)
    }

    pub fn signal(&self, signal: Signal) -> io::Result<()> {
        // Another process may have the id by now.
        if self.has_exited() {
            return Err(io::ErrorKind::NotFound.into());
        }
        // SAFETY: it takes two integers, and the id is positive, so it names one process.
        checked(unsafe { libc::kill(self.pid() as libc::pid_t, number(signal)) }).map(drop)
    }
}

/// Whether the kernel has a process of this id, be it a zombie or another user's.
pub fn process_exists(pid: u32) -> io::Result<bool> {
    let pid = libc::pid_t::try_from(pid).ok().filter(|pid| *pid > 0).ok_or(io::ErrorKind::InvalidInput)?;
    // SAFETY: it takes integers, and signal 0 is never delivered.
    match (unsafe { libc::kill(pid, 0) } != 0).then(io::Error::last_os_error) {
        None => Ok(true),
        Some(error) if error.raw_os_error() == Some(libc::EPERM) => Ok(true),
        Some(error) if error.raw_os_error() == Some(libc::ESRCH) => Ok(false),
        Some(error) => Err(error),
    }
}

/// Makes a write past the limit on file size fail, where it would end the process.
pub fn survive_file_size_limit() {
    // SAFETY: ignoring a signal installs no code.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
}
