//! Hashing files on every core, but for those that are known not to have changed.

use std::fs::{self, Metadata};
use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::thread;
use std::time::SystemTime;

use firsthand_record::Failure;
use firsthand_sys::files::{mode, plain_file};
use firsthand_sys::paths::from_bytes;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::cannot_tell;
use super::listing::{Listing, is_repository, paths_in};
use crate::Stamp;
use crate::time::Moment;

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

/// Each of `paths` that is there, and the files of each that is a repository of its own. All three lists are sorted.
pub(super) fn scan(root: &Path, paths: &[&[u8]], unchanged: &[&Seen]) -> Result<Vec<Seen>, Failure> {
    let (mut files, mut others) = (Vec::with_capacity(paths.len()), Vec::new());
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
        files.extend(found?.into_iter().flatten());
    }
    files.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(files)
}

fn look(root: &Path, path: &[u8], unchanged: &[&Seen], started: SystemTime) -> Result<Vec<Seen>, Failure> {
    let place = root.join(from_bytes(path));
    let hashed = match fs::symlink_metadata(&place) {
        Ok(folder) if folder.is_dir() && is_repository(&place) => {
            let listed = Listing::begin(&place)?.finish()?;
            let inner: Vec<_> = paths_in(&listed).into_iter().map(|name| [path, b"/", name].concat()).collect();
            return scan(root, &inner.iter().map(Vec::as_slice).collect::<Vec<_>>(), unchanged);
        }
        Ok(folder) if folder.is_dir() => return Ok(Vec::new()),
        found => found.and_then(|file| {
            // A write in between must leave the stamp out of date, and not the hash.
            let stamp = Stamp::of(&place, &file)?;
            Ok((content(&place, &file, &stamp)?, stamp, file.len()))
        }),
    };
    match hashed {
        Ok((hash, stamp, length)) => {
            let settled_stamp = stamp.is_settled(started).then_some(stamp.key);
            let worth = settled_stamp.map_or(0, |_| COST_OF_OPENING + length);
            Ok(vec![Seen { path: path.to_owned(), hash, changed: stamp.changed.into(), settled_stamp, worth }])
        }
        Err(error) if [ErrorKind::NotFound, ErrorKind::NotADirectory].contains(&error.kind()) => Ok(Vec::new()),
        Err(error) => {
            let detail = format!("{}: {error}", from_bytes(path).display());
            Err(cannot_tell(detail, "make that file readable, or have git ignore it"))
        }
    }
}

fn content(path: &Path, metadata: &Metadata, stamp: &Stamp) -> io::Result<[u8; 32]> {
    let mut hasher = Sha256::new();
    if metadata.is_symlink() {
        hasher.update([b"link ", fs::read_link(path)?.as_os_str().as_encoded_bytes()].concat());
    } else if metadata.is_file() {
        hasher.update(if mode(metadata).unwrap_or(0) & 0o100 == 0 { b"file " } else { b"exec " });
        match plain_file().read(true).open(path) {
            _ if metadata.len() > MAX_HASHED_BYTES => hasher.update(stamp.key.to_le_bytes()),
            // Nor can the command read it, and its stamp still shows when it is written.
            Err(error) if error.kind() == ErrorKind::PermissionDenied => hasher.update(stamp.key.to_le_bytes()),
            // A file that grows while it is read gets another stamp.
            file => _ = io::copy(&mut file?.take(metadata.len()), &mut hasher)?,
        }
    }
    Ok(hasher.finalize().into())
}
