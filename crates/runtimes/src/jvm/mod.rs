//! The reader of the JVM's HPROF heap dumps.

pub(crate) mod attach;
mod classes;
mod file;
mod graph;
mod objects;
mod roots;
mod source_file;

pub(crate) use graph::Heap;
#[cfg(fuzzing)]
pub use source_file::read_class;

pub(crate) const MAGIC: &[u8] = b"JAVA PROFILE 1.0";
pub(crate) const OPENJ9_HINT: &str =
    "run the app on a HotSpot JVM such as Temurin, or open OpenJ9's dumps in Eclipse MAT with its DTFJ plug-in";
