//! Holding every thread of a process still.
//!
//! Threads are seized, never sent SIGSTOP. The kernel releases a seized thread when its tracer
//! ends, so nothing that happens to us can leave the target stopped.

use std::collections::HashSet;
use std::time::{Duration, Instant};
use std::{fs, io, mem, panic, ptr, thread};

use super::process::{Process, is_dead, status_field};
use crate::{AttachError, Thread};

const STOP_LIMIT: Duration = Duration::from_secs(10);
/// Long enough for another firsthand to finish its copy of the same process.
const OTHER_TRACER_LIMIT: Duration = Duration::from_secs(3);

impl Process {
    /// Runs `work` while no thread of the process does, and returns how long they were held.
    pub fn while_paused<T: Send>(
        &self,
        work: impl FnOnce(&[Thread]) -> T + Send,
    ) -> Result<(T, Duration), AttachError> {
        let _keep_running = NoJobControl::new();
        // A thread that was seized but never stopped can only be released by its tracer's end.
        let traced = thread::scope(|scope| {
            let tracer = scope.spawn(|| {
                let (stopped, threads, started) = stop_in_turn(self.pid())?;
                let result = work(&threads);
                drop(stopped);
                Ok((result, started.elapsed()))
            });
            tracer.join()
        });
        traced.unwrap_or_else(|payload| panic::resume_unwind(payload))
    }
}

/// A thread in a ptrace stop, released on drop.
struct Stopped {
    tid: u32,
    /// The signal that it was about to receive, or 0.
    signal: usize,
}

impl Drop for Stopped {
    fn drop(&mut self) {
        // It fails only if the thread has been killed.
        let _ = request(libc::PTRACE_DETACH, self.tid, self.signal);
    }
}

/// Waits for another tracer to finish. Returns the threads, and when they were stopped.
fn stop_in_turn(pid: u32) -> Result<(Vec<Stopped>, Vec<Thread>, Instant), AttachError> {
    let first_attempt = Instant::now();
    loop {
        let (mut stopped, started) = (Vec::new(), Instant::now());
        match stop_all(pid, &mut stopped) {
            Ok(threads) => return Ok((stopped, threads, started)),
            // A tracer that has let go by the time that we look for it leaves only a refusal.
            Err(AttachError::AlreadyTraced { .. } | AttachError::Refused(_))
                if first_attempt.elapsed() < OTHER_TRACER_LIMIT => {}
            Err(error) => return Err(error),
        }
        drop(stopped);
        thread::sleep(Duration::from_millis(5));
    }
}

fn stop_all(pid: u32, stopped: &mut Vec<Stopped>) -> Result<Vec<Thread>, AttachError> {
    let is_contained = status_field(pid, "NSpid").is_some_and(|ids| ids.contains('\t'));
    let give_up = Instant::now() + STOP_LIMIT;
    let mut listed = HashSet::new();
    // A running thread can start another, so list them until no new one turns up.
    loop {
        let mut fresh = thread_ids(pid)?;
        fresh.retain(|&tid| listed.insert(tid));
        if fresh.is_empty() {
            break;
        }
        let mut seized = Vec::new();
        let all_seized =
            fresh.into_iter().try_for_each(|tid| seize(tid).map(|is_alive| seized.extend(is_alive.then_some(tid))));
        // Even after a refusal: only a thread that has stopped can be released.
        for tid in seized {
            stopped.extend(wait_for_stop(tid, give_up)?);
        }
        all_seized?;
    }
    if stopped.is_empty() {
        return Err(AttachError::Gone);
    }
    let describe = |&Stopped { tid, .. }| {
        let inner_id = || status_field(tid, "NSpid")?.split('\t').next_back()?.parse().ok();
        Ok(Thread::of_linux(is_contained.then(inner_id).flatten().unwrap_or(tid), &registers(tid)?))
    };
    stopped.iter().map(describe).collect()
}

fn thread_ids(pid: u32) -> io::Result<Vec<u32>> {
    let entries = fs::read_dir(format!("/proc/{pid}/task"))?;
    Ok(entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).collect())
}

fn tracer_of(tid: u32) -> Option<u32> {
    status_field(tid, "TracerPid")?.parse().ok().filter(|&tracer| tracer != 0)
}

/// Asks the thread to stop. Returns false if it has ended.
fn seize(tid: u32) -> Result<bool, AttachError> {
    let asked = request(libc::PTRACE_SEIZE, tid, 0).and_then(|()| request(libc::PTRACE_INTERRUPT, tid, 0));
    match asked.map_err(AttachError::from) {
        Ok(()) => Ok(true),
        Err(AttachError::Gone) => Ok(false),
        Err(_) if is_dead(tid) || status_field(tid, "State").is_none() => Ok(false),
        Err(error) => Err(tracer_of(tid).map_or(error, |tracer| AttachError::AlreadyTraced { tracer: Some(tracer) })),
    }
}

/// Returns `None` if the thread ended instead.
fn wait_for_stop(tid: u32, give_up: Instant) -> Result<Option<Stopped>, AttachError> {
    // WNOWAIT leaves a signal that was on its way with the thread, so it arrives even if we are killed.
    let options = libc::WSTOPPED | libc::WEXITED | libc::WNOHANG | libc::WNOWAIT | libc::__WALL;
    loop {
        // SAFETY: `siginfo_t` is plain data, which `waitid` either fills or leaves zeroed.
        let (result, pid, code, status) = unsafe {
            let mut info: libc::siginfo_t = mem::zeroed();
            (libc::waitid(libc::P_PID, tid, &mut info, options), info.si_pid(), info.si_code, info.si_status())
        };
        if pid != 0 && code == libc::CLD_TRAPPED {
            let is_our_interrupt = status >> 8 == libc::PTRACE_EVENT_STOP;
            return Ok(Some(Stopped { tid, signal: if is_our_interrupt { 0 } else { status as usize } }));
        }
        if result != 0 || pid != 0 || is_dead(tid) {
            return Ok(None);
        }
        if Instant::now() > give_up {
            return Err(AttachError::DidNotStop { thread: tid });
        }
        thread::sleep(Duration::from_micros(50));
    }
}

fn registers(tid: u32) -> io::Result<[u64; 27]> {
    const { assert!(size_of::<[u64; 27]>() == size_of::<libc::user_regs_struct>()) };
    let mut registers = [0_u64; 27];
    // SAFETY: the kernel writes one `user_regs_struct`, which is the size of `registers`.
    check(unsafe { libc::ptrace(libc::PTRACE_GETREGS, tid, ptr::null_mut::<u8>(), registers.as_mut_ptr()) })?;
    Ok(registers)
}

/// Makes a ptrace request whose `data` is a number.
fn request(request: libc::c_uint, tid: u32, data: usize) -> io::Result<()> {
    // SAFETY: none of the requests that come here reads or writes our memory.
    check(unsafe { libc::ptrace(request, tid, ptr::null_mut::<u8>(), data) })
}

fn check(result: libc::c_long) -> io::Result<()> {
    if result == -1 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Ignores Ctrl-Z while it lives: a suspended tracer would hold its target for as long.
struct NoJobControl([(libc::c_int, libc::sighandler_t); 3]);

impl NoJobControl {
    fn new() -> Self {
        let signals = [libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU];
        // SAFETY: ignoring a signal installs no handler.
        Self(signals.map(|signal| (signal, unsafe { libc::signal(signal, libc::SIG_IGN) })))
    }
}

impl Drop for NoJobControl {
    fn drop(&mut self) {
        for (signal, before) in self.0 {
            // SAFETY: this is the disposition that was in force.
            unsafe { libc::signal(signal, before) };
        }
    }
}
