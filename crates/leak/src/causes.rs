//! From the many places that grow to the few causes of that.
//!
//! Whatever a leaked object holds grows with it. So each place that grows is followed up its path to
//! the first that grows likewise, its head, and the places under one field's heads are one cause.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use firsthand_heap::{Graph, Maker, Place, Places, Role, TypeId};
use firsthand_record::leak::Verdict;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::growth::{Judge, Series};
use crate::watch::History;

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

pub(crate) struct Causes<'a, G> {
    places: &'a Places<'a, G>,
    by_place: &'a History,
    by_type: &'a History,
    judge: Judge,
    /// The application's types that grow although no one place does, as when their paths keep changing.
    scattered: FxHashSet<u64>,
}

impl<'a, G: Graph> Causes<'a, G> {
    pub(crate) fn new(places: &'a Places<'a, G>, by_place: &'a History, by_type: &'a History, judge: Judge) -> Self {
        let mut causes = Self { places, by_place, by_type, judge, scattered: FxHashSet::default() };
        let own = || places.all.iter().filter(|place| places.graph.maker(place.type_id) == Maker::Application);
        let may_leak = |series| matches!(judge.verdict(series), None | Some(Verdict::Leaking));
        let growing = own().filter(|place| may_leak(causes.total(place)));
        let mut scattered: FxHashSet<_> = growing.map(|place| places.type_key(place.type_id)).collect();
        for place in own().filter(|place| may_leak(by_place.of(place.key))) {
            scattered.remove(&places.type_key(place.type_id));
        }
        causes.scattered = scattered;
        causes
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

    fn series(&self, place: &Place) -> &'a Series {
        let is_scattered = self.scattered.contains(&self.places.type_key(place.type_id));
        if is_scattered { self.total(place) } else { self.by_place.of(place.key) }
    }

    pub(crate) fn most_grown(&self, is_wanted: impl Fn(&Place) -> bool) -> Option<Place> {
        let gain = |place: &&Place| self.by_place.of(place.key).gain(self.judge.round);
        self.places.all.iter().filter(|place| is_wanted(place) && gain(place) > 0).max_by_key(gain).copied()
    }

    /// The places on the way to one that grows, and the index of its head among them.
    pub(crate) fn chain(&self, place: &Place) -> (Vec<Place>, usize) {
        let chain = self.places.chain(place);
        let head = chain.iter().position(|holder| self.explains(holder, place)).unwrap_or(chain.len() - 1);
        (chain, head)
    }

    fn explains(&self, holder: &Place, held: &Place) -> bool {
        let (theirs, ours) = (self.series(holder), self.series(held));
        let verdict = self.judge.verdict(theirs);
        theirs.gain(self.judge.round) > 0
            && (ours.rises_only_with(theirs)
                || (verdict != Some(Verdict::Steady) && verdict == self.judge.verdict(ours)))
    }

    /// Those that are not steady, fastest first. None while it takes more rounds to tell.
    pub(crate) fn find(&self) -> Option<Vec<Cause>> {
        let is_in_one_place = |place: &&Place| !self.scattered.contains(&self.places.type_key(place.type_id));
        let scattered = self
            .scattered
            .iter()
            .filter_map(|&key| self.most_grown(|place| self.places.type_key(place.type_id) == key));
        let candidates = self.places.all.iter().filter(is_in_one_place).copied().chain(scattered);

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
            } else if self.matters(&chain, head, verdict) {
                let cause = (verdict?, self.places.holder_key(&chain[head]));
                groups.entry(cause).or_default().push((place, holders.len()));
            }
        }

        let cause = |((verdict, _), mut members): (_, Members)| {
            members.sort_by_key(|(place, depth)| {
                let gain = self.series(place).gain(self.judge.round);
                let weight = Reverse((followers.get(&place.key), gain));
                (self.maker(place), self.role(place) == Role::Collection, *depth, weight, place.key)
            });
            let named = members[0].0;
            let own = members.iter().filter(|(place, _)| self.maker(place) == Maker::Application);
            let mut others: Vec<_> = own.map(|(place, _)| place.type_id).filter(|&id| id != named.type_id).collect();
            others.sort_unstable();
            others.dedup();
            let alike = members.iter().filter(|(place, _)| place.type_id == named.type_id);
            let parts: Vec<_> = alike.map(|(place, _)| self.series(place)).collect();
            Cause { named, series: Series::sum(&parts, self.judge.round), verdict, others }
        };
        let mut causes: Vec<_> = groups.into_iter().map(cause).collect();
        causes.sort_by_key(|cause| Reverse((cause.verdict, cause.series.gain(self.judge.round))));
        Some(causes)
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
            // A pool of threads or buffers takes a step now and then, for as long as the load lasts.
            _ => !self.places.is_platforms(place) || self.series(place).rises_in_most(self.judge.round),
        }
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
