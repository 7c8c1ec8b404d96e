//! The process table, through `sysctl`. Unlike libproc, it has zombies and other users' processes.

use std::ffi::c_int;
use std::ptr;

use super::field;
use crate::Listing;

/// The size of a `kinfo_proc`.
const ENTRY_BYTES: usize = 648;
const MAX_PROCESSES: usize = 1 << 14;

/// The parts of a `kinfo_proc` that are used.
pub(super) struct Entry {
    pub(super) pid: u32,
    pub(super) listing: Listing,
    pub(super) user: u32,
    pub(super) group: u32,
    pub(super) caught_signals: u32,
}

impl Entry {
    fn parse(bytes: &[u8]) -> Self {
        let number = |offset| u32::from_ne_bytes(field(bytes, offset));
        let started = u64::from_ne_bytes(field(bytes, 0)) * 1_000_000 + u64::from(number(8));
        let listing = Listing { parent: number(560), started, has_exited: u32::from(bytes[36]) == libc::SZOMB };
        Self { pid: number(40), listing, user: number(420), group: number(564), caught_signals: number(236) }
    }

    pub(super) fn of(pid: u32) -> Option<Self> {
        entries(libc::KERN_PROC_PID, pid.try_into().ok()?, 1).pop().filter(|entry| entry.pid == pid)
    }

    pub(super) fn all() -> Vec<Self> {
        entries(libc::KERN_PROC_ALL, 0, MAX_PROCESSES)
    }
}

fn entries(selector: c_int, value: c_int, most: usize) -> Vec<Entry> {
    let bytes = sysctl(&mut [libc::CTL_KERN, libc::KERN_PROC, selector, value], most * ENTRY_BYTES);
    bytes.chunks_exact(ENTRY_BYTES).map(Entry::parse).collect()
}

/// Empty if it is refused.
pub(super) fn sysctl(name: &mut [c_int], mut room: usize) -> Vec<u8> {
    let mut bytes = vec![0_u8; room];
    // SAFETY: both lengths are those of their buffers, and nothing is set.
    let result = unsafe {
        libc::sysctl(name.as_mut_ptr(), name.len() as u32, bytes.as_mut_ptr().cast(), &mut room, ptr::null_mut(), 0)
    };
    bytes.truncate(if result == 0 { room } else { 0 });
    bytes
}

pub fn listing(pid: u32) -> Option<Listing> {
    Entry::of(pid).map(|entry| entry.listing)
}

pub(crate) fn pids_and_parents() -> Vec<(u32, u32)> {
    Entry::all().iter().map(|entry| (entry.pid, entry.listing.parent)).collect()
}
