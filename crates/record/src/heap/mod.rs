//! The evidence of the heap questions.

mod census;
mod diff;
mod dups;
mod holders;
mod path;
mod roots;
mod show;
mod suspects;
mod threads;
mod waste;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use census::{Census, CensusFindings, CensusRow, CensusScope, CensusVerb, Grouping, Limit};
pub use diff::{Diff, DiffFindings, DiffScope, GrownHolder, Sample, ShapeGrowth, TypeGrowth};
pub use dups::{Duplicate, Dups, DupsFindings, DupsScope};
pub use holders::{Holders, HoldersFindings, HoldersScope, Referrers};
pub use path::{Cut, Hop, HopLocation, Location, Remedy, Retention, RootKind, Via};
pub use roots::{Holder, Roots, RootsFindings, RootsScope, RootsVerb, Verdict};
pub use show::{Item, NamedItem, Show, ShowFindings, ShowScope, ShownEntry, ShownObject};
pub use suspects::{Share, Suspect, Suspects, SuspectsFindings, SuspectsScope};
pub use threads::{Locals, StackFrame, ThreadGroup, Threads, ThreadsFindings, ThreadsScope};
pub use waste::{Waste, WasteFindings, WasteKind, WasteScope, Wasted};

use crate::Mode;

const SCHEMA: &str = "own-runtime/1";

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// The heap that was read.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Source {
    pub mode: Mode,
    /// The runtime and its version, such as `.NET 10.0.1`.
    pub runtime: String,
    /// How long a live target was stopped, over all attempts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub paused_ms: Option<u64>,
    /// Where the reading is less than exact.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub limitations: Vec<String>,
}

/// The instances of one type that something holds.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Retained {
    #[serde(rename = "type")]
    pub type_name: String,
    /// `roots` counts durably retained instances, `census` reachable ones.
    pub count: u64,
    /// The count that would be in order: 0, or the `--max` that covers this type.
    pub expected: u64,
    /// In `roots`, the instances and all that durable roots hold only through them.
    /// In `census`, the instances alone.
    pub bytes: u64,
    /// The shapes of the paths that hold the instances, largest first. `census` traces none.
    pub roots: Vec<Retention>,
}
