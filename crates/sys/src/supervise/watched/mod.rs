//! Supervision by a thread of this process, for a system that has no subreapers.
//!
//! The system's `Container` holds the command's processes, and ends them if this process dies.

mod output;
mod tree;

use std::io;
use std::process::{Command, Stdio};
use std::sync::Arc;

pub use output::Output;
pub use tree::Tree;

use super::{Launch, Supervised};
use crate::native::supervise::Container;

impl Launch<'_> {
    pub fn start(self) -> io::Result<Supervised> {
        let (stdin, input): (Stdio, _) = match self.has_input {
            true => io::pipe().map(|(reader, writer)| (reader.into(), Some(writer)))?,
            false => (Stdio::null(), None),
        };
        let ((stdout_reader, stdout), (stderr_reader, stderr)) = (io::pipe()?, io::pipe()?);
        let mut command = Command::new(std::path::absolute(self.folder.join(&self.program))?);
        command.args(self.argv.iter().skip(1)).current_dir(self.folder).env_clear().envs(self.environment);
        command.stdin(stdin).stdout(stdout).stderr(stderr);

        let (output, announce_end) = Output::of([stdout_reader, stderr_reader])?;
        let limits = tree::Limits {
            timeout: self.timeout,
            linger: self.linger,
            is_output_open: Arc::new(self.waits_for_output.into()),
            is_interruptible: self.interrupts.is_some(),
        };
        Ok(Supervised { tree: Tree::watch(Container::start(command)?, limits, announce_end)?, input, output })
    }
}
