//! The runs that a workspace's state keeps.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use firsthand_record::{Failure, ReasonCode, Stage};
use firsthand_workspace::time::Moment;
use firsthand_workspace::{STATE_FOLDER, Workspace};

use crate::artifacts;

const FOLDER: &str = "runs";
const MAX_RUNS: usize = 100;
const RUNS_AFTER_PRUNING: usize = 80;
const BYTES_AFTER_PRUNING: u64 = 256 << 20;
const LARGE_OUTPUT: u64 = 256 << 10;

/// Such as `tests-20270102T075420Z-4f2a9c`.
pub(crate) fn new_run_id(command_id: &str) -> String {
    let time = Moment::now().to_string().replace(['-', ':'], "");
    format!("{command_id:.40}-{time}-{:06x}", RandomState::new().hash_one(()) >> 40)
}

pub(crate) fn folder(workspace: &Workspace) -> Result<PathBuf, Failure> {
    let create = || {
        let folder = workspace.create_state()?.join(FOLDER);
        match firsthand_sys::files::create_private_folder(&folder) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
            // A repository could ship a link here, and so choose what we delete.
            _ if !fs::symlink_metadata(&folder)?.is_dir() => Err(io::Error::other("it is not a folder")),
            _ => Ok(folder),
        }
    };
    create().map_err(|error| {
        let detail = format!("cannot use {}: {error}", workspace.state_folder().join(FOLDER).display());
        Failure::not_evaluated(ReasonCode::UnreadableState, Some(Stage::Prepare), detail)
            .with_hint(format!("make {STATE_FOLDER} and its {FOLDER} plain folders that you may write to"))
    })
}

/// Weighing every file takes as long as a short command does, so a run prunes only if it is one too
/// many or turns out large. It does so at once, since it may not live to its end.
pub(crate) struct Pruner<'a> {
    folder: &'a Path,
    printed: u64,
}

impl<'a> Pruner<'a> {
    pub(crate) fn start(folder: &'a Path) -> Self {
        if fs::read_dir(folder).is_ok_and(|files| files.count() > MAX_RUNS * artifacts::EXTENSIONS.len()) {
            prune(folder);
        }
        Self { folder, printed: 0 }
    }

    pub(crate) fn count_output(&mut self, bytes: &[u8]) {
        let was_small = self.printed <= LARGE_OUTPUT;
        self.printed += bytes.len() as u64;
        if was_small && self.printed > LARGE_OUTPUT {
            prune(self.folder);
        }
    }
}

#[derive(Default)]
struct Run {
    files: Vec<PathBuf>,
    bytes: u64,
    last_written: Option<SystemTime>,
}

impl Run {
    /// A run that has ended since it was listed is not the old one that it seemed.
    fn was_over(&self) -> bool {
        let is_unchanged =
            |file: &PathBuf| file.symlink_metadata().and_then(|file| file.modified()).ok() <= self.last_written;
        !self.files.iter().any(|file| artifacts::is_in_use(file)) && self.files.iter().all(is_unchanged)
    }
}

/// Removes the oldest runs that are over, until the rest are within the bounds.
fn prune(folder: &Path) {
    let mut runs: HashMap<OsString, Run> = HashMap::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let path = entry.path();
        // Another run may be pruning too.
        let (Ok(metadata), Some(id)) = (entry.metadata(), path.file_stem()) else { continue };
        let run = runs.entry(id.to_owned()).or_default();
        run.bytes += metadata.len();
        run.last_written = run.last_written.max(metadata.modified().ok());
        run.files.push(path);
    }
    let mut runs: Vec<_> = runs.into_values().collect();
    runs.sort_by_key(|run| Reverse(run.last_written));
    let mut bytes = 0;
    for (newer_runs, run) in runs.into_iter().enumerate() {
        bytes += run.bytes;
        if (newer_runs >= RUNS_AFTER_PRUNING || bytes > BYTES_AFTER_PRUNING) && run.was_over() {
            run.files.iter().for_each(|file| drop(fs::remove_file(file)));
        }
    }
}
