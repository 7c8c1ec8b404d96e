//! Replays a scenario and says what leaks.
//!
//! A [`Scenario`] is played on a stage, round after round. At each look, the reachable objects are counted by the
//! place that holds them, and the process's other resources by kind. The [`judge`] decides from those readings alone.
//! A few more rounds are then played with allocations traced, to find the lines.
//!
//! ```no_run
//! use firsthand_leak::{Scenario, replay};
//! use firsthand_runtimes::Options;
//!
//! let options = Options { helper: "firsthand".into(), debugging_library: None, force: false };
//! let leaks = replay(&Scenario::read("cart.yml".as_ref())?, &options, |round| eprintln!("round {}", round.number))?;
//! println!("{:?}", leaks.verdict());
//! # Ok::<(), firsthand_record::Failure>(())
//! ```
#![forbid(unsafe_code)]

mod assessment;
mod budget;
mod causes;
mod evidence;
mod finding;
mod gauges;
mod http;
pub mod judge;
mod lines;
mod merging;
mod replay;
mod scenario;
mod secrets;
mod stage;
mod tally;

pub use crate::evidence::{replay_as, replay_on_tree};
pub use crate::replay::replay;
pub use crate::scenario::{EXAMPLE, Scenario, schema};

/// A round that has been measured.
#[derive(Debug, Clone, Copy)]
pub struct Round {
    /// 0 for the baseline. It goes past `iterations` while growth is being followed.
    pub number: u32,
    /// None if the rounds are bounded by a budget.
    pub iterations: Option<u32>,
    pub objects_reachable: u64,
    pub bytes_reachable: u64,
}
