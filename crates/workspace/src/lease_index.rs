//! Finding the few leases that a pattern can meet, among thousands.

use std::borrow::Cow;

use firsthand_sys::paths::folded;

use crate::{Lease, Pattern};

/// In the order of their patterns' bases.
pub struct LeaseIndex<'a>(Vec<(Cow<'a, str>, &'a Lease)>);

impl<'a> LeaseIndex<'a> {
    pub fn of(leases: impl IntoIterator<Item = &'a Lease>) -> Self {
        let mut entries: Vec<_> = leases.into_iter().map(|lease| (folded(lease.pattern.base()), lease)).collect();
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        Self(entries)
    }

    /// Those that start in a folder above the pattern's base, at it, or below it. No other can overlap it.
    pub fn near(&self, pattern: &Pattern) -> impl Iterator<Item = &'a Lease> {
        let base = folded(pattern.base());
        let from = |start: &str| &self.0[self.0.partition_point(|(base, _)| **base < *start)..];
        let at = |start: &str| &from(start)[..from(start).partition_point(|(base, _)| base == start)];
        let below = |start: &str| &from(start)[..from(start).partition_point(|(base, _)| base.starts_with(start))];
        let mut runs = vec![&self.0[..]];
        if !base.is_empty() {
            let above = base.match_indices('/').map(|(end, _)| &base[..end]);
            runs = above.chain(["", &base]).map(at).chain([below(&format!("{base}/"))]).collect();
        }
        runs.into_iter().flatten().map(|&(_, lease)| lease)
    }
}
