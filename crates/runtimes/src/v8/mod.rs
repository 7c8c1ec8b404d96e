//! The reader of V8's `.heapsnapshot`, from Node and Chromium.

mod classify;
mod code_names;
mod contents;
mod elements;
mod file;
mod graph;
pub(crate) mod live;
mod makers;
mod numbers;
mod page;
mod positions;
mod roots;
mod scripts;
pub(crate) mod session;
mod source_map;
mod strings;
mod threads;
pub(crate) mod tracking;
mod types;
mod worlds;

use firsthand_record::heap::Source;

use self::graph::Heap;
pub use self::page::Page;
pub use self::scripts::{Fetch, Scripts};
use crate::content::{Content, Flaw};

crate::open::reader!(Reader(Content, Heap));

/// `is_driven` says that WebDriver controls the page.
pub(crate) fn open(content: Content, source: Source, is_driven: bool, scripts: Scripts) -> Result<Reader, Flaw> {
    Reader::try_new(content, |content| Heap::read(content, source, is_driven, scripts))
}
