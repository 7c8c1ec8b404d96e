//! Making Node open its inspector.

use std::net::{SocketAddr, TcpListener};
use std::thread;
use std::time::{Duration, Instant};

use firsthand_sys::turn::{Subject, Turn};
use firsthand_sys::{Process, Signal};

use super::settings::{Handler, Settings};
use super::{OTHER_WAY, lifeline};
use crate::capture::{Refusal, TURN_LIMIT, wait_for};
use crate::v8::session::{OPENING_LIMIT, Session};

/// An app that is blocked or suspended acts on the signal when it goes on.
const LATE_LIMIT: Duration = Duration::from_secs(24 * 3600);
const LATE_INTERVAL: Duration = Duration::from_millis(250);

/// An inspector that has been told to open.
pub(super) struct Opening<'a> {
    process: &'a Process,
    /// The app's own.
    other_addresses: Vec<SocketAddr>,
    /// Another firsthand may want the same port for another process.
    ports: Option<Turn>,
}

impl<'a> Opening<'a> {
    pub(super) fn begin(process: &'a Process, settings: &Settings, force: bool) -> Result<Self, Refusal> {
        let address = settings.address;
        if !address.ip().is_loopback() {
            return Err(exposed(address));
        }
        require_nodes_handler(process, settings, force)?;
        let ports = (address.port() != 0).then(|| Turn::take(Subject::Ports, TURN_LIMIT)).flatten();
        if wait_for(OPENING_LIMIT, || TcpListener::bind(address).ok().map(drop)).is_none() {
            let hint = format!("free that port or start the app with --inspect-port=0, {OTHER_WAY}");
            return Err(Refusal::new(format!("its inspector's address, {address}, is in use"), hint));
        }
        let other_addresses = process.listening_addresses();
        process
            .signal(Signal::User1)
            .map_err(|error| Refusal::new(format!("it cannot be signalled: {error}"), "run firsthand as its user"))?;
        Ok(Self { process, other_addresses, ports })
    }

    pub(super) fn wait(&mut self) -> Option<(SocketAddr, Session)> {
        let opened =
            wait_for(OPENING_LIMIT, || if self.process.has_exited() { Some(None) } else { self.find().map(Some) });
        self.ports = None;
        opened.flatten()
    }

    /// The app can choose the address as it runs, so every new one is tried.
    fn find(&mut self) -> Option<(SocketAddr, Session)> {
        let mut new = self.process.listening_addresses();
        new.retain(|address| !self.other_addresses.contains(address));
        new.into_iter().find_map(|address| {
            let session = Session::connect(address).inspect_err(|_| self.other_addresses.push(address));
            Some((address, session.ok()?))
        })
    }

    pub(super) fn overdue() -> Refusal {
        let hint = format!(
            "an app that is in a synchronous call, or that opened its inspector itself, does this; \
             try when it is idle, start it with --inspect, {OTHER_WAY}"
        );
        let mut refusal = Refusal::new("its inspector did not open", hint);
        refusal.outlasts_us = true;
        refusal
    }

    pub(super) fn close_when_open(mut self) {
        // Our working folder could not be removed or unmounted meanwhile.
        let _ = std::env::set_current_dir(std::env::temp_dir());
        let started = Instant::now();
        while started.elapsed() < LATE_LIMIT && !self.process.has_exited() {
            if let Some((_, session)) = self.find() {
                return lifeline::close_inspector(session);
            }
            thread::sleep(LATE_INTERVAL);
        }
    }
}

pub(super) fn exposed(address: SocketAddr) -> Refusal {
    let cause = format!("its inspector would listen on {address}, where others could run code in it");
    Refusal::new(cause, format!("start it with --inspect-port=127.0.0.1:0, {OTHER_WAY}"))
}

fn require_nodes_handler(process: &Process, settings: &Settings, force: bool) -> Result<(), Refusal> {
    if !process.handles(Signal::User1) {
        let hint = format!("try again, {OTHER_WAY}");
        return Err(Refusal::new("it has not finished starting, or has SIGUSR1 disabled", hint));
    }
    match settings.handler(process) {
        Handler::App => Err(Refusal::new(
            "it handles SIGUSR1 itself, so the signal would run its handler and not open its inspector",
            format!("start it with --inspect, {OTHER_WAY}"),
        )),
        Handler::Unknown(reason) if !force => Err(Refusal::new(
            format!("{reason}, so SIGUSR1 might run the app's own code"),
            format!("pass --force if the app has no handler for SIGUSR1, start it with --inspect, {OTHER_WAY}"),
        )),
        _ => Ok(()),
    }
}
