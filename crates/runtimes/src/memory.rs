//! A target's address space, live or dumped.

use std::fs::File;
use std::os::unix::fs::FileExt;

use bytemuck::Pod;
use firsthand_sys::Process;

pub(crate) trait Memory {
    /// Fills all of `buffer` from `address`, or fails.
    fn read_into(&self, address: u64, buffer: &mut [u8]) -> Option<()>;

    fn read<T: Pod>(&self, address: u64) -> Option<T> {
        let mut value = T::zeroed();
        self.read_into(address, bytemuck::bytes_of_mut(&mut value))?;
        Some(value)
    }

    /// Reads the pointer at `base + offset`. Null counts as unreadable.
    fn follow(&self, base: u64, offset: u64) -> Option<u64> {
        self.read(base.checked_add(offset)?).filter(|&pointer| pointer != 0)
    }

    /// The caller bounds `count`, which usually comes from the target.
    fn read_vec<T: Pod>(&self, address: u64, count: usize) -> Option<Vec<T>> {
        let mut values = bytemuck::zeroed_vec(count);
        self.read_into(address, bytemuck::cast_slice_mut(&mut values))?;
        Some(values)
    }
}

impl Memory for Process {
    fn read_into(&self, address: u64, buffer: &mut [u8]) -> Option<()> {
        self.read(address, buffer).ok()
    }
}

/// Offsets in the file are the addresses.
impl Memory for File {
    fn read_into(&self, address: u64, buffer: &mut [u8]) -> Option<()> {
        self.read_exact_at(buffer, address).ok()
    }
}
