//! Whether a process exists, and which one it is.

use std::io::{self, ErrorKind};
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::ptr;

use windows_sys::Wdk::System::Threading::{NtQueryInformationProcess, ProcessBasicInformation};
use windows_sys::Win32::Foundation::{ERROR_INVALID_PARAMETER, FILETIME};
use windows_sys::Win32::System::ProcessStatus::K32EnumProcesses;
use windows_sys::Win32::System::Threading::{
    GetProcessId, GetProcessTimes, OpenProcess, PROCESS_BASIC_INFORMATION, PROCESS_QUERY_LIMITED_INFORMATION,
    PROCESS_SYNCHRONIZE,
};

use super::calls::{has_exited, joined, nt_succeeded, owned, succeeded};
use crate::Listing;

pub(crate) const NO_SUCH_PROCESS: i32 = ERROR_INVALID_PARAMETER as i32;
const MAX_PROCESSES: usize = 1 << 16;

/// With `access`, and the rights to identify it and to see it exit.
pub(super) fn open(pid: u32, access: u32) -> io::Result<OwnedHandle> {
    // SAFETY: it takes integers, and the handle is ours.
    let process =
        unsafe { owned(OpenProcess(access | PROCESS_QUERY_LIMITED_INFORMATION | PROCESS_SYNCHRONIZE, 0, pid)) }?;
    // SAFETY: the handle is open.
    let found = unsafe { GetProcessId(process.as_raw_handle()) };
    // Windows ignores the two low bits of an id.
    if found == pid { Ok(process) } else { Err(io::Error::from_raw_os_error(NO_SUCH_PROCESS)) }
}

/// Whether a process of this id is running, be it another user's.
pub fn process_exists(pid: u32) -> io::Result<bool> {
    match open(pid, 0) {
        _ if pid == 0 => Err(ErrorKind::InvalidInput.into()),
        Ok(process) => Ok(!has_exited(&process)),
        Err(error) if error.raw_os_error() == Some(NO_SUCH_PROCESS) => Ok(false),
        // One that has exited refuses us just the same, but is not listed.
        Err(error) if error.kind() == ErrorKind::PermissionDenied => Ok(pids()?.contains(&pid)),
        Err(error) => Err(error),
    }
}

/// None if it is hidden from us.
pub fn listing(pid: u32) -> Option<Listing> {
    let process = open(pid, 0).ok()?;
    let (started, creator) =
        (start_time(&process)?, basic_information(&process).ok()?.InheritedFromUniqueProcessId as u32);
    // An orphan keeps its parent's id, which a younger process may have by now.
    let is_parent = open(creator, 0).ok().and_then(|parent| start_time(&parent)).is_some_and(|time| time <= started);
    Some(Listing { parent: if is_parent { creator } else { 0 }, started, has_exited: has_exited(&process) })
}

/// 0 if it is gone or hidden from us.
pub fn parent_id() -> u32 {
    listing(std::process::id()).map_or(0, |listing| listing.parent)
}

pub(crate) fn pids_and_parents() -> Vec<(u32, u32)> {
    pids().unwrap_or_default().into_iter().filter_map(|pid| Some((pid, listing(pid)?.parent))).collect()
}

fn pids() -> io::Result<Vec<u32>> {
    let (mut pids, mut filled) = (vec![0; MAX_PROCESSES], 0);
    // SAFETY: the buffer has the size that is given.
    succeeded(unsafe { K32EnumProcesses(pids.as_mut_ptr(), size_of_val(&pids[..]) as u32, &mut filled) })?;
    pids.truncate(filled as usize / size_of::<u32>());
    Ok(pids)
}

fn start_time(process: &OwnedHandle) -> Option<u64> {
    let [mut started, mut exited, mut kernel, mut user] = [FILETIME::default(); 4];
    // SAFETY: the handle is open, and the call writes four times.
    succeeded(unsafe { GetProcessTimes(process.as_raw_handle(), &mut started, &mut exited, &mut kernel, &mut user) })
        .ok()?;
    Some(joined(started.dwHighDateTime, started.dwLowDateTime))
}

pub(super) fn basic_information(process: &OwnedHandle) -> io::Result<PROCESS_BASIC_INFORMATION> {
    let mut information = PROCESS_BASIC_INFORMATION::default();
    let (out, size) = ((&raw mut information).cast(), size_of_val(&information) as u32);
    // SAFETY: the handle is open, the structure is that of the class, and the length is optional.
    nt_succeeded(unsafe {
        NtQueryInformationProcess(process.as_raw_handle(), ProcessBasicInformation, out, size, ptr::null_mut())
    })?;
    Ok(information)
}
