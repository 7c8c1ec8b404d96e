//! Which command to start, and how.

use std::env;
use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind, PipeWriter};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Interrupts, Output, Tree};
use crate::native::supervise::find_program;

/// A command to start. No shell ever sees it, not even for a script without a `#!` line.
/// The exceptions are such a script on macOS, and a Windows batch file, which only `cmd.exe` can run.
pub struct Launch<'a> {
    /// The file to execute, from `folder` unless it is absolute.
    pub program: PathBuf,
    pub argv: Vec<OsString>,
    pub folder: &'a Path,
    pub environment: Vec<(OsString, OsString)>,
    /// Whether standard input is a pipe and not empty.
    pub has_input: bool,
    /// It holds even while the caller is blocked, and on Linux while this process is stopped.
    pub timeout: Option<Duration>,
    /// How long descendants may take to finish by themselves after the command has exited.
    pub linger: Duration,
    /// Whether descendants that hold its output count as the command, until [`Tree::output_has_closed`].
    pub waits_for_output: bool,
    pub interrupts: Option<&'a Interrupts>,
}

#[derive(Debug)]
pub struct Supervised {
    pub tree: Tree,
    pub input: Option<PipeWriter>,
    pub output: Output,
}

impl<'a> Launch<'a> {
    /// Finds the program on our `PATH`. It has our environment, no input and no time limit.
    pub fn new(argv: &[impl AsRef<OsStr>], folder: &'a Path) -> io::Result<Self> {
        let argv: Vec<OsString> = argv.iter().map(|argument| argument.as_ref().to_owned()).collect();
        Ok(Self {
            program: find_program(argv.first().ok_or(ErrorKind::InvalidInput)?, folder)?,
            argv,
            folder,
            environment: env::vars_os().collect(),
            has_input: false,
            timeout: None,
            linger: Duration::ZERO,
            waits_for_output: false,
            interrupts: None,
        })
    }
}

/// Windows ignores case in the names of environment variables.
pub fn is_same_variable(a: impl AsRef<OsStr>, b: impl AsRef<OsStr>) -> bool {
    if cfg!(windows) { a.as_ref().eq_ignore_ascii_case(b) } else { a.as_ref() == b.as_ref() }
}
