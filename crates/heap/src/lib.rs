//! A heap as a graph, and the questions that firsthand asks of one.
//!
//! Nothing here knows a runtime or does I/O. A reader implements [`Graph`], and [`roots()`] and
//! [`census()`] answer from that alone.
#![forbid(unsafe_code)]

mod bitset;
mod blame;
mod census;
mod describe;
mod graph;
mod interner;
mod names;
mod progress;
mod roots;
mod search;
mod select;
mod shapes;
mod trace;

pub use bitset::BitSet;
pub use census::{CensusQuery, census};
pub use graph::{
    Access, DefinedType, Edge, Field, Graph, NodeId, Origin, OriginId, Piece, Role, Root, Scan, Slot, Type, TypeId,
};
pub use progress::Progress;
pub use roots::{RootsQuery, roots};
