//! The calls of `ntdll` that Win32 has no equal of, as the phnt headers declare them.

use std::ffi::c_void;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::{io, iter, ptr};

use windows_sys::Win32::Foundation::{HANDLE, NTSTATUS, STATUS_NO_MORE_ENTRIES};

use super::calls::{nt_succeeded, owned};

#[link(name = "ntdll", kind = "raw-dylib")]
unsafe extern "system" {
    pub(super) fn NtCreateDebugObject(out: &mut HANDLE, access: u32, attributes: *const c_void, flags: u32)
    -> NTSTATUS;
    pub(super) fn NtDebugActiveProcess(process: HANDLE, debug_object: HANDLE) -> NTSTATUS;
    pub(super) fn NtRemoveProcessDebug(process: HANDLE, debug_object: HANDLE) -> NTSTATUS;
    pub(super) fn NtResumeProcess(process: HANDLE) -> NTSTATUS;
    fn NtGetNextThread(
        process: HANDLE,
        last: HANDLE,
        access: u32,
        attributes: u32,
        flags: u32,
        out: &mut HANDLE,
    ) -> NTSTATUS;
}

/// Opens each thread of a process. Unlike ids from a list, these cannot be another process's by now.
pub(super) fn threads(process: &OwnedHandle, access: u32) -> io::Result<Vec<OwnedHandle>> {
    let mut last = ptr::null_mut();
    // SAFETY: the process is open, `last` is null or a handle that the list still owns, and each new one is ours.
    let next = || unsafe {
        match NtGetNextThread(process.as_raw_handle(), last, access, 0, 0, &mut last) {
            STATUS_NO_MORE_ENTRIES => None,
            status => Some(nt_succeeded(status).and_then(|()| owned(last))),
        }
    };
    iter::from_fn(next).collect()
}
