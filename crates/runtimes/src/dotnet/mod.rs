//! The .NET reader.
//!
//! The runtime's own debugging library, hosted in a child process, supplies regions, roots and
//! names. The objects themselves are walked here, straight from the bytes of the heap.

mod client;
mod graph;
mod host;
mod identify;
mod index;
mod layout;
mod library;
mod protocol;
mod reading;
mod roots;
mod scan;
mod snapshot;
mod type_names;
mod walk;

use std::path::PathBuf;

use firsthand_record::{Classification, Failure, Stage};

pub use graph::Heap;
pub use host::serve;
pub(crate) use reading::Reading;

/// The argument with which [`Options::helper`] is started.
pub const HELPER_ARGUMENT: &str = "--host-dotnet-debugging-library";

#[derive(Debug, Clone)]
pub struct Options {
    /// A program that calls [`serve`] when its only argument is [`HELPER_ARGUMENT`].
    pub helper: PathBuf,
    /// The `libmscordaccore.so` to use, or its folder, in place of one that is installed.
    pub debugging_library: Option<PathBuf>,
}

fn inconsistent(detail: impl std::fmt::Display) -> Failure {
    Failure::error(Classification::InconsistentHeap, Stage::Walk, format!("the heap is inconsistent: {detail}"))
        .with_hint("the dump is damaged or caught an allocation halfway, or the process has corrupted its heap; read it again from a new dump or with --pid")
}
