//! Private files and folders, the identity of a file, and who may write to it.

use std::fs::{File, Metadata};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::SystemTime;

pub use crate::native::files::{
    copy_access, create_private_file, create_private_folder, exposure, is_marked_in_use, mark_in_use, mode,
    open_for_locking, plain_file, read_at, set_mode, stamp_at, stamp_of, stamp_of_entry, stamp_of_input, symbolic_link,
    write_at,
};

pub use crate::native::writers;

/// Who may be writing to a file through a mapping.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Writers {
    None,
    /// Their writes set its times again once the system has stored the earlier ones.
    Possible,
    /// The file is in memory, where such writes may never set its times.
    Traceless,
}

/// Which file it is, and when anything about it last changed. Unlike its modification time, tools do not set that.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Stamp {
    /// The volume, and the file's number on it.
    pub identity: (u64, u64),
    pub changed: SystemTime,
}

/// How somebody besides us, and those who administer the machine, could change a file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Exposure {
    /// Both are as the system numbers them.
    Owner { owner: String, user: String },
    /// `access` completes "it is", and `remedy` is a command that takes the file.
    Writable { access: String, remedy: String },
}

/// Whether `path`, which gave `metadata`, leads to the open file.
pub fn leads_to(path: &Path, metadata: &Metadata, file: &File) -> io::Result<bool> {
    let ((volume, number), (open_volume, open_number)) = (stamp_at(path, metadata)?.identity, stamp_of(file)?.identity);
    // Wine no longer knows the volume of an open file that has been renamed.
    Ok(number == open_number && [volume, 0].contains(&open_volume))
}

/// Which file a path leads to.
pub fn identity(path: &Path) -> io::Result<(u64, u64)> {
    Ok(stamp_at(path, &path.metadata()?)?.identity)
}

/// Makes a private folder and those above it that are missing. It may be there already.
pub fn create_private_folders(path: &Path) -> io::Result<()> {
    let created = match (create_private_folder(path), path.parent()) {
        (Err(error), Some(parent)) if error.kind() == ErrorKind::NotFound => {
            create_private_folders(parent).and_then(|()| create_private_folder(path))
        }
        (created, _) => created,
    };
    created.or_else(|error| if path.is_dir() { Ok(()) } else { Err(error) })
}

pub fn read_exact_at(file: &File, mut buffer: &mut [u8], mut offset: u64) -> io::Result<()> {
    while !buffer.is_empty() {
        let length = some_progress(|| read_at(file, buffer, offset), ErrorKind::UnexpectedEof)?;
        (buffer, offset) = (&mut buffer[length..], offset + length as u64);
    }
    Ok(())
}

pub fn write_all_at(file: &File, mut bytes: &[u8], mut offset: u64) -> io::Result<()> {
    while !bytes.is_empty() {
        let length = some_progress(|| write_at(file, bytes, offset), ErrorKind::WriteZero)?;
        (bytes, offset) = (&bytes[length..], offset + length as u64);
    }
    Ok(())
}

fn some_progress(mut attempt: impl FnMut() -> io::Result<usize>, if_none: ErrorKind) -> io::Result<usize> {
    loop {
        match attempt() {
            Ok(0) => return Err(if_none.into()),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}

/// Makes a symbolic link. Windows has one kind for a folder, and another for a file.
#[cfg_attr(unix, expect(unused_variables))]
pub fn link_to(target: &Path, link: &Path, is_folder: bool) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, link);
    #[cfg(windows)]
    if is_folder {
        std::os::windows::fs::symlink_dir(target, link)
    } else {
        std::os::windows::fs::symlink_file(target, link)
    }
}
