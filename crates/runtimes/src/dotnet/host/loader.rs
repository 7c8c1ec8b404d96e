//! The runtime's structures that the library does not expose.
//!
//! Their offsets differ between builds and .NET 8 publishes none. Each is found by looking for a
//! value that is already known, so a layout that has changed gives nothing rather than garbage.

use bytemuck::{Pod, Zeroable};

use super::Host;
use crate::memory::Memory;

/// Comfortably more than a `Module` or a `Thread` has before the fields that are looked for.
const SEARCHED_BYTES: u64 = 2048;
const MAX_TYPES: u64 = 1 << 24;

fn offsets() -> impl Iterator<Item = u64> {
    (0..SEARCHED_BYTES).step_by(8)
}

impl Host {
    /// The offset in a `Module` of its table of constructed types. The core library's has `object[]`.
    pub(super) fn find_constructed_types(&self, core_library: u64, object_array: u64) -> Option<u64> {
        offsets().find(|&offset| {
            self.constructed_types(core_library, offset).is_some_and(|types| types.contains(&object_array))
        })
    }

    /// Walks an `EETypeHashTable`: generic instantiations and arrays.
    pub(super) fn constructed_types(&self, module: u64, offset: u64) -> Option<Vec<u64>> {
        /// A bucket array starts with its length, its successor while the table grows, and a sentinel.
        const FIRST_BUCKET: u64 = 3;
        /// Marks a pointer or reference type, which has no method table.
        const TYPE_DESC: u64 = 2;
        let [owner, _heap, mut buckets] = self.target.read::<[u64; 3]>(self.target.follow(module, offset)?)?;
        let mut types = Vec::new();
        for _growing in 0..2 {
            let [length, successor] =
                self.target.read::<[u64; 2]>(buckets).filter(|&[length, _]| owner == module && length < MAX_TYPES)?;
            for mut entry in self.target.read_vec::<u64>(buckets + 8 * FIRST_BUCKET, length as usize)? {
                // A chain ends in an odd number.
                while entry != 0 && entry % 2 == 0 && (types.len() as u64) < MAX_TYPES {
                    let [handle, next] = self.target.read::<[u64; 2]>(entry)?;
                    types.push(handle & !1);
                    entry = next;
                }
            }
            match successor {
                0 => break,
                _ => buckets = successor,
            }
        }
        types.retain(|handle| handle & TYPE_DESC == 0);
        Some(types)
    }

    /// The offset in a .NET 8 `Module` of its list of types whose statics are allocated on first use.
    pub(super) fn find_dynamic_types(&self, core_library: u64) -> Option<u64> {
        let is_dynamic =
            |&method_table: &u64| self.sos.method_table(method_table).is_ok_and(|data| data.has_dynamic_statics != 0);
        offsets().find(|&offset| {
            self.dynamic_types(core_library, offset).is_some_and(|types| types.first().is_some_and(is_dynamic))
        })
    }

    /// Generic instantiations with statics, and any type of a collectible or emitted module. Its index is its id.
    pub(super) fn dynamic_types(&self, module: u64, offset: u64) -> Option<Vec<u64>> {
        let [count, capacity, list] = self.target.read::<[u64; 3]>(module.checked_add(offset)?)?;
        (count <= capacity && capacity < MAX_TYPES).then(|| self.target.read_vec(list, count as usize))?
    }

    /// Where .NET 9 and later keep a thread's statics.
    pub(super) fn thread_storage(&self, thread: u64) -> Option<ThreadStorage> {
        offsets().find_map(|offset| {
            let storage: ThreadStorage = self.target.read(self.target.follow(thread, offset)?)?;
            let limit = match storage.array {
                0 => 0,
                array => self.target.read::<u32>(array.checked_add(8)?)?.checked_add(UNUSED_INDEXES)?,
            };
            (storage.thread == thread && storage.array_limit == limit).then_some(storage)
        })
    }

    /// From .NET 9 on, a type with statics has a `DynamicStaticsInfo` just before its auxiliary data.
    /// That ends with a pointer back to the type.
    pub(super) fn statics_info_end(&self, method_table: u64) -> Option<u64> {
        const AUXILIARY_DATA_OFFSET: u64 = 32;
        let end = self.target.follow(method_table, AUXILIARY_DATA_OFFSET)?;
        (self.target.read(end.checked_sub(8)?) == Some(method_table)).then_some(end)
    }

    /// The object that has a type's references for one thread. The library crashes when asked for
    /// that of a collectible type.
    pub(super) fn thread_statics(&self, storage: &ThreadStorage, method_table: u64) -> Option<u64> {
        // A `ThreadStaticsInfo` starts with two indexes, and ends with the `DynamicStaticsInfo`.
        let indexes: u64 = self.target.read(self.statics_info_end(method_table)?.checked_sub(40)?)?;
        let (kind, index) = (indexes >> 56, (indexes >> 32) as u32 & 0xff_ffff);
        match kind {
            0 if (UNUSED_INDEXES..storage.array_limit).contains(&index) => {
                self.target.follow(storage.array, 16 + 8 * u64::from(index - UNUSED_INDEXES))
            }
            1 if index < storage.collectible_count => {
                self.target.follow(self.target.follow(storage.collectible_handles, 8 * u64::from(index))?, 0)
            }
            _ => None,
        }
    }
}

/// The indexes of [`ThreadStorage::array`] count its two words of header.
const UNUSED_INDEXES: u32 = 2;

/// The beginning of a `ThreadLocalData`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct ThreadStorage {
    array_limit: u32,
    collectible_count: u32,
    /// A root that no handle holds, or 0.
    pub(super) array: u64,
    collectible_handles: u64,
    thread: u64,
}
