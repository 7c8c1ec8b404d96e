//! What an adapter reports. Every platform's facts exist everywhere, so that they can be judged anywhere.

use std::collections::BTreeMap;
use std::time::SystemTime;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Platform {
    Linux,
    Windows,
}

/// Where a new file would be created, and by whom.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Host {
    Linux,
    Windows {
        file_system: String,
        /// The `TokenOwner` SID, which a new file gets.
        default_owner: Vec<u8>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Regular,
    Folder,
    /// A symbolic link, or any reparse point.
    Link,
    /// A pipe, socket or device.
    Special,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Status {
    pub kind: Kind,
    /// The volume, and the file's number on it.
    pub identity: (u64, u64),
    pub size: u64,
    pub modified: SystemTime,
    pub links: u64,
    /// Its owner may not write to it.
    pub is_read_only: bool,
    /// Its path as the system spells it, where a file answers to other spellings too.
    pub spelling: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Security {
    Posix(Posix),
    /// A self-relative security descriptor with the owner and the DACL.
    Windows(Vec<u8>),
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Posix {
    pub owner: u32,
    pub group: u32,
    /// The permission, set-id and sticky bits.
    pub mode: u32,
    /// Those that a user sets with `chattr`, and not those that describe the layout on disk.
    pub flags: u32,
    /// The extended attributes, of which the ACL is one.
    pub attributes: BTreeMap<Vec<u8>, Vec<u8>>,
}

/// Whether any process has a file open for writing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Writers {
    Absent,
    Present,
    /// The system does not tell.
    Unknown,
}
