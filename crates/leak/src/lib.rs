//! Replays a scenario and says what leaks.
//!
//! A [`Scenario`] is played on a stage, round after round. After each, the reachable objects are
//! counted by the place that holds them, and the counts so far are judged by pure functions.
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

mod application;
mod browser;
mod causes;
mod evidence;
mod finding;
mod growth;
mod http;
mod program;
mod scenario;
mod secrets;
mod stage;
mod trouble;
mod watch;
mod webdriver;

use firsthand_record::Failure;
use firsthand_record::leak::Leaks;
use firsthand_runtimes::Options;
use firsthand_sys::supervise::Interrupts;

pub use crate::evidence::{replay_as, replay_on_tree};
pub use crate::scenario::{EXAMPLE, Scenario, schema};
use crate::stage::Stage;
use crate::trouble::target_failed;
use crate::watch::{Look, Watch};

const MAX_BASELINES: u32 = 3;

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
    let mut stage = Stage::set(scenario, options, interrupts.as_ref())?;
    for changes in 0..MAX_BASELINES {
        if let Some(mut leaks) = follow(&mut stage, scenario, options, &mut report)? {
            let note = "the application's processes changed, so it was warmed up and measured anew";
            leaks.scope.source.limitations.extend((changes > 0).then(|| note.to_owned()));
            return Ok(leaks);
        }
    }
    Err(target_failed(
        format!("its processes changed after each of {MAX_BASELINES} baselines, so no counts could be compared"),
        "end each round with a `wait` for what it starts, or measure one process with `pid`",
    ))
}

/// From the warm-up to a verdict. None if a process ends or joins on the way, which would shift the sums.
fn follow(
    stage: &mut Stage<'_>,
    scenario: &Scenario,
    options: &Options,
    report: &mut impl FnMut(Round),
) -> Result<Option<Leaks>, Failure> {
    for round in 1..=scenario.warmup {
        stage.play(&format!("warm-up round {round}"))?;
    }
    let (mut watch, last, mut moment) = (Watch::new(scenario), stage.choose_processes()? - 1, "baseline".to_owned());
    while !stage.has_grown() {
        let mut judgements = Vec::new();
        let counting = (0..=last).map(|heap| (heap, Look { watch: &watch, index: Some(heap), is_last: heap == last }));
        // The others were counted before the sums were whole, and are opened again for their findings.
        let judging = (0..last).map(|heap| (heap, Look { watch: &watch, index: None, is_last: true }));
        for (heap, look) in counting.chain(judging) {
            match stage.measure(heap, &moment, options, |heap| look.ask(heap))? {
                None => return Ok(None),
                Some(None) if look.is_last => break,
                Some(judgement) => judgements.extend(judgement),
            }
        }
        report(watch.round());
        if judgements.len() > last {
            return Ok(Some(watch.conclude(judgements)));
        }
        moment = format!("round {}", watch.next_round());
        stage.play(&moment)?;
    }
    Ok(None)
}
