//! A helper process that changes something in a target, and changes it back whatever becomes of us.
//!
//! It answers once, on one line. When its input ends, it cleans up and exits.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::capture::Refusal;
use crate::{HELPER_ARGUMENT, Options};

/// Dropping it has the helper clean up, and waits for that.
pub(crate) struct Janitor(Child);

impl Janitor {
    pub(crate) fn start<T: DeserializeOwned>(options: &Options, role: &str, pid: u32) -> Result<(Self, T), Refusal> {
        let broken = |error: io::Error| Refusal::new(format!("firsthand's helper failed: {error}"), "try again");
        let mut command = Command::new(&options.helper);
        command.args([HELPER_ARGUMENT, role, &pid.to_string(), &options.force.to_string()]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = firsthand_sys::helper::outlasting_us(&mut command).spawn().map_err(broken)?;
        let mut line = String::new();
        let read = child.stdout.take().map_or(Ok(0), |output| BufReader::new(output).read_line(&mut line));
        let answer = read.and_then(|_| Ok(serde_json::from_str::<Result<T, Refusal>>(&line)?));
        match answer.map_err(broken).flatten() {
            Ok(answer) => Ok((Self(child), answer)),
            Err(refusal) if refusal.outlasts_us => Err(refusal),
            Err(refusal) => {
                drop(Self(child));
                Err(refusal)
            }
        }
    }
}

impl Drop for Janitor {
    fn drop(&mut self) {
        // This closes its input first.
        let _ = self.0.wait();
    }
}

/// The helper's one answer. Nobody may be left to hear it.
pub(crate) fn answer<T: Serialize>(answer: Result<T, &Refusal>) {
    if let Ok(line) = serde_json::to_string(&answer) {
        let _ = io::stdout().write_all((line + "\n").as_bytes());
    }
}

/// Returns when the reader is done, or gone.
pub(crate) fn await_dismissal() {
    let _ = io::copy(&mut io::stdin(), &mut io::sink());
}
