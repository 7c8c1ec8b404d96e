//! A target's address space, live or dumped.

use std::fs::File;

use bytemuck::Pod;
use firsthand_sys::Process;

pub(crate) const PAGE: u64 = 4096;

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

    /// Each run of pages that cannot be read, as most of a library's cannot in a dump, comes out as one page of zeros.
    fn read_sparse(&self, address: u64, length: u64) -> Vec<u8> {
        let (mut bytes, mut page, mut done, mut is_in_gap) = (Vec::new(), [0; PAGE as usize], 0, false);
        while done < length {
            let at = address.wrapping_add(done);
            let part = &mut page[..(length - done).min(PAGE - at % PAGE) as usize];
            let is_read = self.read_into(at, part).is_some();
            if is_read {
                bytes.extend_from_slice(part);
            } else if !is_in_gap {
                bytes.resize(bytes.len() + PAGE as usize, 0);
            }
            (done, is_in_gap) = (done + part.len() as u64, !is_read);
        }
        bytes
    }
}

/// Splits a buffer that is to be read from `address` where the target's pages end.
pub(crate) fn by_page(mut address: u64, mut buffer: &mut [u8]) -> impl Iterator<Item = (u64, &mut [u8])> {
    std::iter::from_fn(move || {
        let length = buffer.len().min((PAGE - address % PAGE) as usize);
        let part = buffer.split_off_mut(..length).filter(|part| !part.is_empty())?;
        let start = address;
        address = address.wrapping_add(length as u64);
        Some((start, part))
    })
}

impl Memory for Process {
    fn read_into(&self, address: u64, buffer: &mut [u8]) -> Option<()> {
        self.read(address, buffer).ok()
    }
}

/// Offsets in the file are the addresses.
impl Memory for File {
    fn read_into(&self, address: u64, buffer: &mut [u8]) -> Option<()> {
        firsthand_sys::files::read_exact_at(self, buffer, address).ok()
    }
}

#[cfg(any(test, fuzzing))]
impl Memory for &[u8] {
    fn read_into(&self, address: u64, buffer: &mut [u8]) -> Option<()> {
        self.get(address as usize..)?.get(..buffer.len()).map(|bytes| buffer.copy_from_slice(bytes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_cannot_be_read_takes_no_room() {
        let page = [7; PAGE as usize];
        let bytes = (&page[..]).read_sparse(0, 16 << 20);
        assert!(bytes.starts_with(&page) && bytes.len() == 2 * page.len());
    }
}
