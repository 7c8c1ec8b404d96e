//! Starting a command under supervision.

use std::env;
use std::ffi::{CString, OsStr, OsString, c_char};
use std::fs::File;
use std::io::{self, ErrorKind, PipeWriter};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::ptr;
use std::time::Duration;

use super::calls::{NO_FILE, checked};
use super::keeper::{self, Plan};
use super::{Interrupts, Output, Tree};

/// A command to start. No shell ever sees it, not even for a script without a `#!` line.
pub struct Launch<'a> {
    /// The file to execute, from `folder` unless it is absolute.
    pub program: PathBuf,
    pub argv: Vec<OsString>,
    pub folder: &'a Path,
    pub environment: Vec<(OsString, OsString)>,
    /// Whether standard input is a pipe and not `/dev/null`.
    pub has_input: bool,
    /// It holds even while this process is stopped or blocked.
    pub timeout: Option<Duration>,
    /// How long descendants may take to finish by themselves after the command has exited.
    pub linger: Duration,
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
            interrupts: None,
        })
    }

    pub fn start(self) -> io::Result<Supervised> {
        let argv = self.argv.iter().map(c_string).collect::<io::Result<Vec<_>>>()?;
        let variables = self.environment.iter().map(|(name, value)| c_string([&**name, value].join("=".as_ref())));
        let variables = variables.collect::<io::Result<Vec<_>>>()?;

        let (stdin, input): (OwnedFd, _) = if self.has_input {
            io::pipe().map(|(reader, writer)| (reader.into(), Some(writer)))?
        } else {
            (File::open("/dev/null")?.into(), None)
        };
        let ((stdout_reader, stdout), (stderr_reader, stderr)) = (io::pipe()?, io::pipe()?);
        let (socket, keepers_socket) = UnixStream::pair()?;
        let output = Output::new([stdout_reader, stderr_reader], socket.try_clone()?);
        let backstop = keeper::start(&Plan {
            program: c_string(&self.program)?,
            argv: &null_terminated(&argv),
            environment: &null_terminated(&variables),
            folder: c_string(self.folder)?,
            streams: [stdin, stdout.into(), stderr.into()],
            socket: keepers_socket,
            alarm: self.interrupts.map_or(NO_FILE, |interrupts| interrupts.alarm),
            timeout: self.timeout,
            linger: self.linger,
        })?;
        Ok(Supervised { tree: Tree::started(backstop, socket, self.interrupts.is_some())?, input, output })
    }
}

/// As `execvp` would from `folder`.
fn find_program(name: &OsStr, folder: &Path) -> io::Result<PathBuf> {
    if name.as_bytes().contains(&b'/') {
        return Ok(name.into());
    }
    let mut failure = io::Error::new(ErrorKind::NotFound, "it is in no folder on PATH");
    for place in env::split_paths(&env::var_os("PATH").unwrap_or("/bin:/usr/bin".into())) {
        let program = place.join(name);
        let file = folder.join(&program);
        if file.is_file() {
            let file = c_string(file)?;
            // SAFETY: the path ends in a NUL.
            match checked(unsafe { libc::faccessat(libc::AT_FDCWD, file.as_ptr(), libc::X_OK, libc::AT_EACCESS) }) {
                Ok(_) => return Ok(program),
                Err(error) => failure = error,
            }
        }
    }
    Err(failure)
}

fn c_string(text: impl AsRef<OsStr>) -> io::Result<CString> {
    Ok(CString::new(text.as_ref().as_bytes())?)
}

fn null_terminated(strings: &[CString]) -> Vec<*const c_char> {
    strings.iter().map(|string| string.as_ptr()).chain([ptr::null()]).collect()
}
