//! Turning the console's events, which would end this process, into the orderly end of its commands.

use std::sync::atomic::{AtomicBool, AtomicI32, Ordering};
use std::{io, thread};

use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT, SetConsoleCtrlHandler};

use crate::native::calls::succeeded;

const SIGHUP: i32 = 1;
const SIGINT: i32 = 2;
const SIGQUIT: i32 = 3;

static FIRST_SIGNAL: AtomicI32 = AtomicI32::new(0);
static IS_CAUGHT: AtomicBool = AtomicBool::new(false);

/// While it lives, Ctrl-C, Ctrl-Break and the closing of the console end the commands that were
/// launched with it and not this process. They count as SIGINT, SIGQUIT and SIGHUP.
///
/// A process has one at a time, and is expected to exit soon after a signal.
pub struct Interrupts(());

impl Interrupts {
    pub fn catch() -> io::Result<Self> {
        // SAFETY: the handler has the right signature, and lives as long as the program.
        succeeded(unsafe { SetConsoleCtrlHandler(Some(on_event), 1) })
            .inspect(|()| IS_CAUGHT.store(true, Ordering::SeqCst))
            .map(Self)
    }

    /// Does to this process what Ctrl-C would, whether or not that is being caught.
    pub fn raise() {
        if !IS_CAUGHT.load(Ordering::SeqCst) {
            std::process::exit(128 + SIGINT);
        }
        on_event(CTRL_C_EVENT);
    }

    /// The first that has arrived.
    pub fn signal(&self) -> Option<i32> {
        first_signal()
    }
}

impl Drop for Interrupts {
    fn drop(&mut self) {
        IS_CAUGHT.store(false, Ordering::SeqCst);
        // SAFETY: it only takes the handler off the list.
        unsafe { SetConsoleCtrlHandler(Some(on_event), 0) };
    }
}

pub(crate) fn first_signal() -> Option<i32> {
    Some(FIRST_SIGNAL.load(Ordering::SeqCst)).filter(|&signal| signal != 0)
}

/// It runs on a thread of its own.
extern "system" fn on_event(event: u32) -> i32 {
    let signal = match event {
        CTRL_C_EVENT => SIGINT,
        CTRL_BREAK_EVENT => SIGQUIT,
        _ => SIGHUP,
    };
    let _ = FIRST_SIGNAL.compare_exchange(0, signal, Ordering::SeqCst, Ordering::SeqCst);
    if signal == SIGHUP {
        // Windows ends the process as soon as this returns, and otherwise allows it five seconds.
        loop {
            thread::park();
        }
    }
    1
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::supervise::{Ending, Launch};

    #[test]
    fn ctrl_c_ends_only_the_commands_that_asked_for_that() {
        let (interrupts, folder) = (Interrupts::catch().unwrap(), std::env::temp_dir());
        let [mut heeding, mut other] = [Some(&interrupts), None]
            .map(|interrupts| Launch { has_input: true, interrupts, ..Launch::new(&["cmd"], &folder).unwrap() })
            .map(|launch| launch.start().unwrap());
        Interrupts::raise();
        assert_eq!((heeding.tree.wait().ending, interrupts.signal()), (Ending::Interrupted { signal: 2 }, Some(2)));
        other.tree.stop();
        assert_eq!(other.tree.wait().ending, Ending::Stopped);
    }
}
