//! A running program that is driven by lines of text.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::{Sdk, run};

/// Filling the benchmark's largest heap takes minutes.
const PATIENCE: Duration = Duration::from_secs(600);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DumpKind {
    Mini,
    Triage,
    WithHeap,
    Full,
}

/// It is killed on drop, and ends by itself when we do, because its input closes.
#[derive(Debug)]
pub struct App {
    child: Child,
    lines: Receiver<String>,
}

impl App {
    /// Returns once the program has said "ready".
    pub fn start(command: &mut Command) -> Result<Self> {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().context("cannot start the app")?;
        let output = BufReader::new(child.stdout.take().context("the output is piped")?);
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        let app = Self { child, lines };
        app.expect("ready")?;
        Ok(app)
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Until its main thread blocks in Linux's `read`, that may be where its stack can only be guessed at.
    pub fn await_idleness(&self) -> Result<()> {
        let started = Instant::now();
        while !std::fs::read_to_string(format!("/proc/{}/syscall", self.pid()))?.starts_with("0 ") {
            ensure!(started.elapsed() < PATIENCE, "the app does not wait for input");
            thread::sleep(Duration::from_millis(2));
        }
        Ok(())
    }

    /// Sends a line, and waits for "pong".
    pub fn exchange(&mut self, line: &str) -> Result<()> {
        writeln!(self.child.stdin.as_mut().context("the input is piped")?, "{line}")?;
        self.expect("pong")
    }

    fn expect(&self, expected: &str) -> Result<()> {
        let line = self.lines.recv_timeout(PATIENCE).with_context(|| format!("the app did not say {expected:?}"))?;
        ensure!(line == expected, "the app said {line:?}, not {expected:?}");
        Ok(())
    }

    pub fn dump(&self, sdk: &Sdk, kind: DumpKind, file: &Path) -> Result<()> {
        let flag = match kind {
            DumpKind::Mini => "--normal",
            DumpKind::Triage => "--triage",
            DumpKind::WithHeap => "--withheap",
            DumpKind::Full => "--full",
        };
        let mut command = sdk.command(&sdk.runtime.join("createdump"));
        run(command.args([flag, "--name"]).arg(file).arg(self.pid().to_string())).map(drop)
    }
}

impl Drop for App {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
