//! The files that define the checks, as a commit or a working tree has them.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use firsthand_record::Failure;
use firsthand_workspace::{Checkout, Snapshot, digest};
use serde::{Deserialize, Serialize};

use crate::definition::Definition;

/// Nobody writes a longer test or config by hand.
const MAX_TEXT_BYTES: usize = 4 << 20;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Content {
    /// With `\n` between its lines, and no byte order mark.
    Text(String),
    /// Of a file that is only protected, which may hold secrets, or that is too long.
    Digest(u64),
}

#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Version {
    pub(crate) commit: Option<String>,
    /// The files that bear on the checks and differ from the commit's, by their paths from the repository's root.
    /// One that has been removed has no content.
    pub(crate) uncommitted: BTreeMap<String, Option<Content>>,
}

impl Content {
    fn of(bytes: &[u8]) -> Self {
        let text = String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n");
        if text.len() > MAX_TEXT_BYTES { Self::Digest(digest(&[&text])) } else { Self::Text(text) }
    }

    /// Git stores a link as the path that it leads to.
    fn on_disk(path: &Path) -> Option<Self> {
        let file = fs::symlink_metadata(path).ok()?;
        match fs::read_link(path) {
            Ok(target) => Some(Self::of(target.as_os_str().as_encoded_bytes())),
            Err(_) => Some(Self::of(&file.is_file().then(|| fs::read(path).ok())??)),
        }
    }

    pub(crate) fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub(crate) fn digest(&self) -> u64 {
        match self {
            Self::Text(text) => digest(&[text]),
            Self::Digest(digest) => *digest,
        }
    }
}

impl Version {
    pub(crate) fn of_commit(commit: Option<String>) -> Self {
        Self { commit, uncommitted: BTreeMap::new() }
    }

    pub(crate) fn of_working_tree(
        tree: &Snapshot,
        checkout: &Checkout,
        definition: &Definition,
    ) -> Result<Self, Failure> {
        let changes = tree.uncommitted(checkout)?;
        let paths =
            changes.paths().map(|path| String::from_utf8_lossy(path).into_owned()).chain(definition.files_outside());
        let read = |path: String| {
            let content = Content::on_disk(&checkout.root().join(&path));
            let kept =
                if definition.reads(&path) { content } else { content.map(|whole| Content::Digest(whole.digest())) };
            (path, kept)
        };
        let uncommitted = paths.filter(|path| definition.bears_on(path)).map(read).collect();
        Ok(Self { commit: changes.head.clone(), uncommitted })
    }

    pub(crate) fn read(&self, checkout: &Checkout, paths: &[&str]) -> Result<Vec<Option<Content>>, Failure> {
        let is_committed = |path: &str| !self.uncommitted.contains_key(path) && !Definition::is_outside(path);
        let committed: Vec<_> = paths.iter().copied().filter(|path| is_committed(path)).collect();
        let blobs = self.commit.as_ref().map_or(Ok(Vec::new()), |commit| checkout.files_at(commit, &committed))?;
        let mut blobs = blobs.into_iter();
        let content = |path: &&str| match self.uncommitted.get(*path) {
            Some(content) => content.clone(),
            None if is_committed(path) => blobs.next().flatten().map(|bytes| Content::of(&bytes)),
            None => Content::on_disk(&checkout.root().join(path)),
        };
        Ok(paths.iter().map(content).collect())
    }

    /// Sorted. Any other path is the same in both, or does not bear on the checks.
    pub(crate) fn paths_apart_from(&self, other: &Self, checkout: &Checkout) -> Result<Vec<String>, Failure> {
        let committed = checkout.changed_between(self.commit.as_deref(), other.commit.as_deref())?;
        let mut paths: Vec<_> = committed.iter().map(|path| String::from_utf8_lossy(path).into_owned()).collect();
        let is_same =
            |path: &&String| self.commit == other.commit && self.uncommitted.get(*path) == other.uncommitted.get(*path);
        paths.extend(self.uncommitted.keys().chain(other.uncommitted.keys()).filter(|path| !is_same(path)).cloned());
        paths.sort();
        paths.dedup();
        Ok(paths)
    }
}
