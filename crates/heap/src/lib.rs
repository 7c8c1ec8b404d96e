//! A heap as a graph, and the questions that firsthand asks of one.
//!
//! Nothing here knows a runtime or does I/O. A reader implements [`Graph`], a [`Heap`] owns one and keeps what has
//! been worked out about it, and each question is a function from a heap to a record's evidence.
//!
//! ```
//! use firsthand_heap::{Heap, RootsQuery, roots};
//! use firsthand_record::{Evidence, Failure};
//!
//! fn is_retained(heap: &Heap, type_name: &str) -> Result<bool, Failure> {
//!     Ok(roots(heap, &RootsQuery::of(type_name))?.is_observed())
//! }
//! ```
#![forbid(unsafe_code)]

mod bitset;
mod blame;
mod census;
mod collections;
mod contents;
mod cuts;
mod describe;
mod diff;
mod dominators;
mod dups;
mod graph;
mod heap;
mod holders;
mod holdings;
mod ids;
mod interner;
mod key;
mod names;
mod path;
mod paths;
mod picture;
mod places;
mod progress;
mod referrers;
mod roots;
mod search;
mod secrets;
mod select;
mod severed;
mod shapes;
mod show;
mod suspects;
mod text;
mod threads;
mod trace;
mod waste;

pub use bitset::BitSet;
pub use census::{CensusQuery, census};
pub use contents::{Contents, Entries, Entry, FieldLayout, Frame, Thread, Value};
pub use diff::{Profile, diff};
pub use dups::{DupsQuery, dups};
pub use firsthand_record::heap::Location;
pub use graph::{
    Access, DefinedType, Edge, Field, Graph, Hierarchy, Loader, Maker, Nature, NodeId, Origin, OriginId, Piece, Role,
    Root, Scan, Slot, Type, TypeId,
};
pub use heap::{Heap, Reader};
pub use holders::{Subject, holders};
pub use holdings::{HolderGrowth, Holding, Holdings};
pub use picture::{PictureBox, picture};
pub use places::{Place, Places};
pub use progress::Progress;
pub use roots::{RootsQuery, roots, roots_with_references};
pub use search::unreached;
pub use secrets::looks_random;
pub use select::{Matching, Selection};
pub use severed::Reference;
pub use show::{ShowQuery, show};
pub use suspects::suspects;
pub use text::{Encoding, Text};
pub use threads::threads;
pub use waste::{WasteQuery, waste};
