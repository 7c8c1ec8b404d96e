//! Starting a command under supervision.

use std::ffi::{CString, c_char};
use std::fs::File;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::{io, ptr};

use super::calls::NO_FILE;
use super::keeper::{self, Plan};
use super::{Output, Tree, alarm};
use crate::supervise::{Launch, Supervised};
use crate::unix::program::c_string;

impl Launch<'_> {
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
            alarm: self.interrupts.and_then(|_| alarm::file()).unwrap_or(NO_FILE),
            timeout: self.timeout,
            linger: self.linger,
            waits_for_output: self.waits_for_output,
        })?;
        Ok(Supervised { tree: Tree::started(backstop, socket, self.interrupts.is_some())?, input, output })
    }
}

fn null_terminated(strings: &[CString]) -> Vec<*const c_char> {
    strings.iter().map(|string| string.as_ptr()).chain([ptr::null()]).collect()
}
