//! The file calls that the standard library lacks.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::windows::ffi::OsStringExt;
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::path::PathBuf;
use std::ptr::{null, null_mut};

use windows_sys::Win32::Foundation::{ERROR_ACCESS_DENIED, ERROR_ALREADY_EXISTS, GetLastError, MAX_PATH};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_NAME_NORMALIZED, GetFinalPathNameByHandleW, GetVolumeInformationByHandleW, ReplaceFileW,
};
use windows_sys::Win32::System::Threading::CreateMutexW;

use crate::native::calls::{succeeded, wide};

/// With every name in its long form and in the case that it was created with.
pub(super) fn final_path(file: &File) -> io::Result<PathBuf> {
    const ROOM: u32 = 1 << 15;
    let mut path = vec![0; ROOM as usize];
    // SAFETY: the handle is open, and the buffer has the length that is given.
    match unsafe { GetFinalPathNameByHandleW(file.as_raw_handle(), path.as_mut_ptr(), ROOM, FILE_NAME_NORMALIZED) } {
        0 => Err(io::Error::last_os_error()),
        ROOM.. => Err(io::ErrorKind::InvalidFilename.into()),
        length => Ok(OsString::from_wide(&path[..length as usize]).into()),
    }
}

pub(super) fn file_system(file: &File) -> io::Result<String> {
    const ROOM: u32 = MAX_PATH + 1;
    let (mut name, handle, unwanted) = ([0; ROOM as usize], file.as_raw_handle(), null_mut());
    // SAFETY: the handle is open, the buffer has the length that is given, and the other results are optional.
    succeeded(unsafe {
        GetVolumeInformationByHandleW(handle, null_mut(), 0, unwanted, unwanted, unwanted, name.as_mut_ptr(), ROOM)
    })?;
    Ok(String::from_utf16_lossy(name.split(|&unit| unit == 0).next().unwrap_or_default()))
}

/// Creates a kernel object of that name, unless there is one. It lasts as long as its handle.
pub(super) fn claim_name(name: &str) -> io::Result<Option<OwnedHandle>> {
    let name = wide(name);
    // SAFETY: the name ends in a zero, and the result is null or a handle that nothing else owns.
    let (handle, error) =
        unsafe { (HandleOrNull::from_raw_handle(CreateMutexW(null(), 0, name.as_ptr())), GetLastError()) };
    match (OwnedHandle::try_from(handle), error) {
        // In the second case, it is another user's.
        (Ok(_), ERROR_ALREADY_EXISTS) | (Err(_), ERROR_ACCESS_DENIED) => Ok(None),
        (Ok(handle), _) => Ok(Some(handle)),
        (Err(_), error) => Err(io::Error::from_raw_os_error(error as i32)),
    }
}

/// With no flag, so that a DACL that cannot be carried over is an error.
pub(super) fn replace_file(paths: [PathBuf; 3]) -> io::Result<()> {
    let [target, sibling, backup] = paths.map(wide);
    // SAFETY: each path ends in a zero and outlives the call, and the reserved arguments are null.
    succeeded(unsafe { ReplaceFileW(target.as_ptr(), sibling.as_ptr(), backup.as_ptr(), 0, null(), null()) })
}
