//! Where each static field that can hold a reference is stored.

use rustc_hash::FxHashSet;

use super::loader::ThreadStorage;
use super::sos::LocalModuleData;
use super::{Answer, Host, RootList};
use crate::dotnet::protocol::{RootSource, StaticSlot};
use crate::memory::Memory;

/// Where the elements of an array begin.
const ELEMENTS: u64 = 16;

/// How a runtime stores statics.
enum Scheme {
    /// .NET 8 has a block for each module, and another for each module and thread.
    ByModule,
    /// Later ones have a block for each type, and find a thread's through its own storage.
    ByType(Vec<(u32, ThreadStorage)>),
}

/// A type that may have statics.
struct Owner {
    method_table: u64,
    /// In .NET 8, its place among the types whose statics are not in their module's block.
    dynamic_id: Option<u64>,
}

struct Module {
    address: u64,
    /// The object that keeps a collectible module loaded.
    loader_allocator: Option<u64>,
}

impl Host {
    /// The handles must already be in `roots`.
    pub(super) fn add_statics(&mut self, roots: &mut RootList) -> Answer<()> {
        let globals = self.sos.globals()?;
        let core_library = self.sos.method_table(globals.object)?.module;
        let (scheme, generics_offset) = match self.major_version {
            8 => (Scheme::ByModule, self.find_dynamic_types(core_library)),
            _ => (
                Scheme::ByType(self.add_thread_storage(roots)?),
                self.find_constructed_types(core_library, globals.object_array),
            ),
        };

        let mut held = None;
        self.loader_allocators.clear();
        for address in self.sos.modules()? {
            let owners = self.owners(&scheme, address, generics_offset)?;
            let (mut module, mut is_root) = (Module { address, loader_allocator: None }, true);
            // All of a module's types are collectible, or none is.
            let handle = owners.iter().find_map(|owner| self.sos.loader_allocator_handle(owner.method_table).ok());
            if let Some(handle) = handle.flatten() {
                let Some(allocator) = self.target.follow(handle, 0) else { continue };
                self.loader_allocators.insert(handle, allocator);
                module.loader_allocator = Some(allocator);
                let context = owners.iter().find_map(|owner| self.sos.load_context(owner.method_table).ok());
                roots.set.load_contexts.extend(context.map(|context| (allocator, context)));
                // A handle keeps a collectible assembly loaded until it is asked to unload.
                let objects = || roots.set.roots.iter().map(|&(object, _)| object).collect::<FxHashSet<_>>();
                is_root = held.get_or_insert_with(objects).contains(&allocator);
            }
            for owner in &owners {
                self.add_statics_of(&scheme, &module, owner, is_root, roots);
            }
        }
        Ok(())
    }

    fn add_thread_storage(&self, roots: &mut RootList) -> Answer<Vec<(u32, ThreadStorage)>> {
        let storage: Vec<_> = self
            .threads
            .iter()
            .filter_map(|&(thread, data)| Some((data.os_id, self.thread_storage(thread)?)))
            .collect();
        storage.iter().for_each(|(_, storage)| roots.add(storage.array, RootSource::ThreadStorage));
        if storage.is_empty() { Err("could not find any thread's statics".to_owned()) } else { Ok(storage) }
    }

    /// Without `generics_offset` the statics of generic types have no names, but their arrays are still roots.
    fn owners(&self, scheme: &Scheme, module: u64, generics_offset: Option<u64>) -> Answer<Vec<Owner>> {
        let plain = |method_table| Owner { method_table, dynamic_id: None };
        let mut owners: Vec<_> = self.sos.loaded_types(module)?.into_iter().map(plain).collect();
        let Some(offset) = generics_offset else { return Ok(owners) };
        match scheme {
            Scheme::ByType(_) => owners.extend(self.constructed_types(module, offset).into_iter().flatten().map(plain)),
            Scheme::ByModule => {
                let dynamic = self.dynamic_types(module, offset).into_iter().flatten().zip(0..);
                owners.extend(dynamic.map(|(method_table, id)| Owner { method_table, dynamic_id: Some(id) }));
            }
        }
        Ok(owners)
    }

    fn add_statics_of(&self, scheme: &Scheme, module: &Module, owner: &Owner, is_root: bool, roots: &mut RootList) {
        // Most types have none, and asking the library would be most of a small heap's pause.
        if matches!(scheme, Scheme::ByType(_)) && self.statics_info_end(owner.method_table).is_none() {
            return;
        }
        // A type that is still being loaded has no statics yet.
        let mut fields = self.static_fields(owner.method_table).unwrap_or_default();
        fields.retain(|field| field.can_hold_references());
        // The runtime lists those of a thread last.
        for fields in fields.chunk_by(|a, b| a.is_per_thread() == b.is_per_thread()) {
            let is_per_thread = fields[0].is_per_thread();
            for (thread, base) in self.bases(scheme, module, owner, is_per_thread) {
                for field in fields {
                    let source =
                        RootSource::Static { method_table: owner.method_table, field: field.address, is_per_thread };
                    let (address, source) = (base.wrapping_add(field.offset().into()), roots.id_of(source));
                    roots.set.statics.push(StaticSlot { address, source, is_root, thread });
                }
            }
        }
    }

    /// What the offsets of the type's static references count from, wherever they have been allocated.
    /// Each comes after the id of its thread, or 0.
    fn bases(&self, scheme: &Scheme, module: &Module, owner: &Owner, is_per_thread: bool) -> Vec<(u32, u64)> {
        let in_block = |block: Answer<LocalModuleData>| self.base_in_block(&block.ok()?, module, owner, is_per_thread);
        let mut bases: Vec<_> = match (scheme, is_per_thread) {
            (Scheme::ByType(_), false) => {
                self.sos.type_statics(owner.method_table).into_iter().map(|base| (0, base)).collect()
            }
            (Scheme::ByType(threads), true) => threads
                .iter()
                .filter_map(|(id, storage)| Some((*id, self.thread_statics(storage, owner.method_table)?)))
                .collect(),
            (Scheme::ByModule, false) => {
                in_block(self.sos.module_statics(module.address)).into_iter().map(|base| (0, base)).collect()
            }
            (Scheme::ByModule, true) => {
                let Ok(data) = self.sos.module(module.address) else { return Vec::new() };
                let threads = self.threads.iter();
                threads
                    .filter_map(|&(thread, own)| {
                        Some((own.os_id, in_block(self.sos.module_thread_statics(thread, data.index))?))
                    })
                    .collect()
            }
        };
        bases.retain(|&(_, base)| base != 0);
        bases
    }

    /// Looks in a `DomainLocalModule` or `ThreadLocalModule` of .NET 8.
    fn base_in_block(
        &self,
        block: &LocalModuleData,
        module: &Module,
        owner: &Owner,
        is_per_thread: bool,
    ) -> Option<u64> {
        let Some(id) = owner.dynamic_id else {
            return (self.sos.method_table(owner.method_table).ok()?.has_dynamic_statics == 0)
                .then_some(block.references);
        };
        // Near its start, the block has a table of two words for each type, and then its length.
        let start = self.target.read::<[u64; 3]>(block.block)?;
        let length = start.windows(2).find(|pair| pair[0] == block.dynamic_classes)?[1];
        let entry = self.target.follow(block.dynamic_classes, Some(id).filter(|&id| id < length)? * 16)?;
        let storage = self.target.follow(entry, 0)?;
        match module.loader_allocator {
            Some(allocator) => self.loader_handle_target(allocator, storage)?.checked_add(ELEMENTS),
            None if is_per_thread => self.target.follow(storage, 0)?.checked_add(ELEMENTS),
            None => Some(storage),
        }
    }

    /// A `LOADERHANDLE` is twice the one-based index of a slot in the loader allocator's array.
    fn loader_handle_target(&self, allocator: u64, handle: u64) -> Option<u64> {
        let fields = self.own_instance_fields(self.target.follow(allocator, 0)? & !7).ok()?;
        let slots = fields.into_iter().find(|field| self.field_name(field.address).as_deref() == Ok("m_slots"))?;
        let array = self.target.follow(allocator, 8 + u64::from(slots.offset()))?;
        self.target.follow(array.checked_add(ELEMENTS)?, (handle / 2).checked_sub(1)?.checked_mul(8)?)
    }
}
