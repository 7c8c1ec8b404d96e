//! Which version of each file a conversation last saw, so that a write from a stale read can be told.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::digest;
use crate::writer::are_in_line;

/// The least recent make way. A file that is forgotten counts as never read.
const MAX_SIGHTINGS: usize = 400;

#[derive(Debug, Default, Clone, Serialize, Deserialize)]
pub struct Sightings(Vec<Sighting>);

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Sighting {
    subagent: String,
    file: u64,
    /// A fingerprint of the content.
    version: u64,
}

fn key(path: &Path) -> u64 {
    digest(&[&path.to_string_lossy()])
}

impl Sightings {
    /// The version that this subagent, or with no name the conversation itself, last saw.
    pub fn of(&self, subagent: &str, path: &Path) -> Option<u64> {
        let file = key(path);
        self.0.iter().find(|seen| seen.file == file && seen.subagent == subagent).map(|seen| seen.version)
    }

    pub fn note(&mut self, subagent: &str, path: &Path, version: u64) {
        let file = key(path);
        self.0.retain(|seen| seen.file != file || seen.subagent != subagent);
        self.0.drain(..self.0.len().saturating_sub(MAX_SIGHTINGS - 1));
        self.0.push(Sighting { subagent: subagent.to_owned(), file, version });
    }

    /// A writer's own change does not make stale what it, its parent or its children had read.
    pub fn follow_own_change(&mut self, subagent: &str, path: &Path, before: u64, after: u64) {
        let file = key(path);
        let is_current = |seen: &&mut Sighting| seen.file == file && seen.version == before;
        for seen in self.0.iter_mut().filter(is_current).filter(|seen| are_in_line(&seen.subagent, subagent)) {
            seen.version = after;
        }
    }

    pub fn forget(&mut self, path: &Path) {
        let file = key(path);
        self.0.retain(|seen| seen.file != file);
    }
}
