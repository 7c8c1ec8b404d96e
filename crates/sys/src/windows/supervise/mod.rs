//! Containing a command in a job.

mod interrupts;
mod program;

use std::io;
use std::os::windows::io::AsRawHandle;
use std::process::{Child, Command};

pub use interrupts::Interrupts;
pub(crate) use interrupts::first_signal;
pub(crate) use program::find_program;
use windows_sys::Win32::System::Threading::GetExitCodeProcess;

use super::calls::has_exited;
pub use super::host::platform;
use super::job::Job;
use crate::supervise::Ending;
pub use crate::supervise::watched::{Output, Tree};

pub(crate) struct Container {
    job: Job,
    command: Child,
}

impl Container {
    /// The job allows no process to break away.
    pub(crate) const IS_TIGHT: bool = true;

    pub(crate) fn start(command: Command) -> io::Result<Self> {
        Job::start(command).map(|(job, command)| Self { job, command })
    }

    pub(crate) fn pid(&self) -> u32 {
        self.command.id()
    }

    /// None while the command itself runs.
    pub(crate) fn ending(&self) -> Option<Ending> {
        let mut code = 0;
        // SAFETY: the handle is open, and the call writes one integer.
        (has_exited(&self.command) && unsafe { GetExitCodeProcess(self.command.as_raw_handle(), &mut code) } != 0)
            .then_some(Ending::Exited { code })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.job.population() == Some(0)
    }

    /// Returns how many processes there were.
    pub(crate) fn kill(&self) -> u32 {
        let population = self.job.population().unwrap_or(0);
        self.job.kill();
        population
    }
}
