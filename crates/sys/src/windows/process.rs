//! Another process, by a handle that keeps its id from being used again.

use std::ffi::OsString;
use std::io;
use std::os::windows::ffi::OsStringExt;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::ptr;

use windows_sys::Win32::Foundation::{ERROR_PARTIAL_COPY, HMODULE};
use windows_sys::Win32::Security::{TokenIntegrityLevel, TokenUser};
use windows_sys::Win32::System::Diagnostics::Debug::ReadProcessMemory;
use windows_sys::Win32::System::ProcessStatus::{
    K32EnumProcessModulesEx, K32GetModuleFileNameExW, K32GetModuleInformation, LIST_MODULES_ALL, MODULEINFO,
};
use windows_sys::Win32::System::Threading::{PROCESS_QUERY_INFORMATION, PROCESS_VM_READ};

use super::calls::{has_exited, succeeded};
use super::helper::Loan;
use super::{identity, security};
use crate::{AttachError, Mapping};

const MAX_MODULES: usize = 1 << 14;
const MAX_PATH_UNITS: usize = 1 << 15;

/// A process whose memory we may read.
#[derive(Debug)]
pub struct Process {
    pid: u32,
    pub(super) handle: OwnedHandle,
}

impl Process {
    pub fn open(pid: u32) -> Result<Self, AttachError> {
        let process = Self { pid, handle: identity::open(pid, PROCESS_QUERY_INFORMATION | PROCESS_VM_READ)? };
        if process.has_exited() { Err(AttachError::Gone) } else { Ok(process) }
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    pub fn has_exited(&self) -> bool {
        has_exited(&self.handle)
    }

    /// A helper that is lent its memory needs no permission of its own.
    pub fn lend_memory(&self) -> io::Result<Loan> {
        self.handle.try_clone().map(Loan)
    }

    /// Fills `buffer` from `address`.
    pub fn read(&self, address: u64, buffer: &mut [u8]) -> io::Result<()> {
        read_memory(&self.handle, address, buffer)
    }

    /// Its modules, in order of address.
    pub fn mappings(&self) -> Result<Vec<Mapping>, AttachError> {
        let (mut modules, mut filled) = (vec![ptr::null_mut(); MAX_MODULES], 0);
        let (process, room) = (self.handle.as_raw_handle(), size_of_val(&modules[..]) as u32);
        let mut list = || {
            // SAFETY: the handle is open, and the buffer has the size that is given.
            succeeded(unsafe {
                K32EnumProcessModulesEx(process, modules.as_mut_ptr(), room, &mut filled, LIST_MODULES_ALL)
            })
        };
        // The list is read from the process itself, which may be changing it.
        let is_changing = |error: &io::Error| error.raw_os_error() == Some(ERROR_PARTIAL_COPY as i32);
        (0..3)
            .fold(list(), |listed, _| listed.or_else(|error| if is_changing(&error) { list() } else { Err(error) }))?;
        modules.truncate(filled as usize / size_of::<HMODULE>());
        modules.sort_unstable();

        let mut path = vec![0; MAX_PATH_UNITS];
        let describe = |module: HMODULE| {
            let mut image = MODULEINFO::default();
            // SAFETY: the handle is open, both buffers have the sizes that are given, and a module that
            // has been unloaded meanwhile only makes the calls fail.
            let length = unsafe {
                succeeded(K32GetModuleInformation(process, module, &mut image, size_of_val(&image) as u32)).ok()?;
                K32GetModuleFileNameExW(process, module, path.as_mut_ptr(), MAX_PATH_UNITS as u32)
            };
            let addresses = module as u64..module as u64 + u64::from(image.SizeOfImage);
            Some(Mapping { addresses, file_offset: 0, path: OsString::from_wide(path.get(..length as usize)?).into() })
        };
        Ok(modules.into_iter().filter_map(describe).collect())
    }

    /// Whether it runs as our user and at our integrity level, so that the paths that it names are as
    /// trustworthy as our own. An elevated firsthand does not trust what is not.
    pub fn shares_our_trust(&self) -> bool {
        [TokenUser, TokenIntegrityLevel].into_iter().all(|class| {
            let (ours, its) = (security::token_sid(None, class), security::token_sid(Some(&self.handle), class));
            ours.is_ok_and(|ours| its.is_ok_and(|its| ours == its))
        })
    }
}

pub(super) fn read_memory(process: &OwnedHandle, address: u64, buffer: &mut [u8]) -> io::Result<()> {
    let (out, length) = (buffer.as_mut_ptr().cast(), buffer.len());
    // SAFETY: the system writes only to `buffer`, and checks the handle and the remote range itself.
    succeeded(unsafe { ReadProcessMemory(process.as_raw_handle(), address as _, out, length, ptr::null_mut()) })
}
