//! A helper gets its loan as standard input, and a socket as standard output.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

/// An open file, or the memory of a process, for a helper to read.
#[derive(Debug)]
pub struct Loan(File);

impl Loan {
    pub fn of_file(file: &File) -> io::Result<Self> {
        file.try_clone().map(Self)
    }

    pub fn into_file(self) -> File {
        self.0
    }

    /// Fills `buffer` from `address`, if the loan is of a process's memory.
    pub fn read_memory(&self, address: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.0.read_exact_at(buffer, address)
    }
}

/// Bytes to and from a helper.
pub type Channel = UnixStream;

/// A read from the channel fails with `WouldBlock` or `TimedOut` after `patience`.
pub fn start(mut command: Command, loan: Loan, patience: Duration) -> io::Result<(Child, Channel)> {
    let (channel, theirs) = UnixStream::pair()?;
    channel.set_read_timeout(Some(patience))?;
    channel.set_write_timeout(Some(patience))?;
    // A helper that Ctrl-Z suspended would keep us waiting, with the target paused.
    command.process_group(0);
    Ok((command.stdin(loan.0).stdout(OwnedFd::from(theirs)).stderr(Stdio::null()).spawn()?, channel))
}

/// The helper's side of [`start`]. From here on it dies with its parent, and quietly if it crashes.
pub fn report_for_duty() -> io::Result<(Loan, impl Read, impl Write)> {
    crate::native::become_disposable();
    let loan = Loan(io::stdin().as_fd().try_clone_to_owned()?.into());
    let channel = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    Ok((loan, channel.try_clone()?, channel))
}

/// For a helper that cleans up after us. It ignores the signals that a terminal or a service manager sends to us both.
pub fn outlasting_us(command: &mut Command) -> &mut Command {
    let ignore = || {
        for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM] {
            // SAFETY: ignoring a signal installs no code.
            unsafe { libc::signal(signal, libc::SIG_IGN) };
        }
        Ok(())
    };
    // SAFETY: `signal` may be called between `fork` and `exec`.
    unsafe { command.process_group(0).pre_exec(ignore) }
}
