//! The .NET reader.
//!
//! The runtime's own debugging library, hosted in a child process, supplies regions, roots and
//! names. The objects themselves are walked here, straight from the bytes of the heap.

mod client;
mod contents;
#[cfg(fuzzing)]
pub(crate) mod fuzzing;
mod graph;
mod host;
mod identify;
mod index;
mod installations;
mod layout;
mod library;
mod locations;
mod pdb;
mod protocol;
mod reading;
mod roots;
mod scan;
mod snapshot;
mod type_names;
mod walk;

use firsthand_record::{Classification, Failure, Stage};

use self::graph::Heap;
pub(crate) use self::host::serve;
pub(crate) use self::identify::is_loaded;
pub(crate) use self::library::installed;
pub(crate) use self::pdb::Pdb;

fn inconsistent(detail: impl std::fmt::Display) -> Failure {
    Failure::error(Classification::InconsistentHeap, Stage::Walk, format!("the heap is inconsistent: {detail}"))
        .with_hint("the dump is damaged or caught an allocation halfway, or the process has corrupted its heap; read it again from a new dump or with --pid")
}
