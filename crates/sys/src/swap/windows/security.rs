//! Security descriptors and the process's token.

use std::ffi::c_void;
use std::fs::File;
use std::os::windows::io::{AsRawHandle, FromRawHandle, HandleOrInvalid, OwnedHandle};
use std::path::Path;
use std::ptr::null_mut;
use std::{io, slice};

use windows_sys::Win32::Foundation::{ERROR_SUCCESS, GENERIC_READ, GENERIC_WRITE, LocalFree};
use windows_sys::Win32::Security::Authorization::{
    ConvertStringSecurityDescriptorToSecurityDescriptorW, GetSecurityInfo, SDDL_REVISION_1, SE_FILE_OBJECT,
};
use windows_sys::Win32::Security::{
    DACL_SECURITY_INFORMATION, GetLengthSid, GetSecurityDescriptorLength, GetTokenInformation,
    OWNER_SECURITY_INFORMATION, SECURITY_ATTRIBUTES, SECURITY_MAX_SID_SIZE, TOKEN_OWNER, TOKEN_QUERY, TokenOwner,
};
use windows_sys::Win32::Storage::FileSystem::{CREATE_NEW, CreateFileW, FILE_ATTRIBUTE_NORMAL};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use super::calls::{succeeded, wide};

/// A self-relative security descriptor that the system allocated, or null.
struct Allocated(*mut c_void);

impl Drop for Allocated {
    fn drop(&mut self) {
        // SAFETY: the pointer is null, which is ignored, or came from a call that asks for `LocalFree`.
        unsafe { LocalFree(self.0) };
    }
}

pub(super) fn descriptor(file: &File) -> io::Result<Vec<u8>> {
    let (handle, parts) = (file.as_raw_handle(), OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION);
    let (mut found, no_sid, no_acl) = (Allocated(null_mut()), null_mut(), null_mut());
    // SAFETY: the handle is open, and the pointers to single parts are optional.
    match unsafe { GetSecurityInfo(handle, SE_FILE_OBJECT, parts, no_sid, no_sid, no_acl, no_acl, &mut found.0) } {
        ERROR_SUCCESS => {
            // SAFETY: a self-relative descriptor is one block of that length, and `found` still holds it.
            Ok(unsafe { slice::from_raw_parts(found.0.cast(), GetSecurityDescriptorLength(found.0) as usize) }.to_vec())
        }
        error => Err(io::Error::from_raw_os_error(error as i32)),
    }
}

/// `TokenOwner`, which in an elevated process is a group and not the user.
pub(super) fn default_owner() -> io::Result<Vec<u8>> {
    #[repr(C)]
    struct Answer(TOKEN_OWNER, [u8; SECURITY_MAX_SID_SIZE as usize]);

    let mut answer = Answer(TOKEN_OWNER::default(), [0; _]);
    let (mut token, mut length, room) = (null_mut(), 0, size_of::<Answer>() as u32);
    // SAFETY: the token is owned once it is open. The answer has room for the largest SID, and after a
    // success it points at a valid one inside itself, which is copied before the answer goes.
    unsafe {
        succeeded(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &mut token))?;
        let token = OwnedHandle::from_raw_handle(token);
        succeeded(GetTokenInformation(token.as_raw_handle(), TokenOwner, (&raw mut answer).cast(), room, &mut length))?;
        Ok(slice::from_raw_parts(answer.0.Owner.cast(), GetLengthSid(answer.0.Owner) as usize).to_vec())
    }
}

/// With a DACL that inherits nothing and admits only the owner.
pub(super) fn create_private(path: &Path) -> io::Result<File> {
    let (text, path) = (wide(format!("D:P(A;;FA;;;{})", sid_text(&default_owner()?))), wide(path));
    let mut private = Allocated(null_mut());
    // SAFETY: the text ends in a zero, and the length is optional.
    succeeded(unsafe {
        ConvertStringSecurityDescriptorToSecurityDescriptorW(text.as_ptr(), SDDL_REVISION_1, &mut private.0, null_mut())
    })?;
    let length = size_of::<SECURITY_ATTRIBUTES>() as u32;
    let security = SECURITY_ATTRIBUTES { nLength: length, lpSecurityDescriptor: private.0, bInheritHandle: 0 };
    let access = GENERIC_READ | GENERIC_WRITE;
    // SAFETY: the path ends in a zero, the descriptor outlives the call, and the result is invalid or a
    // handle that nothing else owns.
    let handle = unsafe {
        let created = CreateFileW(path.as_ptr(), access, 0, &security, CREATE_NEW, FILE_ATTRIBUTE_NORMAL, null_mut());
        HandleOrInvalid::from_raw_handle(created)
    };
    OwnedHandle::try_from(handle).map(File::from).map_err(|_| io::Error::last_os_error())
}

/// A SID is a revision, a count, a big-endian authority of six bytes, and little-endian parts.
fn sid_text(sid: &[u8]) -> String {
    let authority = sid[2..8].iter().fold(0, |number, &byte| number << 8 | u64::from(byte));
    let parts = sid[8..].as_chunks().0.iter().map(|&part| format!("-{}", u32::from_le_bytes(part)));
    format!("S-{}-{authority}{}", sid[0], parts.collect::<String>())
}
