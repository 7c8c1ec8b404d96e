//! How much more memory a process can take before it fails or is killed.

use std::fmt;

pub use crate::native::room::{is_in_memory, resident_bytes, volunteer_to_be_killed};

/// What a process would run into first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Bound {
    Machine,
    ControlGroup,
    DataLimit,
    AddressLimit,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Room {
    pub bytes: u64,
    pub bound: Bound,
}

impl Room {
    /// For what the process allocates itself.
    pub fn of(pid: u32) -> Option<Self> {
        Self::least(pid, |_| true)
    }

    /// For a file that the process writes into memory, which its own resource limits do not count.
    pub fn for_files_of(pid: u32) -> Option<Self> {
        Self::least(pid, |bound| matches!(bound, Bound::Machine | Bound::ControlGroup))
    }

    fn least(pid: u32, counts: impl Fn(Bound) -> bool) -> Option<Self> {
        crate::native::room::under_each_bound(pid)
            .into_iter()
            .filter(|room| counts(room.bound))
            .min_by_key(|room| room.bytes)
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Machine => "the machine's free memory",
            Self::ControlGroup => "its cgroup's memory limit",
            Self::DataLimit => "its data limit (ulimit -d)",
            Self::AddressLimit => "its address-space limit (ulimit -v)",
        })
    }
}
