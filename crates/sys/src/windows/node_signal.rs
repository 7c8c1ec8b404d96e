//! What Node has on Windows in place of SIGUSR1, and uses itself in `process._debugProcess`.
//!
//! It publishes the address of a routine that opens its inspector, for a new thread to run.

use std::io::{self, ErrorKind};
use std::os::windows::io::AsRawHandle;
use std::{mem, ptr};

use windows_sys::Win32::System::Memory::{FILE_MAP_READ, MapViewOfFile, OpenFileMappingW, UnmapViewOfFile};
use windows_sys::Win32::System::Threading::{
    CreateRemoteThread, LPTHREAD_START_ROUTINE, PROCESS_CREATE_THREAD, PROCESS_QUERY_INFORMATION, PROCESS_VM_OPERATION,
    PROCESS_VM_READ, PROCESS_VM_WRITE,
};

use super::calls::{owned, wide};
use super::{Process, identity};
use crate::Signal;

/// What `CreateRemoteThread` asks for.
const THREAD_RIGHTS: u32 =
    PROCESS_CREATE_THREAD | PROCESS_QUERY_INFORMATION | PROCESS_VM_OPERATION | PROCESS_VM_READ | PROCESS_VM_WRITE;

impl Process {
    /// Whether it has a handler for the signal.
    pub fn handles(&self, signal: Signal) -> bool {
        self.handler(signal).is_some()
    }

    pub fn signal(&self, signal: Signal) -> io::Result<()> {
        let handler = self.handler(signal).ok_or(ErrorKind::Unsupported)?;
        let process = identity::open(self.pid(), THREAD_RIGHTS)?;
        // SAFETY: the address is never called in this process, the other pointers are optional, and the
        // thread's handle is ours.
        unsafe {
            let routine = mem::transmute::<usize, LPTHREAD_START_ROUTINE>(handler as usize);
            owned(CreateRemoteThread(process.as_raw_handle(), ptr::null(), 0, routine, ptr::null(), 0, ptr::null_mut()))
        }
        .map(drop)
    }

    fn handler(&self, signal: Signal) -> Option<u64> {
        let name = (signal == Signal::User1).then(|| wide(format!("node-debug-handler-{}", self.pid())))?;
        // SAFETY: the name ends in a zero, and the handle is ours. A view that is not null has the eight
        // bytes that were asked for, at the start of a page, until it is unmapped.
        let address = unsafe {
            let published = owned(OpenFileMappingW(FILE_MAP_READ, 0, name.as_ptr())).ok()?;
            let view = MapViewOfFile(published.as_raw_handle(), FILE_MAP_READ, 0, 0, size_of::<u64>());
            let address = ptr::NonNull::new(view.Value)?.cast::<u64>().read_volatile();
            UnmapViewOfFile(view);
            address
        };
        // Node publishes the name before the address.
        self.mappings().ok()?.iter().any(|module| module.addresses.contains(&address)).then_some(address)
    }
}
