//! Where each static field that can hold a reference is stored.

use rustc_hash::FxHashSet;

use super::sos::LocalModuleData;
use super::types::Field;
use super::{Answer, Host, RootList};
use crate::dotnet::protocol::{RootSource, StaticSlot};
use crate::memory::Memory;

/// Before it, a module's statics are one block. From it on, each type has its own.
const FIRST_WITH_STATICS_BY_TYPE: u32 = 9;
/// Where the elements of an array begin.
const ELEMENTS: u64 = 16;

/// A type that may have statics.
struct Owner {
    method_table: u64,
    /// In .NET 8, its place among the types whose statics are not in their module's block.
    dynamic_id: Option<u64>,
}

impl Host {
    /// The handles must already be in `roots`.
    pub(super) fn add_statics(&mut self, roots: &mut RootList) -> Answer<()> {
        let held: FxHashSet<u64> = roots.set.roots.iter().map(|&(object, _)| object).collect();
        let globals = self.sos.globals()?;
        let core_library = self.sos.method_table(globals.object)?.module;
        let is_by_type = self.major_version >= FIRST_WITH_STATICS_BY_TYPE;
        let generics_offset = match is_by_type {
            true => self.find_constructed_types(core_library, globals.object_array),
            false => self.find_dynamic_types(core_library),
        };

        self.loader_allocators.clear();
        for module in self.sos.modules()? {
            let owners = self.owners(module, generics_offset)?;
            // All of a module's types are collectible, or none is.
            let handle =
                owners.iter().find_map(|owner| self.sos.loader_allocator_handle(owner.method_table).ok()).flatten();
            let allocator = handle.and_then(|handle| Some((handle, self.target.follow(handle, 0)?)));
            self.loader_allocators.extend(allocator);
            let allocator = allocator.map(|(_, object)| object);
            // A handle keeps a collectible assembly loaded until it is asked to unload.
            let is_root = handle.is_none() || allocator.is_some_and(|object| held.contains(&object));
            if handle.is_none() || allocator.is_some() {
                for owner in &owners {
                    self.add_statics_of(owner, module, allocator, is_root, roots)?;
                }
            }
        }

        if is_by_type {
            let storage: Vec<_> = self.threads.iter().filter_map(|&(thread, _)| self.thread_storage(thread)).collect();
            if storage.is_empty() {
                return Err("could not find any thread's statics".to_owned());
            }
            storage.into_iter().for_each(|array| roots.add(array, RootSource::ThreadStorage));
        }
        Ok(())
    }

    /// Without `generics_offset` the statics of generic types have no names, but their arrays are still roots.
    fn owners(&self, module: u64, generics_offset: Option<u64>) -> Answer<Vec<Owner>> {
        let plain = |method_table| Owner { method_table, dynamic_id: None };
        let mut owners: Vec<_> = self.sos.loaded_types(module)?.into_iter().map(plain).collect();
        let Some(offset) = generics_offset else { return Ok(owners) };
        if self.major_version >= FIRST_WITH_STATICS_BY_TYPE {
            owners.extend(self.constructed_types(module, offset).into_iter().flatten().map(plain));
        } else {
            let dynamic = self.dynamic_types(module, offset).into_iter().flatten().zip(0..);
            owners.extend(dynamic.map(|(method_table, id)| Owner { method_table, dynamic_id: Some(id) }));
        }
        Ok(owners)
    }

    fn add_statics_of(
        &self,
        owner: &Owner,
        module: u64,
        allocator: Option<u64>,
        is_root: bool,
        roots: &mut RootList,
    ) -> Answer<()> {
        // A type that is still being loaded has no statics yet.
        let Ok(fields) = self.static_fields(owner.method_table) else { return Ok(()) };
        for is_per_thread in [false, true] {
            let fields: Vec<&Field> = fields
                .iter()
                .filter(|field| field.is_per_thread() == is_per_thread && field.can_hold_references())
                .collect();
            if fields.is_empty() {
                continue;
            }
            let threads =
                if is_per_thread { self.threads.iter().map(|&(thread, _)| Some(thread)).collect() } else { vec![None] };
            for base in threads.into_iter().filter_map(|thread| self.base(owner, module, allocator, thread)) {
                for field in &fields {
                    let source = roots.id_of(RootSource::Static {
                        method_table: owner.method_table,
                        field: field.address,
                        is_per_thread,
                    });
                    roots.set.statics.push(StaticSlot {
                        address: base.wrapping_add(field.offset().into()),
                        source,
                        is_root,
                    });
                }
            }
        }
        Ok(())
    }

    /// What the offsets of the type's static references count from, once they have been allocated.
    fn base(&self, owner: &Owner, module: u64, allocator: Option<u64>, thread: Option<u64>) -> Option<u64> {
        if self.major_version >= FIRST_WITH_STATICS_BY_TYPE {
            return self.sos.type_statics(owner.method_table, thread).ok().filter(|&base| base != 0);
        }
        let block = match thread {
            None => self.sos.module_statics(module).ok()?,
            Some(thread) => self.sos.module_thread_statics(thread, self.sos.module(module).ok()?.index).ok()?,
        };
        let Some(id) = owner.dynamic_id else {
            let is_in_block = self.sos.method_table(owner.method_table).ok()?.has_dynamic_statics == 0;
            return Some(block.references).filter(|&base| is_in_block && base != 0);
        };
        let storage = self.dynamic_storage(&block, id, thread.is_some())?;
        match (allocator, thread) {
            (Some(allocator), _) => self.loader_handle_target(allocator, storage)?.checked_add(ELEMENTS),
            (None, Some(_)) => self.target.follow(storage, 0)?.checked_add(ELEMENTS),
            (None, None) => Some(storage),
        }
    }

    /// The first word of a type's entry in a `DomainLocalModule` or `ThreadLocalModule` of .NET 8.
    fn dynamic_storage(&self, block: &LocalModuleData, id: u64, is_per_thread: bool) -> Option<u64> {
        // The length of the table follows the pointer to it, a few words before the class data.
        let words =
            self.target.read::<[u64; 4]>(block.class_data.checked_sub(if is_per_thread { 24 } else { 32 })?)?;
        let length = words.windows(2).find(|pair| pair[0] == block.dynamic_classes)?[1];
        let entry = self.target.follow(block.dynamic_classes, Some(id).filter(|&id| id < length)? * 16)?;
        self.target.follow(entry, 0)
    }

    /// A `LOADERHANDLE` is twice the one-based index of a slot in the loader allocator's array.
    fn loader_handle_target(&self, allocator: u64, handle: u64) -> Option<u64> {
        let method_table = self.target.follow(allocator, 0)? & !7;
        let slots = self
            .own_instance_fields(method_table)
            .ok()?
            .into_iter()
            .find(|field| self.field_name(field.address).as_deref() == Ok("m_slots"))?;
        let array = self.target.follow(allocator, 8 + u64::from(slots.offset()))?;
        self.target.follow(array.checked_add(ELEMENTS)?, (handle / 2).checked_sub(1)?.checked_mul(8)?)
    }
}
