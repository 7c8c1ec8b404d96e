//! A digest of the tracked and unignored files: their paths, kinds and bytes, and nothing of git's own state.

mod files;
#[cfg(fuzzing)]
pub mod fuzzing;
mod listing;

use std::fmt::Display;
use std::path::Path;
use std::thread;
use std::time::Duration;

use firsthand_record::{Failure, ReasonCode, Stage, Tree};
use firsthand_sys::paths::{below, from_bytes};
use sha2::{Digest, Sha256};

use self::files::Seen;
use self::listing::{Listing, paths_in};
use crate::sealed::{SealedFile, seal};
use crate::time::Moment;
use crate::{Workspace, relative_to};

const HASHES_FILE: &str = "hashes";
/// Storing a file's hash takes as long as hashing this many bytes.
const COST_OF_STORING: u64 = 200;
const MAX_NAMED: usize = 10;

/// The working tree at one moment.
pub struct Snapshot {
    /// In the order of their paths.
    files: Vec<Seen>,
    digest: String,
}

/// Takes the tree before a command, and again after it.
pub struct TreeWatch {
    before: Result<(Workspace, Snapshot), Failure>,
}

fn cannot_tell(cause: impl Display, hint: &str) -> Failure {
    let detail = format!("cannot tell what the working tree holds: {cause}");
    Failure::not_evaluated(ReasonCode::UnknownTree, Some(Stage::Prepare), detail).with_hint(hint)
}

impl Workspace {
    /// Of the whole git repository that the workspace is in. It writes only to the state, if there is one.
    pub fn snapshot(&self) -> Result<Snapshot, Failure> {
        self.snapshot_after(None)
    }

    /// Whether anything differs from the last commit, as git sees it.
    pub fn has_uncommitted_changes(&self) -> Result<bool, Failure> {
        listing::is_dirty(self.repository()?)
    }

    fn repository(&self) -> Result<&Path, Failure> {
        self.root().ancestors().find(|folder| listing::is_repository(folder)).ok_or_else(|| {
            cannot_tell(
                "it is not in a git repository",
                "run `git init` at the project's root, so that git can say which files count",
            )
        })
    }

    fn snapshot_after(&self, earlier: Option<&Snapshot>) -> Result<Snapshot, Failure> {
        let repository = self.repository()?;
        let (listing, hashes) = (Listing::begin(repository)?, self.state_folder().join(HASHES_FILE));
        // git needs one core, and meanwhile the others look at the files that were there before.
        let files = thread::scope(|scope| {
            let listed = scope.spawn(|| listing.finish());
            let stored: Vec<Seen> =
                earlier.is_none().then(|| SealedFile::open(&hashes).value()).flatten().unwrap_or_default();
            let unchanged = files::unchanged(repository, earlier.map_or(&stored, |earlier| &earlier.files));
            let listed = listed.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            files::scan(repository, &paths_in(&listed), &unchanged)
        })?;

        let inside = relative_to(repository, self.root()).unwrap_or_default();
        if !inside.is_empty() && !files.iter().any(|file| below(Path::new(&*inside), &from_bytes(&file.path)).is_some())
        {
            let cause = format!("{} ignores all of it", repository.display());
            return Err(cannot_tell(cause, "run `git init` at the workspace's root, or stop ignoring it"));
        }
        if files.iter().map(|file| file.worth).sum::<u64>() > files.len() as u64 * COST_OF_STORING && self.has_state() {
            let sealed = seal(&files, 0);
            let state = self.lock_state(Duration::ZERO);
            let _ = state.writable().and_then(|()| SealedFile::open(&hashes).write(&sealed, false));
        }
        Ok(Snapshot::of(files))
    }
}

impl Snapshot {
    fn of(files: Vec<Seen>) -> Self {
        let mut hasher = Sha256::new();
        for file in &files {
            [&file.path[..], b"\0", &file.hash].iter().for_each(|part| hasher.update(part));
        }
        Self { files, digest: format!("sha256:{:x}", hasher.finalize()) }
    }

    pub fn digest(&self) -> &str {
        &self.digest
    }

    pub fn file_count(&self) -> u64 {
        self.files.len() as u64
    }

    /// The files that were written, or appeared, at or after that moment.
    pub fn written_since(&self, moment: Moment) -> impl Iterator<Item = String> {
        self.files.iter().filter(move |file| file.changed >= moment).map(Seen::name)
    }

    fn hash_of(&self, path: &[u8]) -> Option<[u8; 32]> {
        self.files.binary_search_by(|file| file.path[..].cmp(path)).ok().map(|at| self.files[at].hash)
    }

    fn changed_since<'a>(&'a self, earlier: &'a Self) -> impl Iterator<Item = String> {
        let written = self.files.iter().filter(|file| earlier.hash_of(&file.path) != Some(file.hash));
        written.chain(earlier.files.iter().filter(|file| self.hash_of(&file.path).is_none())).map(Seen::name)
    }
}

impl Seen {
    fn name(&self) -> String {
        String::from_utf8_lossy(&self.path).into_owned()
    }
}

impl TreeWatch {
    /// `folder` is absolute, and has no links in it.
    pub fn begin(folder: &Path) -> Self {
        let workspace = Workspace::find(folder).unwrap_or_else(|| Workspace::at(folder));
        Self { before: workspace.snapshot().map(|before| (workspace, before)) }
    }

    pub fn end(self) -> Tree {
        let compared = self.before.and_then(|(workspace, before)| {
            let after = workspace.snapshot_after(Some(&before))?;
            let changed = after.changed_since(&before).take(if after.digest == before.digest { 0 } else { MAX_NAMED });
            let (changed, files) = (changed.collect(), after.file_count());
            Ok(Tree::Digested { before: before.digest, after: after.digest, files, changed })
        });
        compared.unwrap_or_else(|failure| Tree::Unknown { unknown: failure.detail().to_owned() })
    }
}
