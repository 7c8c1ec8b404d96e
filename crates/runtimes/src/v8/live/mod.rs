//! Reading a live Node process through its inspector.
//!
//! An open inspector lets any local user run code in the app, so three parties see to closing one that we
//! opened: a helper process, which outlasts us; we, if the helper dies; and the app, if both of us do.

#[cfg(unix)]
mod libuv;
mod lifeline;
mod opening;
mod settings;
mod snapshot;

use std::io;
use std::net::SocketAddr;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;

use firsthand_sys::Process;
use firsthand_sys::turn::Turn;
use serde::{Deserialize, Serialize};

use self::lifeline::Lifeline;
use self::opening::Opening;
use self::settings::Settings;
pub use self::snapshot::largest_node_heap;
use super::session::{OPENING_LIMIT, Session};
use crate::Options;
use crate::capture::{Captured, Refusal, wait_for};
use crate::janitor::{self, Janitor};

pub(crate) const ROLE: &str = "node";
const OTHER_WAY: &str = "or have the app call `v8.writeHeapSnapshot()`, and pass the file to --dump";

/// The helper's answer.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Port {
    address: SocketAddr,
    /// One that was open already stays open.
    is_ours: bool,
}

/// An inspector that stays open while this lives. No other firsthand reads the process meanwhile.
pub(crate) struct Inspector {
    pub(crate) session: Session,
    pid: u32,
    force: bool,
    port: Port,
    janitor: Janitor,
}

impl Inspector {
    pub(crate) fn open(process: &Process, options: &Options) -> Result<Self, Refusal> {
        if !process.shares_our_network() {
            let hint = format!("run firsthand in its container, {OTHER_WAY}");
            return Err(Refusal::new("its inspector is in another network namespace", hint));
        }
        let (janitor, port) = Janitor::start::<Port>(options, ROLE, process.pid())?;
        let session = Session::connect(port.address).map_err(failed)?;
        Ok(Self { session, pid: process.pid(), force: options.force, port, janitor })
    }

    /// Of all threads. It is refused if the app may not have the memory for it.
    pub(crate) fn snapshot(&mut self) -> Result<Captured, Refusal> {
        snapshot::take(&mut self.session, self.pid, self.force)
    }

    /// Dropping it closes the port too, but does not check.
    pub(crate) fn close(self) -> Result<(), Refusal> {
        let Self { session, pid, port: Port { address, is_ours }, janitor, .. } = self;
        drop(session);
        drop(janitor);
        let process = Process::open(pid);
        let is_closed = || !process.as_ref().is_ok_and(|process| process.listening_addresses().contains(&address));
        if !is_ours || is_closed() {
            return Ok(());
        }
        // The helper has been killed.
        let _ = Session::connect(address).map(lifeline::close_inspector);
        wait_for(OPENING_LIMIT, || is_closed().then_some(())).ok_or_else(|| {
            Refusal::new(
                format!("its inspector on {address} did not close, and is still open"),
                "restart the app to close it",
            )
        })
    }
}

fn failed(error: io::Error) -> Refusal {
    Refusal::new(format!("its inspector failed: {error}"), format!("try again when it is idle, {OTHER_WAY}"))
}

/// The helper's side.
pub(crate) fn serve(process: &Process, turn: Turn, force: bool) {
    let settings = Settings::of(process);
    if let Some(address) = settings.open_inspector(process) {
        janitor::answer(Ok(Port { address, is_ours: false }));
        return janitor::await_dismissal();
    }
    let refuse = |refusal| janitor::answer::<Port>(Err(&refusal));
    let mut opening = match Opening::begin(process, &settings, force) {
        Ok(opening) => opening,
        Err(refusal) => return refuse(refusal),
    };
    let Some((address, session)) = opening.wait() else {
        refuse(Opening::overdue());
        drop(turn);
        return opening.close_when_open();
    };
    if address.ip().is_loopback() {
        keep_open(address, session);
    } else {
        lifeline::close_inspector(session);
        refuse(opening::exposed(address));
    }
    wait_for(OPENING_LIMIT, || (!process.listening_addresses().contains(&address)).then_some(()));
}

/// Until we are dismissed.
fn keep_open(address: SocketAddr, session: Session) {
    let mut lifeline = match Lifeline::tie(session) {
        Ok(lifeline) => lifeline,
        Err(error) => {
            let _ = Session::connect(address).map(lifeline::close_inspector);
            return janitor::answer::<Port>(Err(&failed(error)));
        }
    };
    janitor::answer(Ok(Port { address, is_ours: true }));
    let (needed, dismissal) = mpsc::channel::<()>();
    thread::spawn(move || {
        janitor::await_dismissal();
        drop(needed);
    });
    while dismissal.recv_timeout(lifeline::PULSE) == Err(RecvTimeoutError::Timeout) && lifeline.renew().is_ok() {}
    lifeline.close_inspector();
}
