//! Security descriptors and tokens.

use std::ffi::c_void;
use std::fs::File;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::path::Path;
use std::ptr::null_mut;
use std::{io, slice};

use windows_sys::Win32::Foundation::{ERROR_SUCCESS, GENERIC_READ, GENERIC_WRITE, LocalFree};
use windows_sys::Win32::Security::Authorization::{
    ConvertStringSecurityDescriptorToSecurityDescriptorW, GetSecurityInfo, SDDL_REVISION_1, SE_FILE_OBJECT,
};
use windows_sys::Win32::Security::{
    DACL_SECURITY_INFORMATION, GetLengthSid, GetSecurityDescriptorLength, GetTokenInformation,
    OWNER_SECURITY_INFORMATION, SECURITY_ATTRIBUTES, SECURITY_MAX_SID_SIZE, SID_AND_ATTRIBUTES,
    TOKEN_INFORMATION_CLASS, TOKEN_QUERY, TokenIntegrityLevel, TokenOwner, TokenUser,
};
use windows_sys::Win32::Storage::FileSystem::{CREATE_NEW, CreateFileW, FILE_FLAG_OPEN_REPARSE_POINT};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use super::calls::{owned, succeeded, wide, wide_path};

/// A self-relative security descriptor that the system allocated.
pub(super) struct Descriptor(*mut c_void);

impl Descriptor {
    pub(super) fn parse(sddl: &str) -> io::Result<Self> {
        let (text, mut parsed) = (wide(sddl), null_mut());
        // SAFETY: the text ends in a zero, and the length is optional.
        succeeded(unsafe {
            ConvertStringSecurityDescriptorToSecurityDescriptorW(
                text.as_ptr(),
                SDDL_REVISION_1,
                &mut parsed,
                null_mut(),
            )
        })?;
        Ok(Self(parsed))
    }

    pub(super) fn bytes(&self) -> Vec<u8> {
        // SAFETY: a self-relative descriptor is one block of that length.
        unsafe { slice::from_raw_parts(self.0.cast(), GetSecurityDescriptorLength(self.0) as usize) }.to_vec()
    }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        // SAFETY: the pointer came from a call that asks for `LocalFree`.
        unsafe { LocalFree(self.0) };
    }
}

/// With the owner and the DACL.
pub(crate) fn descriptor(file: &File) -> io::Result<Vec<u8>> {
    let (handle, parts) = (file.as_raw_handle(), OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION);
    let (mut found, no_sid, no_acl) = (null_mut(), null_mut(), null_mut());
    // SAFETY: the handle is open, and the pointers to single parts are optional.
    match unsafe { GetSecurityInfo(handle, SE_FILE_OBJECT, parts, no_sid, no_sid, no_acl, no_acl, &mut found) } {
        ERROR_SUCCESS => Ok(Descriptor(found).bytes()),
        error => Err(io::Error::from_raw_os_error(error as i32)),
    }
}

/// `TokenOwner`, which in an elevated process is a group and not the user.
pub(crate) fn default_owner() -> io::Result<Vec<u8>> {
    token_sid(None, TokenOwner)
}

/// The user, default owner or integrity level of a process, or else of this one.
pub(super) fn token_sid(process: Option<&OwnedHandle>, class: TOKEN_INFORMATION_CLASS) -> io::Result<Vec<u8>> {
    #[repr(C)]
    struct Answer(SID_AND_ATTRIBUTES, [u8; SECURITY_MAX_SID_SIZE as usize]);

    assert!([TokenUser, TokenOwner, TokenIntegrityLevel].contains(&class));
    let mut answer = Answer(SID_AND_ATTRIBUTES::default(), [0; _]);
    let (mut token, mut length, room) = (null_mut(), 0, size_of::<Answer>() as u32);
    // SAFETY: the token is owned once it is open. The answer has room for the largest SID, and for these
    // classes it starts with a pointer to a valid one inside itself, which is copied before the answer goes.
    unsafe {
        let process = process.map_or(GetCurrentProcess(), AsRawHandle::as_raw_handle);
        succeeded(OpenProcessToken(process, TOKEN_QUERY, &mut token))?;
        let token = owned(token)?;
        succeeded(GetTokenInformation(token.as_raw_handle(), class, (&raw mut answer).cast(), room, &mut length))?;
        Ok(slice::from_raw_parts(answer.0.Sid.cast(), GetLengthSid(answer.0.Sid) as usize).to_vec())
    }
}

/// A DACL that inherits nothing and admits one SID.
pub(crate) struct Private(Descriptor);

impl Private {
    pub(crate) fn file(sid: &[u8]) -> io::Result<Self> {
        Self::with_inheritance(sid, "")
    }

    pub(super) fn folder(sid: &[u8]) -> io::Result<Self> {
        Self::with_inheritance(sid, "OICI")
    }

    fn with_inheritance(sid: &[u8], flags: &str) -> io::Result<Self> {
        let sid = sid_text(sid).ok_or(io::ErrorKind::InvalidData)?;
        Descriptor::parse(&format!("D:P(A;{flags};FA;;;{sid})")).map(Self)
    }

    /// They point into `self`.
    pub(super) fn attributes(&self) -> SECURITY_ATTRIBUTES {
        let length = size_of::<SECURITY_ATTRIBUTES>() as u32;
        SECURITY_ATTRIBUTES { nLength: length, lpSecurityDescriptor: self.0.0, bInheritHandle: 0 }
    }

    pub(crate) fn create_file(&self, path: &Path, sharing: u32) -> io::Result<File> {
        // Without the flag, a link that leads nowhere would be followed.
        let (path, access, flags) = (wide_path(path)?, GENERIC_READ | GENERIC_WRITE, FILE_FLAG_OPEN_REPARSE_POINT);
        // SAFETY: the path ends in a zero, the descriptor outlives the call, and the handle is ours.
        unsafe { owned(CreateFileW(path.as_ptr(), access, sharing, &self.attributes(), CREATE_NEW, flags, null_mut())) }
            .map(File::from)
    }
}

/// A SID is a revision, a count, a big-endian authority of six bytes, and little-endian parts. Other bytes may follow.
pub(super) fn sid_text(sid: &[u8]) -> Option<String> {
    let ([revision, count, authority @ ..], parts) = sid.split_first_chunk::<8>()?;
    let authority = authority.iter().fold(0, |number, &byte| number << 8 | u64::from(byte));
    let parts =
        parts.as_chunks().0.get(..usize::from(*count))?.iter().map(|&part| format!("-{}", u32::from_le_bytes(part)));
    Some(format!("S-{revision}-{authority}{}", parts.collect::<String>()))
}
