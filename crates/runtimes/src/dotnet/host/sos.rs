//! Safe calls to `ISOSDacInterface` and its successors.
//!
//! Slots follow `sospriv.idl` in dotnet/runtime, and the structures `dacprivate.h`. Those are the
//! safety argument for every call here: each passes what its slot is declared to take. A bad address
//! from the target can still crash the library, which is why it has a process of its own.
#![allow(unsafe_code, clippy::undocumented_unsafe_blocks)]

use std::ffi::{OsStr, c_void};
use std::ptr;

use bytemuck::Zeroable;
use libloading::Library;

use super::Answer;
use super::com::{Guid, HResult, Interface, OK, call, check, text};
use super::data_target::{CONTEXT_RAX_OFFSET, DataTarget, INSTRUCTION_POINTER, STACK_POINTER};

const DATA_PROCESS: Guid = Guid::new(0x5c552ab6_fc09_4cb3_8e36_22fa03c798b7);
const SOS: Guid = Guid::new(0x436f00f2_b42a_4b9f_870c_e73db66ae930);
const SOS_6: Guid = Guid::new(0x11206399_4b66_4edb_98ea_85654e59ad45);
const SOS_8: Guid = Guid::new(0xc12f35a9_e55c_4520_a894_b3dc5165dfce);
const SOS_12: Guid = Guid::new(0x1b93bacc_8ca4_432d_943a_3e6e7ec0b0a3);
const SOS_14: Guid = Guid::new(0x9aa22aca_6dc6_4a0c_b4e0_70d2416b9837);

/// Two young generations, the old one, large objects and pinned ones.
pub(super) const GENERATIONS: usize = 5;
const MAX_LIST: u32 = 1 << 20;

macro_rules! structures {
    ($($name:ident { $($field:ident: $ty:ty),* })*) => {$(
        #[derive(Debug, Clone, Copy, Zeroable)]
        #[repr(C)]
        pub(super) struct $name { $(pub(super) $field: $ty),* }
    )*};
}

structures! {
    ThreadStoreData { _counts: [i32; 5], first_thread: u64 }
    ThreadData {
        managed_id: u32, os_id: u32, state: u32, is_cooperative: u32, allocation_start: u64, allocation_limit: u64,
        _context_to_last_exception: [u64; 8], next: u64
    }
    ModuleData {
        _address_and_file: [u64; 2], image: u64, _metadata_to_assembly: [u64; 3],
        _is_reflection: u32, _is_file: u32, _ids_to_thunk_heap: [u64; 12], index: u64
    }
    MethodTableData {
        is_free: u32, module: u64, _class: u64, parent: u64, _method_counts: [u16; 4], base_size: u32,
        component_size: u32, token: u32, _attributes: u32, _is_shared: u32, has_dynamic_statics: u32
    }
    FieldCounts { instance: u16, statics: u16, thread_statics: u16, first_field: u64 }
    FieldData { _types: [u32; 2], method_table: u64, module: u64, _type_token: u32, token: u32 }
    CollectibleData { loader_allocator_handle: u64, is_collectible: u32 }
    LocalModuleData { _keys: [u64; 2], _class_data: u64, dynamic_classes: u64, references: u64, block: u64 }
    UsefulGlobals { object_array: u64, _string: u64, object: u64, _exception: u64, free: u64 }
    GcData { is_server: u32, is_walkable: u32, heap_count: u32 }
    Generation { first_segment: u64, _start: u64, allocation_start: u64, allocation_limit: u64 }
    HeapDetails { _address: u64, allocated: u64, _background: [u64; 7], _generations: [Generation; 4], ephemeral_segment: u64 }
    SegmentData { _address: u64, allocated: u64, _committed_to_used: [u64; 3], start: u64, next: u64 }
    HandleData { _domain: u64, handle: u64, secondary: u64, kind: u32, _counts: [u32; 4] }
    StackReference {
        _register: [i32; 3], _address: u64, object: u64, _flags: u32, source_kind: u32, source: u64, stack_pointer: u64
    }
}

/// Has the library fill in a structure of which `T` is the beginning.
fn fetch<T: Zeroable>(what: &str, fill: impl FnOnce(*mut T) -> HResult) -> Answer<T> {
    #[repr(C)]
    struct WithRoom<T>(T, [u64; 32]);
    let mut data = WithRoom(T::zeroed(), [0; 32]);
    check(fill((&raw mut data).cast()), what).map(|()| data.0)
}

/// Reads addresses through `fill`, which takes a length, a buffer, and where to say what length it needs.
fn addresses(what: &str, fill: impl Fn(u32, *mut u64, *mut u32) -> HResult) -> Answer<Vec<u64>> {
    let mut needed = 0;
    check(fill(0, ptr::null_mut(), &raw mut needed), what)?;
    let mut list = vec![0; needed.min(MAX_LIST) as usize];
    check(fill(list.len() as u32, list.as_mut_ptr(), &raw mut needed), what)?;
    list.retain(|&address| address != 0);
    Ok(list)
}

/// Takes every item from an `ISOSEnum` whose items are `T`.
unsafe fn drain<T: Zeroable + Copy>(
    what: &str,
    items: &Interface,
    mut take: impl FnMut(&T) -> Answer<()>,
) -> Answer<()> {
    let mut batch = [T::zeroed(); 128];
    loop {
        let mut fetched = 0_u32;
        check(unsafe { call!(items, 6, batch.len() as u32, batch.as_mut_ptr(), &raw mut fetched) }, what)?;
        batch.iter().take(fetched as usize).try_for_each(&mut take)?;
        if (fetched as usize) < batch.len() {
            return Ok(());
        }
    }
}

pub(super) struct Sos {
    process: Interface,
    sos: Interface,
    collectible: Interface,
    generations: Interface,
    allocation: Interface,
    /// From .NET 9 on.
    statics: Answer<Interface>,
}

impl Sos {
    pub(super) fn load(path: &OsStr, target: &'static DataTarget) -> Answer<Self> {
        type Main = unsafe extern "system" fn(*mut c_void, u32, *mut c_void) -> i32;
        type Create = unsafe extern "system" fn(&Guid, &DataTarget, *mut *mut c_void) -> HResult;
        let unloadable = |error: libloading::Error| {
            let cause = std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string);
            format!("{} cannot be loaded: {cause}", path.display())
        };
        let library: &Library = Box::leak(Box::new(unsafe { Library::new(path) }.map_err(unloadable)?));
        let create = unsafe { library.get::<Create>("CLRDataCreateInstance") }.map_err(unloadable)?;
        // On Windows the loader sends this DLL_PROCESS_ATTACH. Without it the library crashes or hangs.
        if !cfg!(windows) {
            unsafe { library.get::<Main>("DllMain").map_err(unloadable)?(ptr::null_mut(), 1, ptr::null_mut()) };
        }
        let process = unsafe { Interface::create("open the runtime", |out| create(&DATA_PROCESS, target, out)) }?;
        Ok(Self {
            sos: process.query(SOS)?,
            collectible: process.query(SOS_6)?,
            generations: process.query(SOS_8)?,
            allocation: process.query(SOS_12)?,
            statics: process.query(SOS_14),
            process,
        })
    }

    /// Drops all that the library has read of the target.
    pub(super) fn forget(&self) {
        unsafe { call!(self.process, 3) };
    }

    /// For the methods that take an address and fill in a structure.
    unsafe fn at<T: Zeroable>(&self, slot: usize, address: u64, what: &str) -> Answer<T> {
        fetch(what, |out| unsafe { call!(self.sos, slot, address, out) })
    }

    pub(super) fn globals(&self) -> Answer<UsefulGlobals> {
        fetch("read the runtime's globals", |out| unsafe { call!(self.sos, 70, out) })
    }

    pub(super) fn first_thread(&self) -> Answer<u64> {
        fetch::<ThreadStoreData>("list the threads", |out| unsafe { call!(self.sos, 3, out) })
            .map(|store| store.first_thread)
    }

    pub(super) fn thread(&self, thread: u64) -> Answer<ThreadData> {
        unsafe { self.at(17, thread, "read a thread") }
    }

    /// The highest address of the thread's stack.
    pub(super) fn stack_base(&self, thread: u64) -> Answer<u64> {
        let mut limit = 0_u64;
        fetch("find a stack", |out| unsafe { call!(self.sos, 19, thread, out, &raw mut limit, ptr::null_mut::<u64>()) })
    }

    /// Fails if any frame could not be read.
    pub(super) fn stack_references(&self, os_id: u32, mut take: impl FnMut(&StackReference)) -> Answer<()> {
        let what = "walk a stack";
        let references = unsafe { Interface::create(what, |out| call!(self.sos, 79, os_id, out)) }?;
        let each = |reference: &_| {
            take(reference);
            Ok(())
        };
        unsafe { drain(what, &references, each) }?;
        // Not every version keeps a list of the frames that it could not read.
        let Ok(errors) = (unsafe { Interface::create(what, |out| call!(references, 7, out)) }) else { return Ok(()) };
        unsafe { drain::<[u64; 3]>(what, &errors, |_| Err(format!("could not {what}"))) }
    }

    /// The instruction and the stack pointer of each of a thread's frames, innermost first. It follows `xclrdata.idl`.
    pub(super) fn frames(&self, os_id: u32) -> Answer<Vec<(u64, u64)>> {
        const EVERY_SORT_OF_FRAME: u32 = 0xf;
        const EVERY_REGISTER: u32 = 0x10_003f;
        #[repr(C, align(16))]
        struct Context([u64; 154]);

        let what = "walk a stack";
        let task = unsafe { Interface::create(what, |out| call!(self.process, 7, os_id, out)) }?;
        let walk = unsafe { Interface::create(what, |out| call!(task, 11, EVERY_SORT_OF_FRAME, out)) }?;
        let (mut frames, mut context, mut size) = (Vec::new(), Context([0; 154]), 0_u32);
        while frames.len() < MAX_LIST as usize
            && unsafe { call!(walk, 3, EVERY_REGISTER, size_of::<Context>() as u32, &raw mut size, &raw mut context) }
                == OK
        {
            let registers = &context.0[CONTEXT_RAX_OFFSET / 8..];
            frames.push((registers[INSTRUCTION_POINTER], registers[STACK_POINTER]));
            if unsafe { call!(walk, 5) } != OK {
                break;
            }
        }
        Ok(frames)
    }

    pub(super) fn handles(&self, kinds: &[u32], take: impl FnMut(&HandleData) -> Answer<()>) -> Answer<()> {
        let what = "list the handles";
        unsafe {
            drain(
                what,
                &Interface::create(what, |out| call!(self.sos, 62, kinds.as_ptr(), kinds.len() as u32, out))?,
                take,
            )
        }
    }

    pub(super) fn method_at(&self, instruction: u64) -> Answer<u64> {
        unsafe { self.at(21, instruction, "find a method") }
    }

    pub(super) fn method_name(&self, method: u64) -> Answer<String> {
        text("name a method", |buffer, size, needed| unsafe { call!(self.sos, 22, method, size, buffer, needed) })
    }

    pub(super) fn gc(&self) -> Answer<GcData> {
        fetch("find the garbage collector", |out| unsafe { call!(self.sos, 46, out) })
    }

    /// `count` must be what [`Self::gc`] gave.
    pub(super) fn server_heaps(&self, count: u32) -> Answer<Vec<u64>> {
        let mut heaps = vec![0_u64; count.min(MAX_LIST) as usize];
        let result = unsafe { call!(self.sos, 47, heaps.len() as u32, heaps.as_mut_ptr(), ptr::null_mut::<u32>()) };
        check(result, "list the heaps").map(|()| heaps)
    }

    /// Here and below, `heap` is none under the workstation collector.
    pub(super) fn heap_details(&self, heap: Option<u64>) -> Answer<HeapDetails> {
        match heap {
            Some(heap) => unsafe { self.at(48, heap, "read a heap") },
            None => fetch("read the heap", |out| unsafe { call!(self.sos, 49, out) }),
        }
    }

    pub(super) fn generations(&self, heap: Option<u64>) -> Answer<[Generation; GENERATIONS]> {
        unsafe { self.heap_table((4, 6), heap, "read a heap's generations") }
    }

    /// Where each part of the finalizer's list ends: one for each generation, then two that are ready to run.
    pub(super) fn finalizer_list(&self, heap: Option<u64>) -> Answer<[u64; GENERATIONS + 2]> {
        unsafe { self.heap_table((5, 7), heap, "read the finalizer queue") }
    }

    unsafe fn heap_table<T: Zeroable, const N: usize>(
        &self,
        slots: (usize, usize),
        heap: Option<u64>,
        what: &str,
    ) -> Answer<[T; N]> {
        let mut needed = 0_u32;
        let table = fetch(what, |out| match heap {
            None => unsafe { call!(self.generations, slots.0, N as u32, out, &raw mut needed) },
            Some(heap) => unsafe { call!(self.generations, slots.1, heap, N as u32, out, &raw mut needed) },
        })?;
        if needed as usize == N { Ok(table) } else { Err(format!("could not {what}: it has {needed} parts, not {N}")) }
    }

    pub(super) fn segment(&self, segment: u64) -> Answer<SegmentData> {
        unsafe { self.at(50, segment, "read a region of the heap") }
    }

    /// The start and limit of the allocation context that threads share on a single processor.
    pub(super) fn shared_allocation(&self) -> Answer<(u64, u64)> {
        let (mut start, mut limit) = (0_u64, 0_u64);
        let result = unsafe { call!(self.allocation, 3, &raw mut start, &raw mut limit) };
        check(result, "read the shared allocation context").map(|()| (start, limit))
    }

    pub(super) fn modules(&self) -> Answer<Vec<u64>> {
        let what = "list the modules";
        let domain = fetch::<u64>(what, |out| unsafe { call!(self.sos, 5, 1_u32, out, ptr::null_mut::<u32>()) })?;
        let assemblies =
            addresses(what, |size, list, needed| unsafe { call!(self.sos, 9, domain, size, list, needed) })?;
        // An assembly has exactly one module.
        let module = |assembly: u64| {
            fetch(what, |out| unsafe { call!(self.sos, 15, assembly, 1_u32, out, ptr::null_mut::<u32>()) })
        };
        assemblies.into_iter().map(module).filter(|module| *module != Ok(0)).collect()
    }

    pub(super) fn module(&self, module: u64) -> Answer<ModuleData> {
        unsafe { self.at(13, module, "read a module") }
    }

    /// An `IXCLRDataModule`.
    pub(super) fn module_object(&self, module: u64) -> Answer<Interface> {
        unsafe { Interface::create("open a module", |out| call!(self.sos, 12, module, out)) }
    }

    /// The method tables of the module's types that have been loaded, without generic instantiations.
    pub(super) fn loaded_types(&self, module: u64) -> Answer<Vec<u64>> {
        extern "system" fn push(_row: u32, method_table: u64, types: &mut Vec<u64>) {
            types.push(method_table);
        }
        let mut types = Vec::<u64>::new();
        let result = unsafe { call!(self.sos, 14, 0_u32, module, push as *const c_void, &raw mut types) };
        check(result, "list a module's types").map(|()| types)
    }

    pub(super) fn method_table(&self, method_table: u64) -> Answer<MethodTableData> {
        unsafe { self.at(37, method_table, "read a type") }
    }

    pub(super) fn type_name(&self, method_table: u64) -> Answer<String> {
        text("name a type", |buffer, size, needed| unsafe { call!(self.sos, 36, method_table, size, buffer, needed) })
    }

    pub(super) fn field_counts(&self, method_table: u64) -> Answer<FieldCounts> {
        unsafe { self.at(39, method_table, "list a type's fields") }
    }

    pub(super) fn field(&self, field: u64) -> Answer<FieldData> {
        unsafe { self.at(42, field, "read a field") }
    }

    /// The handle of a collectible type's loader allocator.
    pub(super) fn loader_allocator_handle(&self, method_table: u64) -> Answer<Option<u64>> {
        let data: CollectibleData =
            fetch("read a type", |out| unsafe { call!(self.collectible, 3, method_table, out) })?;
        Ok((data.is_collectible != 0).then_some(data.loader_allocator_handle))
    }

    /// The `AssemblyLoadContext` of a type, or 0 for the default one while nothing has asked for its object.
    pub(super) fn load_context(&self, method_table: u64) -> Answer<u64> {
        fetch("find a load context", |out| unsafe { call!(self.generations, 8, method_table, out) })
    }

    /// Where .NET 8 keeps a module's statics.
    pub(super) fn module_statics(&self, module: u64) -> Answer<LocalModuleData> {
        unsafe { self.at(57, module, "find a module's statics") }
    }

    /// Fails if the thread has not used any of them.
    pub(super) fn module_thread_statics(&self, thread: u64, module_index: u64) -> Answer<LocalModuleData> {
        fetch("find a thread's statics", |out| unsafe { call!(self.sos, 58, thread, module_index as u32, out) })
    }

    /// Where .NET 9 and later keep the references among a type's statics.
    pub(super) fn type_statics(&self, method_table: u64) -> Answer<u64> {
        let (statics, mut values) = (self.statics.as_ref()?, 0_u64);
        fetch("find a type's statics", |out| unsafe { call!(statics, 3, method_table, &raw mut values, out) })
    }
}
