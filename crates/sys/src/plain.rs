//! The answers of a system that lacks what Linux has.

use std::path::PathBuf;

/// None is needed, because a process's start time is a date.
pub fn boot_id() -> Option<String> {
    None
}

pub fn pid_namespace() -> Option<u64> {
    None
}

pub fn ptrace_scope() -> Option<u8> {
    None
}

/// A path that starts this program again. If the system does not say, starting it fails.
pub fn own_executable() -> PathBuf {
    std::env::current_exe().unwrap_or_default()
}

pub fn writers(_: &std::fs::File) -> crate::files::Writers {
    crate::files::Writers::Possible
}

/// The temporary folder is the user's own on these systems. The files are few and empty, so they can stay.
pub(crate) fn turn_file(subject: crate::turn::Subject) -> std::io::Result<std::fs::File> {
    let name = match subject {
        crate::turn::Subject::Process(pid) => (pid % 61).to_string(),
        crate::turn::Subject::Ports => "ports".to_owned(),
    };
    std::fs::File::create(std::env::temp_dir().join(format!("firsthand-turn-{name}")))
}

pub(crate) mod room {
    use crate::room::{Bound, Room};

    pub(crate) fn under_each_bound(_pid: u32) -> Vec<Room> {
        crate::available_memory().map(|bytes| Room { bytes, bound: Bound::Machine }).into_iter().collect()
    }

    pub fn resident_bytes(_pid: u32) -> Option<u64> {
        None
    }

    pub fn is_in_memory(_: &std::path::Path) -> bool {
        false
    }

    pub fn volunteer_to_be_killed() {}
}

impl crate::Process {
    pub fn own_id(&self) -> u32 {
        self.pid()
    }

    pub fn path_in_its_root(&self, path: &std::path::Path) -> PathBuf {
        path.to_owned()
    }

    pub fn shares_our_network(&self) -> bool {
        true
    }
}
