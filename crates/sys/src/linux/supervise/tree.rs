//! A started command and its descendants, as the process that launched them sees them.

use std::io;
use std::net::Shutdown;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use super::calls::await_readable;
use super::children;
use super::message::Message;
use crate::supervise::{Ending, Outcome};
use crate::unix::interrupts;

/// Dropping it ends every process in it, and waits for that.
#[derive(Debug)]
pub struct Tree {
    backstop: libc::pid_t,
    /// Messages come in. The keeper takes the end of our side, by `stop` or by death, as its order to kill.
    socket: UnixStream,
    pid: u32,
    is_interruptible: bool,
    outcome: Option<Outcome>,
}

impl Tree {
    /// Waits until the command has been executed, or has failed to be.
    pub(super) fn started(backstop: libc::pid_t, socket: UnixStream, is_interruptible: bool) -> io::Result<Self> {
        let mut tree = Self { backstop, socket, pid: 0, is_interruptible, outcome: None };
        loop {
            match Message::receive(&tree.socket) {
                Some(Message::AboutToExec { pid }) => tree.pid = pid as u32,
                Some(Message::NotStarted { errno }) => return Err(io::Error::from_raw_os_error(errno)),
                Some(Message::Started) => return Ok(tree),
                _ if tree.pid == 0 => return Err(io::Error::other("its supervisor was killed")),
                last => {
                    tree.outcome = Some(tree.outcome_of(last));
                    return Ok(tree);
                }
            }
        }
    }

    /// The command's own process id, as every other process sees it.
    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// For a command that `waits_for_output`.
    pub fn output_has_closed(&self) {
        let _ = io::Write::write(&mut &self.socket, &[0]);
    }

    /// Has every process killed, without waiting for that.
    pub fn stop(&self) {
        let _ = self.socket.shutdown(Shutdown::Write);
    }

    /// Like [`Self::wait`], but gives up after `limit`.
    pub fn wait_at_most(&mut self, limit: Duration) -> Option<Outcome> {
        let deadline = Instant::now() + limit;
        let has_ended = await_readable([self.socket.as_raw_fd()], Some(deadline)).is_ok_and(|[is_ready]| is_ready);
        (has_ended || self.outcome.is_some()).then(|| self.wait())
    }

    /// Waits until the command has ended and its descendants have been dealt with.
    pub fn wait(&mut self) -> Outcome {
        let outcome = self.outcome.unwrap_or_else(|| self.outcome_of(Message::receive(&self.socket)));
        *self.outcome.insert(outcome)
    }

    fn outcome_of(&self, last: Option<Message>) -> Outcome {
        let Some(Message::Ended(outcome)) = last else {
            // The keeper and the backstop block every other signal.
            let ending = Ending::Interrupted { signal: libc::SIGKILL as u8 };
            return Outcome { ending, killed: 0, is_all_gone: false };
        };
        match interrupts::first_signal() {
            Some(signal) if self.is_interruptible && outcome.ending == Ending::Stopped => {
                Outcome { ending: Ending::Interrupted { signal: signal as u8 }, ..outcome }
            }
            _ => outcome,
        }
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        self.stop();
        children::await_exit(self.backstop);
    }
}
