//! Reaping and killing this process's children. Nothing here allocates or locks.

use std::ffi::c_int;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::fd::FromRawFd;
use std::time::{Duration, Instant};
use std::{mem, ptr};

use libc::pid_t;

use super::calls::{checked, signal_set};
use crate::supervise::{Ending, Outcome};

/// A killed process may first have gigabytes to free, or a disk to wait for.
const PATIENCE_WITH_THE_DYING: Duration = Duration::from_secs(10);
const PATIENCE_WITH_THE_UNKILLABLE: Duration = Duration::from_secs(1);
const HIGHEST_PID: pid_t = 1 << 22;

/// Waits for one child, waking it if it is stopped. The signal that it died of, if it did.
pub(super) fn await_exit(child: pid_t) -> Option<c_int> {
    loop {
        let mut status = 0;
        // SAFETY: it writes only to `status`.
        match checked(unsafe { libc::waitpid(child, &mut status, libc::WUNTRACED) }) {
            Ok(_) if libc::WIFSTOPPED(status) => _ = send(child, libc::SIGCONT),
            Ok(_) => return libc::WIFSIGNALED(status).then(|| libc::WTERMSIG(status)),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(_) => return None,
        }
    }
}

/// Reaps every child that has ended. Whether any is left.
pub(super) fn reap(mut on_reaped: impl FnMut(pid_t, Ending)) -> bool {
    loop {
        let mut status = 0;
        // SAFETY: it writes only to `status`.
        match unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG | libc::__WALL) } {
            0 => return true,
            ..0 => return io::Error::last_os_error().raw_os_error() != Some(libc::ECHILD),
            pid if libc::WIFEXITED(status) => on_reaped(pid, Ending::Exited { code: libc::WEXITSTATUS(status) as u32 }),
            pid if libc::WIFSIGNALED(status) => {
                on_reaped(pid, Ending::Signalled { signal: libc::WTERMSIG(status) as u8 })
            }
            // A child that asked to be traced has stopped.
            _ => {}
        }
    }
}

/// Kills children until there are none. In a subreaper each death hands over the next generation,
/// so no children means no descendants. SIGCHLD must be blocked.
pub(super) fn sweep(ending: Ending) -> Outcome {
    let (started, mut killed) = (Instant::now(), 0);
    while reap(|_, ending| killed += u32::from(ending == Ending::Signalled { signal: libc::SIGKILL as u8 })) {
        let patience = if kill_children() { PATIENCE_WITH_THE_DYING } else { PATIENCE_WITH_THE_UNKILLABLE };
        if started.elapsed() > patience {
            return Outcome { ending, killed, is_all_gone: false };
        }
        let pause = libc::timespec { tv_sec: 0, tv_nsec: 20_000_000 };
        // SAFETY: it only reads the set and the time.
        unsafe { libc::sigtimedwait(&signal_set([libc::SIGCHLD]), ptr::null_mut(), &pause) };
    }
    Outcome { ending, killed, is_all_gone: true }
}

/// Whether any child could be signalled.
fn kill_children() -> bool {
    let mut list = [0; 4096];
    let mut children = listed_children(&mut list).filter(|&pid| is_child(pid)).peekable();
    if children.peek().is_some() {
        return children.filter(|&child| kill_with_group(child)).count() > 0;
    }
    // `/proc` is missing, lacks the list, or is another namespace's. Our children's pids soon follow ours.
    let own = std::process::id() as pid_t;
    (own..=HIGHEST_PID).chain(1..own).any(|pid| is_child(pid) && kill_with_group(pid))
}

/// As many as fit in the buffer.
fn listed_children(buffer: &mut [u8]) -> impl Iterator<Item = pid_t> {
    // SAFETY: the path ends in a NUL, and nothing else owns the file that is opened.
    let file = unsafe {
        checked(libc::open(c"/proc/thread-self/children".as_ptr(), libc::O_RDONLY)).map(|file| File::from_raw_fd(file))
    };
    let length = file.and_then(|mut file| file.read(buffer)).unwrap_or(0);
    str::from_utf8(&buffer[..length]).unwrap_or_default().split(' ').filter_map(|pid| pid.parse().ok())
}

/// A child keeps its pid until we reap it, so a signal that follows this cannot reach a stranger.
fn is_child(pid: pid_t) -> bool {
    let options = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT | libc::__WALL;
    // SAFETY: it writes only to the `siginfo_t`, for which zeroes are valid.
    pid > 1 && unsafe { libc::waitid(libc::P_PID, pid as libc::id_t, &mut mem::zeroed(), options) } == 0
}

/// No fork escapes a signal to its group. The group has only descendants, because it lies in a
/// session that one of them made.
fn kill_with_group(child: pid_t) -> bool {
    let is_killed = send(child, libc::SIGKILL);
    // SAFETY: both take and return integers.
    let (group, own_group) = unsafe { (libc::getpgid(child), libc::getpgrp()) };
    if group > 1 && group != own_group {
        send(-group, libc::SIGKILL);
    }
    is_killed
}

fn send(target: pid_t, signal: c_int) -> bool {
    // SAFETY: it takes integers.
    unsafe { libc::kill(target, signal) == 0 }
}
