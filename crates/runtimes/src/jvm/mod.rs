//! The reader of the JVM's HPROF heap dumps.

pub(crate) mod attach;
mod classes;
mod contents;
mod file;
mod graph;
mod loaders;
mod objects;
mod roots;
mod source_file;
mod special;
mod threads;

use std::sync::Arc;

use firsthand_heap::Progress;
use firsthand_record::heap::Source;
use firsthand_sys::Process;

pub(crate) use self::classes::source_name;
use self::graph::Heap;
use crate::content::{Content, Flaw};
#[cfg(fuzzing)]
pub use source_file::read_class;

pub(crate) const MAGIC: &[u8] = b"JAVA PROFILE 1.0";
pub(crate) const OPENJ9_HINT: &str =
    "run the app on a HotSpot JVM such as Temurin, or open OpenJ9's dumps in Eclipse MAT with its DTFJ plug-in";

crate::open::reader!(Reader((Content, Option<Arc<Process>>), Heap));

/// `process` is the live one that wrote the dump. With the source comes whether that is known to have collected first.
pub(crate) fn open(
    content: Content,
    process: Option<Arc<Process>>,
    source: (Source, bool),
    progress: &dyn Progress,
) -> Result<Reader, Flaw> {
    Reader::try_new((content, process), |(content, process)| Heap::read(content, process.as_deref(), source, progress))
}
