//! From the many places that grow to the few causes of that.
//!
//! Whatever a leaked object holds grows with it. So each place that grows is followed up its path to
//! the first that grows likewise, its head, and the places under one field's heads are one cause.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use firsthand_heap::{Maker, Place, Places, Role, TypeId};
use firsthand_record::leak::Verdict;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::growth::{Judge, Series};
use crate::watch::History;

/// A pool takes a step now and then, for as long as the load lasts. It does not take this many in a round.
const MAX_POOL_GROWTH: f64 = 10.0;
/// Any server has pools that grow by less as it warms up.
const NOTED_POOL_GROWTH: f64 = 2.0;

pub(crate) struct Cause {
    /// The place whose type says most about it.
    pub(crate) named: Place,
    /// The instances of that type, in all the places of this cause.
    pub(crate) series: Series,
    pub(crate) verdict: Verdict,
    /// The application's other types that the same field piles up.
    pub(crate) others: Vec<TypeId>,
}

/// The places of one cause, each with its distance from its head.
type Members = Vec<(Place, usize)>;

pub(crate) struct Causes<'a> {
    places: &'a Places<'a>,
    by_place: &'a History,
    by_type: &'a History,
    judge: Judge,
    /// The wider keys that grow although no one of their places does, as when paths keep changing.
    scattered: FxHashSet<u64>,
}

pub(crate) struct Found {
    /// Those that are not steady, fastest first.
    pub(crate) causes: Vec<Cause>,
    /// The place that gained most, of those that were taken for the platform's pools.
    pub(crate) pooled: Option<Place>,
}

impl<'a> Causes<'a> {
    pub(crate) fn new(places: &'a Places<'a>, by_place: &'a History, by_type: &'a History, judge: Judge) -> Self {
        let mut causes = Self { places, by_place, by_type, judge, scattered: FxHashSet::default() };
        let may_leak = |series| matches!(judge.verdict(series), None | Some(Verdict::Leaking));
        let wider = places.all.iter().map(|place| causes.wider_key(place));
        let mut scattered: FxHashSet<_> = wider.filter(|&key| may_leak(by_type.of(key))).collect();
        for place in places.all.iter().filter(|place| may_leak(by_place.of(place.key))) {
            scattered.remove(&causes.wider_key(place));
        }
        causes.scattered = scattered;
        causes
    }

    /// An application's type is followed wherever it is held, and any other under whatever key of a table.
    fn wider_key(&self, place: &Place) -> u64 {
        if self.maker(place) == Maker::Application { self.places.type_key(place.type_id) } else { place.loose_key }
    }

    fn is_scattered(&self, place: &Place) -> bool {
        self.scattered.contains(&self.wider_key(place))
    }

    fn maker(&self, place: &Place) -> Maker {
        self.places.graph.maker(place.type_id)
    }

    fn role(&self, place: &Place) -> Role {
        self.places.graph.types()[place.type_id as usize].role
    }

    fn total(&self, place: &Place) -> &'a Series {
        self.by_type.of(self.places.type_key(place.type_id))
    }

    pub(crate) fn series(&self, place: &Place) -> &'a Series {
        if self.is_scattered(place) { self.by_type.of(self.wider_key(place)) } else { self.by_place.of(place.key) }
    }

    pub(crate) fn most_grown(&self, is_wanted: impl Fn(&Place) -> bool) -> Option<Place> {
        let gain = |place: &&Place| self.by_place.of(place.key).gain(self.judge.round);
        self.places.all.iter().filter(|place| is_wanted(place) && gain(place) > 0).max_by_key(gain).copied()
    }

    /// The places on the way to one that grows, and the index of its head among them.
    pub(crate) fn chain(&self, place: &Place) -> (Vec<Place>, usize) {
        let chain = self.places.chain(place);
        // Whatever leaked closure the shortest way to a module's variables passes, it does not explain them.
        let is_module = |holder: &Place| {
            self.role(holder) == Role::Globals && self.judge.verdict(self.total(holder)) == Some(Verdict::Steady)
        };
        let start = chain[..chain.len() - 1].iter().rposition(is_module).map_or(0, |module| module + 1);
        let head = (start..chain.len()).find(|&at| self.explains(&chain[at], place)).unwrap_or(chain.len() - 1);
        (chain, head)
    }

    /// The place whose field names a cause. Under a table's changing keys, that is the table.
    pub(crate) fn held<'c>(&self, chain: &'c [Place], head: usize) -> Option<&'c Place> {
        let is_keyed = |place: &Place| {
            let [own, loose] = [self.by_place.of(place.key), self.by_type.of(place.loose_key)];
            self.is_scattered(place) && own.gain(self.judge.round) < loose.gain(self.judge.round)
        };
        let table =
            head.checked_sub(1).filter(|&table| self.role(&chain[table]) == Role::Untyped && is_keyed(&chain[head]));
        chain.get(table.unwrap_or(head))
    }

    fn explains(&self, holder: &Place, held: &Place) -> bool {
        let (theirs, ours) = (self.series(holder), self.series(held));
        let verdict = self.judge.verdict(theirs);
        theirs.gain(self.judge.round) > 0
            && (ours.rises_only_with(theirs)
                || (verdict != Some(Verdict::Steady) && verdict == self.judge.verdict(ours)))
    }

    /// None while it takes more rounds to tell.
    pub(crate) fn find(&self) -> Option<Found> {
        let gain = |place: &Place| self.by_place.of(place.key).gain(self.judge.round);
        let (scattered, single): (Vec<_>, Vec<_>) =
            self.places.all.iter().copied().partition(|place| self.is_scattered(place));
        let mut most_grown = BTreeMap::new();
        for place in scattered.into_iter().filter(|place| gain(place) > 0) {
            let best = most_grown.entry(self.wider_key(&place)).or_insert(place);
            *best = std::cmp::max_by_key(*best, place, gain);
        }
        let (candidates, mut pools) = (single.into_iter().chain(most_grown.into_values()), Vec::new());

        let mut groups = BTreeMap::<_, Members>::new();
        let mut followers = FxHashMap::<u64, usize>::default();
        for place in candidates {
            let verdict = self.judge.verdict(self.series(&place));
            if verdict == Some(Verdict::Steady) {
                continue;
            }
            let (chain, head) = self.chain(&place);
            let holders = &chain[head..chain.len() - 1];
            // The threshold counts the application's objects, not their parts.
            let is_owner = |holder: &&Place| self.maker(holder) == Maker::Application && holder.key != place.key;
            if let Some(owner) = holders.iter().filter(is_owner).find(|holder| self.explains(holder, &place)) {
                *followers.entry(owner.key).or_default() += 1;
            } else if !self.matters(&chain, head, verdict) {
                continue;
            } else if verdict != Some(Verdict::Saturating) && self.is_like_a_pool(&place) {
                pools.push(place);
            } else {
                let cause = (verdict?, self.places.holder_key(self.held(&chain, head)?));
                groups.entry(cause).or_default().push((place, holders.len()));
            }
        }

        let cause = |((verdict, _), mut members): (_, Members)| {
            members.sort_by_key(|(place, depth)| {
                let gain = self.series(place).gain(self.judge.round);
                let weight = Reverse((followers.get(&place.key), gain));
                (self.maker(place), self.role(place) == Role::Collection, *depth, weight, place.key)
            });
            let (named, named_depth) = members[0];
            let own = members.iter().filter(|(place, _)| self.maker(place) == Maker::Application);
            let mut others: Vec<_> = own.map(|(place, _)| place.type_id).filter(|&id| id != named.type_id).collect();
            others.sort_unstable();
            others.dedup();
            let alike = members.iter().filter(|(place, depth)| place.type_id == named.type_id && *depth == named_depth);
            let parts: Vec<_> = alike.map(|(place, _)| self.series(place)).collect();
            Cause { named, series: Series::sum(&parts, self.judge.round), verdict, others }
        };
        let mut causes: Vec<_> = groups.into_iter().map(cause).collect();
        causes.sort_by_key(|cause| Reverse((cause.verdict, cause.series.gain(self.judge.round))));
        pools.retain(|place| self.judge.rate(self.series(place)) >= NOTED_POOL_GROWTH);
        Some(Found { causes, pooled: pools.into_iter().max_by_key(gain) })
    }

    /// Leaves out the runtime's own warm-up, and objects that have only moved from one holder to another.
    fn matters(&self, chain: &[Place], head: usize, verdict: Option<Verdict>) -> bool {
        let (place, holders) = chain.split_last().expect("a chain ends in its place");
        let maker = self.maker(place);
        let is_backing = |holder: &Place| self.role(holder).is_container() && self.maker(holder) == Maker::Runtime;
        let holder = holders.iter().rfind(|holder| !is_backing(holder));
        let is_bookkeeping = maker == Maker::Runtime
            || (maker == Maker::Platform
                && self.role(place) != Role::Untyped
                && holder.is_some_and(|holder| self.maker(holder) == Maker::Runtime));
        let has_moved = self.total(place).gain(self.judge.round) == 0;
        match verdict {
            _ if is_bookkeeping => false,
            _ if maker <= Maker::Generated => !has_moved,
            Some(Verdict::Saturating) => !has_moved && self.is_held_by_application(&chain[..=head]),
            _ => !self.is_in_fixed_cache(chain),
        }
    }

    /// Such as the texts of small numbers, which .NET keeps as they are first needed.
    fn is_in_fixed_cache(&self, chain: &[Place]) -> bool {
        let [array, place] = chain else { return false };
        self.role(array) == Role::Array
            && self.places.is_platforms(place)
            && self.places.origin(place).member.to_lowercase().contains("cache")
    }

    fn is_like_a_pool(&self, place: &Place) -> bool {
        let series = self.series(place);
        self.judge.rate(series) < MAX_POOL_GROWTH
            && !series.rises_in_most(self.judge.round)
            && self.places.is_platforms(place)
    }

    fn is_held_by_application(&self, chain: &[Place]) -> bool {
        let origin = self.places.origin(&chain[chain.len() - 1]);
        let holder = chain.iter().rev().skip(1).find(|holder| !self.role(holder).is_container());
        match holder {
            Some(holder) => self.maker(holder) <= Maker::Generated || self.role(holder) == Role::Globals,
            None => !origin.member.is_empty() && !self.places.graph.is_library(&origin.holder),
        }
    }
}

#[cfg(test)]
mod tests;
