//! Holding every thread of a process still.
//!
//! The process is attached to a debug object whose events are never answered. The kernel lets it go
//! when that object is closed, so nothing that happens to us can leave it stopped, as `SuspendThread`
//! could. `DebugActiveProcess` would start a thread in it, and by default kill it when we end.

use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::time::{Duration, Instant};
use std::{io, ptr, thread};

use windows_sys::Win32::Foundation::ERROR_GEN_FAILURE;
use windows_sys::Win32::System::Diagnostics::Debug::{
    CONTEXT, CONTEXT_CONTROL_AMD64, CONTEXT_INTEGER_AMD64, CheckRemoteDebuggerPresent, GetThreadContext,
};
use windows_sys::Win32::System::Threading::{
    GetThreadId, PROCESS_QUERY_INFORMATION, PROCESS_SUSPEND_RESUME, PROCESS_VM_READ, PROCESS_VM_WRITE,
    THREAD_GET_CONTEXT, THREAD_QUERY_LIMITED_INFORMATION, THREAD_SYNCHRONIZE,
};

use super::calls::{has_exited, nt_succeeded, owned, succeeded};
use super::{Process, identity, nt};
use crate::{AttachError, Thread};

/// Long enough for another firsthand to finish its copy of the same process.
const OTHER_DEBUGGER_LIMIT: Duration = Duration::from_secs(3);
const DEBUG_PROCESS_ASSIGN: u32 = 2;
/// Without `DEBUG_KILL_ON_CLOSE`.
const SPARE_ON_CLOSE: u32 = 0;

impl Process {
    /// Runs `work` while no thread of the process does, and returns how long they were held.
    pub fn while_paused<T: Send>(
        &self,
        work: impl FnOnce(&[Thread]) -> T + Send,
    ) -> Result<(T, Duration), AttachError> {
        let (hold, started) = Hold::take(self.pid())?;
        let access = THREAD_GET_CONTEXT | THREAD_QUERY_LIMITED_INFORMATION | THREAD_SYNCHRONIZE;
        let mut threads = Vec::new();
        for thread in nt::threads(&self.handle, access)? {
            match stopped(&thread) {
                Ok(thread) => threads.push(thread),
                Err(error) if has_exited(&thread) || is_exiting(&error) => {}
                Err(error) => return Err(AttachError::Io(error)),
            }
        }
        if threads.is_empty() {
            return Err(AttachError::Gone);
        }
        let result = work(&threads);
        drop(hold);
        Ok((result, started.elapsed()))
    }
}

struct Hold {
    process: OwnedHandle,
    debug_object: OwnedHandle,
}

impl Hold {
    /// Waits for another debugger to finish. Also returns when the process was stopped.
    fn take(pid: u32) -> Result<(Self, Instant), AttachError> {
        // Nothing is written, but Wine asks for the rights that a debugger has.
        let process = identity::open(
            pid,
            PROCESS_SUSPEND_RESUME | PROCESS_QUERY_INFORMATION | PROCESS_VM_READ | PROCESS_VM_WRITE,
        )?;
        let mut created = ptr::null_mut();
        // SAFETY: the attributes are optional, and the new handle is ours.
        let debug_object = unsafe {
            nt_succeeded(nt::NtCreateDebugObject(&mut created, DEBUG_PROCESS_ASSIGN, ptr::null(), SPARE_ON_CLOSE))?;
            owned(created)?
        };
        let first_attempt = Instant::now();
        loop {
            let started = Instant::now();
            // SAFETY: both handles are open.
            match unsafe { nt::NtDebugActiveProcess(process.as_raw_handle(), debug_object.as_raw_handle()) } {
                0.. => return Ok((Self { process, debug_object }, started)),
                _ if has_exited(&process) => return Err(AttachError::Gone),
                _ if first_attempt.elapsed() < OTHER_DEBUGGER_LIMIT => thread::sleep(Duration::from_millis(5)),
                _ if is_debugged(&process) => return Err(AttachError::AlreadyTraced { tracer: None }),
                refusal => nt_succeeded(refusal)?,
            }
        }
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        // SAFETY: both handles are open. If it fails, closing the object does the same.
        unsafe { nt::NtRemoveProcessDebug(self.process.as_raw_handle(), self.debug_object.as_raw_handle()) };
    }
}

fn is_debugged(process: &OwnedHandle) -> bool {
    let mut has_debugger = 0;
    // SAFETY: the handle is open, and the call writes one integer or nothing.
    unsafe { CheckRemoteDebuggerPresent(process.as_raw_handle(), &mut has_debugger) };
    has_debugger != 0
}

/// A thread that is on its way out has no context.
fn is_exiting(error: &io::Error) -> bool {
    error.raw_os_error() == Some(ERROR_GEN_FAILURE as i32)
}

/// Suspension is only requested. Asking for a thread's context waits until it has happened.
fn stopped(thread: &OwnedHandle) -> io::Result<Thread> {
    /// The bindings leave out the alignment that the call needs.
    #[repr(C, align(16))]
    struct Aligned(CONTEXT);

    let mut context =
        Aligned(CONTEXT { ContextFlags: CONTEXT_CONTROL_AMD64 | CONTEXT_INTEGER_AMD64, ..Default::default() });
    // SAFETY: the handle is open, and the call writes one aligned context.
    let id = unsafe {
        succeeded(GetThreadContext(thread.as_raw_handle(), &mut context.0))?;
        GetThreadId(thread.as_raw_handle())
    };
    let Aligned(at) = context;
    let registers = [
        at.Rax, at.Rcx, at.Rdx, at.Rbx, at.Rsp, at.Rbp, at.Rsi, at.Rdi, at.R8, at.R9, at.R10, at.R11, at.R12, at.R13,
        at.R14, at.R15, at.Rip,
    ];
    Ok(Thread { id, registers })
}
