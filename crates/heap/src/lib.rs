//! A heap as a graph, and the questions that firsthand asks of one.
//!
//! Nothing here knows a runtime or does I/O. A reader implements [`Graph`], and every question is
//! answered from that alone: [`roots()`] and [`census()`] directly, and the others from a [`Survey`].
//!
//! ```
//! use firsthand_heap::{Graph, RootsQuery, roots};
//! use firsthand_record::{Evidence, Failure};
//!
//! fn is_retained(heap: &impl Graph, type_name: &str) -> Result<bool, Failure> {
//!     let query = RootsQuery { type_name: type_name.to_owned(), sample: 10, max_hops: 40 };
//!     Ok(roots(heap, &query, &())?.is_observed())
//! }
//! ```
#![forbid(unsafe_code)]

mod bitset;
mod blame;
mod census;
mod describe;
mod diff;
mod dominators;
mod dups;
mod graph;
mod interner;
mod names;
mod path;
mod picture;
mod places;
mod progress;
mod roots;
mod search;
mod select;
mod shapes;
mod survey;
mod suspects;
mod text;
mod trace;

pub use bitset::BitSet;
pub use census::{CensusQuery, census};
pub use diff::{Profile, diff};
pub use dups::{DupsQuery, dups};
pub use graph::{
    Access, DefinedType, Edge, Field, Graph, Location, Maker, NodeId, Origin, OriginId, Piece, Role, Root, Scan, Slot,
    Type, TypeId,
};
pub use picture::{PictureBox, picture};
pub use places::{Place, Places};
pub use progress::Progress;
pub use roots::{RootsQuery, roots};
pub use select::Selector;
pub use survey::Survey;
pub use suspects::suspects;
pub use text::{Encoding, Text};
