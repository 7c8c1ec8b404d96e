//! Turning the signals that would end this process into the orderly end of its commands.

use std::ffi::c_int;
use std::sync::atomic::{AtomicI32, Ordering};
use std::{io, mem, ptr};

static FIRST_SIGNAL: AtomicI32 = AtomicI32::new(0);

/// While it lives, SIGINT, SIGTERM, SIGQUIT and SIGHUP end the commands that were launched with
/// it and not this process, and a write past the file size limit is an error and not a death.
///
/// A process has one at a time, and is expected to exit soon after a signal.
pub struct Interrupts {
    replaced: Vec<(c_int, libc::sigaction)>,
}

impl Interrupts {
    pub fn catch() -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        crate::native::supervise::alarm::prepare()?;
        // SAFETY: zeroes are an action with no flags and an empty mask.
        let mut action: libc::sigaction = unsafe { mem::zeroed() };
        action.sa_sigaction = on_signal as extern "C" fn(c_int) as usize;
        action.sa_flags = libc::SA_RESTART;
        let signals = ending_signals().chain([libc::SIGXFSZ]);
        Ok(Self { replaced: signals.map(|signal| (signal, swap_action(signal, Some(&action)))).collect() })
    }

    /// Does to this process what SIGTERM would, whether or not that is being caught.
    pub fn raise() {
        // SAFETY: both calls take and give integers.
        unsafe { libc::kill(libc::getpid(), libc::SIGTERM) };
    }

    /// The first that has arrived.
    pub fn signal(&self) -> Option<c_int> {
        first_signal()
    }
}

impl Drop for Interrupts {
    fn drop(&mut self) {
        for (signal, action) in &self.replaced {
            swap_action(*signal, Some(action));
        }
    }
}

pub(crate) fn first_signal() -> Option<c_int> {
    Some(FIRST_SIGNAL.load(Ordering::SeqCst)).filter(|&signal| signal != 0)
}

/// `nohup` is respected. An ignored SIGINT is not: a script's shell does that to every background job.
pub(crate) fn ending_signals() -> impl Iterator<Item = c_int> {
    let heeds_hangup = swap_action(libc::SIGHUP, None).sa_sigaction != libc::SIG_IGN;
    [libc::SIGINT, libc::SIGTERM, libc::SIGQUIT].into_iter().chain(heeds_hangup.then_some(libc::SIGHUP))
}

fn swap_action(signal: c_int, action: Option<&libc::sigaction>) -> libc::sigaction {
    // SAFETY: the new action is absent, has `on_signal`, or is one that was in place before.
    unsafe {
        let mut before = mem::zeroed();
        libc::sigaction(signal, action.map_or(ptr::null(), ptr::from_ref), &mut before);
        before
    }
}

extern "C" fn on_signal(signal: c_int) {
    if signal != libc::SIGXFSZ && FIRST_SIGNAL.compare_exchange(0, signal, Ordering::SeqCst, Ordering::SeqCst).is_ok() {
        #[cfg(target_os = "linux")]
        crate::native::supervise::alarm::ring();
    }
}
