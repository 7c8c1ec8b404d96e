//! The store of file contents. Each is a private file that is named by its id, so equal contents are kept once.

use std::fs::{self, Metadata};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use firsthand_sys::files::{Writers, create_private_folders, mode, plain_file, writers};
use firsthand_workspace::Stamp;

use crate::version::{LINK, PLAIN_FILE, is_link};
use crate::{History, Name, Version, blob_id, git};

pub(crate) const OBJECTS: &str = "objects";

/// What is at a path now. A folder, a pipe or a device counts as nothing.
pub(crate) struct OnDisk {
    pub(crate) metadata: Metadata,
    pub(crate) stamp: Stamp,
}

impl OnDisk {
    pub(crate) fn at(path: &Path) -> io::Result<Option<Self>> {
        match fs::symlink_metadata(path) {
            Ok(metadata) if metadata.is_file() || metadata.is_symlink() => {
                Ok(Some(Self { stamp: Stamp::of(path, &metadata)?, metadata }))
            }
            Err(error) if ![ErrorKind::NotFound, ErrorKind::NotADirectory].contains(&error.kind()) => Err(error),
            _ => Ok(None),
        }
    }

    /// Whether any write after `moment` must change the stamp. A database may write through a mapping, which need not.
    pub(crate) fn is_settled(&self, path: &Path, moment: SystemTime, version: &Version) -> bool {
        let is_settled = |writers| self.stamp.is_settled(moment, writers);
        let is_mapped = || plain_file().read(true).open(path).is_ok_and(|file| writers(&file) == Writers::Possible);
        is_settled(Writers::Possible) || (is_settled(Writers::None) && !(version.is_kept() && is_mapped()))
    }

    pub(crate) fn unkept(&self) -> Version {
        Version::Unkept { bytes: self.metadata.len(), stamp: self.stamp.key }
    }

    /// Of a link, the bytes are its target.
    pub(crate) fn read(&self, path: &Path) -> io::Result<(Version, Vec<u8>)> {
        let (mut bytes, mut file_mode) = (Vec::with_capacity(self.metadata.len() as usize), LINK);
        if self.metadata.is_symlink() {
            bytes = fs::read_link(path)?.into_os_string().into_encoded_bytes();
        } else {
            // A file that grows while it is read gets another stamp, and is read again.
            plain_file().read(true).open(path)?.take(self.metadata.len()).read_to_end(&mut bytes)?;
            file_mode = mode(&self.metadata).unwrap_or(PLAIN_FILE);
        }
        Ok((Version::Content { id: blob_id(&bytes), mode: file_mode, stored_bytes: bytes.len() as u64 }, bytes))
    }
}

/// Says whether it was new. It appears under its name whole or not at all.
fn store_in(folder: &Path, id: &str, bytes: &[u8]) -> io::Result<bool> {
    let path = folder.join(OBJECTS).join(id);
    // After a loss of power, a file may have its name and not its bytes.
    if fs::symlink_metadata(&path).is_ok_and(|stored| stored.len() == bytes.len() as u64) {
        return Ok(false);
    }
    let draft = path.with_extension(std::process::id().to_string());
    let create = || plain_file().write(true).create(true).truncate(true).open(&draft);
    let mut file = create().or_else(|_| create_private_folders(&folder.join(OBJECTS)).and_then(|()| create()))?;
    let stored = file.write_all(bytes).and_then(|()| fs::rename(&draft, path));
    stored.map(|()| true).inspect_err(|_| _ = fs::remove_file(&draft))
}

impl History {
    /// Says whether it was new.
    pub(crate) fn store(&self, version: &Version, bytes: &[u8]) -> io::Result<bool> {
        version.id().map_or(Ok(false), |id| store_in(&self.folder, id, bytes))
    }

    pub(crate) fn store_anywhere(&self, version: &Version, bytes: &[u8]) -> io::Result<bool> {
        self.store(version, bytes).or_else(|error| store_in(&self.fallback, version.id().ok_or(error)?, bytes))
    }

    fn places_of(&self, id: &str) -> [PathBuf; 2] {
        [&self.folder, &self.fallback].map(|folder| folder.join(OBJECTS).join(id))
    }

    /// A version's bytes, as they would be in the working tree. None if they were not kept, or are damaged.
    pub fn content(&self, name: &Name, version: &Version) -> Option<Vec<u8>> {
        let (id, mode) = match version {
            Version::Absent => return Some(Vec::new()),
            Version::Content { id, mode, .. } if id.bytes().all(|byte| byte.is_ascii_hexdigit()) => (id, *mode),
            _ => return None,
        };
        let ours = self.places_of(id).iter().filter_map(|path| fs::read(path).ok()).find(|bytes| blob_id(bytes) == *id);
        ours.or_else(|| git::blob(self, name, id, !is_link(mode)))
    }
}
