//! A helper has pipes as its standard input and output. The first thing to come in is its loan's handle.

use std::fs::File;
use std::io::{self, ErrorKind, PipeWriter, Read, Write};
use std::os::windows::io::{AsHandle, AsRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;
use std::{ptr, thread};

use windows_sys::Win32::Foundation::{DUPLICATE_SAME_ACCESS, DuplicateHandle, GetHandleInformation};
use windows_sys::Win32::System::Diagnostics::Debug::{SEM_FAILCRITICALERRORS, SEM_NOGPFAULTERRORBOX, SetErrorMode};
use windows_sys::Win32::System::LibraryLoader::{LOAD_LIBRARY_SEARCH_SYSTEM32, SetDefaultDllDirectories};
use windows_sys::Win32::System::Threading::{CREATE_NEW_PROCESS_GROUP, GetCurrentProcess};

use super::calls::{owned, succeeded};
use super::job::Job;
use super::process::read_memory;

/// An open file, or the memory of a process, for a helper to read.
#[derive(Debug)]
pub struct Loan(pub(super) OwnedHandle);

impl Loan {
    pub fn of_file(file: &File) -> io::Result<Self> {
        file.as_handle().try_clone_to_owned().map(Self)
    }

    pub fn into_file(self) -> File {
        self.0.into()
    }

    /// Fills `buffer` from `address`, if the loan is of a process's memory.
    pub fn read_memory(&self, address: u64, buffer: &mut [u8]) -> io::Result<()> {
        read_memory(&self.0, address, buffer)
    }
}

/// Bytes to and from a helper. A pipe has no time limit, so a thread does the reading.
#[derive(Debug)]
pub struct Channel {
    requests: PipeWriter,
    answers: Receiver<Vec<u8>>,
    unread: io::Cursor<Vec<u8>>,
    patience: Duration,
    _dies_with_us: Job,
}

impl Read for Channel {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unread.position() == self.unread.get_ref().len() as u64 {
            match self.answers.recv_timeout(self.patience) {
                Err(RecvTimeoutError::Timeout) => return Err(ErrorKind::TimedOut.into()),
                more => self.unread = io::Cursor::new(more.unwrap_or_default()),
            }
        }
        self.unread.read(buffer)
    }
}

impl Write for Channel {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.requests.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A read from the channel fails with `TimedOut` after `patience`.
pub fn start(mut command: Command, loan: Loan, patience: Duration) -> io::Result<(Child, Channel)> {
    let ((stdin, mut requests), (mut output, stdout)) = (io::pipe()?, io::pipe()?);
    command.stdin(stdin).stdout(stdout).stderr(Stdio::null());
    let (job, child) = Job::start(command)?;
    let (ours, helper, mut theirs) = (loan.0.as_raw_handle(), child.as_raw_handle(), ptr::null_mut());
    // SAFETY: both handles are open, and the new one is used only in the helper.
    succeeded(unsafe { DuplicateHandle(GetCurrentProcess(), ours, helper, &mut theirs, 0, 0, DUPLICATE_SAME_ACCESS) })?;
    requests.write_all(&(theirs as usize).to_ne_bytes())?;

    let (sender, answers) = mpsc::channel();
    thread::Builder::new().spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(length @ 1..) = output.read(&mut buffer)
            && sender.send(buffer[..length].to_vec()).is_ok()
        {}
    })?;
    Ok((child, Channel { requests, answers, unread: io::Cursor::default(), patience, _dies_with_us: job }))
}

/// The helper's side of [`start`]. From here on it dies quietly if it crashes, and what a library needs
/// is looked for only among the system's own, never in the working folder or on `PATH`.
pub fn report_for_duty() -> io::Result<(Loan, impl Read, impl Write)> {
    // SAFETY: both calls take integers and change only this process's own attributes.
    unsafe {
        SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
        succeeded(SetDefaultDllDirectories(LOAD_LIBRARY_SEARCH_SYSTEM32))?;
    }
    let mut requests = File::from(io::stdin().as_handle().try_clone_to_owned()?);
    let mut lent = [0; size_of::<usize>()];
    requests.read_exact(&mut lent)?;
    let lent = usize::from_ne_bytes(lent) as _;
    // SAFETY: it is checked to be open, and `start` made it for this call alone.
    let loan = unsafe { succeeded(GetHandleInformation(lent, &mut 0)).and_then(|()| owned(lent)) }?;
    Ok((Loan(loan), requests, File::from(io::stdout().as_handle().try_clone_to_owned()?)))
}

/// For a helper that cleans up after us. It does not get the console's Ctrl-C.
pub fn outlasting_us(command: &mut Command) -> &mut Command {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP)
}
