//! Small system calls. None allocates or locks, so all may follow a `fork`.

use std::ffi::c_int;
use std::io::{self, ErrorKind};
use std::os::fd::RawFd;
use std::time::Instant;
use std::{mem, ptr};

pub(super) use crate::unix::checked;

pub(super) const NO_FILE: RawFd = -1;

/// Which of the files can be read or have been closed. None can once the deadline has passed.
pub(super) fn await_readable<const N: usize>(files: [RawFd; N], deadline: Option<Instant>) -> io::Result<[bool; N]> {
    let mut polled = files.map(|fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 });
    loop {
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        if left.is_some_and(|left| left.is_zero()) {
            return Ok([false; N]);
        }
        let left = left.map(|left| libc::timespec { tv_sec: left.as_secs() as _, tv_nsec: left.subsec_nanos().into() });
        let timeout = left.as_ref().map_or(ptr::null(), ptr::from_ref);
        // SAFETY: the array has `N` entries, and the timeout is null or outlives the call.
        match checked(unsafe { libc::ppoll(polled.as_mut_ptr(), N as _, timeout, ptr::null()) }) {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            result => return result.map(|_| polled.map(|file| file.revents != 0)),
        }
    }
}

pub(super) fn signal_set(signals: impl IntoIterator<Item = c_int>) -> libc::sigset_t {
    // SAFETY: a set of zeroes is the empty set.
    let mut set = unsafe { mem::zeroed() };
    for signal in signals {
        // SAFETY: it writes only to the set, and refuses a number that is no signal.
        unsafe { libc::sigaddset(&mut set, signal) };
    }
    set
}

/// Blocks exactly these signals in this thread, and returns those that were blocked before.
pub(super) fn replace_signal_mask(blocked: &libc::sigset_t) -> libc::sigset_t {
    let mut before = signal_set([]);
    // SAFETY: both point to sets.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, blocked, &mut before) };
    before
}

pub(super) fn restore_default_action(signal: c_int) {
    // SAFETY: the default action runs none of our code.
    unsafe { libc::signal(signal, libc::SIG_DFL) };
}

/// Closes every file from 3 up but those named.
///
/// # Safety
///
/// Nothing may use or drop a handle to a closed file afterwards.
pub(super) unsafe fn close_all_but<const N: usize>(mut kept: [RawFd; N]) {
    kept.sort_unstable();
    let mut first = 3;
    for next_kept in kept.into_iter().filter(|&file| file >= 3).chain([RawFd::MAX]) {
        // SAFETY: the calls take integers, and the caller has given these files up.
        unsafe {
            // Kernels before 5.9, and some containers' filters, refuse the first.
            if first < next_kept && libc::syscall(libc::SYS_close_range, first, next_kept - 1, 0) != 0 {
                for file in first..next_kept.min(libc::getdtablesize()) {
                    libc::close(file);
                }
            }
        }
        first = next_kept.saturating_add(1);
    }
}
