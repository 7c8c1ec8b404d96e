//! A started command and its descendants, and the thread that watches them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};
use std::{io, thread};

use crate::native::supervise::{Container, first_signal};
use crate::supervise::{Ending, Outcome};

/// How often the command, the clock and the signals are looked at.
const TICK: Duration = Duration::from_millis(5);
/// A killed process may first have gigabytes to free, or a disk to wait for.
const PATIENCE_WITH_THE_DYING: Duration = Duration::from_secs(10);
/// What is known if the watcher has panicked.
const UNWATCHED: Outcome = Outcome { ending: Ending::Stopped, killed: 0, is_all_gone: false };

pub(super) struct Limits {
    pub(super) timeout: Option<Duration>,
    pub(super) linger: Duration,
    /// While it is set, descendants count as the command.
    pub(super) is_output_open: Arc<AtomicBool>,
    pub(super) is_interruptible: bool,
}

/// Dropping it ends every process in it, and waits for that.
#[derive(Debug)]
pub struct Tree {
    pid: u32,
    stop: Sender<()>,
    is_output_open: Arc<AtomicBool>,
    ended: Receiver<Outcome>,
    outcome: Option<Outcome>,
}

impl Tree {
    pub(super) fn watch(
        container: Container,
        limits: Limits,
        announce_end: impl FnOnce() + Send + 'static,
    ) -> io::Result<Self> {
        let (pid, (stop, stopped), (end, ended)) = (container.pid(), mpsc::channel(), mpsc::channel());
        let is_output_open = Arc::clone(&limits.is_output_open);
        thread::Builder::new().spawn(move || {
            let _ = end.send(Watcher { container, limits, stopped }.see_through());
            announce_end();
        })?;
        Ok(Self { pid, stop, is_output_open, ended, outcome: None })
    }

    /// The command's own process id.
    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// For a command that `waits_for_output`.
    pub fn output_has_closed(&self) {
        self.is_output_open.store(false, Ordering::SeqCst);
    }

    /// Has every process killed, without waiting for that.
    pub fn stop(&self) {
        let _ = self.stop.send(());
    }

    /// Like [`Self::wait`], but gives up after `limit`.
    pub fn wait_at_most(&mut self, limit: Duration) -> Option<Outcome> {
        self.outcome = self.outcome.or_else(|| match self.ended.recv_timeout(limit) {
            Err(RecvTimeoutError::Timeout) => None,
            ended => Some(ended.unwrap_or(UNWATCHED)),
        });
        self.outcome
    }

    /// Waits until the command has ended and its descendants have been dealt with.
    pub fn wait(&mut self) -> Outcome {
        *self.outcome.get_or_insert_with(|| self.ended.recv().unwrap_or(UNWATCHED))
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        self.stop();
        self.wait();
    }
}

struct Watcher {
    container: Container,
    limits: Limits,
    stopped: Receiver<()>,
}

impl Watcher {
    fn see_through(self) -> Outcome {
        let started = Instant::now();
        let ending = loop {
            let is_overdue = self.limits.timeout.is_some_and(|timeout| started.elapsed() >= timeout);
            let is_over = !self.limits.is_output_open.load(Ordering::SeqCst) || self.container.is_empty();
            match self.container.ending().filter(|_| is_over) {
                // On Windows, the key that interrupts us can reach the command too.
                Some(ending) => break self.interruption().unwrap_or_else(|| self.linger(ending)),
                None if is_overdue => break Ending::TimedOut,
                None => {}
            }
            if let Some(ending) = self.await_order() {
                break ending;
            }
        };
        let killed = self.container.kill();
        let give_up = Instant::now() + PATIENCE_WITH_THE_DYING;
        while !self.container.is_empty() && Instant::now() < give_up {
            thread::sleep(TICK);
        }
        Outcome { ending, killed, is_all_gone: Container::IS_TIGHT && self.container.is_empty() }
    }

    fn linger(&self, ending: Ending) -> Ending {
        let exited = Instant::now();
        while !self.container.is_empty() && exited.elapsed() < self.limits.linger && self.await_order().is_none() {}
        ending
    }

    /// Takes up to a tick.
    fn await_order(&self) -> Option<Ending> {
        let is_stopped = self.stopped.recv_timeout(TICK) != Err(RecvTimeoutError::Timeout);
        self.interruption().or(is_stopped.then_some(Ending::Stopped))
    }

    fn interruption(&self) -> Option<Ending> {
        first_signal()
            .filter(|_| self.limits.is_interruptible)
            .map(|signal| Ending::Interrupted { signal: signal as u8 })
    }
}
