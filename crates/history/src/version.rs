//! A file's name in a checkout, and what it holds at one moment.

use std::fmt;
use std::path::{Path, PathBuf};

use firsthand_sys::paths::{below, from_bytes};
use firsthand_workspace::STATE_FOLDER;
use serde::{Deserialize, Serialize};
use sha1::{Digest, Sha1};

/// A path from a checkout's root, as git prints it. It need not be UTF-8.
#[derive(Debug, Default, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "Spelling", into = "Spelling")]
pub struct Name(Vec<u8>);

/// Text where it can be, so that a person can read the log.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Spelling {
    Text(String),
    Bytes(Vec<u8>),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Version {
    Absent,
    /// The bytes are in our store, or in git's.
    Content {
        /// As git names a blob, so that a version can be compared with a commit's without reading either.
        id: String,
        /// As in `st_mode`, with the kind of file.
        mode: u32,
        /// How much room it takes in our store. It is 0 for one that only git has.
        stored_bytes: u64,
    },
    /// It was too large, or could not be read or stored. Its stamp still shows when it changes.
    Unkept {
        bytes: u64,
        stamp: u64,
    },
}

pub(crate) const LINK: u32 = 0o120_000;
pub(crate) const PLAIN_FILE: u32 = 0o100_644;
const KIND_BITS: u32 = 0o170_000;
const EXECUTABLE_BIT: u32 = if cfg!(windows) { 0 } else { 0o100 };

/// The id that git gives these bytes.
pub fn blob_id(bytes: &[u8]) -> String {
    format!("{:x}", Sha1::new().chain_update(format!("blob {}\0", bytes.len())).chain_update(bytes).finalize())
}

pub(crate) fn is_link(mode: u32) -> bool {
    mode & KIND_BITS == LINK
}

impl Name {
    /// None for a path that leaves the root, or is in git's or the gate's state.
    pub(crate) fn new(bytes: &[u8]) -> Option<Self> {
        let is_barred = |part: &[u8]| {
            ["", ".", "..", STATE_FOLDER].iter().any(|barred| part.eq_ignore_ascii_case(barred.as_bytes()))
        };
        let mut parts = bytes.split(|&byte| byte == b'/').peekable();
        // The `.git` of a repository that lies inside is work like any other.
        let is_own_git = parts.peek().is_some_and(|first| first.eq_ignore_ascii_case(b".git"));
        (!is_own_git && !parts.any(is_barred)).then(|| Self(bytes.to_owned()))
    }

    pub(crate) fn within(root: &Path, path: &Path) -> Option<Self> {
        let parts: Vec<_> = below(root, path)?.iter().map(|part| part.as_encoded_bytes()).collect();
        Self::new(&parts.join(&b'/'))
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn under(&self, root: &Path) -> PathBuf {
        root.join(from_bytes(&self.0))
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&String::from_utf8_lossy(&self.0))
    }
}

impl From<Spelling> for Name {
    fn from(spelling: Spelling) -> Self {
        match spelling {
            Spelling::Text(text) => Self(text.into_bytes()),
            Spelling::Bytes(bytes) => Self(bytes),
        }
    }
}

impl From<Name> for Spelling {
    fn from(name: Name) -> Self {
        String::from_utf8(name.0).map_or_else(|error| Self::Bytes(error.into_bytes()), Self::Text)
    }
}

impl Version {
    /// From the mode and id that git prints. None for a submodule.
    pub(crate) fn in_git(mode: &[u8], id: &[u8]) -> Option<Self> {
        match u32::from_str_radix(str::from_utf8(mode).ok()?, 8).ok()? {
            0 => Some(Self::Absent),
            0o160_000 | 0o040_000 => None,
            mode => Some(Self::Content { id: String::from_utf8_lossy(id).into_owned(), mode, stored_bytes: 0 }),
        }
    }

    pub fn id(&self) -> Option<&str> {
        if let Self::Content { id, .. } = self { Some(id) } else { None }
    }

    pub(crate) fn stored_bytes(&self) -> u64 {
        if let Self::Content { stored_bytes, .. } = self { *stored_bytes } else { 0 }
    }

    /// As git would judge it: by the bytes, the kind of file, and whether it is executable.
    pub fn is_same_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Content { id, mode, .. }, Self::Content { id: other_id, mode: other_mode, .. }) => {
                id == other_id && (mode ^ other_mode) & (KIND_BITS | EXECUTABLE_BIT) == 0
            }
            _ => self == other,
        }
    }

    pub fn is_kept(&self) -> bool {
        !matches!(self, Self::Unkept { .. })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_the_one_that_git_gives() {
        assert_eq!(blob_id(b"hello\n"), "ce013625030ba8dba906f756967f9e9ca394464a");
    }

    #[test]
    fn a_name_stays_inside_the_checkout_and_out_of_its_state() {
        let names = ["a/b", ".github/x", "../a", "/a", ".git/config", ".GIT", ".firsthand/leases", "a/"];
        assert_eq!(
            names.map(|name| Name::new(name.as_bytes()).is_some()),
            [true, true, false, false, false, false, false, false]
        );
    }
}
