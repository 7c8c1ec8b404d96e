//! Hashing files on every core, but for those that are known not to have changed.

use std::fs::{self, Metadata};
use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::thread;
use std::time::SystemTime;

use firsthand_record::Failure;
use firsthand_sys::files::{Writers, mode, plain_file, writers};
use firsthand_sys::paths::from_bytes;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use super::cannot_tell;
use super::listing::{Listing, is_repository, paths_in, submodule_commits};
use crate::Stamp;
use crate::time::Moment;
use crate::{Checkout, relative_to};

/// Fewer files than this are looked at before another thread has started.
const FILES_PER_THREAD: usize = 256;
/// Opening a file takes as long as hashing this many bytes.
const COST_OF_OPENING: u64 = 10_000;
/// A larger file counts by its stamp, since reading it would stall a hook.
const MAX_HASHED_BYTES: u64 = 64 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Seen {
    /// From the repository's root.
    pub(super) path: Vec<u8>,
    pub(super) hash: [u8; 32],
    pub(super) changed: Moment,
    /// Only if any later write must change it.
    settled_stamp: Option<u64>,
    /// The work, in bytes, that storing this would spare the next look.
    #[serde(skip)]
    pub(super) worth: u64,
}

/// The results of `work` on equal shares of `items`, in their order.
fn in_shares<I: Sync, R: Send>(items: &[I], work: impl Fn(&[I]) -> R + Sync) -> Vec<R> {
    let threads =
        if items.len() > FILES_PER_THREAD { thread::available_parallelism().map_or(1, usize::from) } else { 1 };
    let mut shares = items.chunks(items.len().div_ceil(threads).max(FILES_PER_THREAD));
    let own = shares.next().unwrap_or_default();
    thread::scope(|scope| {
        let others: Vec<_> = shares.map(|share| scope.spawn(|| work(share))).collect();
        let others =
            others.into_iter().map(|other| other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        [work(own)].into_iter().chain(others).collect()
    })
}

/// Those of the files that still have their stamps.
pub(super) fn unchanged<'a>(root: &Path, earlier: &'a [Seen]) -> Vec<&'a Seen> {
    let is_unchanged = |file: &Seen| {
        let stamp = || {
            let place = root.join(from_bytes(&file.path));
            Stamp::of(&place, &fs::symlink_metadata(&place)?)
        };
        file.settled_stamp.is_some_and(|settled| stamp().is_ok_and(|stamp| stamp.key == settled))
    };
    let verdicts = in_shares(earlier, |share| share.iter().map(is_unchanged).collect::<Vec<_>>());
    earlier.iter().zip(verdicts.into_iter().flatten()).filter_map(|(file, is_kept)| is_kept.then_some(file)).collect()
}

/// What a listed path turns out to be.
enum Looked {
    Files(Vec<Seen>),
    /// A folder that git does not look into, which is a submodule that has not been initialised.
    Closed(Vec<u8>),
}

/// Each of `paths` that is there, and the files of each that is a repository of its own. All three lists are sorted.
/// `repository` is the one that listed them.
pub(super) fn scan(root: &Path, repository: &Path, paths: &[&[u8]], unchanged: &[&Seen]) -> Result<Vec<Seen>, Failure> {
    let (mut files, mut others, mut closed) = (Vec::with_capacity(paths.len()), Vec::new(), Vec::new());
    let mut known =
        unchanged[unchanged.partition_point(|file| Some(&&file.path[..]) < paths.first())..].iter().peekable();
    for &path in paths {
        while known.next_if(|file| *file.path < *path).is_some() {}
        match known.next_if(|file| file.path == path) {
            Some(&file) => files.push(Seen { worth: 0, ..file.clone() }),
            None => others.push(path),
        }
    }
    let started = SystemTime::now();
    let look_at_all = |share: &[&[u8]]| share.iter().map(|path| look(root, path, unchanged, started)).collect();
    for found in in_shares::<_, Result<Vec<_>, Failure>>(&others, look_at_all) {
        for looked in found? {
            match looked {
                Looked::Files(seen) => files.extend(seen),
                Looked::Closed(path) => closed.push(path),
            }
        }
    }
    if !closed.is_empty() {
        files.extend(in_closed_submodules(root, repository, &closed, unchanged)?);
    }
    files.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(files)
}

/// The commit that each is to have, and whatever has been put into its folder.
fn in_closed_submodules(
    root: &Path,
    repository: &Path,
    folders: &[Vec<u8>],
    unchanged: &[&Seen],
) -> Result<Vec<Seen>, Failure> {
    let (mut files, links) = (Vec::new(), submodule_commits(repository)?);
    for folder in folders {
        let place = root.join(from_bytes(folder));
        // Any other is a tracked file that became a folder, whose files git has listed.
        let Some((_, commit)) = links.iter().find(|(path, _)| repository.join(from_bytes(path)) == place) else {
            continue;
        };
        files.push(Seen::of_submodule(folder, commit));
        let mut inner = Vec::new();
        for entry in WalkDir::new(&place) {
            let entry = entry.map_err(|error| cannot_tell(error, "make that folder readable"))?;
            let name = relative_to(root, entry.path()).filter(|_| !entry.file_type().is_dir());
            inner.extend(name.map(|name| name.into_owned().into_bytes()));
        }
        inner.sort();
        files.extend(scan(root, repository, &inner.iter().map(Vec::as_slice).collect::<Vec<_>>(), unchanged)?);
    }
    Ok(files)
}

impl Seen {
    pub(super) fn of_submodule(path: &[u8], commit: &str) -> Self {
        let hash = Sha256::digest(format!("submodule {commit}")).into();
        Self { path: path.to_owned(), hash, changed: Moment(0), settled_stamp: None, worth: 0 }
    }
}

/// A worktree of the same repository is another checkout, wherever it is.
fn is_nested_worktree(root: &Path, place: &Path) -> bool {
    let checkouts =
        Checkout::at(place).filter(Checkout::is_linked).and_then(|inner| Some((Checkout::at(root)?, inner)));
    checkouts.is_some_and(|(outer, inner)| outer.shares_repository_with(&inner))
}

fn look(root: &Path, path: &[u8], unchanged: &[&Seen], started: SystemTime) -> Result<Looked, Failure> {
    let place = root.join(from_bytes(path));
    let hashed = match fs::symlink_metadata(&place) {
        Ok(folder) if folder.is_dir() && is_nested_worktree(root, &place) => return Ok(Looked::Files(Vec::new())),
        Ok(folder) if folder.is_dir() && is_repository(&place) => {
            let listed = Listing::begin(&place)?.finish()?;
            let inner: Vec<_> = paths_in(&listed).into_iter().map(|name| [path, b"/", name].concat()).collect();
            return scan(root, &place, &inner.iter().map(Vec::as_slice).collect::<Vec<_>>(), unchanged)
                .map(Looked::Files);
        }
        Ok(folder) if folder.is_dir() => return Ok(Looked::Closed(path.to_owned())),
        found => found.and_then(|file| {
            // A write in between must leave the stamp out of date, and not the hash.
            let stamp = Stamp::of(&place, &file)?;
            Ok((content(&place, &file, &stamp)?, stamp, file.len()))
        }),
    };
    match hashed {
        Ok(((hash, writers), stamp, length)) => {
            let settled_stamp = stamp.is_settled(started, writers).then_some(stamp.key);
            let worth = settled_stamp.map_or(0, |_| COST_OF_OPENING + length);
            let seen = Seen { path: path.to_owned(), hash, changed: stamp.changed.into(), settled_stamp, worth };
            Ok(Looked::Files(vec![seen]))
        }
        Err(error) if [ErrorKind::NotFound, ErrorKind::NotADirectory].contains(&error.kind()) => {
            Ok(Looked::Files(Vec::new()))
        }
        Err(error) => {
            let detail = format!("{}: {error}", from_bytes(path).display());
            Err(cannot_tell(detail, "make that file readable, or have git ignore it"))
        }
    }
}

/// Its hash, and who could be changing it unseen as it was read.
fn content(path: &Path, metadata: &Metadata, stamp: &Stamp) -> io::Result<([u8; 32], Writers)> {
    let (mut hasher, mut mapped_by) = (Sha256::new(), Writers::None);
    if metadata.is_symlink() {
        hasher.update([b"link ", fs::read_link(path)?.as_os_str().as_encoded_bytes()].concat());
    } else if metadata.is_file() {
        hasher.update(if mode(metadata).unwrap_or(0) & 0o100 == 0 { b"file " } else { b"exec " });
        match plain_file().read(true).open(path) {
            _ if metadata.len() > MAX_HASHED_BYTES => hasher.update(stamp.key.to_le_bytes()),
            // Nor can the command read it, and its stamp still shows when it is written.
            Err(error) if error.kind() == ErrorKind::PermissionDenied => hasher.update(stamp.key.to_le_bytes()),
            file => {
                let file = file?;
                mapped_by = writers(&file);
                // A file that grows while it is read gets another stamp.
                io::copy(&mut file.take(metadata.len()), &mut hasher)?;
            }
        }
    }
    Ok((hasher.finalize().into(), mapped_by))
}
