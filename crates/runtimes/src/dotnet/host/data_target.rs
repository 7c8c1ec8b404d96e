//! `ICLRDataTarget`: how the debugging library reads the target.
#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::slice;

use firsthand_sys::Registers;
use firsthand_sys::helper::Loan;
use rustc_hash::FxHashMap;

use super::Answer;
use super::com::{FAILED, Guid, HResult, NO_INTERFACE, NOT_IMPLEMENTED, OK};
use crate::dump::MemoryDump;
use crate::memory::{self, Memory, by_page};

const UNKNOWN: Guid = Guid::new(0x00000000_0000_0000_c000_000000000046);
const DATA_TARGET: Guid = Guid::new(0x3e11ccee_d08b_43e5_af01_32717a64da03);
const MACHINE_X64: u32 = 0x8664;
const PAGE: usize = memory::PAGE as usize;

/// Indexes into [`Registers`].
pub(super) const STACK_POINTER: usize = 4;
pub(super) const FRAME_POINTER: usize = 5;
pub(super) const INSTRUCTION_POINTER: usize = 16;
/// The library takes a Windows x64 `CONTEXT` on every system.
const CONTEXT_FLAGS_OFFSET: usize = 0x30;
pub(super) const CONTEXT_RAX_OFFSET: usize = 0x78;

#[repr(C)]
pub(super) struct DataTarget {
    methods: &'static Methods,
    source: Source,
    runtime_base: u64,
    threads: RefCell<FxHashMap<u32, Registers>>,
    /// An address at which a four-byte read gives this value instead of the target's.
    pub(super) substitute: Cell<Option<(u64, u32)>>,
    /// While it is some, the address and length of each of the library's reads.
    pub(super) reads: RefCell<Option<Vec<(u64, usize)>>>,
}

enum Source {
    Dump(MemoryDump),
    /// The library reads a few bytes at a time, while the target waits.
    Live {
        memory: Loan,
        pages: RefCell<FxHashMap<u64, Box<[u8; PAGE]>>>,
    },
}

impl DataTarget {
    /// The library keeps the pointer for as long as the process lives.
    pub(super) fn leak(memory: Loan, runtime_base: u64, is_live: bool) -> Answer<&'static Self> {
        let source = match is_live {
            true => Source::Live { memory, pages: RefCell::default() },
            false => Source::Dump(
                MemoryDump::parse(memory.into_file()).map_err(|flaw| flaw.into_failure(&"the dump").to_string())?,
            ),
        };
        Ok(Box::leak(Box::new(Self {
            methods: &METHODS,
            source,
            runtime_base,
            threads: RefCell::default(),
            substitute: Cell::default(),
            reads: RefCell::default(),
        })))
    }

    /// Begins a reading of the target as it is now.
    pub(super) fn restart(&self, threads: Vec<(u32, Registers)>) {
        self.threads.replace(threads.into_iter().collect());
        self.substitute.take();
        if let Source::Live { pages, .. } = &self.source {
            pages.take();
        }
    }

    pub(super) fn registers(&self, thread: u32) -> Option<Registers> {
        self.threads.borrow().get(&thread).copied()
    }

    /// Reads up to the first page that is missing, and returns how far that was.
    fn read_some(&self, address: u64, buffer: &mut [u8]) -> usize {
        if buffer.len() > 4 * PAGE && self.read_uncached(address, buffer).is_some() {
            return buffer.len();
        }
        by_page(address, buffer).map_while(|(at, part)| self.read_in_page(at, part).map(|()| part.len())).sum()
    }

    fn read_uncached(&self, address: u64, buffer: &mut [u8]) -> Option<()> {
        match &self.source {
            Source::Dump(dump) => dump.read_into(address, buffer),
            Source::Live { memory, .. } => memory.read_memory(address, buffer).ok(),
        }
    }

    fn read_in_page(&self, address: u64, buffer: &mut [u8]) -> Option<()> {
        let Source::Live { pages, .. } = &self.source else { return self.read_uncached(address, buffer) };
        let (mut pages, offset) = (pages.borrow_mut(), address as usize % PAGE);
        let start = address - offset as u64;
        if let std::collections::hash_map::Entry::Vacant(e) = pages.entry(start) {
            let mut page = Box::new([0; PAGE]);
            self.read_uncached(start, &mut *page)?;
            e.insert(page);
        }
        buffer.copy_from_slice(&pages[&start][offset..][..buffer.len()]);
        Some(())
    }
}

impl Memory for DataTarget {
    fn read_into(&self, address: u64, buffer: &mut [u8]) -> Option<()> {
        (self.read_some(address, buffer) == buffer.len()).then_some(())
    }
}

type Unsupported = extern "system" fn() -> HResult;

/// In the order of `clrdata.idl`. A reference stands for a pointer that the library never leaves null.
#[repr(C)]
struct Methods {
    query_interface: extern "system" fn(&DataTarget, &Guid, &mut *const c_void) -> HResult,
    add_and_release: [extern "system" fn(&DataTarget) -> u32; 2],
    machine_type: extern "system" fn(&DataTarget, &mut u32) -> HResult,
    pointer_size: extern "system" fn(&DataTarget, &mut u32) -> HResult,
    image_base: extern "system" fn(&DataTarget, *const u16, &mut u64) -> HResult,
    read_virtual: unsafe extern "system" fn(&DataTarget, u64, *mut u8, u32, *mut u32) -> HResult,
    write_and_thread_locals: [Unsupported; 4],
    thread_context: unsafe extern "system" fn(&DataTarget, u32, u32, u32, *mut u8) -> HResult,
    set_context_and_request: [Unsupported; 2],
}

static METHODS: Methods = Methods {
    query_interface,
    add_and_release: [never_freed; 2],
    machine_type,
    pointer_size,
    image_base,
    read_virtual,
    write_and_thread_locals: [unsupported; 4],
    thread_context,
    set_context_and_request: [unsupported; 2],
};

extern "system" fn query_interface(this: &DataTarget, id: &Guid, out: &mut *const c_void) -> HResult {
    let is_ours = [UNKNOWN, DATA_TARGET].contains(id);
    *out = if is_ours { std::ptr::from_ref(this).cast() } else { std::ptr::null() };
    if is_ours { OK } else { NO_INTERFACE }
}

extern "system" fn never_freed(_: &DataTarget) -> u32 {
    1
}

extern "system" fn unsupported() -> HResult {
    NOT_IMPLEMENTED
}

extern "system" fn machine_type(_: &DataTarget, out: &mut u32) -> HResult {
    *out = MACHINE_X64;
    OK
}

extern "system" fn pointer_size(_: &DataTarget, out: &mut u32) -> HResult {
    *out = 8;
    OK
}

/// The library asks for no image but the runtime's.
extern "system" fn image_base(this: &DataTarget, _name: *const u16, out: &mut u64) -> HResult {
    *out = this.runtime_base;
    OK
}

unsafe extern "system" fn read_virtual(
    this: &DataTarget,
    address: u64,
    buffer: *mut u8,
    size: u32,
    read: *mut u32,
) -> HResult {
    let mut done = 0;
    if size > 0 {
        // SAFETY: the library passes a buffer of `size` bytes, which are only written.
        let buffer = unsafe { slice::from_raw_parts_mut(buffer, size as usize) };
        done = this.read_some(address, buffer);
        this.reads.borrow_mut().iter_mut().for_each(|reads| reads.push((address, done)));
        if let Some((_, value)) = this.substitute.get().filter(|&(at, _)| at == address && done == 4) {
            buffer[..4].copy_from_slice(&value.to_le_bytes());
        }
    }
    if !read.is_null() {
        // SAFETY: it is where the library wants the count.
        unsafe { read.write(done as u32) };
    }
    if done > 0 || size == 0 { OK } else { FAILED }
}

/// Without this, the roots of a thread that is running managed code go missing with no error.
unsafe extern "system" fn thread_context(
    this: &DataTarget,
    thread: u32,
    flags: u32,
    size: u32,
    out: *mut u8,
) -> HResult {
    let Some(words) = this.registers(thread) else { return FAILED };
    if (size as usize) < CONTEXT_RAX_OFFSET + size_of_val(&words) {
        return FAILED;
    }
    // SAFETY: the library passes a buffer of `size` bytes, which are only written.
    let context = unsafe { slice::from_raw_parts_mut(out, size as usize) };
    context.fill(0);
    context[CONTEXT_FLAGS_OFFSET..][..4].copy_from_slice(&flags.to_le_bytes());
    context[CONTEXT_RAX_OFFSET..][..size_of_val(&words)].copy_from_slice(bytemuck::bytes_of(&words));
    OK
}
