//! Making one call as a process of its own.

use std::io::{self, PipeWriter, Seek, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};

use serde_json::Value;
use tokio::task::JoinHandle;

use crate::open_heap::{Answers, OpenHeap};

/// A command line, after the program's name.
pub(crate) struct Call {
    pub(crate) arguments: Vec<String>,
    /// A call that has input is short, and is never interrupted.
    pub(crate) input: Option<String>,
    /// It is a question about one heap, which stays open for the next.
    pub(crate) keeps_heap_open: bool,
}

pub(crate) struct Started {
    /// The call is interrupted when this closes, as it also does if the server is killed.
    pub(crate) lifeline: Option<PipeWriter>,
    /// With the process, if that has a heap open.
    pub(crate) record: JoinHandle<io::Result<(Value, Option<Answers>)>>,
}

impl Call {
    pub(crate) fn start(
        self,
        executable: &Path,
        ticket: &str,
        open_heap: &Mutex<Option<OpenHeap>>,
    ) -> io::Result<Started> {
        if self.keeps_heap_open {
            let earlier = open_heap.lock().unwrap_or_else(PoisonError::into_inner).take();
            let asked = earlier.and_then(|earlier| earlier.ask_again(&self.arguments));
            let OpenHeap { input, process } =
                asked.map_or_else(|| OpenHeap::start(executable, ticket, &self.arguments), Ok)?;
            return Ok(Started { lifeline: Some(input), record: process.next() });
        }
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
                .map(|record| (record, None))
                .map_err(|_| io::Error::other(format!("it left no record ({})", output.status)))
        });
        Ok(Started { lifeline, record })
    }
}
