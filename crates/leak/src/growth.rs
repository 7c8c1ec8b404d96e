//! Counts from round to round, and what they say.

use firsthand_record::leak::Verdict;

/// Only the changes are kept, so a count that is steady costs nothing per round.
#[derive(Debug, Clone, Default)]
pub(crate) struct Series {
    changes: Vec<(u32, u64)>,
}

impl Series {
    pub(crate) const NONE: &Self = &Self { changes: Vec::new() };

    /// Setting the last round again replaces it.
    pub(crate) fn set(&mut self, round: u32, count: u64) {
        self.changes.pop_if(|last| last.0 == round);
        if self.at(round) != count {
            self.changes.reserve_exact(usize::from(self.changes.is_empty()));
            self.changes.push((round, count));
        }
    }

    pub(crate) fn sum(parts: &[&Self], last_round: u32) -> Self {
        let mut sum = Self::default();
        (0..=last_round).for_each(|round| sum.set(round, parts.iter().map(|part| part.at(round)).sum()));
        sum
    }

    pub(crate) fn at(&self, round: u32) -> u64 {
        self.until(round).last().map_or(0, |change| change.1)
    }

    /// Since the baseline. A loss is no gain.
    pub(crate) fn gain(&self, round: u32) -> u64 {
        self.at(round).saturating_sub(self.at(0))
    }

    fn until(&self, round: u32) -> &[(u32, u64)] {
        &self.changes[..self.changes.partition_point(|change| change.0 <= round)]
    }

    fn peak(&self, round: u32) -> u64 {
        self.until(round).iter().map(|change| change.1).max().unwrap_or(0)
    }

    /// The rounds in which it went higher than ever.
    fn rises(&self) -> impl Iterator<Item = u32> {
        let mut peak = self.at(0);
        self.changes.iter().filter_map(move |&(round, count)| {
            let is_higher = count > peak;
            peak = peak.max(count);
            is_higher.then_some(round)
        })
    }

    pub(crate) fn rises_in_most(&self, rounds: u32) -> bool {
        4 * self.rises().count() >= 3 * rounds as usize
    }

    pub(crate) fn rises_only_with(&self, other: &Self) -> bool {
        let mut theirs = other.rises();
        self.rises().all(|round| theirs.any(|same| same == round))
    }
}

/// Judges a series as it stands after `round`, which is at least `iterations`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Judge {
    pub(crate) iterations: u32,
    pub(crate) threshold: f64,
    pub(crate) round: u32,
}

impl Judge {
    /// None while it takes more rounds to tell, which is never after three times `iterations`.
    ///
    /// Growth is read from the peaks, so a buffer that fills and empties is flat. A cache has twice
    /// `iterations` to fill up, and a burst has to come within every `iterations` rounds.
    pub(crate) fn verdict(self, series: &Series) -> Option<Verdict> {
        let Self { iterations, threshold, round } = self;
        let allowance = threshold * f64::from(iterations);
        let (peak, grace) = (series.peak(round), 2 * iterations);
        let rose_in_time = series.peak(grace.min(round)) > series.at(0);
        if series.gain(round) as f64 <= allowance || !rose_in_time {
            return Some(Verdict::Steady);
        }
        let lately = peak - series.peak(round - iterations);
        // Bursts fall unevenly into any one window, so half the allowance is enough here.
        let goes_on = lately as f64 > allowance / 2.0;
        let is_last = round >= grace + iterations;
        match (goes_on, self.rate(series) > threshold) {
            _ if lately == 0 => Some(Verdict::Saturating),
            (true, true) if round > grace && peak > series.peak(grace) => Some(Verdict::Leaking),
            (true, _) => is_last.then_some(Verdict::Steady),
            (false, _) => is_last.then_some(Verdict::Saturating),
        }
    }

    pub(crate) fn rate(self, series: &Series) -> f64 {
        (series.at(self.round) as f64 - series.at(0) as f64) / f64::from(self.round)
    }
}

#[cfg(test)]
mod tests {
    use Verdict::*;

    use super::*;

    /// The verdict with the defaults, and the round that brings it.
    fn judged(count: impl Fn(u64) -> u64) -> (Verdict, u32) {
        let mut series = Series::default();
        let verdict = |round: u32| {
            series.set(round, 7777);
            series.set(round, count(round.into()));
            let judge = Judge { iterations: 10, threshold: 0.5, round };
            Some(((round >= 10).then(|| judge.verdict(&series))??, round))
        };
        (0..=30).find_map(verdict).expect("thirty rounds decide")
    }

    #[test]
    fn growth_that_goes_on_is_leaking_however_it_comes() {
        assert_eq!(judged(|round| 100 + round), (Leaking, 21));
        assert_eq!(judged(|round| round / 4 * 12), (Leaking, 24));
        assert_eq!(judged(|round| round / 10 * 8), (Leaking, 30));
        assert_eq!(judged(|round| round * 3 + round % 2 * 20), (Leaking, 21));
        assert_eq!(judged(|round| round.min(2) * 500 + round), (Leaking, 21));
    }

    #[test]
    fn growth_that_ends_is_saturating_after_as_many_flat_rounds_as_there_are_iterations() {
        assert_eq!(judged(|round| round.min(8)), (Saturating, 18));
        assert_eq!(judged(|round| round.min(20)), (Saturating, 30));
        assert_eq!(judged(|round| round.min(1) * 900 + round / 11), (Saturating, 21));
        assert_eq!(judged(|round| round.min(1) * 900 + round / 6), (Saturating, 30));
    }

    #[test]
    fn what_stays_within_the_threshold_is_steady() {
        assert_eq!(judged(|_| 40), (Steady, 10));
        assert_eq!(judged(|round| round / 2), (Steady, 10));
        assert_eq!(judged(|round| 500 - round), (Steady, 10));
        assert_eq!(judged(|round| round % 7 * 100), (Steady, 14));
    }

    #[test]
    fn growth_exactly_at_a_limit_is_within_it() {
        let judged_at = |round, threshold, counts: &[(u32, u64)]| {
            Judge { iterations: 4, threshold, round }.verdict(&Series { changes: counts.to_vec() })
        };
        assert_eq!(judged_at(9, 0.5, &[(0, 7), (9, 90)]), Some(Steady));
        assert_eq!(judged_at(12, 0.5, &[(1, 90), (12, 91)]), Some(Saturating));
        assert_eq!(judged_at(12, 0.5, &[(0, 50), (1, 51), (12, 56)]), Some(Steady));
        assert_eq!(judged_at(12, 0.5, &[(0, 50), (1, 51), (12, 57)]), Some(Leaking));
        assert_eq!(judged_at(9, 0.5, &[(7, 90)]), None);
    }

    #[test]
    fn a_rise_is_a_round_with_a_new_peak() {
        let series = |counts: &[u64]| Series { changes: (0..).zip(counts.iter().copied()).collect() };
        let (often, twice) = (series(&[5, 6, 7, 8, 9, 10, 11, 3, 11]), series(&[5, 6, 6, 7]));
        assert_eq!(Vec::from_iter(often.rises()), [1, 2, 3, 4, 5, 6]);
        assert_eq!([8, 9].map(|rounds| often.rises_in_most(rounds)), [true, false]);
        assert!(twice.rises_only_with(&often) && !often.rises_only_with(&twice));
        assert_eq!(Series::sum(&[&often, &twice], 8).at(8), 18);
    }

    #[test]
    fn a_steady_count_takes_no_room_per_round() {
        let mut series = Series::default();
        (0..1000).for_each(|round| series.set(round, 5));
        assert_eq!((series.changes.capacity(), series.at(999)), (1, 5));
    }
}
