//! Containing a command in a process group, which is all that macOS has.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::{io, mem};

use super::table::Entry;
use crate::supervise::Ending;
pub use crate::supervise::watched::{Output, Tree};
use crate::unix::checked;
pub use crate::unix::host::platform;
pub use crate::unix::interrupts::Interrupts;
pub(crate) use crate::unix::interrupts::first_signal;
pub(crate) use crate::unix::program::find_program;

/// Kills the group that it is told of when its input closes, as that does if we die.
const GUARD: &str = r#"read group || exit; read never; kill -s KILL -- "-$group""#;

pub(crate) struct Container {
    /// It is reaped last, so that until then no other group can have its id.
    command: Child,
    guard: Child,
}

impl Container {
    /// A descendant that left the group and lost its parent cannot be found.
    pub(crate) const IS_TIGHT: bool = false;

    pub(crate) fn start(mut command: Command) -> io::Result<Self> {
        let mut guard = Command::new("/bin/sh");
        guard.args(["-c", GUARD]).env_clear().stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut guard = guard.process_group(0).spawn()?;
        // SAFETY: `setsid` is async-signal-safe, and so is reading its error.
        let command = unsafe { command.pre_exec(|| checked(libc::setsid()).map(drop)) }.spawn();
        let mut container = Self { command: command.inspect_err(|_| drop(guard.wait()))?, guard };
        let group = format!("{}\n", container.pid());
        container.guard.stdin.iter_mut().try_for_each(|input| io::Write::write_all(input, group.as_bytes()))?;
        Ok(container)
    }

    pub(crate) fn pid(&self) -> u32 {
        self.command.id()
    }

    /// None while the command itself runs.
    pub(crate) fn ending(&self) -> Option<Ending> {
        // SAFETY: `siginfo_t` is plain data, which `waitid` either fills or leaves zeroed.
        let info = unsafe {
            let mut info: libc::siginfo_t = mem::zeroed();
            libc::waitid(libc::P_PID, self.pid(), &mut info, libc::WEXITED | libc::WNOHANG | libc::WNOWAIT);
            info
        };
        match info.si_code {
            libc::CLD_EXITED => Some(Ending::Exited { code: info.si_status as u32 }),
            libc::CLD_KILLED | libc::CLD_DUMPED => Some(Ending::Signalled { signal: info.si_status as u8 }),
            _ => None,
        }
    }

    /// The living among the group and the command's descendants.
    fn members(&self) -> Vec<u32> {
        let family = crate::family(self.pid());
        let is_member = |entry: &Entry| entry.group == self.pid() || family.contains(&entry.pid);
        Entry::all()
            .into_iter()
            .filter(|entry| is_member(entry) && !entry.listing.has_exited)
            .map(|entry| entry.pid)
            .collect()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.members().is_empty()
    }

    /// Returns how many processes there were.
    pub(crate) fn kill(&self) -> u32 {
        let members = self.members();
        for target in members.iter().map(|&pid| pid as libc::pid_t).chain([-(self.pid() as libc::pid_t)]) {
            // SAFETY: it takes integers.
            unsafe { libc::kill(target, libc::SIGKILL) };
        }
        members.len() as u32
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.guard.wait();
        let _ = self.command.try_wait();
    }
}
