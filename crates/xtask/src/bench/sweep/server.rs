//! As little of an MCP client as it takes to time a call.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

pub(super) struct Server {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Server {
    pub(super) fn start(firsthand: &mut Command) -> Result<Self> {
        let mut child = firsthand.arg("mcp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let answers = BufReader::new(child.stdout.take().context("the output is piped")?);
        let mut server = Self { child, answers };
        let client = json!({ "name": "bench", "version": "1" });
        server
            .ask("initialize", json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client }))?;
        Ok(server)
    }

    pub(super) fn call(&mut self, tool: &str, arguments: &Value) -> Result<()> {
        self.record(tool, arguments).map(drop)
    }

    pub(super) fn record(&mut self, tool: &str, arguments: &Value) -> Result<Value> {
        let mut answer = self.ask("tools/call", json!({ "name": tool, "arguments": arguments }))?;
        ensure!(answer["result"]["isError"] == false, "{tool} failed: {answer}");
        Ok(answer["result"]["structuredContent"].take())
    }

    fn ask(&mut self, method: &str, parameters: Value) -> Result<Value> {
        let request = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": parameters });
        self.child.stdin.as_mut().context("the input is piped")?.write_all(format!("{request}\n").as_bytes())?;
        let mut line = String::new();
        self.answers.read_line(&mut line)?;
        Ok(serde_json::from_str(&line)?)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.child.wait();
    }
}
