//! What every system says about a process, in the same terms.

use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::PathBuf;

/// Why a process could not be read or paused.
#[derive(Debug, thiserror::Error)]
pub enum AttachError {
    #[error("it does not exist, or has exited")]
    Gone,
    #[error("{0}")]
    Refused(io::Error),
    #[error("{} is already tracing it", tracer.map_or("a debugger".to_owned(), |pid| format!("process {pid}")))]
    AlreadyTraced { tracer: Option<u32> },
    #[error("its thread {thread} did not stop")]
    DidNotStop { thread: u32 },
    #[error("{0}")]
    Io(io::Error),
}

impl From<io::Error> for AttachError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::NotFound => Self::Gone,
            ErrorKind::PermissionDenied => Self::Refused(error),
            _ if error.raw_os_error() == Some(crate::native::NO_SUCH_PROCESS) => Self::Gone,
            _ => Self::Io(error),
        }
    }
}

/// What the process table has for a process.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Listing {
    /// 0 if it has none.
    pub parent: u32,
    /// In the system's own unit. It tells the process from another that has its id later.
    pub started: u64,
    pub has_exited: bool,
}

/// A part of a file that is mapped into a process. On Windows it is a whole module.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mapping {
    pub addresses: Range<u64>,
    pub file_offset: u64,
    pub path: PathBuf,
}

/// The general registers of x64 in the order of their encodings, from `rax` to `r15`, and then `rip`.
/// A Windows `CONTEXT` has them so.
pub type Registers = [u64; 17];

/// A stopped thread.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Thread {
    /// The id that the process itself sees, which differs from ours in a container.
    pub id: u32,
    pub registers: Registers,
}

impl Thread {
    /// From the kernel's `user_regs_struct`, which core files also hold.
    pub fn of_linux(id: u32, registers: &[u64; 27]) -> Self {
        let order = [10, 11, 12, 5, 19, 4, 13, 14, 9, 8, 7, 6, 3, 2, 1, 0, 16];
        Self { id, registers: order.map(|index| registers[index]) }
    }
}

/// Windows has only `User1`, as the routine that Node publishes in its place.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Signal {
    Quit,
    Terminate,
    User1,
}

impl crate::Process {
    /// From the environment that it was started with.
    pub fn variable(&self, name: &str) -> Option<String> {
        self.environment().iter().find_map(|entry| {
            let (_, value) =
                entry.split_once('=').filter(|(found, _)| crate::supervise::is_same_variable(found, name))?;
            Some(value.to_owned())
        })
    }
}

/// A process and its descendants, each before its children.
pub fn family(pid: u32) -> Vec<u32> {
    let mut others = crate::native::pids_and_parents();
    let (mut family, mut visited) = (vec![pid], 0);
    while let Some(&parent) = family.get(visited) {
        family.extend(others.extract_if(.., |other| other.1 == parent).map(|(child, _)| child));
        visited += 1;
    }
    family
}
