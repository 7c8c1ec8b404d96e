//! Making one call as a process of its own.

use std::io::{self, PipeWriter, Seek, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;
use tokio::task::JoinHandle;

/// A command line, after the program's name.
pub(crate) struct Call {
    pub(crate) arguments: Vec<String>,
    /// A call that has input is short, and is never interrupted.
    pub(crate) input: Option<String>,
}

pub(crate) struct Started {
    /// The call is interrupted when this closes, as it also does if the server is killed.
    pub(crate) lifeline: Option<PipeWriter>,
    pub(crate) record: JoinHandle<io::Result<Value>>,
}

impl Call {
    pub(crate) fn start(self, executable: &Path, ticket: &str) -> io::Result<Started> {
        let (input, lifeline): (Stdio, _) = match self.input {
            // Through a pipe, our death would look like the end of the input.
            Some(text) => {
                let mut file = tempfile::tempfile()?;
                file.write_all(text.as_bytes()).and_then(|()| file.rewind())?;
                (file.into(), None)
            }
            None => io::pipe().map(|(reader, writer)| (reader.into(), Some(writer)))?,
        };
        let mut command = Command::new(executable);
        command.args([ticket, "--json"]).args(self.arguments).stdin(input).stdout(Stdio::piped()).stderr(Stdio::null());
        let child = command.spawn()?;
        let record = tokio::task::spawn_blocking(|| {
            let output = child.wait_with_output()?;
            serde_json::from_slice(&output.stdout)
                .map_err(|_| io::Error::other(format!("it left no record ({})", output.status)))
        });
        Ok(Started { lifeline, record })
    }
}
