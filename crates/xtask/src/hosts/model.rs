//! A model on loopback that makes a fixed list of tool calls, in each host's own protocol.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use anyhow::Result;
use serde_json::{Value, json};

pub(super) type ToolCall = (String, Value);

/// The user's prompt. A request that lacks it is a subagent's.
pub(super) const PROMPT: &str = "the-main-task";
/// In a call's input, it stands for the number that Codex last gave a running command.
pub(super) const SESSION: &str = "SESSION";
/// In place of a tool's name, it has the model's server fail.
pub(super) const FAILURE: &str = "FAILURE";

/// Where there is no call, and after the last, the agent ends its turn.
#[derive(Default)]
pub(super) struct Script {
    pub(super) calls: Vec<Option<ToolCall>>,
    /// The prompt of each subagent, and the one call that it makes.
    pub(super) subagents: Vec<(&'static str, ToolCall)>,
}

pub(super) struct Model {
    pub(super) address: SocketAddr,
    /// The requests that offered the tools, and so are the conversation's own.
    pub(super) requests: Arc<Mutex<Vec<String>>>,
}

impl Model {
    pub(super) fn start(script: Script) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let model = Self { address: listener.local_addr()?, requests: Arc::default() };
        let (requests, script) = (Arc::clone(&model.requests), Arc::new(script));
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (requests, script) = (Arc::clone(&requests), Arc::clone(&script));
                thread::spawn(move || serve(&stream, &script, &requests));
            }
        });
        Ok(model)
    }
}

impl Script {
    /// The id and the call that answer a request.
    fn answer(&self, body: String, requests: &mut Vec<String>) -> (String, Option<ToolCall>) {
        let offers = |(name, _): &ToolCall| body.contains(&format!("\"name\":\"{name}\""));
        if !body.contains(PROMPT) {
            let subagent = self.subagents.iter().rfind(|(prompt, call)| body.contains(prompt) && offers(call));
            let (id, call) = subagent.map(|(prompt, call)| (format!("call_{prompt}"), call.clone())).unzip();
            return (
                id.clone().unwrap_or("call".to_owned()),
                call.filter(|_| id.is_some_and(|id| !body.contains(&id))),
            );
        }
        let (number, is_own) = (requests.len(), self.calls[0].as_ref().is_some_and(offers));
        let mut call = self.calls.get(number).cloned().flatten().filter(|_| is_own);
        if let Some(session) =
            call.as_mut().and_then(|(_, input)| input.get_mut("session_id")).filter(|id| *id == SESSION)
        {
            let number = |rest: &str| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u64>().ok();
            *session = json!(body.rsplit("session ID ").find_map(number));
        }
        // A host may try again after a failure, and has to meet it again.
        requests.extend((is_own && call.as_ref().is_none_or(|(name, _)| name != FAILURE)).then_some(body));
        (format!("call_{number}"), call)
    }
}

fn serve(mut stream: &TcpStream, script: &Script, requests: &Mutex<Vec<String>>) -> Result<()> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    let mut body = String::new();
    reader.take(length.unwrap_or(0)).read_to_string(&mut body)?;

    let (id, call) = script.answer(body, &mut requests.lock().expect("no server thread panics"));
    let call = call.as_ref();
    let events = match head.first().map_or("", String::as_str) {
        _ if call.is_some_and(|(name, _)| name == FAILURE) => {
            return Ok(stream.write_all(b"HTTP/1.1 400 Bad Request\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")?);
        }
        line if line.contains("/responses") => responses(&id, call),
        line if line.contains("/messages") => messages(&id, call),
        line if line.contains("/chat/completions") => completions(&id, call),
        line if line.contains("streamGenerateContent") => generated(call),
        _ => return Ok(stream.write_all(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")?),
    };
    let frame = |event: &Value| {
        format!(
            "{}data: {event}\n\n",
            event["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default()
        )
    };
    let body: String = events.iter().map(frame).collect();
    let head = format!(
        "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nContent-Length: {}\r\nConnection: close",
        body.len()
    );
    Ok(write!(stream, "{head}\r\n\r\n{body}")?)
}

fn responses(id: &str, call: Option<&ToolCall>) -> Vec<Value> {
    let item = match call {
        Some((name, Value::String(input))) => {
            json!({ "type": "custom_tool_call", "call_id": id, "name": name, "input": input })
        }
        Some((name, input)) => {
            let (namespace, name) =
                name.split_once('.').map_or((None, &**name), |(namespace, name)| (Some(namespace), name));
            json!({ "type": "function_call", "call_id": id, "namespace": namespace, "name": name, "arguments": input.to_string() })
        }
        None => {
            json!({ "type": "message", "role": "assistant", "id": id, "content": [{ "type": "output_text", "text": "done" }] })
        }
    };
    vec![
        json!({ "type": "response.created", "response": { "id": id } }),
        json!({ "type": "response.output_item.done", "item": item }),
        json!({ "type": "response.completed", "response": { "id": id } }),
    ]
}

fn messages(id: &str, call: Option<&ToolCall>) -> Vec<Value> {
    let (block, delta, reason) = match call {
        Some((name, input)) => (
            json!({ "type": "tool_use", "id": id, "name": name, "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": input.to_string() }),
            "tool_use",
        ),
        None => (json!({ "type": "text", "text": "" }), json!({ "type": "text_delta", "text": "done" }), "end_turn"),
    };
    let usage = json!({ "input_tokens": 1, "output_tokens": 1 });
    let message =
        json!({ "id": id, "type": "message", "role": "assistant", "model": "scripted", "content": [], "usage": usage });
    vec![
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": reason }, "usage": usage }),
        json!({ "type": "message_stop" }),
    ]
}

fn completions(id: &str, call: Option<&ToolCall>) -> Vec<Value> {
    let (delta, reason) = match call {
        Some((name, input)) => {
            let call = json!({ "index": 0, "id": id, "type": "function", "function": { "name": name, "arguments": input.to_string() } });
            (json!({ "role": "assistant", "tool_calls": [call] }), "tool_calls")
        }
        None => (json!({ "role": "assistant", "content": "done" }), "stop"),
    };
    vec![
        json!({ "id": id, "object": "chat.completion.chunk", "choices": [{ "index": 0, "delta": delta, "finish_reason": reason }] }),
    ]
}

fn generated(call: Option<&ToolCall>) -> Vec<Value> {
    let part = call
        .map_or(json!({ "text": "done" }), |(name, input)| json!({ "functionCall": { "name": name, "args": input } }));
    vec![json!({ "candidates": [{ "content": { "role": "model", "parts": [part] }, "finishReason": "STOP" }] })]
}
