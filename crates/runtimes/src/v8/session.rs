//! Speaking to an inspector, in the DevTools protocol.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::time::Duration;

use serde_json::{Value, json};
use tungstenite::{Message, WebSocket};

pub(super) const OPENING_LIMIT: Duration = Duration::from_secs(10);
/// Node sends progress all through a snapshot.
const SILENCE_LIMIT: Duration = Duration::from_secs(120);

/// One is answered before the next is sent, so all have the same id.
fn request(method: &str, params: Value) -> String {
    json!({ "id": 1, "method": method, "params": params }).to_string()
}

fn dial(address: SocketAddr) -> io::Result<TcpStream> {
    let stream = TcpStream::connect_timeout(&address, OPENING_LIMIT)?;
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(SILENCE_LIMIT)).map(|()| stream)
}

pub(super) struct Session {
    socket: WebSocket<TcpStream>,
    ended_workers: Vec<Value>,
}

impl Session {
    pub(super) fn connect(mut address: SocketAddr) -> io::Result<Self> {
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

    pub(super) fn open(address: SocketAddr, path: &str) -> io::Result<Self> {
        let (socket, _) =
            tungstenite::client(format!("ws://{address}/{path}"), dial(address)?).map_err(io::Error::other)?;
        Ok(Self { socket, ended_workers: Vec::new() })
    }

    fn send(&mut self, method: &str, params: Value) -> io::Result<()> {
        self.socket.send(Message::text(request(method, params))).map_err(io::Error::other)
    }

    fn receive(&mut self) -> io::Result<Value> {
        let message: Value = serde_json::from_slice(&self.socket.read().map_err(io::Error::other)?.into_data())?;
        if message["method"] == "NodeWorker.detachedFromWorker" {
            self.ended_workers.push(message["params"]["sessionId"].clone());
        }
        Ok(message)
    }

    /// It ends this session too, so there is no answer to wait for.
    pub(super) fn close_inspector(mut self) -> io::Result<()> {
        self.send("Runtime.evaluate", json!({ "expression": "process._debugEnd()" }))?;
        while self.receive().is_ok() {}
        Ok(())
    }

    /// The session of each of Node's worker threads.
    pub(super) fn workers(&mut self) -> io::Result<Vec<Value>> {
        self.send("NodeWorker.enable", json!({ "waitForDebuggerOnStart": false }))?;
        let mut workers = Vec::new();
        loop {
            let mut message = self.receive()?;
            if message["id"] == 1 {
                return Ok(workers);
            } else if message["method"] == "NodeWorker.attachedToWorker" {
                workers.push(message["params"]["sessionId"].take());
            }
        }
    }

    /// That of a worker, or else of the main thread. False if the worker ended first.
    pub(super) fn take_snapshot(&mut self, worker: Option<&Value>, file: &File) -> io::Result<bool> {
        if worker.is_some() {
            // One that is in a synchronous call would otherwise be waited for as long as a large snapshot.
            self.socket.get_ref().set_read_timeout(Some(OPENING_LIMIT))?;
            let answered = self.ask(worker, "Runtime.getIsolateId", json!({}), io::sink());
            self.socket.get_ref().set_read_timeout(Some(SILENCE_LIMIT))?;
            answered.map_err(|_| io::Error::other("a worker thread does not answer, as in a synchronous call"))?;
        }
        self.ask(worker, "HeapProfiler.takeHeapSnapshot", json!({ "reportProgress": true }), BufWriter::new(file))
    }

    /// Waits for the answer, and writes any chunks that come before it.
    fn ask(&mut self, worker: Option<&Value>, method: &str, params: Value, mut output: impl Write) -> io::Result<bool> {
        match worker {
            Some(worker) if self.ended_workers.contains(worker) => return Ok(false),
            Some(worker) => {
                let wrapped = json!({ "sessionId": worker, "message": request(method, params) });
                self.send("NodeWorker.sendMessageToWorker", wrapped)?;
            }
            None => self.send(method, params)?,
        }
        // After a failed write the rest is still read, so that the session can be used to close the port.
        let mut written = Ok(());
        loop {
            let mut message = self.receive()?;
            if let Some(worker) = worker {
                match message["params"]["message"].as_str().filter(|_| message["params"]["sessionId"] == *worker) {
                    Some(relayed) => message = serde_json::from_str(relayed)?,
                    None if self.ended_workers.contains(worker) => return Ok(false),
                    None => continue,
                }
            }
            if let Some(chunk) = message["params"]["chunk"].as_str() {
                written = written.and_then(|()| output.write_all(chunk.as_bytes()));
            } else if let Some(error) = message["error"]["message"].as_str() {
                return Err(io::Error::other(error.to_owned()));
            } else if message["id"] == 1 {
                return written.and_then(|()| output.flush()).map(|()| true);
            }
        }
    }
}
