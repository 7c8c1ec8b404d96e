//! Files by their DACL and their number.

use std::fs::{DirEntry, File, Metadata, OpenOptions};
use std::io;
use std::os::windows::fs::{FileExt, OpenOptionsExt};
use std::os::windows::io::{AsHandle, AsRawHandle};
use std::path::Path;
use std::time::{Duration, SystemTime};

use windows_sys::Win32::Foundation::ERROR_LOCK_VIOLATION;
use windows_sys::Win32::Security::TokenUser;
use windows_sys::Win32::Storage::FileSystem::{
    CreateDirectoryW, FILE_BASIC_INFO, FILE_FLAG_BACKUP_SEMANTICS, FILE_FLAG_OPEN_REPARSE_POINT, FILE_ID_INFO,
    FILE_INFO_BY_HANDLE_CLASS, FILE_READ_ATTRIBUTES, FILE_SHARE_DELETE, FILE_SHARE_READ, FILE_SHARE_WRITE,
    FileBasicInfo, FileIdInfo, GetFileInformationByHandleEx, LOCKFILE_EXCLUSIVE_LOCK, LOCKFILE_FAIL_IMMEDIATELY,
    LockFileEx,
};
use windows_sys::Win32::System::IO::OVERLAPPED;

use super::calls::{self, succeeded, wide_path};
pub use super::exposure::exposure;
use super::security::{self, Private};
use crate::files::Stamp;

/// The start of 1970, in tenths of a microsecond since 1601.
const UNIX_EPOCH: i64 = 116_444_736_000_000_000;

/// Options that open a final link itself, and so never what it leads to. A file that they create is as
/// private as its folder.
pub fn plain_file() -> OpenOptions {
    File::options().custom_flags(FILE_FLAG_OPEN_REPARSE_POINT).clone()
}

/// Open for reading and writing. It fails if the name is taken, even by a link.
pub fn create_private_file(path: &Path) -> io::Result<File> {
    let private = Private::file(&security::token_sid(None, TokenUser)?)?;
    private.create_file(path, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)
}

/// What is created in it is private too. It fails if the name is taken.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    let private = Private::folder(&security::token_sid(None, TokenUser)?)?;
    // SAFETY: the path ends in a zero, and the descriptor outlives the call.
    succeeded(unsafe { CreateDirectoryW(wide_path(path)?.as_ptr(), &private.attributes()) })
}

/// A file whose lock stands for the folder's, which cannot have one itself.
pub fn open_for_locking(folder: &Path) -> io::Result<File> {
    plain_file().read(true).write(true).create(true).open(folder.join(".lock"))
}

/// This and [`write_at`] move the file's position.
pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    file.seek_read(buffer, offset)
}

pub fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<usize> {
    file.seek_write(bytes, offset)
}

pub fn stamp_of(file: &File) -> io::Result<Stamp> {
    // SAFETY: the structure is that of the class.
    let times: FILE_BASIC_INFO = unsafe { information(file, FileBasicInfo) }?;
    // FAT keeps no time of change.
    let ticks = if times.ChangeTime == 0 { times.LastWriteTime } else { times.ChangeTime };
    let since_epoch =
        Duration::from_nanos(u64::try_from(ticks.saturating_sub(UNIX_EPOCH)).unwrap_or(0).saturating_mul(100));
    Ok(Stamp { identity: identity(file)?, changed: SystemTime::UNIX_EPOCH + since_epoch })
}

/// ReFS needs the long number to tell its files apart, and FAT has only the short one.
fn identity(file: &File) -> io::Result<(u64, u64)> {
    // SAFETY: the structure is that of the class.
    let Ok(long) = (unsafe { information::<FILE_ID_INFO>(file, FileIdInfo) }) else {
        return Ok(calls::identity(&calls::information(file)?));
    };
    let number = u128::from_le_bytes(long.FileId.Identifier);
    Ok((long.VolumeSerialNumber, number as u64 ^ ((number >> 64) as u64).rotate_left(32)))
}

/// # Safety
/// `T` must be the structure of `class`.
unsafe fn information<T: Default>(file: &File, class: FILE_INFO_BY_HANDLE_CLASS) -> io::Result<T> {
    let mut found = T::default();
    let (out, size) = ((&raw mut found).cast(), size_of::<T>() as u32);
    // SAFETY: the handle is open, and the call writes one `T`.
    succeeded(unsafe { GetFileInformationByHandleEx(file.as_raw_handle(), class, out, size) }).map(|()| found)
}

/// Of what `path` gave `metadata` for, which may be a link itself.
pub fn stamp_at(path: &Path, metadata: &Metadata) -> io::Result<Stamp> {
    let flags = FILE_FLAG_BACKUP_SEMANTICS | if metadata.is_symlink() { FILE_FLAG_OPEN_REPARSE_POINT } else { 0 };
    stamp_of(&File::options().access_mode(FILE_READ_ATTRIBUTES).custom_flags(flags).open(path)?)
}

pub fn stamp_of_entry(entry: &DirEntry, metadata: &Metadata) -> io::Result<Stamp> {
    stamp_at(&entry.path(), metadata)
}

pub fn stamp_of_input() -> io::Result<Stamp> {
    stamp_of(&io::stdin().as_handle().try_clone_to_owned()?.into())
}

pub fn mode(_file: &Metadata) -> Option<u32> {
    None
}

pub fn set_mode(_file: &File, _mode: u32) -> io::Result<()> {
    Ok(())
}

pub fn symbolic_link(target: &Path, link: &Path) -> io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};
    if link.with_file_name(target).is_dir() { symlink_dir(target, link) } else { symlink_file(target, link) }
}

/// It keeps the DACL that it has from its folder.
pub fn copy_access(old: &Metadata, file: &File) -> io::Result<()> {
    file.set_permissions(old.permissions())
}

pub fn mark_in_use(file: &File) -> io::Result<()> {
    lock_past_the_end(file, LOCKFILE_EXCLUSIVE_LOCK)
}

pub fn is_marked_in_use(file: File) -> bool {
    lock_past_the_end(&file, 0).is_err_and(|error| error.raw_os_error() == Some(ERROR_LOCK_VIOLATION as i32))
}

/// Locked bytes cannot be read by others, so this locks one that no file reaches.
fn lock_past_the_end(file: &File, flags: u32) -> io::Result<()> {
    let mut place = OVERLAPPED::default();
    place.Anonymous.Anonymous.OffsetHigh = 1 << 30;
    // SAFETY: the handle is open, and a call that does not wait is done with `place` when it returns.
    succeeded(unsafe { LockFileEx(file.as_raw_handle(), flags | LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, &mut place) })
}
