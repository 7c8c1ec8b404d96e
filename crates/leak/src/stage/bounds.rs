//! Waiting within bounds, and what can come of it.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use firsthand_record::{Classification, Failure, ReasonCode, Stage};
use firsthand_sys::supervise::Interrupts;

use super::program::Program;

/// How often a wait looks for a signal, or for the end of the program.
pub(crate) const TICK: Duration = Duration::from_millis(5);

pub(crate) fn step_failed(detail: impl Into<String>, hint: &str) -> Failure {
    Failure::error(Classification::StepFailed, Stage::Perform, detail).with_hint(hint)
}

pub(crate) fn target_failed(detail: impl Into<String>, hint: &str) -> Failure {
    Failure::error(Classification::TargetFailed, Stage::Perform, detail).with_hint(hint)
}

pub(crate) fn not_started(detail: impl Into<String>, hint: &str) -> Failure {
    Failure::not_evaluated(ReasonCode::SpawnError, Some(Stage::Prepare), detail).with_hint(hint)
}

/// What ends a wait, besides the thing that is waited for.
#[derive(Clone, Copy)]
pub(crate) struct Bounds<'a> {
    pub(crate) timeout: Duration,
    pub(crate) interrupts: Option<&'a Interrupts>,
    /// It has to keep running.
    pub(crate) program: Option<&'a Program>,
}

impl Bounds<'_> {
    pub(crate) fn check(&self) -> Result<(), Failure> {
        let ending = self.program.and_then(|program| Some((program, program.ending(Duration::from_micros(50))?)));
        if let Some(signal) = self.interrupts.and_then(Interrupts::signal) {
            let detail = format!("interrupted by signal {signal}");
            return Err(Failure::error(Classification::Interrupted, Stage::Perform, detail)
                .with_hint("nothing was concluded; run it again"));
        }
        ending.map_or(Ok(()), |(program, ending)| {
            Err(target_failed(program.describe(ending), "it has to keep running until the last round is measured"))
        })
    }

    /// `attempt` may take a [`TICK`], and should if it has nothing. `what` completes "waiting for".
    pub(crate) fn until<T>(&self, what: &str, mut attempt: impl FnMut() -> Option<T>) -> Result<T, Failure> {
        let started = Instant::now();
        loop {
            if let Some(found) = attempt() {
                return Ok(found);
            }
            self.check()?;
            if started.elapsed() > self.timeout {
                let detail = format!("gave up after {:?} of waiting for {what}", self.timeout);
                return Err(step_failed(detail, "if it is only slow, raise `timeout`"));
            }
        }
    }

    /// For what gives no notice when it is there.
    pub(crate) fn poll<T>(&self, what: &str, mut look: impl FnMut() -> Option<T>) -> Result<T, Failure> {
        self.until(what, || look().ok_or_else(|| thread::sleep(TICK)).ok())
    }

    /// For a call that blocks. If the wait ends first, the call is left to end by itself.
    pub(crate) fn call<T: Send + 'static>(
        &self,
        what: &str,
        blocking: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Failure> {
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || drop(sender.send(blocking())));
        self.until(what, || match receiver.recv_timeout(TICK) {
            Err(RecvTimeoutError::Disconnected) => panic!("a call ended without an answer"),
            answer => answer.ok(),
        })
    }

    /// For a blocking call's own limit, so that ours comes first.
    pub(crate) fn later(&self) -> Duration {
        self.timeout + Duration::from_secs(5)
    }
}
