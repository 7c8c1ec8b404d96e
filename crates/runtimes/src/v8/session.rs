//! Speaking to an inspector, in the DevTools protocol.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Ipv4Addr, Ipv6Addr, Shutdown, SocketAddr, TcpStream};
use std::time::Duration;

use serde_json::{Value, json};
use tungstenite::{Message, WebSocket};

pub(super) const OPENING_LIMIT: Duration = Duration::from_secs(10);
/// Node sends progress all through a snapshot.
pub(super) const SILENCE_LIMIT: Duration = Duration::from_secs(120);

/// One of Node's threads. Each has a heap of its own.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Thread {
    Main,
    /// By the id of its session.
    Worker(Value),
}

fn dial(address: SocketAddr) -> io::Result<TcpStream> {
    let stream = TcpStream::connect_timeout(&address, OPENING_LIMIT)?;
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(SILENCE_LIMIT)).map(|()| stream)
}

pub(crate) struct Session {
    socket: WebSocket<TcpStream>,
    last_id: u64,
    /// Those that are running, once [`Session::threads`] has asked.
    workers: Vec<Thread>,
}

impl Session {
    /// To Node's inspector. Fails for any other server.
    pub(super) fn connect(mut address: SocketAddr) -> io::Result<Self> {
        if address.ip().is_unspecified() {
            address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
        }
        let mut stream = dial(address)?;
        stream.set_read_timeout(Some(OPENING_LIMIT))?;
        stream
            .write_all(format!("GET /json/list HTTP/1.1\r\nHost: {address}\r\nConnection: close\r\n\r\n").as_bytes())?;
        // The headers have no bracket, and the server does not close the connection after the body.
        let mut body = io::BufReader::new(stream.take(1 << 20));
        io::BufRead::skip_until(&mut body, b'[')?;
        let target: Value = serde::Deserialize::deserialize(&mut serde_json::Deserializer::from_reader(body))?;
        let id = target["id"].as_str().ok_or_else(|| io::Error::other("it lists nothing to inspect"))?;
        let mut session = Self::open(address, id)?;
        session.send("NodeRuntime.notifyWhenWaitingForDisconnect", json!({ "enabled": true }))?;
        Ok(session)
    }

    pub(super) fn open(address: SocketAddr, path: &str) -> io::Result<Self> {
        let (socket, _) =
            tungstenite::client(format!("ws://{address}/{path}"), dial(address)?).map_err(io::Error::other)?;
        Ok(Self { socket, last_id: 0, workers: Vec::new() })
    }

    pub(super) fn set_patience(&self, limit: Option<Duration>) -> io::Result<()> {
        self.socket.get_ref().set_read_timeout(limit)
    }

    fn request(&mut self, method: &str, params: Value) -> String {
        self.last_id += 1;
        json!({ "id": self.last_id, "method": method, "params": params }).to_string()
    }

    fn send(&mut self, method: &str, params: Value) -> io::Result<()> {
        let request = self.request(method, params);
        self.socket.send(Message::text(request)).map_err(io::Error::other)
    }

    /// For a browser, where a worker's session shares the page's connection. Returns the request's id.
    pub(super) fn send_to(&mut self, child: Option<&str>, method: &str, params: Value) -> io::Result<u64> {
        self.last_id += 1;
        let mut request = json!({ "id": self.last_id, "method": method, "params": params });
        if let Some(child) = child {
            request["sessionId"] = child.into();
        }
        self.socket.send(Message::text(request.to_string())).map_err(io::Error::other).map(|()| self.last_id)
    }

    pub(super) fn receive(&mut self) -> io::Result<Value> {
        let message: Value = serde_json::from_slice(&self.socket.read().map_err(io::Error::other)?.into_data())?;
        let worker = || Thread::Worker(message["params"]["sessionId"].clone());
        match message["method"].as_str() {
            Some("NodeWorker.attachedToWorker") => self.workers.push(worker()),
            Some("NodeWorker.detachedFromWorker") => self.workers.retain(|other| *other != worker()),
            // Node does not exit while a session is open.
            Some("NodeRuntime.waitingForDisconnect") => {
                self.socket.get_ref().shutdown(Shutdown::Both)?;
                return Err(io::Error::new(ErrorKind::ConnectionAborted, "the app is exiting"));
            }
            _ => {}
        }
        Ok(message)
    }

    /// The main thread, and then each worker.
    pub(crate) fn threads(&mut self) -> io::Result<Vec<Thread>> {
        if self.workers.is_empty() {
            self.call(&Thread::Main, "NodeWorker.enable", json!({ "waitForDebuggerOnStart": false }))?;
        }
        Ok([Thread::Main].into_iter().chain(self.workers.iter().cloned()).collect())
    }

    /// The error's kind is `NotFound` if the thread is a worker that has ended.
    pub(crate) fn call(&mut self, thread: &Thread, method: &str, params: Value) -> io::Result<Value> {
        self.call_with_events(thread, method, params, |_| {})
    }

    /// Hands over each event of that thread that comes before the answer.
    pub(crate) fn call_with_events(
        &mut self,
        thread: &Thread,
        method: &str,
        params: Value,
        mut on_event: impl FnMut(Value),
    ) -> io::Result<Value> {
        let id = self.last_id + 1;
        match thread {
            Thread::Main => self.send(method, params)?,
            Thread::Worker(session) => {
                let wrapped = json!({ "sessionId": session, "message": self.request(method, params) });
                self.send("NodeWorker.sendMessageToWorker", wrapped)?;
            }
        }
        while *thread == Thread::Main || self.workers.contains(thread) {
            let mut message = self.receive()?;
            if let Thread::Worker(session) = thread {
                let relayed =
                    message["params"]["message"].as_str().filter(|_| message["params"]["sessionId"] == *session);
                let Some(relayed) = relayed else { continue };
                message = serde_json::from_str(relayed)?;
            }
            if message["id"] == id {
                let error = message["error"]["message"].as_str().map(|error| io::Error::other(error.to_owned()));
                return error.map_or_else(|| Ok(message["result"].take()), Err);
            }
            on_event(message);
        }
        Err(io::Error::new(ErrorKind::NotFound, "the worker has ended"))
    }

    /// Writes out the snapshot that `method` sends.
    pub(crate) fn snapshot(&mut self, thread: &Thread, method: &str, output: impl Write) -> io::Result<()> {
        let (mut output, mut written) = (io::BufWriter::new(output), Ok(()));
        self.call_with_events(thread, method, json!({ "reportProgress": true }), |event| {
            if let (Ok(()), Some(chunk)) = (&written, event["params"]["chunk"].as_str()) {
                written = output.write_all(chunk.as_bytes());
            }
        })?;
        written.and_then(|()| output.flush())
    }
}
