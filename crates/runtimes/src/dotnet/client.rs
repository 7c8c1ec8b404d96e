//! The reader's end of the process that hosts the debugging library.
//!
//! The library trusts the memory that it reads, so a damaged dump can crash it or send it in circles.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::{Child, Command};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use firsthand_record::{Classification, Failure, Stage};
use firsthand_sys::Thread;
use firsthand_sys::helper::{self, Channel, Loan};
use serde::de::DeserializeOwned;

use super::protocol::{self, Regions, Request};
use crate::HELPER_ARGUMENT;
use crate::system::HERE;

const TIME_LIMIT: Duration = Duration::from_secs(20);

pub(super) struct Client(Mutex<Helper>);

struct Helper {
    child: Child,
    channel: Channel,
}

/// A request that has been sent, whose answer is being worked out.
pub(super) struct Pending<'a> {
    helper: MutexGuard<'a, Helper>,
    stage: Stage,
    sent: io::Result<()>,
}

impl Client {
    /// `memory` is a dump's file, or a live process's memory.
    pub(super) fn start(program: &Path, memory: io::Result<Loan>) -> Result<Self, Failure> {
        let start = || {
            let mut command = Command::new(program);
            command.arg(HELPER_ARGUMENT);
            let (child, channel) = helper::start(command, memory?, TIME_LIMIT)?;
            Ok(Self(Mutex::new(Helper { child, channel })))
        };
        start().map_err(|error: io::Error| {
            let detail = format!("cannot start {} to host the debugging library: {error}", program.display());
            Failure::unreadable(Stage::CreateRuntime, detail).with_hint("check the limits on processes and open files")
        })
    }

    /// A failure is attributed to `stage`.
    pub(super) fn send(&self, stage: Stage, request: &Request) -> Pending<'_> {
        let mut helper = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        Pending { sent: protocol::send(&mut helper.channel, request), helper, stage }
    }

    pub(super) fn is_running(&self) -> bool {
        matches!(self.0.lock().unwrap_or_else(PoisonError::into_inner).child.try_wait(), Ok(None))
    }

    /// Starts a new reading. There are no regions in the middle of a collection.
    pub(super) fn regions(&self, threads: &[Thread]) -> Result<Option<Regions>, Failure> {
        let threads = threads.iter().map(|thread| (thread.id, thread.registers)).collect();
        self.send(Stage::CreateRuntime, &Request::Regions { threads }).answer()
    }

    pub(super) fn ask<T: DeserializeOwned>(&self, request: &Request) -> Result<T, Failure> {
        self.send(Stage::Walk, request).answer()
    }
}

impl Pending<'_> {
    pub(super) fn answer<T: DeserializeOwned>(mut self) -> Result<T, Failure> {
        let problem = match self.sent.and_then(|()| protocol::receive::<Result<T, String>>(&mut self.helper.channel)) {
            Ok(Ok(answer)) => return Ok(answer),
            Ok(Err(problem)) => problem,
            Err(error) => {
                let ending = self.helper.end();
                match error.kind() {
                    ErrorKind::WouldBlock | ErrorKind::TimedOut => format!("gave no answer in {TIME_LIMIT:?}"),
                    _ => format!("crashed ({ending})"),
                }
            }
        };
        let detail = format!("the runtime's debugging library {problem}");
        Err(match self.stage {
            Stage::CreateRuntime => Failure::unreadable(Stage::CreateRuntime, detail).with_hint(format!(
                "a mini or damaged dump does this, as does a runtime that has not finished starting; \
                 write a dump with {}, or try again",
                HERE.write_dump
            )),
            stage => Failure::error(Classification::DebuggingLibraryFailed, stage, detail).with_hint(
                "the runtime's own data is damaged or incomplete; read it again from a new dump or with --pid",
            ),
        })
    }
}

impl Helper {
    /// Ends the helper if it is still running, and says how it ended.
    fn end(&mut self) -> String {
        let _ = self.child.kill();
        self.child.wait().map_or_else(|error| error.to_string(), |status| status.to_string())
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        self.end();
    }
}
