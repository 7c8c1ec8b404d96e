//! Taking a snapshot from a live Node process, through its inspector.

use std::fs::File;
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener};
use std::path::Path;
use std::time::Duration;

use firsthand_sys::{Process, Signal};
use serde::{Deserialize, Serialize};

use super::session::{OPENING_LIMIT, Session};
use crate::capture::{Refusal, wait_for};

const DEFAULT_PORT: u16 = 9229;
const LATE_LIMIT: Duration = Duration::from_secs(600);
const OTHER_WAY: &str = "or have the app call `v8.writeHeapSnapshot()`, and pass the file to --dump";

pub(crate) fn capture(process: &Process, file: &Path) -> Result<(), Refusal> {
    let configured = configured_address(process);
    if !process.shares_our_network() {
        return Err(Refusal::new(
            "its inspector is in another network namespace",
            format!("run firsthand in its container, {OTHER_WAY}"),
        ));
    }
    let before = process.listening_addresses();
    let open = before.iter().copied().find(|address| address.port() == configured.port());
    let address = open.map_or_else(|| open_inspector(process, configured, &before), Ok)?;

    let failed = |error: io::Error| {
        Refusal::new(format!("its inspector failed: {error}"), format!("try again when it is idle, {OTHER_WAY}"))
    };
    let mut session = Session::connect(address);
    let taken =
        session.as_mut().map_err(|error| io::Error::other(error.to_string())).and_then(|s| take_all_threads(s, file));
    if open.is_none() {
        let is_closed = || (!process.listening_addresses().contains(&address)).then_some(());
        // A session that broke, or never began, cannot close the port. A new one can.
        if taken.is_err() {
            session = Session::connect(address);
        }
        let _ = session.and_then(Session::close_inspector);
        if wait_for(OPENING_LIMIT, is_closed).is_none() {
            let cause = format!("its inspector on {address} did not close, and is still open");
            return Err(Refusal::new(cause, "restart the app to close it"));
        }
    }
    taken.map_err(failed)
}

fn take_all_threads(session: &mut Session, file: &Path) -> io::Result<()> {
    let (workers, output) = (session.workers()?, File::create_new(file)?);
    if workers.is_empty() {
        return session.take_snapshot(None, &output).map(drop);
    }
    let mut threads = Vec::new();
    for worker in [None].into_iter().chain(workers.iter().map(Some)) {
        let part = tempfile::tempfile_in(file.parent().unwrap_or(file))?;
        threads.extend(session.take_snapshot(worker, &part)?.then_some(part));
    }
    super::threads::join(&threads, &output)
}

/// The snapshot of a browser's page, in a file that never has a name.
pub(crate) fn capture_page(browser: SocketAddr, page: &str) -> io::Result<File> {
    let file = tempfile::tempfile()?;
    Session::open(browser, &format!("devtools/page/{page}"))?.take_snapshot(None, &file).map(|_| file)
}

/// Where SIGUSR1 makes the inspector listen.
fn configured_address(process: &Process) -> SocketAddr {
    let options = process.variable("NODE_OPTIONS").unwrap_or_default();
    let arguments = process.arguments();
    let mut words = options.split_whitespace().chain(arguments.iter().map(String::as_str));
    let mut address = SocketAddr::new(Ipv4Addr::LOCALHOST.into(), DEFAULT_PORT);
    while let Some(word) = words.next() {
        let value = match word.trim_matches('"').split_once('=') {
            Some(("--inspect" | "--inspect-brk" | "--inspect-wait" | "--inspect-port" | "--debug-port", value)) => {
                value
            }
            None if ["--inspect-port", "--debug-port"].contains(&word) => words.next().unwrap_or_default(),
            _ => continue,
        };
        let (host, port) =
            value.rsplit_once(':').unwrap_or(if value.parse::<u16>().is_ok() { ("", value) } else { (value, "") });
        address.set_port(port.parse().unwrap_or(address.port()));
        if !["", "localhost"].contains(&host) {
            // A name that we do not know may be any address.
            address.set_ip(host.trim_matches(['[', ']']).parse().unwrap_or(IpAddr::from(Ipv4Addr::UNSPECIFIED)));
        }
    }
    address
}

fn open_inspector(process: &Process, configured: SocketAddr, before: &[SocketAddr]) -> Result<SocketAddr, Refusal> {
    if !configured.ip().is_loopback() {
        let cause = format!("its inspector would listen on {configured}, where others could run code in it");
        return Err(Refusal::new(cause, format!("start it with --inspect-port=127.0.0.1:0, {OTHER_WAY}")));
    }
    if !process.handles(Signal::User1) {
        return Err(Refusal::new(
            "it has not finished starting, or has SIGUSR1 disabled",
            format!("try again, {OTHER_WAY}"),
        ));
    }
    // Another firsthand may be reading another process through the same port.
    if wait_for(OPENING_LIMIT, || TcpListener::bind(configured).ok().map(drop)).is_none() {
        let cause = format!("its inspector's address, {configured}, is in use");
        return Err(Refusal::new(cause, format!("free that port or start the app with --inspect-port=0, {OTHER_WAY}")));
    }
    process
        .signal(Signal::User1)
        .map_err(|error| Refusal::new(format!("it cannot be signalled: {error}"), "run firsthand as its user"))?;
    let opening = Opening { port: configured.port(), before: before.to_vec() };
    wait_for(OPENING_LIMIT, || opening.address(process)).ok_or_else(|| {
        let hint = format!(
            "an app that is in a synchronous call, handles SIGUSR1 itself, or chose its inspector's port at run time does \
             this; try when it is idle, start it with --inspect, {OTHER_WAY}"
        );
        Refusal::new("its inspector did not open", hint).leaving(opening)
    })
}

/// An inspector that has been told to open.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Opening {
    port: u16,
    before: Vec<SocketAddr>,
}

impl Opening {
    fn address(&self, process: &Process) -> Option<SocketAddr> {
        let is_new = |address: &SocketAddr| !self.before.contains(address) && [0, address.port()].contains(&self.port);
        process.listening_addresses().into_iter().find(is_new)
    }

    /// An app that was blocked acts on the signal when it goes on.
    pub(crate) fn close_if_late(&self, process: &Process) {
        let outcome = || if process.has_exited() { Some(None) } else { self.address(process).map(Some) };
        if let Some(address) = wait_for(LATE_LIMIT, outcome).flatten() {
            let _ = Session::connect(address).and_then(Session::close_inspector);
        }
    }
}
