//! A message to a line. Unlike the SDK's own transport, it answers a line that is not JSON.

use std::io::{self, BufRead, Read, Write};
use std::thread;
use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ErrorData, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::{mpsc, watch};

/// Above the largest file that `replace` takes by default, with every byte of it escaped.
const MAX_LINE_BYTES: u64 = 64 << 20;
/// A script may close our input, and then read the answers to its short calls.
const GRACE: Duration = Duration::from_secs(2);

pub(crate) struct Stdio(mpsc::Receiver<ClientJsonRpcMessage>);

impl Stdio {
    /// `presence` is dropped once the client has gone.
    pub(crate) fn open(presence: watch::Sender<()>) -> Self {
        let (sender, receiver) = mpsc::channel(16);
        thread::spawn(move || {
            while let Some(line) = next_line(&mut io::stdin().lock()) {
                let has_listener = match parse(&line) {
                    Ok(message) => message.is_none_or(|message| sender.blocking_send(message).is_ok()),
                    Err((id, error)) => write(&json!({ "jsonrpc": "2.0", "id": id, "error": error })).is_ok(),
                };
                if !has_listener {
                    break;
                }
            }
            drop(sender);
            thread::sleep(GRACE);
            drop(presence);
        });
        Self(receiver)
    }
}

/// Of a line that is too long, only the start.
fn next_line(input: &mut impl BufRead) -> Option<Vec<u8>> {
    let mut line = Vec::new();
    input.take(MAX_LINE_BYTES).read_until(b'\n', &mut line).ok().filter(|&length| length > 0)?;
    if !line.ends_with(b"\n") {
        input.skip_until(b'\n').ok()?;
    }
    Some(line)
}

/// None for a line that asks for no answer.
fn parse(line: &[u8]) -> Result<Option<ClientJsonRpcMessage>, (Value, ErrorData)> {
    let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
    if line.len() as u64 == MAX_LINE_BYTES {
        return Err((Value::Null, ErrorData::invalid_request("a message is limited to 64 MiB", None)));
    } else if text.is_empty() {
        return Ok(None);
    }
    let value: Value = serde_json::from_slice(text)
        .map_err(|error| (Value::Null, ErrorData::parse_error(format!("the line is not JSON: {error}"), None)))?;
    let id = Some(&value["id"]).filter(|id| id.is_number() || id.is_string()).cloned();
    let is_notification = value.get("id").is_none() && value["method"].is_string();
    match serde_json::from_value(value) {
        Ok(ClientJsonRpcMessage::Notification(_)) | Err(_) if !is_notification => {
            Err((id.unwrap_or_default(), ErrorData::invalid_request("it is not a JSON-RPC 2.0 request", None)))
        }
        message => Ok(message.ok()),
    }
}

fn write(message: &impl Serialize) -> io::Result<()> {
    io::stdout().write_all((serde_json::to_string(message)? + "\n").as_bytes())
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        // A client that no longer reads has gone away.
        std::future::ready(write(&message).inspect_err(|_| self.0.close()))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.0.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
