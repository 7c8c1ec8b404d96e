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
