//! What calls to Windows have in common.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::{Component, Path, Prefix};

use windows_sys::Win32::Foundation::{HANDLE, INVALID_HANDLE_VALUE, NTSTATUS, RtlNtStatusToDosError, WAIT_OBJECT_0};
use windows_sys::Win32::Storage::FileSystem::{BY_HANDLE_FILE_INFORMATION, GetFileInformationByHandle};
use windows_sys::Win32::System::Threading::WaitForSingleObject;

pub(crate) fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}

/// With the prefix that lets it be longer than `MAX_PATH`, as the standard library's own calls have it.
pub(crate) fn wide_path(path: &Path) -> io::Result<Vec<u16>> {
    let path = std::path::absolute(path)?;
    let (prefix, replaced) = match path.components().next() {
        Some(Component::Prefix(start)) if matches!(start.kind(), Prefix::Disk(_)) => (r"\\?\", 0),
        Some(Component::Prefix(start)) if matches!(start.kind(), Prefix::UNC(..)) => (r"\\?\UNC\", 2),
        _ => ("", 0),
    };
    Ok(prefix.encode_utf16().chain(wide(path).into_iter().skip(replaced)).collect())
}

pub(crate) fn succeeded(result: i32) -> io::Result<()> {
    if result == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

pub(super) fn nt_succeeded(status: NTSTATUS) -> io::Result<()> {
    // SAFETY: it takes and returns an integer.
    if status < 0 { Err(io::Error::from_raw_os_error(unsafe { RtlNtStatusToDosError(status) } as i32)) } else { Ok(()) }
}

/// # Safety
/// `handle` has just been returned by a call that opens one, and nothing else owns it.
pub(super) unsafe fn owned(handle: HANDLE) -> io::Result<OwnedHandle> {
    if handle.is_null() || handle == INVALID_HANDLE_VALUE {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: it is open, and the caller gives it up.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}

/// Whether a process or thread has exited. It can be opened for as long as anyone has a handle to it,
/// and its exit code may be the one that stands for "still active".
pub(super) fn has_exited(task: &impl AsRawHandle) -> bool {
    // SAFETY: the handle is open.
    unsafe { WaitForSingleObject(task.as_raw_handle(), 0) == WAIT_OBJECT_0 }
}

pub(crate) fn information(file: &File) -> io::Result<BY_HANDLE_FILE_INFORMATION> {
    let mut information = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: the handle is open, and the call writes one such structure.
    succeeded(unsafe { GetFileInformationByHandle(file.as_raw_handle(), &mut information) })?;
    Ok(information)
}

/// The volume, and the file's number on it.
pub(crate) fn identity(file: &BY_HANDLE_FILE_INFORMATION) -> (u64, u64) {
    (file.dwVolumeSerialNumber.into(), joined(file.nFileIndexHigh, file.nFileIndexLow))
}

pub(crate) fn joined(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}
