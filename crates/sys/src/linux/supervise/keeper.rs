//! The backstop, the keeper, and the command's process up to its `exec`.
//!
//! They are forked from a process that may have threads, so nothing here allocates, locks or
//! returns to the caller's frames. Every signal is blocked in them.

use std::ffi::{CString, c_char, c_int, c_void};
use std::fs::File;
use std::io::{self, Read};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use libc::pid_t;

use super::calls::{await_readable, checked, close_all_but, replace_signal_mask, restore_default_action, signal_set};
use super::children::{await_exit, reap, sweep};
use super::interrupts::ending_signals;
use super::message::Message;
use super::tree::Ending;

const F_SETSIG: c_int = 10;

/// All that the forked processes need, made beforehand.
pub(super) struct Plan<'a> {
    pub(super) program: CString,
    /// This and the environment are C strings, and then a null.
    pub(super) argv: &'a [*const c_char],
    pub(super) environment: &'a [*const c_char],
    pub(super) folder: CString,
    pub(super) streams: [OwnedFd; 3],
    pub(super) socket: UnixStream,
    /// Its becoming readable is an order to stop.
    pub(super) alarm: RawFd,
    pub(super) timeout: Option<Duration>,
    pub(super) linger: Duration,
}

/// Returns the backstop's pid.
pub(super) fn start(plan: &Plan) -> io::Result<pid_t> {
    let before = replace_signal_mask(&signal_set(1..=libc::SIGRTMAX()));
    let backstop = fork(plan, || back_up(plan));
    replace_signal_mask(&before);
    backstop
}

/// `work` fails only if the command was not started.
fn fork(plan: &Plan, work: impl FnOnce() -> io::Result<()>) -> io::Result<pid_t> {
    /// Its ABI turns a panic into an abort.
    extern "C" fn live(plan: &Plan, work: impl FnOnce() -> io::Result<()>) -> ! {
        if let Err(error) = become_subreaper().and_then(|()| work()) {
            report_failure(plan, &error);
        }
        // SAFETY: it runs no destructor or exit handler, all of which are the parent's.
        unsafe { libc::_exit(0) }
    }
    // SAFETY: the child makes only async-signal-safe calls, and never returns.
    match checked(unsafe { libc::fork() })? {
        0 => live(plan, work),
        child => Ok(child),
    }
}

fn become_subreaper() -> io::Result<()> {
    // Were it ignored, children would leave no status and give up their pids at once.
    restore_default_action(libc::SIGCHLD);
    // SAFETY: the name ends in a NUL, and both change only this process's own attributes.
    unsafe {
        // Whoever kills `firsthand` by name leaves us to clean up.
        libc::prctl(libc::PR_SET_NAME, c"command-keeper".as_ptr());
        checked(libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1_u64)).map(drop)
    }
}

fn report_failure(plan: &Plan, error: &io::Error) {
    Message::NotStarted { errno: error.raw_os_error().unwrap_or(libc::EINVAL) }.send(&plan.socket);
}

/// The backstop's life.
fn back_up(plan: &Plan) -> io::Result<()> {
    let mut tripwire = [0; 2];
    // SAFETY: the path ends in a NUL, and `pipe2` writes two numbers. The handles to the files that are closed
    // belong to frames that this process never returns to, apart from `streams`, which is not used again.
    unsafe {
        // A signal to the launcher's group or terminal now misses us.
        checked(libc::setsid())?;
        checked(libc::chdir(plan.folder.as_ptr()))?;
        for (number, stream) in (0..).zip(&plan.streams) {
            checked(libc::dup2(stream.as_raw_fd(), number))?;
        }
        close_all_but([plan.socket.as_raw_fd(), plan.alarm]);
        checked(libc::pipe2(tripwire.as_mut_ptr(), libc::O_CLOEXEC))?;
    }
    let keeper = fork(plan, || keep(plan, tripwire))?;
    release_streams();
    if let Some(signal) = await_exit(keeper) {
        Message::Ended(sweep(Ending::Interrupted { signal: signal as u8 })).send(&plan.socket);
    }
    Ok(())
}

/// The keeper's life.
fn keep(plan: &Plan, tripwire: [RawFd; 2]) -> io::Result<()> {
    let heeded = signal_set(ending_signals().chain([libc::SIGCHLD]));
    // SAFETY: it only reads the set, and nothing else owns the file that it opens.
    let signals = unsafe { File::from_raw_fd(checked(libc::signalfd(-1, &heeded, libc::SFD_CLOEXEC))?) };
    let command = spawn(plan, tripwire)?;
    let deadline = plan.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
    release_streams();
    Message::Started.send(&plan.socket);
    Message::Ended(sweep(watch(plan, command, &signals, deadline))).send(&plan.socket);
    Ok(())
}

/// Reaps orphans as `init` would, until it is time to kill what is left.
fn watch(plan: &Plan, command: pid_t, mut signals: &File, mut deadline: Option<Instant>) -> Ending {
    let mut own_ending = None;
    loop {
        let reason_to_stop = match await_readable([plan.socket.as_raw_fd(), plan.alarm, signals.as_raw_fd()], deadline)
        {
            Ok([false, false, false]) => Some(Ending::TimedOut),
            Ok([false, false, true]) => {
                let mut details = [0; size_of::<libc::signalfd_siginfo>()];
                // The signal's number is the first field.
                let signal = signals.read(&mut details).ok().map(|_| details[0]);
                signal.filter(|&signal| signal != libc::SIGCHLD as u8).map(|signal| Ending::Interrupted { signal })
            }
            _ => Some(Ending::Stopped),
        };
        let has_children = reap(|pid, ending| {
            if pid == command && own_ending.is_none() {
                (own_ending, deadline) = (Some(ending), Instant::now().checked_add(plan.linger));
            }
        });
        match (own_ending, reason_to_stop) {
            (Some(ending), None) if !has_children => return ending,
            (Some(ending), Some(_)) | (None, Some(ending)) => return ending,
            _ => {}
        }
    }
}

/// Only the command holds its pipes from here on, so that they close when it closes them.
fn release_streams() {
    for stream in 0..3 {
        // SAFETY: this process neither reads nor prints.
        unsafe { libc::close(stream) };
    }
}

/// Starts the command as `vfork` would, which saves copying an address space only to discard it.
fn spawn(plan: &Plan, tripwire: [RawFd; 2]) -> io::Result<pid_t> {
    type Errand<'a> = (&'a Plan<'a>, [RawFd; 2]);
    extern "C" fn enter(errand: *mut c_void) -> c_int {
        // SAFETY: it is the errand below, whose owner is suspended until we execute or exit.
        let (plan, tripwire) = unsafe { *errand.cast::<Errand>() };
        report_failure(plan, &exec(plan, tripwire));
        1
    }
    let mut errand: Errand = (plan, tripwire);
    let mut stack = MaybeUninit::<[u128; 2048]>::uninit();
    let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
    // SAFETY: the child has an aligned stack to itself, far larger than its few frames, and the memory that
    // it shares has no other running user.
    checked(unsafe { libc::clone(enter, stack.as_mut_ptr().add(1).cast(), flags, (&raw mut errand).cast()) })
}

fn exec(plan: &Plan, tripwire: [RawFd; 2]) -> io::Error {
    // SAFETY: it takes nothing. The new session's id is our pid.
    let pid = match checked(unsafe { libc::setsid() }) {
        Ok(pid) => pid,
        Err(error) => return error,
    };
    // When one end of a pipe closes, the kernel signals the other's owner. Only the keeper and the backstop
    // hold this one, so the command's group dies even if both are killed at once.
    for end in tripwire {
        for (setting, value) in [(libc::F_SETOWN, -pid), (F_SETSIG, libc::SIGKILL), (libc::F_SETFL, libc::O_ASYNC)] {
            // SAFETY: these settings take an integer.
            unsafe { libc::fcntl(end, setting, value) };
        }
    }
    Message::AboutToExec { pid }.send(&plan.socket);
    // Rust ignores it, and `exec` would pass that on.
    restore_default_action(libc::SIGPIPE);
    replace_signal_mask(&signal_set([]));
    // SAFETY: the path ends in a NUL, and both lists are such strings followed by a null.
    unsafe { libc::execve(plan.program.as_ptr(), plan.argv.as_ptr(), plan.environment.as_ptr()) };
    io::Error::last_os_error()
}
