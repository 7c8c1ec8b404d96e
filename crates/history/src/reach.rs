//! Which files a call could change, and which of a checkout's files are uncommitted.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use firsthand_sys::paths::{below, from_bytes};
use firsthand_workspace::sealed::{SealedFile, seal};
use firsthand_workspace::time::Moment;
use firsthand_workspace::{Checkout, STATE_FOLDER};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::generated::{is_dependency_folder, looks_generated};
use crate::git::Status;
use crate::objects::OnDisk;
use crate::{History, Name, Version, git};

/// Of the ignored files in the folders that one call names, this many are kept.
const MAX_IGNORED_FILES: usize = 5000;
/// An ignored folder that a script is merely handed may be a data set, which no call should have to wait for.
const MAX_MENTIONED_FILES: usize = 200;
const MAX_MENTIONED_BYTES: u64 = 16 << 20;
const MAX_NESTED_FILES: usize = 2000;
const UNWATCHED: &str = "unwatched";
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
        self.list_into(&mut Status::default())
    }

    /// As [`Self::list`], before a call. It adds to the reach what git's listing leaves out, and a call could destroy:
    /// what is ignored of `mentioned`, but for large folders, `.env*` at the root, and the tracked files that git is told not to watch.
    pub fn list_before(&self, reach: &mut Reach, mentioned: &[Name]) -> Listing {
        let mut status = Status { ignored: mentioned.first().map(|_| Vec::new()), ..Status::default() };
        let listing = self.list_into(&mut status);
        let is_ignored = |name: &&Name| {
            let is_in = |above: &Name| name.under(&self.root).starts_with(above.under(&self.root));
            status.ignored.as_ref().is_none_or(|ignored| ignored.iter().any(is_in))
        };
        let (folders, files): (Vec<_>, Vec<_>) =
            mentioned.iter().filter(is_ignored).partition(|name| name.under(&self.root).is_dir());
        reach.named.extend(files.into_iter().cloned());
        for folder in folders {
            let files = self.few_files_in(folder, MAX_MENTIONED_FILES);
            let sizes =
                files.iter().filter_map(|name| name.under(&self.root).symlink_metadata().ok()).map(|file| file.len());
            if sizes.sum::<u64>() <= MAX_MENTIONED_BYTES {
                reach.named.extend(files.into_iter().filter(|name| !looks_generated(name)));
            }
        }
        // Nearly every project ignores these, and nothing could make them again.
        let at_root = std::fs::read_dir(&self.root).into_iter().flatten().flatten();
        let settings = at_root.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b".env"));
        reach.named.extend(settings.filter_map(|entry| self.name_of(&entry.path())));
        reach.named.extend(self.unwatched_files().unwrap_or_default());
        listing
    }

    fn list_into(&self, status: &mut Status) -> Listing {
        let (started, untracked) = (Moment::now(), |name| (name, Listed { committed: Version::Absent, staged: None }));
        let commit = match &self.checkout {
            Some(checkout) if self.root.exists() => git::status(checkout, b"", 0, status),
            _ => {
                status.files.extend(self.files_in(&self.root, false).take(MAX_FILES_OUTSIDE_GIT + 1).map(untracked));
                let cause = format!("it is in no git repository, and has more than {MAX_FILES_OUTSIDE_GIT} files");
                if status.files.len() > MAX_FILES_OUTSIDE_GIT { Err(io::Error::other(cause)) } else { Ok(None) }
            }
        };
        // Git is not run in a repository that merely lies here, since its config could run code.
        for folder in &status.repositories {
            let path = folder.under(&self.root);
            let has_own_history = path.join(".git").is_file() || path.join(STATE_FOLDER).exists();
            status.files.extend(
                self.few_files_in(folder, if has_own_history { 0 } else { MAX_NESTED_FILES })
                    .into_iter()
                    .map(untracked),
            );
        }
        match commit {
            Ok(commit) => Listing { started, commit, files: Ok(std::mem::take(&mut status.files)) },
            Err(error) => Listing { started, commit: None, files: Err(error) },
        }
    }

    /// Only the index says which they are, so git is asked again only once that has changed.
    fn unwatched_files(&self) -> Option<Vec<Name>> {
        let checkout = self.checkout.as_ref()?;
        let index = OnDisk::at(&checkout.git_folder().join("index")).ok()??.stamp.key;
        let mut file = SealedFile::open(&self.ledger_folder().join(UNWATCHED));
        let known = file.value::<(u64, Vec<Name>)>().filter(|(stamp, _)| *stamp == index);
        known.map(|(_, names)| names).or_else(|| {
            // A sparse checkout has many, and none of them on disk.
            let on_disk = git::unwatched(checkout).ok()?.into_iter().filter(|name| name.under(&self.root).exists());
            let names: Vec<_> = on_disk.take(MAX_MENTIONED_FILES).collect();
            let _ = file.write(&seal(&(index, &names), 0), false);
            Some(names)
        })
    }

    /// None of them, if there are more than `limit`.
    fn few_files_in(&self, folder: &Name, limit: usize) -> Vec<Name> {
        let files: Vec<_> = self.files_in(&folder.under(&self.root), false).take(limit + 1).collect();
        if files.len() > limit { Vec::new() } else { files }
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
        inside.flat_map(|start| self.files_in(start, true)).take(MAX_IGNORED_FILES).collect()
    }

    fn files_in(&self, start: &Path, with_repositories: bool) -> impl Iterator<Item = Name> {
        let is_searched = move |entry: &walkdir::DirEntry| match entry.file_name() == ".git" {
            true => with_repositories && self.name_of(entry.path()).is_some(),
            false => !entry.file_type().is_dir() || entry.path() == self.root || !is_dependency_folder(entry.path()),
        };
        let entries = WalkDir::new(start).follow_root_links(false).into_iter().filter_entry(is_searched).flatten();
        entries.filter(|entry| !entry.file_type().is_dir()).filter_map(|entry| self.name_of(entry.path()))
    }
}
