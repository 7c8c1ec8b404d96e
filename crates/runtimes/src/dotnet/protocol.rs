//! What the reader and the process that hosts the debugging library say to each other.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::ops::Range;

use firsthand_sys::Registers;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Room for a hundred million handles.
const MAX_MESSAGE_BYTES: u64 = 2 << 30;

/// Each is answered with a `Result<_, String>` of the type that it names.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Request {
    /// `()`. It comes first, and once.
    Load { library: OsString, runtime_base: u64, major_version: u32, is_live: bool },
    /// `Option<Regions>`, which is none in the middle of a collection. It starts a new reading.
    Regions { threads: Vec<(u32, Registers)> },
    /// `RootSet`
    Roots,
    /// `Vec<TypeFacts>`
    Types { method_tables: Vec<u64> },
    /// `FieldFacts`
    Field { method_table: u64, offset: u32 },
    /// `(String, String)`: the names of the type and the field.
    StaticField { method_table: u64, field: u64 },
    /// `String`
    Method { method: u64 },
    /// `Vec<(String, bool)>`: each name, and whether the type is abstract.
    DefinedTypes,
    /// `([u8; 16], Vec<u32>)`: the id of the build of the module whose image is in that range, and the tokens of a
    /// type's methods if that module defines it.
    Methods { image: Range<u64>, type_name: String },
    /// `Supertypes`
    Supertypes { method_tables: Vec<u64> },
    /// `Vec<(String, u32, u8)>`: the name, offset and `CorElementType` of each field of an object or an array's element.
    Layout { method_table: u64 },
    /// `Vec<(String, u64)>`: each type's module, and the address of its load context or 0.
    Homes { method_tables: Vec<u64> },
    /// `Vec<ThreadFacts>`
    Threads,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Regions {
    /// The addresses that objects fill, in order and apart.
    pub(super) ranges: Vec<Range<u64>>,
    /// In order of address.
    pub(super) gaps: Vec<AllocationGap>,
    pub(super) free_method_table: u64,
}

/// The part of a region that a thread has reserved and not yet used.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct AllocationGap {
    pub(super) addresses: Range<u64>,
    /// Its thread was running managed code, and may not have finished the object just before it.
    pub(super) is_in_use: bool,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct RootSet {
    pub(super) sources: Vec<RootSource>,
    pub(super) statics: Vec<StaticSlot>,
    /// An address in an object, and an index into `sources`.
    pub(super) roots: Vec<(u64, u32)>,
    /// The key and value of each dependent handle.
    pub(super) dependents: Vec<(u64, u64)>,
    /// Threads whose stacks could not be walked exactly.
    pub(super) inexact_stacks: u32,
    /// The loader allocator of each collectible module, and its load context.
    pub(super) load_contexts: Vec<(u64, u64)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum RootSource {
    Static {
        method_table: u64,
        field: u64,
        is_per_thread: bool,
    },
    /// The array in which .NET 9 and later keep a thread's statics.
    ThreadStorage,
    /// By the runtime's number for its type.
    Handle(u32),
    /// `method` is 0 where there is none.
    Stack {
        method: u64,
    },
    FinalizerQueue,
}

/// A static field's storage, which is an element of an array on the heap.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct StaticSlot {
    pub(super) address: u64,
    pub(super) source: u32,
    /// False in an assembly that is being unloaded, whose statics live only as long as it does.
    pub(super) is_root: bool,
    /// The system's id for the thread that it belongs to, or 0.
    pub(super) thread: u32,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct TypeFacts {
    pub(super) name: String,
    pub(super) is_delegate: bool,
    /// The object that keeps a collectible type's assembly loaded.
    pub(super) loader_allocator: Option<u64>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct FieldFacts {
    /// Dotted where it is inside a struct, and empty for a plain element of an array.
    pub(super) name: String,
    pub(super) declared_in: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Supertypes {
    pub(super) names: Vec<String>,
    /// For each type, indexes into `names`.
    pub(super) by_type: Vec<Vec<u32>>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct ThreadFacts {
    pub(super) os_id: u32,
    pub(super) managed_id: u32,
    /// The method of each managed frame, innermost first.
    pub(super) methods: Vec<String>,
    /// An address in an object, and the index of the frame that has it, if any does.
    pub(super) locals: Vec<(u64, Option<u32>)>,
}

pub(super) fn send(channel: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut frame = postcard::to_extend(message, vec![0; 8]).map_err(io::Error::other)?;
    let length = frame.len() as u64 - 8;
    frame[..8].copy_from_slice(&length.to_le_bytes());
    channel.write_all(&frame)
}

pub(super) fn receive<T: DeserializeOwned>(channel: &mut impl Read) -> io::Result<T> {
    let mut length = [0; 8];
    channel.read_exact(&mut length)?;
    let mut body = Vec::new();
    channel.take(u64::from_le_bytes(length).min(MAX_MESSAGE_BYTES)).read_to_end(&mut body)?;
    postcard::from_bytes(&body).map_err(io::Error::other)
}
