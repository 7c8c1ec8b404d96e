//! Whether a metric leaks. Nothing here reads a process or a clock.
//!
//! A [`Series`] has a metric's readings, and its [`Noise`] says how much growth means nothing. A [`Schedule`] says
//! after which rounds to take readings, and gives the [`Judge`] for each of those looks.
//!
//! ```
//! use firsthand_leak::judge::{Noise, Schedule, Series};
//! use firsthand_record::leak::Verdict;
//!
//! let (mut schedule, mut sockets) = (Schedule::every_round(10), Series::default());
//! let verdict = loop {
//!     sockets.set(schedule.round(), 20 + u64::from(schedule.round()));
//!     match schedule.judge().and_then(|judge| judge.verdict(&sockets, Noise::count(0.0, 0.5))) {
//!         Some(verdict) => break verdict,
//!         None => schedule.advance(),
//!     }
//! };
//! assert_eq!(verdict, Verdict::Leaking);
//! ```

mod schedule;
mod series;

use firsthand_record::leak::Verdict;

pub use self::schedule::{Reach, Schedule};
pub(crate) use self::series::History;
pub use self::series::Series;

/// Growth is even if no window's rate is more than this many times another's.
const EVENNESS: f64 = 2.5;
/// The same for growth that is too small to be told from noise in any other way.
const STRAIGHTNESS: f64 = 1.35;

/// The growth of a metric that is no evidence of a leak, in that metric's unit.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Noise {
    /// In one window, however long.
    pub floor: f64,
    pub per_round: f64,
    /// A buffer grows by doubling, so it stays the same for half of its life.
    pub doubles: bool,
}

impl Noise {
    pub const fn count(floor: f64, per_round: f64) -> Self {
        Self { floor, per_round, doubles: false }
    }

    pub const fn capacity(floor: f64) -> Self {
        Self { floor, per_round: 0.0, doubles: true }
    }
}

/// How much a look can decide.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    /// What grows may still be a cache.
    Filling,
    /// Clear growth is a leak, and doubtful growth gets more rounds.
    Judging,
    Last,
}

/// Judges series as they stand at one look.
#[derive(Debug, Clone)]
pub struct Judge {
    /// The rounds that bound the windows in which growth has to go on. The last is this look's.
    marks: Vec<u32>,
    /// The rounds in which a cache may fill.
    grace: u32,
    phase: Phase,
    /// Where the looks are far apart, the last one before the windows.
    lead_in: Option<u32>,
    /// Growth is steady while it is within the allowance for this many rounds.
    steady_rounds: u32,
}

impl Judge {
    pub fn round(&self) -> u32 {
        self.marks[self.marks.len() - 1]
    }

    /// None while it takes more rounds to tell, which is never at a schedule's last look.
    pub fn verdict(&self, series: &Series, noise: Noise) -> Option<Verdict> {
        let (now, gain) = (self.round(), series.gain() as f64);
        if gain <= noise.floor.max(noise.per_round * f64::from(self.steady_rounds)) {
            return Some(Verdict::Steady);
        }
        let growth = |from, to| (series.level(to) - series.level(from)) as f64;
        // Bursts fall unevenly into any one window, so half the allowance is enough there.
        let rises = |from, to: u32| growth(from, to) > noise.floor.max(noise.per_round * f64::from(to - from) / 2.0);
        let last_window = self.marks[self.marks.len() - 2];
        let lately = if noise.doubles { last_window.min(now / 2) } else { last_window };
        if !rises(lately, now) {
            return Some(Verdict::Saturating);
        }

        let (windows, is_last) = (self.marks.len() - 1, self.phase == Phase::Last);
        let rising = self.marks.windows(2).filter(|window| rises(window[0], window[1])).count();
        let is_over_allowance = self.rate(series) > noise.per_round;
        let goes_on = rising == windows && growth(self.grace.min(now), now) > 0.0 && (is_last || self.is_even(series));
        let has_doubled = noise.doubles
            && is_last
            && !series.has_fallen()
            && 4.0 * growth(lately, now) >= gain
            && series.rises().len() >= 3;
        match self.phase >= Phase::Judging && is_over_allowance && (goes_on || has_doubled) {
            true => Some(Verdict::Leaking),
            false if is_over_allowance => is_last.then_some(Verdict::Saturating),
            false => is_last.then_some(Verdict::Steady),
        }
    }

    /// A buffer that fills and empties can seem to rise over a few looks that are far apart, but hardly at one rate.
    fn is_even(&self, series: &Series) -> bool {
        let Some(lead_in) = self.lead_in else { return true };
        let marks = [&[lead_in][..], &self.marks].concat();
        let rate =
            |pair: &[u32]| (series.at(pair[1]) as f64 - series.at(pair[0]) as f64) / f64::from(pair[1] - pair[0]);
        let rates = || marks.windows(2).map(rate);
        rates().fold(0.0, f64::max) <= EVENNESS * rates().fold(f64::MAX, f64::min)
    }

    /// Whether growth that is below the noise floor is a leak all the same, since it keeps to one rate of at least
    /// `least` a round through every window of a whole run. None while it has so far.
    pub fn creeps(&self, series: &Series, least: f64) -> Option<bool> {
        let rate =
            |pair: &[u32]| (series.at(pair[1]) as f64 - series.at(pair[0]) as f64) / f64::from(pair[1] - pair[0]);
        let rates = || self.marks.windows(2).map(rate);
        let slowest = rates().fold(f64::MAX, f64::min);
        let is_straight =
            self.lead_in.is_some() && slowest >= least && rates().all(|rate| rate <= STRAIGHTNESS * slowest);
        if is_straight && self.phase != Phase::Last { None } else { Some(is_straight && rates().count() > 2) }
    }

    /// The growth per round since the baseline.
    pub fn rate(&self, series: &Series) -> f64 {
        (series.at(self.round()) as f64 - series.at(0) as f64) / f64::from(self.round())
    }

    /// The most that a series grew in any of the windows.
    pub(crate) fn largest_rise(&self, series: &Series) -> u64 {
        self.marks.windows(2).map(|window| series.at(window[1]).saturating_sub(series.at(window[0]))).max().unwrap_or(0)
    }
}

#[cfg(test)]
mod tests;
