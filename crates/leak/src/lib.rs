//! Replays a scenario and says what leaks.
//!
//! A [`Scenario`] is played on a stage, round after round. After each, the reachable objects are
//! counted by the place that holds them, and the counts so far are judged by pure functions.
//!
//! ```no_run
//! use firsthand_leak::{Scenario, replay};
//! use firsthand_runtimes::Options;
//!
//! let options = Options { helper: "firsthand".into(), debugging_library: None };
//! let leaks = replay(&Scenario::read("cart.yml".as_ref())?, &options, |round| eprintln!("round {}", round.number))?;
//! println!("{:?}", leaks.verdict());
//! # Ok::<(), firsthand_record::Failure>(())
//! ```
#![forbid(unsafe_code)]

mod application;
mod browser;
mod causes;
mod evidence;
mod finding;
mod growth;
mod http;
mod program;
mod scenario;
mod stage;
mod trouble;
mod watch;
mod webdriver;

use firsthand_record::Failure;
use firsthand_record::leak::Leaks;
use firsthand_runtimes::Options;
use firsthand_sys::supervise::Interrupts;

pub use crate::evidence::replay_on_tree;
pub use crate::scenario::{EXAMPLE, Scenario, schema};
use crate::stage::Stage;
use crate::watch::{Judgement, Look, Watch};

/// A round that has been measured.
#[derive(Debug, Clone, Copy)]
pub struct Round {
    /// 0 for the baseline. It goes past `iterations` while growth is being followed.
    pub number: u32,
    pub iterations: u32,
    pub objects_reachable: u64,
    pub bytes_reachable: u64,
}

/// Starts what the scenario names, plays it until there is a verdict, and ends all that it started.
pub fn replay(scenario: &Scenario, options: &Options, mut report: impl FnMut(Round)) -> Result<Leaks, Failure> {
    let interrupts = Interrupts::catch().ok();
    let mut stage = Stage::set(scenario, interrupts.as_ref())?;
    for round in 1..=scenario.warmup {
        stage.play(&format!("warm-up round {round}"))?;
    }
    let mut watch = Watch::new(scenario);
    let mut moment = "baseline".to_owned();
    loop {
        let judgements = measure(&mut stage, &watch, &moment, options)?;
        report(watch.round());
        if let Some(judgements) = judgements {
            let mut leaks = watch.conclude(judgements);
            leaks.scope.source.limitations.extend(stage.limitation());
            return Ok(leaks);
        }
        moment = format!("round {}", watch.next_round());
        stage.play(&moment)?;
    }
}

/// Counts each of the application's processes. None while it takes more rounds to tell.
fn measure(
    stage: &mut Stage<'_>,
    watch: &Watch<'_>,
    moment: &str,
    options: &Options,
) -> Result<Option<Vec<Judgement>>, Failure> {
    'again: loop {
        let (last, mut judgements) = (stage.heap_count(moment)? - 1, Vec::new());
        let counting = (0..=last).map(|index| (index, Look { watch, index: Some(index), is_last: index == last }));
        // The others were counted before the sums were whole, and are opened again for their findings.
        let judging = (0..last).map(|index| (index, Look { watch, index: None, is_last: true }));
        for (index, look) in counting.chain(judging) {
            match stage.measure(index, moment, options, &look)? {
                None => continue 'again,
                Some(None) if look.is_last => return Ok(None),
                Some(judgement) => judgements.extend(judgement),
            }
        }
        return Ok(Some(judgements));
    }
}
