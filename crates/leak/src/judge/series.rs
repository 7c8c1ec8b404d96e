//! The readings of one metric.

use rustc_hash::FxHashMap;

/// Readings by round. Only the changes are kept, so a metric that is steady costs nothing per look.
#[derive(Debug, Clone, Default)]
pub struct Series {
    changes: Vec<(u32, u64)>,
}

impl Series {
    pub(crate) const NONE: &Self = &Self { changes: Vec::new() };

    /// Rounds have to come in order. Setting the last one again replaces it.
    pub fn set(&mut self, round: u32, value: u64) {
        self.changes.pop_if(|last| last.0 == round);
        if self.at(round) != value {
            self.changes.reserve_exact(usize::from(self.changes.is_empty()));
            self.changes.push((round, value));
        }
    }

    pub(crate) fn sum(parts: &[&Self], looks: &[u32]) -> Self {
        let mut sum = Self::default();
        looks.iter().for_each(|&round| sum.set(round, parts.iter().map(|part| part.at(round)).sum()));
        sum
    }

    /// The last reading up to that round.
    pub fn at(&self, round: u32) -> u64 {
        self.changes[..self.index_after(round)].last().map_or(0, |change| change.1)
    }

    /// What there was after that round and has not gone away since. A spike leaves no mark on it.
    pub fn level(&self, round: u32) -> u64 {
        self.changes[self.index_after(round)..].iter().map(|change| change.1).fold(self.at(round), u64::min)
    }

    /// How far the level has risen since the baseline.
    pub fn gain(&self) -> u64 {
        self.at(u32::MAX) - self.level(0)
    }

    fn index_after(&self, round: u32) -> usize {
        self.changes.partition_point(|change| change.0 <= round)
    }

    /// The rounds after which the level was higher than before.
    pub(crate) fn rises(&self) -> Vec<u32> {
        let (mut rises, mut level) = (Vec::new(), u64::MAX);
        for (index, &(round, value)) in self.changes.iter().enumerate().rev() {
            level = level.min(value);
            let before = index.checked_sub(1).map_or(0, |before| self.changes[before].1);
            rises.extend((round > 0 && before < level).then_some(round));
        }
        rises.reverse();
        rises
    }

    pub(crate) fn has_fallen(&self) -> bool {
        self.changes.windows(2).any(|pair| pair[1].1 < pair[0].1)
    }

    pub(crate) fn rises_only_with(&self, other: &Self) -> bool {
        let theirs = other.rises();
        self.rises().iter().all(|round| theirs.binary_search(round).is_ok())
    }
}

/// The series of many things, by a key that means the same at every look.
#[derive(Debug, Default)]
pub(crate) struct History(FxHashMap<u64, Series>);

impl History {
    /// Readings with one key are added up, and a key without a reading is at 0.
    pub(crate) fn record(&mut self, round: u32, readings: impl Iterator<Item = (u64, u64)>) {
        let mut sums = FxHashMap::<_, u64>::default();
        readings.filter(|&(_, value)| value > 0).for_each(|(key, value)| *sums.entry(key).or_default() += value);
        self.0.iter_mut().for_each(|(key, series)| series.set(round, sums.remove(key).unwrap_or(0)));
        sums.into_iter().for_each(|(key, value)| self.0.entry(key).or_default().set(round, value));
    }

    pub(crate) fn of(&self, key: u64) -> &Series {
        self.0.get(&key).unwrap_or(Series::NONE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn series(values: &[u64]) -> Series {
        Series { changes: (0..).zip(values.iter().copied()).collect() }
    }

    #[test]
    fn a_rise_is_one_that_lasts() {
        let (often, twice) = (series(&[5, 6, 7, 90, 8, 9]), series(&[5, 6, 6, 7]));
        assert_eq!((often.rises(), often.level(3), often.gain()), (vec![1, 2, 3, 5], 8, 4));
        assert!(twice.rises_only_with(&often) && !often.rises_only_with(&twice));
        assert_eq!(Series::sum(&[&often, &twice], &[0, 5]).at(5), 16);
    }

    #[test]
    fn a_steady_reading_takes_no_room_per_round() {
        let mut series = Series::default();
        (0..1000).for_each(|round| series.set(round, 5));
        assert_eq!((series.changes.capacity(), series.at(999)), (1, 5));
    }
}
