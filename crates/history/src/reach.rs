//! Which files a call could change, and which of a checkout's files are uncommitted.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use firsthand_sys::paths::{below, from_bytes};
use firsthand_workspace::Checkout;
use firsthand_workspace::time::Moment;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::generated::is_dependency_folder;
use crate::{History, Name, Version, git};

/// Of the ignored files in the folders that one call names, this many are kept.
const MAX_IGNORED_FILES: usize = 5000;
/// Outside git every file is uncommitted, and a workspace with more is not watched as a whole.
const MAX_FILES_OUTSIDE_GIT: usize = 20_000;

#[derive(Debug, Default, Clone, Serialize, Deserialize)]
pub struct Reach {
    /// The files that the call is known to write.
    pub written: BTreeSet<Name>,
    /// The files that are looked at by name, even if git ignores them.
    pub named: BTreeSet<Name>,
    /// Whether git is asked for every uncommitted file too.
    pub is_whole_tree: bool,
}

/// What git says of a checkout at one moment. It is asked before the ledger is locked, since that may take a while.
#[derive(Debug)]
pub struct Listing {
    pub(crate) started: Moment,
    pub(crate) commit: Option<String>,
    pub(crate) files: io::Result<BTreeMap<Name, Listed>>,
}

/// A file that is untracked, or differs from the last commit.
#[derive(Debug)]
pub(crate) struct Listed {
    pub(crate) committed: Version,
    /// What the index has, if that is not what the commit has.
    pub(crate) staged: Option<Version>,
}

impl Reach {
    pub fn is_empty(&self) -> bool {
        self.named.is_empty() && !self.is_whole_tree
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.named.extend(other.named.iter().cloned());
        self.is_whole_tree |= other.is_whole_tree;
    }
}

impl History {
    pub fn list(&self) -> Listing {
        let (started, mut files) = (Moment::now(), BTreeMap::new());
        let commit = match &self.checkout {
            Some(checkout) if self.root.exists() => git::status(checkout, b"", 0, &mut files),
            _ => {
                let untracked = |name| (name, Listed { committed: Version::Absent, staged: None });
                files.extend(self.files_in(&self.root).take(MAX_FILES_OUTSIDE_GIT + 1).map(untracked));
                let cause = format!("it is in no git repository, and has more than {MAX_FILES_OUTSIDE_GIT} files");
                if files.len() > MAX_FILES_OUTSIDE_GIT { Err(io::Error::other(cause)) } else { Ok(None) }
            }
        };
        match commit {
            Ok(commit) => Listing { started, commit, files: Ok(files) },
            Err(error) => Listing { started, commit: None, files: Err(error) },
        }
    }

    /// The files in a folder that no listing has, but for installed dependencies and caches.
    pub fn unlisted_files_in(&self, folder: &Path) -> Vec<Name> {
        let folder = if below(folder, &self.root).is_some() { &self.root } else { folder };
        let own = self.checkout.as_ref().filter(|own| Checkout::around(folder).as_ref() == Some(own));
        let starts: Vec<PathBuf> = match own.and_then(|own| git::ignored_in(own, folder).ok()) {
            Some(ignored) => {
                ignored.iter().map(|path| self.root.join(from_bytes(path)).components().collect()).collect()
            }
            None => vec![folder.to_owned()],
        };
        let inside = starts.iter().map(|start| if start.starts_with(folder) { start } else { folder });
        inside.flat_map(|start| self.files_in(start)).take(MAX_IGNORED_FILES).collect()
    }

    fn files_in(&self, start: &Path) -> impl Iterator<Item = Name> {
        let is_searched = |entry: &walkdir::DirEntry| {
            !entry.file_type().is_dir() || entry.path() == self.root || !is_dependency_folder(entry.path())
        };
        let entries = WalkDir::new(start).follow_root_links(false).into_iter().filter_entry(is_searched).flatten();
        entries.filter(|entry| !entry.file_type().is_dir()).filter_map(|entry| self.name_of(entry.path()))
    }
}
