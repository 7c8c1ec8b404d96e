//! Taking a snapshot from a live Node process, through its inspector.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::time::Duration;

use firsthand_sys::{Process, Signal};
use serde_json::{Value, json};
use tungstenite::{Message, WebSocket};

use crate::capture::{Refusal, wait_for};

const DEFAULT_PORT: u16 = 9229;
const OPENING_LIMIT: Duration = Duration::from_secs(10);
/// Node sends progress all through a snapshot.
const SILENCE_LIMIT: Duration = Duration::from_secs(120);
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
    let taken = session
        .as_mut()
        .map_err(|error| io::Error::other(error.to_string()))
        .and_then(|s| s.take_snapshot(&File::create_new(file)?));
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

/// The snapshot of a browser's page, in a file that never has a name.
pub(crate) fn capture_page(browser: SocketAddr, page: &str) -> io::Result<File> {
    let file = tempfile::tempfile()?;
    Session::open(browser, &format!("devtools/page/{page}"))?.take_snapshot(&file).map(|()| file)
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
    let is_new = |address: &SocketAddr| !before.contains(address) && [0, address.port()].contains(&configured.port());
    wait_for(OPENING_LIMIT, || process.listening_addresses().into_iter().find(is_new)).ok_or_else(|| {
        let hint = format!("an app that handles SIGUSR1 itself, or has an inspector on a port chosen at run time, does this; start it with --inspect, {OTHER_WAY}");
        Refusal::new("its inspector did not open", hint)
    })
}

fn dial(address: SocketAddr) -> io::Result<TcpStream> {
    let stream = TcpStream::connect_timeout(&address, OPENING_LIMIT)?;
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(SILENCE_LIMIT)).map(|()| stream)
}

struct Session(WebSocket<TcpStream>);

impl Session {
    fn connect(mut address: SocketAddr) -> io::Result<Self> {
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        let mut stream = dial(address)?;
        stream
            .write_all(format!("GET /json/list HTTP/1.1\r\nHost: {address}\r\nConnection: close\r\n\r\n").as_bytes())?;
        // The headers have no bracket, and the server does not close the connection after the body.
        let mut body = io::BufReader::new(stream.take(1 << 20));
        io::BufRead::skip_until(&mut body, b'[')?;
        let target: Value = serde::Deserialize::deserialize(&mut serde_json::Deserializer::from_reader(body))?;
        let id = target["id"].as_str().ok_or_else(|| io::Error::other("it lists nothing to inspect"))?;
        Self::open(address, id)
    }

    fn open(address: SocketAddr, path: &str) -> io::Result<Self> {
        let (socket, _) =
            tungstenite::client(format!("ws://{address}/{path}"), dial(address)?).map_err(io::Error::other)?;
        Ok(Self(socket))
    }

    fn send(&mut self, method: &str, params: Value) -> io::Result<()> {
        self.0
            .send(Message::text(json!({ "id": 1, "method": method, "params": params }).to_string()))
            .map_err(io::Error::other)
    }

    fn receive(&mut self) -> io::Result<Value> {
        Ok(serde_json::from_slice(&self.0.read().map_err(io::Error::other)?.into_data())?)
    }

    /// It ends this session too, so there is no answer to wait for.
    fn close_inspector(mut self) -> io::Result<()> {
        self.send("Runtime.evaluate", json!({ "expression": "process._debugEnd()" }))?;
        while self.receive().is_ok() {}
        Ok(())
    }

    fn take_snapshot(&mut self, file: &File) -> io::Result<()> {
        let mut output = BufWriter::new(file);
        self.send("HeapProfiler.takeHeapSnapshot", json!({ "reportProgress": true }))?;
        // After a failed write the rest is still read, so that the session can be used to close the port.
        let mut written = Ok(());
        loop {
            let message = self.receive()?;
            if let Some(chunk) = message["params"]["chunk"].as_str() {
                written = written.and_then(|()| output.write_all(chunk.as_bytes()));
            } else if let Some(error) = message["error"]["message"].as_str() {
                return Err(io::Error::other(error.to_owned()));
            } else if message["id"] == 1 {
                return written.and_then(|()| output.flush());
            }
        }
    }
}
