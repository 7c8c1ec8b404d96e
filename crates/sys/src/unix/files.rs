//! Files by their owner, mode and inode.

use std::fs::{DirBuilder, DirEntry, File, Metadata, OpenOptions, TryLockError};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::host::effective_user;
use crate::Process;
use crate::files::{Exposure, Stamp};

/// Options that neither follow a final link nor wait on a pipe. A file that they create is private,
/// on Windows only if its folder is.
pub fn plain_file() -> OpenOptions {
    File::options().mode(0o600).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).clone()
}

/// Open for reading and writing. It fails if the name is taken, even by a link.
pub fn create_private_file(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create_new(true).mode(0o600).open(path)
}

/// It fails if the name is taken.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().mode(0o700).create(path)
}

/// A file whose lock stands for the folder's. On Windows it is `.lock` in the folder.
pub fn open_for_locking(folder: &Path) -> io::Result<File> {
    File::open(folder)
}

/// On Windows, this and [`write_at`] move the file's position.
pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    file.read_at(buffer, offset)
}

pub fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<usize> {
    file.write_at(bytes, offset)
}

pub fn stamp_of(file: &File) -> io::Result<Stamp> {
    file.metadata().map(|metadata| stamp(&metadata))
}

/// Of what `path` gave `metadata` for, which may be a link itself. Only Windows has to look again.
pub fn stamp_at(_path: &Path, metadata: &Metadata) -> io::Result<Stamp> {
    Ok(stamp(metadata))
}

fn stamp(file: &Metadata) -> Stamp {
    let since_epoch = Duration::new(file.ctime().try_into().unwrap_or(0), file.ctime_nsec() as u32);
    Stamp { identity: (file.dev(), file.ino()), changed: SystemTime::UNIX_EPOCH + since_epoch }
}

/// As [`stamp_at`].
pub fn stamp_of_entry(_entry: &DirEntry, metadata: &Metadata) -> io::Result<Stamp> {
    Ok(stamp(metadata))
}

/// Of our standard input.
pub fn stamp_of_input() -> io::Result<Stamp> {
    stamp_of(&io::stdin().as_fd().try_clone_to_owned()?.into())
}

/// The bits of `st_mode`. Windows has none.
pub fn mode(file: &Metadata) -> Option<u32> {
    Some(file.mode())
}

/// Sets the permission bits. On Windows it does nothing.
pub fn set_mode(file: &File, mode: u32) -> io::Result<()> {
    file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(mode))
}

pub fn symbolic_link(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// Gives `file` the owner and mode of the one that it is to replace. On Windows it keeps its folder's DACL.
pub fn copy_access(old: &Metadata, file: &File) -> io::Result<()> {
    std::os::unix::fs::fchown(file, Some(old.uid()), Some(old.gid()))?;
    file.set_permissions(old.permissions())
}

/// The mark lasts until the file is closed, and keeps no one from reading it.
pub fn mark_in_use(file: &File) -> io::Result<()> {
    Ok(file.try_lock()?)
}

/// Whether [`mark_in_use`] holds for another opening of the file.
pub fn is_marked_in_use(file: File) -> bool {
    matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock))
}

/// None if the file is ours alone to write.
pub fn exposure(file: &File) -> io::Result<Option<Exposure>> {
    let (metadata, user) = (file.metadata()?, effective_user());
    Ok(if metadata.uid() != user {
        Some(Exposure::Owner { owner: metadata.uid().to_string(), user: user.to_string() })
    } else if metadata.mode() & 0o022 != 0 {
        let access = format!("group- or world-writable (mode {:04o})", metadata.mode() & 0o7777);
        Some(Exposure::Writable { access, remedy: "chmod go-w".to_owned() })
    } else {
        let by_list = || Exposure::Writable { access: "shared by an ACL".to_owned(), remedy: "chmod -N".to_owned() };
        crate::native::grants_beyond_mode(file)?.then(by_list)
    })
}

impl Process {
    /// Makes a private file or folder of ours its user's, where we may.
    pub fn hand_over(&self, path: &Path) -> io::Result<()> {
        std::os::unix::fs::lchown(path, self.user(), None)
    }
}
