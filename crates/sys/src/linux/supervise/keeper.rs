//! The backstop, the keeper, and the command's process up to its `exec`.
//!
//! They are forked from a process that may have threads, so nothing here allocates, locks or
//! returns to the caller's frames. Every signal is blocked in them.

use std::ffi::{CString, c_char, c_int, c_void};
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::ptr;
use std::time::{Duration, Instant};

use libc::pid_t;

use super::calls::{await_readable, checked, close_all_but, replace_signal_mask, restore_default_action, signal_set};
use super::children::{await_exit, reap, sweep};
use super::message::Message;
use crate::supervise::Ending;
use crate::unix::interrupts::ending_signals;

const F_SETSIG: c_int = 10;
/// Nothing here recurses, and the largest frame has 4 KiB.
const STACK_BYTES: usize = 48 << 10;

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
    pub(super) waits_for_output: bool,
}

/// Returns the backstop's pid.
pub(super) fn start(plan: &Plan) -> io::Result<pid_t> {
    // Unlike an array's, its pages cost nothing until they are used.
    let mut memory = Vec::<u128>::with_capacity(2 * STACK_BYTES / size_of::<u128>());
    let stacks = [STACK_BYTES, 2 * STACK_BYTES].map(|top| memory.as_mut_ptr().wrapping_byte_add(top).cast());
    let before = replace_signal_mask(&signal_set(1..=libc::SIGRTMAX()));
    // SAFETY: the child makes only async-signal-safe calls, and never returns.
    let backstop = checked(unsafe { libc::fork() });
    if let Ok(0) = backstop {
        live(&Life { plan, work: &|| back_up(plan, stacks) });
    }
    replace_signal_mask(&before);
    backstop
}

/// All that a new process does.
struct Life<'a> {
    plan: &'a Plan<'a>,
    /// It fails only if the command was not started.
    work: &'a dyn Fn() -> io::Result<()>,
}

/// Its ABI turns a panic into an abort.
extern "C" fn live(life: &Life) -> ! {
    if let Err(error) = (life.work)() {
        Message::NotStarted { errno: error.raw_os_error().unwrap_or(libc::EINVAL) }.send(&life.plan.socket);
    }
    // SAFETY: it runs no destructor or exit handler, all of which are the launcher's.
    unsafe { libc::_exit(0) }
}

/// Starts a child in our address space. Copying one takes half as long as a short command does.
///
/// # Safety
///
/// `stack` is the aligned top of memory that nothing else uses. Until the child executes or exits, `life` stays
/// alive, and we neither write what the child reads nor make a call that fails, since even `errno` is shared.
unsafe fn share_memory_with(life: &Life, stack: *mut c_void, flags: c_int) -> io::Result<pid_t> {
    extern "C" fn enter(life: *mut c_void) -> c_int {
        // SAFETY: it is the reference below, which the caller keeps valid.
        live(unsafe { &*life.cast() })
    }
    let flags = flags | libc::CLONE_VM | libc::SIGCHLD;
    // SAFETY: the caller vouches for the stack and for the sharing.
    checked(unsafe { libc::clone(enter, stack, flags, ptr::from_ref(life).cast_mut().cast()) })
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

/// The backstop's life.
fn back_up(plan: &Plan, [keepers_stack, commands_stack]: [*mut c_void; 2]) -> io::Result<()> {
    become_subreaper()?;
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
    let life = Life { plan, work: &|| keep(plan, tripwire, commands_stack) };
    // SAFETY: the stack is the keeper's alone. Until it has exited we only close open files and wait, with
    // every signal blocked, and none of that fails.
    let keeper = unsafe { share_memory_with(&life, keepers_stack, 0) }?;
    release_streams();
    if let Some(signal) = await_exit(keeper) {
        Message::Ended(sweep(Ending::Interrupted { signal: signal as u8 })).send(&plan.socket);
    }
    Ok(())
}

/// The keeper's life.
fn keep(plan: &Plan, tripwire: [RawFd; 2], commands_stack: *mut c_void) -> io::Result<()> {
    become_subreaper()?;
    let heeded = signal_set(ending_signals().chain([libc::SIGCHLD]));
    // SAFETY: it only reads the set, and nothing else owns the file that it opens.
    let signals = unsafe { File::from_raw_fd(checked(libc::signalfd(-1, &heeded, libc::SFD_CLOEXEC))?) };
    let deadline = plan.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
    let life = Life { plan, work: &|| exec(plan, tripwire) };
    // SAFETY: the stack is the command's alone, and the flag suspends us until it executes or exits.
    let command = unsafe { share_memory_with(&life, commands_stack, libc::CLONE_VFORK) }?;
    release_streams();
    Message::Started.send(&plan.socket);
    Message::Ended(sweep(watch(plan, command, &signals, deadline))).send(&plan.socket);
    Ok(())
}

/// Reaps orphans as `init` would, until it is time to kill what is left.
fn watch(plan: &Plan, command: pid_t, mut signals: &File, mut deadline: Option<Instant>) -> Ending {
    let (mut own_ending, mut is_output_open, mut is_lingering) = (None, plan.waits_for_output, false);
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
            // The launcher's one message is that the output has closed.
            Ok([true, false, _]) if matches!((&plan.socket).read(&mut [0]), Ok(1)) => {
                is_output_open = false;
                None
            }
            _ => Some(Ending::Stopped),
        };
        let has_children = reap(|pid, ending| own_ending = own_ending.or((pid == command).then_some(ending)));
        if own_ending.is_some() && !is_output_open && !is_lingering {
            (is_lingering, deadline) = (true, Instant::now().checked_add(plan.linger));
        }
        match (own_ending, reason_to_stop) {
            (Some(ending), _) if !has_children => return ending,
            (Some(ending), Some(_)) if is_lingering => return ending,
            (_, Some(reason)) => return reason,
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

/// The start of the command's life.
fn exec(plan: &Plan, tripwire: [RawFd; 2]) -> io::Result<()> {
    // SAFETY: it takes nothing. The new session's id is our pid.
    let pid = checked(unsafe { libc::setsid() })?;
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
    checked(unsafe { libc::execve(plan.program.as_ptr(), plan.argv.as_ptr(), plan.environment.as_ptr()) }).map(drop)
}
