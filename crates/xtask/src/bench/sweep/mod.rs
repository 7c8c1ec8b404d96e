//! Every command, by its command line and over MCP, on inputs that it was not tuned to.

mod gate;
mod heaps;
mod open_heap;
mod server;

use std::time::{Duration, Instant};

use anyhow::Result;

pub(super) use self::gate::run as gate;
pub(super) use self::heaps::run as heaps;
pub(super) use self::open_heap::run as open_heap;
use super::median;

/// The median time of `work`. What `prepare` does before each run is not timed.
fn timed(runs: u32, mut prepare: impl FnMut() -> Result<()>, mut work: impl FnMut() -> Result<()>) -> Result<Duration> {
    let once = |_| {
        prepare()?;
        let started = Instant::now();
        work().map(|()| started.elapsed())
    };
    (0..runs).map(once).collect::<Result<_>>().map(median)
}
