//! A digest of the tracked and unignored files: their paths, kinds and bytes, and nothing of git's own state.

mod listing;
mod stamp;

use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, SystemTime};

use firsthand_record::{Failure, ReasonCode, Stage, Tree};
use sha2::{Digest, Sha256};

use self::listing::{Listing, path_of};
use self::stamp::Stamp;
use crate::sealed::{SealedFile, seal};
use crate::time::Moment;
use crate::{Workspace, relative_to};

const HASHES_FILE: &str = "hashes";
/// Fewer files than this are looked at before another thread has started.
const FILES_PER_THREAD: usize = 256;
const MAX_NAMED: usize = 10;

type Hash = [u8; 32];
/// What each file hashed to while it had that stamp.
type Hashes = HashMap<u128, Hash>;

/// The working tree at one moment.
pub struct Snapshot {
    repository: PathBuf,
    /// In the order of their paths.
    files: Vec<Seen>,
    digest: String,
}

struct Seen {
    path: Vec<u8>,
    hash: Hash,
    changed: Moment,
    /// Only if any later write must change it.
    settled_stamp: Option<u128>,
}

/// Takes the tree before a command, and again after it.
pub struct TreeWatch {
    before: Result<(Workspace, Snapshot), Failure>,
}

fn cannot_tell(detail: String, hint: &str) -> Failure {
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
            let detail = "cannot tell what the working tree holds: it is not in a git repository".to_owned();
            cannot_tell(detail, "run `git init` at the project's root, so that git can say which files count")
        })
    }

    fn snapshot_after(&self, earlier: Option<&Snapshot>) -> Result<Snapshot, Failure> {
        let (repository, listing) = self.repository().and_then(|folder| Ok((folder, Listing::begin(folder)?)))?;
        let stored = || SealedFile::open(&self.state_folder().join(HASHES_FILE));
        let known: Hashes = match earlier {
            Some(earlier) => earlier.hashes().collect(),
            None => stored().value().unwrap_or_default(),
        };
        let snapshot = Snapshot::of(repository, scan(repository, listing.finish()?, &known)?);

        let inside = relative_to(repository, self.root()).unwrap_or_default();
        if !inside.is_empty() && !snapshot.files.iter().any(|file| path_of(&file.path).starts_with(&*inside)) {
            let detail = format!("cannot tell what the working tree holds: {} ignores all of it", repository.display());
            return Err(cannot_tell(detail, "run `git init` at the workspace's root, or stop ignoring it"));
        }
        // Storing them all takes as long as hashing a small share of them again.
        let unknown =
            snapshot.files.iter().filter(|file| file.settled_stamp.is_some_and(|at| !known.contains_key(&at)));
        let cost: u64 = unknown.map(|file| snapshot.cost_of_hashing(file)).take(1000).sum();
        if cost > snapshot.files.len() as u64 * 100 && self.has_state() {
            let sealed = seal(&snapshot.hashes().collect::<Vec<_>>(), 0);
            let state = self.lock_state(Duration::ZERO);
            let _ = state.writable().and_then(|()| stored().write(&sealed, false));
        }
        Ok(snapshot)
    }
}

impl Snapshot {
    fn of(repository: &Path, files: Vec<Seen>) -> Self {
        let mut hasher = Sha256::new();
        for file in &files {
            [&file.path[..], b"\0", &file.hash].iter().for_each(|part| hasher.update(part));
        }
        Self { repository: repository.to_owned(), files, digest: format!("sha256:{:x}", hasher.finalize()) }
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

    /// As a number of bytes that would take as long.
    fn cost_of_hashing(&self, file: &Seen) -> u64 {
        const OPENING: u64 = 10_000;
        OPENING + fs::symlink_metadata(self.repository.join(path_of(&file.path))).map_or(0, |found| found.len())
    }

    fn hashes(&self) -> impl Iterator<Item = (u128, Hash)> {
        self.files.iter().filter_map(|file| Some((file.settled_stamp?, file.hash)))
    }

    fn hash_of(&self, path: &[u8]) -> Option<Hash> {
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

/// Looks at each of the sorted `paths`, and into each that is a repository of its own.
fn scan(root: &Path, paths: Vec<Vec<u8>>, known: &Hashes) -> Result<Vec<Seen>, Failure> {
    let started = SystemTime::now();
    let look_at_all = |paths: &[Vec<u8>]| {
        let mut files = Vec::with_capacity(paths.len());
        paths.iter().try_for_each(|path| look(root, path, known, started, &mut files)).map(|()| files)
    };
    let threads =
        if paths.len() > FILES_PER_THREAD { thread::available_parallelism().map_or(1, usize::from) } else { 1 };
    let mut shares = paths.chunks(paths.len().div_ceil(threads).max(FILES_PER_THREAD));
    let own = shares.next().unwrap_or_default();
    thread::scope(|scope| {
        let others: Vec<_> = shares.map(|share| scope.spawn(move || look_at_all(share))).collect();
        let mut files = look_at_all(own)?;
        for other in others {
            files.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(files)
    })
}

fn look(root: &Path, path: &[u8], known: &Hashes, started: SystemTime, files: &mut Vec<Seen>) -> Result<(), Failure> {
    let place = root.join(path_of(path));
    let unreadable = |error: io::Error| {
        let detail = format!("cannot tell what the working tree holds: {}: {error}", path_of(path).display());
        cannot_tell(detail, "make that file readable, or have git ignore it")
    };
    let is_gone = |error: &io::Error| [ErrorKind::NotFound, ErrorKind::NotADirectory].contains(&error.kind());
    let metadata = match fs::symlink_metadata(&place) {
        Err(error) if is_gone(&error) => return Ok(()),
        found => found.map_err(unreadable)?,
    };
    if metadata.is_dir() {
        if listing::is_repository(&place) {
            let inner = Listing::begin(&place)?.finish()?;
            files.extend(scan(root, inner.iter().map(|name| [path, b"/", name].concat()).collect(), known)?);
        }
        return Ok(());
    }
    let stamp = Stamp::of(path, &metadata);
    let hash = match known.get(&stamp.key).map_or_else(|| content(&place, &metadata), |hash| Ok(*hash)) {
        Err(error) if is_gone(&error) => return Ok(()),
        // Nor can the command read it, and its stamp still shows when it is written.
        Err(error) if error.kind() == ErrorKind::PermissionDenied => Sha256::digest(stamp.key.to_le_bytes()).into(),
        hashed => hashed.map_err(unreadable)?,
    };
    let settled_stamp = stamp.is_settled(started).then_some(stamp.key);
    files.push(Seen { path: path.to_owned(), hash, changed: stamp.changed.into(), settled_stamp });
    Ok(())
}

fn content(path: &Path, metadata: &Metadata) -> io::Result<Hash> {
    let mut hasher = Sha256::new();
    if metadata.is_symlink() {
        hasher.update([b"link ", fs::read_link(path)?.as_os_str().as_encoded_bytes()].concat());
    } else if metadata.is_file() {
        hasher.update(if metadata.permissions().mode() & 0o100 == 0 { b"file " } else { b"exec " });
        let file = File::options().read(true).custom_flags(firsthand_sys::OPEN_PLAIN_FILE).open(path)?;
        // A file that grows while it is read gets another stamp.
        io::copy(&mut file.take(metadata.len()), &mut hasher)?;
    }
    Ok(hasher.finalize().into())
}
