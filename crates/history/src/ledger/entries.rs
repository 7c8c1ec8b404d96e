//! The last known version of each uncommitted file.
//!
//! They are spread over several files by their names, so that a call which writes one file reads and writes only a few.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use firsthand_workspace::sealed::{SealedFile, seal};
use firsthand_workspace::time::Moment;
use serde::{Deserialize, Serialize};

use super::Author;
use crate::{Name, Version};

const SHARDS: usize = 32;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Entry {
    pub(super) version: Version,
    /// 0 for a file that is absent.
    pub(super) stamp: u64,
    /// Whether any later write must change the stamp.
    pub(super) is_settled: bool,
    pub(super) standing: Standing,
    /// What the index has, where neither the commit nor the file does.
    pub(super) staged: Option<Version>,
    /// When a look last found it changed.
    pub(super) updated: Moment,
    /// The earliest first.
    pub(super) authors: Vec<Author>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Standing {
    /// A call has named it, and git has not been asked.
    Unknown,
    Committed,
    Uncommitted,
    Ignored,
}

struct Shard {
    file: SealedFile,
    entries: BTreeMap<Name, Entry>,
    has_changed: bool,
}

/// Each shard is read when it is first needed. A damaged one counts as empty.
pub(super) struct Entries {
    folder: PathBuf,
    shards: [Option<Shard>; SHARDS],
}

impl Entries {
    pub(super) fn in_folder(folder: PathBuf) -> Self {
        Self { folder, shards: Default::default() }
    }

    fn shard(&mut self, number: usize) -> &mut Shard {
        self.shards[number].get_or_insert_with(|| {
            let file = SealedFile::open(&self.folder.join(number.to_string()));
            Shard { entries: file.value().unwrap_or_default(), file, has_changed: false }
        })
    }

    fn shard_of(&mut self, name: &Name) -> &mut Shard {
        self.shard(name.bytes().iter().fold(0, |sum, &byte| (sum * 33 + usize::from(byte)) % 65_521) % SHARDS)
    }

    pub(super) fn get(&mut self, name: &Name) -> Option<&Entry> {
        self.shard_of(name).entries.get(name)
    }

    pub(super) fn get_mut(&mut self, name: &Name) -> Option<&mut Entry> {
        let shard = self.shard_of(name);
        shard.has_changed |= shard.entries.contains_key(name);
        shard.entries.get_mut(name)
    }

    pub(super) fn insert(&mut self, name: Name, entry: Entry) {
        let shard = self.shard_of(&name);
        shard.has_changed = true;
        shard.entries.insert(name, entry);
    }

    pub(super) fn remove(&mut self, name: &Name) {
        let shard = self.shard_of(name);
        shard.has_changed |= shard.entries.remove(name).is_some();
    }

    /// In no particular order.
    pub(super) fn all(&mut self) -> impl Iterator<Item = (&Name, &Entry)> {
        (0..SHARDS).for_each(|number| _ = self.shard(number));
        self.shards.iter().flatten().flat_map(|shard| &shard.entries)
    }

    pub(super) fn save(&mut self) -> io::Result<()> {
        let mut changed = self.shards.iter_mut().flatten().filter(|shard| shard.has_changed);
        changed.try_for_each(|shard| shard.file.write(&seal(&shard.entries, 0), false))
    }
}
