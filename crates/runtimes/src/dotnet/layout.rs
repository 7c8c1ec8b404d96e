//! The size of a type's objects and where their references are, from its `MethodTable`.

use crate::memory::Memory;

const HAS_COMPONENT_SIZE: u32 = 0x8000_0000;
const CONTAINS_POINTERS: u32 = 0x0100_0000;
/// A string without its characters. Every other object is at least three words.
const MIN_BASE_SIZE: u32 = 22;
/// The runtime refuses a field at an offset of 2^27 or more.
const MAX_BASE_SIZE: u32 = 1 << 28;
const MAX_RUNS: u64 = 1 << 20;

/// Enough to step over an object.
#[derive(Debug, Clone, Copy)]
pub(super) struct Size {
    pub(super) base: u32,
    /// The size of each element, or 0 for a type whose objects are all alike.
    pub(super) component: u32,
}

impl Size {
    /// `length` is the object's second word, whose low half counts the elements if there are any.
    #[inline]
    pub(super) fn in_words(self, length: u64) -> usize {
        ((u64::from(self.base) + u64::from(self.component) * u64::from(length as u32) + 7) >> 3) as usize
    }
}

/// References in a row, in words from the start of the object.
#[derive(Debug, Clone, Copy)]
pub(super) struct Run {
    pub(super) start: u32,
    pub(super) count: u32,
}

#[derive(Debug)]
pub(super) struct Layout {
    pub(super) method_table: u64,
    pub(super) size: Size,
    /// In an array, those of the first element.
    pub(super) runs: Box<[Run]>,
}

impl Layout {
    /// Returns `None` if what is there cannot be a method table. Every run lies inside the object.
    pub(super) fn read(memory: &impl Memory, method_table: u64) -> Option<Self> {
        let [flags, base] = memory.read::<[u32; 2]>(method_table)?;
        let size = Size { base, component: if flags & HAS_COMPONENT_SIZE == 0 { 0 } else { flags & 0xffff } };
        if !(MIN_BASE_SIZE..MAX_BASE_SIZE).contains(&base) {
            return None;
        }
        let runs = if flags & CONTAINS_POINTERS == 0 { Vec::new() } else { read_runs(memory, method_table, size)? };

        // The base size counts the header of the next object.
        let fields_end = u64::from(base / 8 - 1);
        let bounds =
            if size.component == 0 { 1..fields_end } else { fields_end..fields_end + u64::from(size.component / 8) };
        let checked = |(start, count): (u64, u64)| {
            (count > 0
                && start >= bounds.start
                && start.checked_add(count)? <= bounds.end
                && size.component.is_multiple_of(8))
            .then_some(Run { start: start as u32, count: count as u32 })
        };
        let mut runs = runs.into_iter().map(checked).collect::<Option<Vec<_>>>()?;
        runs.sort_unstable_by_key(|run| run.start);
        // Otherwise a small object could have billions of references.
        runs.dedup_by(|next, merged| {
            let overlaps = next.start < merged.start + merged.count;
            if overlaps {
                merged.count = merged.count.max(next.start + next.count - merged.start);
            }
            overlaps
        });
        Some(Self { method_table, size, runs: runs.into() })
    }
}

/// Decodes the `GCDesc`, which grows downwards from the method table and ends with its number of series.
fn read_runs(memory: &impl Memory, method_table: u64, size: Size) -> Option<Vec<(u64, u64)>> {
    let series = memory.read::<i64>(method_table.checked_sub(8)?)?;
    let count = Some(series.unsigned_abs()).filter(|count| (1..=MAX_RUNS).contains(count))?;
    if series > 0 {
        // A series has its length less the size of the object, and then its offset.
        let series = memory.read_vec::<[u64; 2]>(method_table.checked_sub(8 + 16 * count)?, count as usize)?;
        let object_size = u64::from(size.base + size.component);
        return Some(
            series.iter().map(|&[length, offset]| (offset / 8, length.wrapping_add(object_size) / 8)).collect(),
        );
    }
    // An array of structs has an offset, and below it the references to take and bytes to skip in turn.
    let mut start = memory.read::<u64>(method_table.checked_sub(16)?)? / 8;
    let steps = memory.read_vec::<[u32; 2]>(method_table.checked_sub(16 + 8 * count)?, count as usize)?;
    let run = |&[references, skip]: &[u32; 2]| {
        let run = (start, u64::from(references));
        start += u64::from(references) + u64::from(skip / 8);
        run
    };
    Some(steps.iter().rev().map(run).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_that_many_series_list_is_read_once() {
        let (series, flags) = ([(-16_i64) as u64, 8], u64::from(CONTAINS_POINTERS) | 32 << 32);
        let words = [&series.repeat(3)[..], &[3, flags]].concat();
        let layout = Layout::read(&bytemuck::cast_slice::<_, u8>(&words), 7 * 8).unwrap();
        assert_eq!(layout.runs.iter().map(|run| (run.start, run.count)).collect::<Vec<_>>(), [(1, 2)]);
    }
}
