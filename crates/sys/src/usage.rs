//! What a process holds besides its heap: descriptors, threads and memory.

use std::ops::Range;

#[cfg(target_os = "linux")]
pub use crate::native::usage::program_name;

/// What an open descriptor refers to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum DescriptorKind {
    File,
    Socket,
    Pipe,
    /// One that watches files for changes.
    Watcher,
    Other,
}

impl DescriptorKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::File => "file",
            Self::Socket => "socket",
            Self::Pipe => "pipe",
            Self::Watcher => "watcher",
            Self::Other => "other",
        }
    }
}

/// A run of addresses that no file backs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MemoryArea {
    pub addresses: Range<u64>,
    /// False for addresses that are only reserved.
    pub is_accessible: bool,
    /// Whether a forked child would not get it, which is how V8 marks its own pages.
    pub is_kept_from_children: bool,
    /// In memory or in swap.
    pub used_bytes: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Usage {
    pub descriptors: Vec<DescriptorKind>,
    pub threads: u64,
    /// In order of address.
    pub memory: Vec<MemoryArea>,
}

#[cfg(not(target_os = "linux"))]
impl crate::Process {
    pub fn usage(&self) -> std::io::Result<Usage> {
        Err(std::io::ErrorKind::Unsupported.into())
    }

    pub fn descriptor_limit(&self) -> Option<u64> {
        None
    }
}

/// The name of the program that a process runs, even if the process may not be read.
#[cfg(not(target_os = "linux"))]
pub fn program_name(_pid: u32) -> Option<String> {
    None
}
