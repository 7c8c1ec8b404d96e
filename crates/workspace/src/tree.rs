//! A digest of the tracked and unignored files: their paths, kinds and bytes, and nothing of git's own state.

mod commit;
mod files;
#[cfg(fuzzing)]
pub mod fuzzing;
mod listing;

use std::borrow::Cow;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::thread;
use std::time::Duration;

use firsthand_record::{Failure, ReasonCode, Stage};
use firsthand_sys::paths::{below, from_bytes};
use sha2::{Digest, Sha256};

use self::files::Seen;
use self::listing::{Listing, paths_in};
use crate::git::Uncommitted;
use crate::sealed::{SealedFile, seal};
use crate::time::Moment;
use crate::{Checkout, Subject, Workspace, relative_to};

const HASHES_FILE: &str = "hashes";
/// Storing a file's hash takes as long as hashing this many bytes.
const COST_OF_STORING: u64 = 200;

/// The working tree at one moment.
#[derive(Clone)]
pub struct Snapshot {
    repository: PathBuf,
    /// In the order of their paths.
    files: Vec<Seen>,
    digest: String,
    uncommitted: OnceLock<Result<Uncommitted, Failure>>,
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

    pub(crate) fn snapshot_after(&self, earlier: Option<&Snapshot>) -> Result<Snapshot, Failure> {
        let repository = self.repository()?;
        let (listing, hashes) = (Listing::begin(repository)?, self.state_folder().join(HASHES_FILE));
        // git needs one core, and meanwhile the others look at the files that were there before.
        let files = thread::scope(|scope| {
            let listed = scope.spawn(|| listing.finish());
            let stored: Vec<Seen> =
                earlier.is_none().then(|| SealedFile::open(&hashes).value()).flatten().unwrap_or_default();
            let unchanged = files::unchanged(repository, earlier.map_or(&stored, |earlier| &earlier.files));
            let listed = listed.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            files::scan(repository, repository, &paths_in(&listed), &unchanged)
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
        Ok(Snapshot::of(repository, files))
    }
}

fn digest_of<'a>(files: impl IntoIterator<Item = &'a Seen>) -> String {
    let mut hasher = Sha256::new();
    for file in files {
        [&file.path[..], b"\0", &file.hash].iter().for_each(|part| hasher.update(part));
    }
    format!("sha256:{:x}", hasher.finalize())
}

impl Snapshot {
    fn of(repository: &Path, files: Vec<Seen>) -> Self {
        Self { repository: repository.to_owned(), digest: digest_of(&files), files, uncommitted: OnceLock::new() }
    }

    /// Of a working tree. Git is asked once.
    pub fn uncommitted(&self, checkout: &Checkout) -> Result<&Uncommitted, Failure> {
        self.uncommitted.get_or_init(|| checkout.uncommitted()).as_ref().map_err(Failure::clone)
    }

    /// The digest that it would have without those files, whose paths are absolute.
    pub fn digest_without(&self, files: &[PathBuf]) -> String {
        let names: Vec<_> = files.iter().filter_map(|file| relative_to(&self.repository, file)).collect();
        digest_of(self.files.iter().filter(|file| !names.iter().any(|name| name.as_bytes() == file.path)))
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

    pub fn absolute_paths(&self) -> impl Iterator<Item = PathBuf> {
        self.files.iter().map(|file| self.repository.join(from_bytes(&file.path)))
    }

    /// Only the files that a requirement depends on.
    pub fn for_subject(&self, workspace: &Workspace, subject: &Subject) -> Cow<'_, Self> {
        let Some(scope) = workspace.scope_of(subject) else { return Cow::Borrowed(self) };
        let is_included =
            |file: &&Seen| scope.includes(workspace.relative(&self.repository.join(from_bytes(&file.path))).as_deref());
        Cow::Owned(Self::of(&self.repository, self.files.iter().filter(is_included).cloned().collect()))
    }

    fn file_at(&self, path: &[u8]) -> Option<&Seen> {
        self.files.binary_search_by(|file| file.path[..].cmp(path)).ok().map(|at| &self.files[at])
    }

    fn hash_of(&self, path: &[u8]) -> Option<[u8; 32]> {
        self.file_at(path).map(|file| file.hash)
    }

    pub fn changed_since<'a>(&'a self, earlier: &'a Self) -> impl Iterator<Item = String> {
        let written = self.files.iter().filter(|file| earlier.hash_of(&file.path) != Some(file.hash));
        written.chain(earlier.files.iter().filter(|file| self.hash_of(&file.path).is_none())).map(Seen::name)
    }
}

impl Seen {
    fn name(&self) -> String {
        String::from_utf8_lossy(&self.path).into_owned()
    }
}
