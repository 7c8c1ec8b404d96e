//! Keeping other replacements out, and noticing other writers.

use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind};
use std::marker::PhantomData;
use std::os::fd::AsRawFd;
use std::{mem, ptr};

use crate::swap::Writers;

const F_SETSIG: i32 = 10;

/// While it is held, a request to end waits on this thread, so that Ctrl-C leaves no sibling behind.
pub struct Lock {
    folder: File,
    earlier_mask: libc::sigset_t,
    /// The mask belongs to a thread.
    not_send: PhantomData<*const ()>,
}

pub(super) fn try_lock(folder: &File) -> io::Result<Option<Lock>> {
    let folder = folder.try_clone()?;
    match folder.try_lock() {
        Ok(()) => Ok(Some(Lock { folder, earlier_mask: defer_ending(), not_send: PhantomData })),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

fn defer_ending() -> libc::sigset_t {
    // SAFETY: a set is plain integers, of which all zero is the empty one, and both sets outlive the calls.
    unsafe {
        let (mut deferred, mut earlier) = (mem::zeroed(), mem::zeroed());
        for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGTERM] {
            libc::sigaddset(&mut deferred, signal);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &deferred, &mut earlier);
        earlier
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = self.folder.unlock();
        // SAFETY: the set is one that the same call filled in, and a null pointer asks for nothing back.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.earlier_mask, ptr::null_mut()) };
    }
}

/// The kernel grants a read lease only on a file that nobody has open, or mapped, for writing.
pub(super) fn writers(file: &File) -> io::Result<Writers> {
    let control = |command: i32, argument: i32| {
        // SAFETY: the descriptor is open, and each command below takes an integer.
        match unsafe { libc::fcntl(file.as_raw_fd(), command, argument) } {
            -1 => Err(io::Error::last_os_error()),
            _ => Ok(()),
        }
    };
    // A writer that arrives during the lease signals us. SIGIO would be fatal, and SIGURG is ignored.
    control(F_SETSIG, libc::SIGURG)?;
    match control(libc::F_SETLEASE, libc::F_RDLCK) {
        Ok(()) => control(libc::F_SETLEASE, libc::F_UNLCK).map(|()| Writers::Absent),
        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(Writers::Present),
        // The file is another user's, or its file system has no leases.
        Err(_) => Ok(Writers::Unknown),
    }
}
