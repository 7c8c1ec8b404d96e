//! The process that keeps a heap open between calls. If it crashes or is killed, only its call fails.

use std::io::{self, BufReader, PipeWriter, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::task::JoinHandle;

/// The process between two calls.
pub(crate) struct OpenHeap {
    /// The process ends when this closes, as it also does if the server is killed.
    pub(crate) input: PipeWriter,
    pub(crate) process: Answers,
}

pub(crate) struct Answers {
    child: Option<Child>,
    output: BufReader<ChildStdout>,
}

impl OpenHeap {
    /// Starts a process with its first question.
    pub(crate) fn start(executable: &Path, ticket: &str, arguments: &[String]) -> io::Result<Self> {
        let (reader, input) = io::pipe()?;
        let mut command = Command::new(executable);
        command
            .args([ticket, "--keep-open", "--json"])
            .args(arguments)
            .stdin(reader)
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut child = command.spawn()?;
        let output = BufReader::new(child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
        Ok(Self { input, process: Answers { child: Some(child), output } })
    }

    /// None if the process has ended since its last answer.
    pub(crate) fn ask_again(mut self, arguments: &[String]) -> Option<Self> {
        let line = json!([&["--json".to_owned()], arguments].concat()).to_string() + "\n";
        self.input.write_all(line.as_bytes()).ok().map(|()| self)
    }
}

impl Answers {
    /// The next record, and the process that can give another.
    pub(crate) fn next(mut self) -> JoinHandle<io::Result<(Value, Option<Self>)>> {
        tokio::task::spawn_blocking(move || {
            match Value::deserialize(&mut serde_json::Deserializer::from_reader(&mut self.output)) {
                // A process that runs out of memory says so in a record, and then ends.
                Ok(record) if record["execution"]["state"] == "error" => Ok((record, None)),
                Ok(record) => Ok((record, Some(self))),
                Err(_) => {
                    let status = self.child.take().ok_or(io::ErrorKind::BrokenPipe)?.wait()?;
                    Err(io::Error::other(format!("it left no record ({status})")))
                }
            }
        })
    }
}

impl Drop for Answers {
    /// The process ends soon after its input, and has to be waited for.
    fn drop(&mut self) {
        if let Some(mut child) = self.child.take() {
            std::thread::spawn(move || child.wait());
        }
    }
}
