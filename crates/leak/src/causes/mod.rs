//! From the many places that grow to the few causes of that.
//!
//! Whatever a leaked object holds grows with it. So each place that grows is followed up its path to
//! the first that grows likewise, its head, and the places under one field's heads are one cause.

mod exemptions;
mod links;
mod naming;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use firsthand_heap::{Maker, Place, Places, Role, Type, TypeId};
use firsthand_record::leak::{Metric, Verdict};
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::exemptions::Exemption;
pub(crate) use self::links::links;
use crate::judge::{Judge, Noise, Series};
use crate::scenario::USUAL_THRESHOLD;
use crate::tally::Tally;

/// The bytes by which what the application holds may grow in a window.
const OWN_BYTES: Noise = Noise::capacity(1024.0);
/// The same for what the platform holds, and for objects that are too few for the threshold.
const OTHER_BYTES: Noise = Noise::capacity(16_384.0);
/// A hash table has up to this many references for each object in it.
const REFERENCES_PER_ENTRY: u64 = 4;

/// The judge, and what the scenario lets grow.
#[derive(Debug, Clone)]
pub(crate) struct Standard {
    pub(crate) judge: Judge,
    pub(crate) looks: Vec<u32>,
    /// For whatever is counted one by one.
    pub(crate) counts: Noise,
    pub(crate) threshold: Option<f64>,
    /// A script of the user's drives the page, and leaves a world of its own there each time that it connects.
    pub(crate) is_scripted_page: bool,
}

impl Standard {
    /// Slow growth is looked for only in what is the application's.
    pub(crate) fn with_threshold(&self) -> Noise {
        Noise { per_round: self.threshold.unwrap_or(USUAL_THRESHOLD), ..self.counts }
    }
}

/// A place that grows.
#[derive(Clone)]
pub(crate) struct Member {
    /// From the root's object to the place.
    pub(crate) chain: Vec<Place>,
    /// An index into the chain.
    pub(crate) head: usize,
    pub(crate) metric: Metric,
    /// None while it takes more rounds to tell.
    verdict: Option<Verdict>,
}

impl Member {
    pub(crate) fn place(&self) -> &Place {
        &self.chain[self.chain.len() - 1]
    }

    fn depth(&self) -> usize {
        self.chain.len() - 1 - self.head
    }

    /// The stronger of two verdicts is the greater. One that is open may yet be a leak.
    fn strength(&self) -> u8 {
        match self.verdict {
            Some(Verdict::Leaking) => 3,
            None => 2,
            Some(Verdict::Saturating) => 1,
            Some(Verdict::Steady) => 0,
        }
    }
}

pub(crate) struct Cause {
    /// The member that says most about it.
    pub(crate) main: Member,
    /// The place whose type names it, which is on the main member's chain.
    pub(crate) named: Place,
    pub(crate) series: Series,
    pub(crate) verdict: Verdict,
    /// The application's other types that the same field piles up.
    pub(crate) others: Vec<String>,
    /// All the places that grow with it.
    pub(crate) places: Vec<Place>,
}

pub(crate) struct Found {
    /// Those that are not steady.
    pub(crate) causes: Vec<Cause>,
    /// Whether there are others, for which it takes more rounds to tell.
    pub(crate) has_open_causes: bool,
    /// For each built-in rule that spared a leak, the member that gained most.
    pub(crate) exempt: BTreeMap<Exemption, Member>,
}

pub(crate) struct Causes<'a> {
    pub(crate) places: &'a Places<'a>,
    tally: &'a Tally,
    pub(crate) standard: &'a Standard,
    /// The wider keys that grow although no one of their places does, as when paths keep changing.
    scattered: FxHashSet<u64>,
    /// By holding, how many objects its collections have gained.
    new_entries: FxHashMap<u64, u64>,
}

impl<'a> Causes<'a> {
    pub(crate) fn new(places: &'a Places<'a>, tally: &'a Tally, standard: &'a Standard) -> Self {
        let (scattered, new_entries) = Default::default();
        let mut causes = Self { places, tally, standard, scattered, new_entries };
        let may_leak =
            |series| matches!(standard.judge.verdict(series, standard.with_threshold()), None | Some(Verdict::Leaking));
        let wider = places.all.iter().map(|place| causes.wider_key(place));
        let mut scattered: FxHashSet<_> = wider.filter(|&key| may_leak(tally.totals.of(key))).collect();
        for place in &places.all {
            let series = tally.instances.of(place.key);
            if may_leak(series) {
                scattered.remove(&causes.wider_key(place));
            }
            *causes.new_entries.entry(places.holding_key(place)).or_default() += series.gain();
        }
        Self { scattered, ..causes }
    }

    /// An application's type is followed wherever it is held, and any other under whatever key of a table.
    fn wider_key(&self, place: &Place) -> u64 {
        if self.maker(place) == Maker::Application { self.places.type_key(place.type_id) } else { place.loose_key }
    }

    fn is_scattered(&self, place: &Place) -> bool {
        self.scattered.contains(&self.wider_key(place))
    }

    /// A place's own `type_id` stands for all types of that name, such as every anonymous function.
    pub(crate) fn exact_type(&self, place: &Place) -> TypeId {
        let of_example = self.places.graph.type_of(place.example());
        if self.places.type_key(of_example) == self.places.type_key(place.type_id) { of_example } else { place.type_id }
    }

    pub(crate) fn maker(&self, place: &Place) -> Maker {
        self.places.graph.maker(self.exact_type(place))
    }

    pub(crate) fn type_of(&self, place: &Place) -> &'a Type {
        &self.places.graph.types()[place.type_id as usize]
    }

    fn total(&self, place: &Place) -> &'a Series {
        self.tally.totals.of(self.places.type_key(place.type_id))
    }

    pub(crate) fn series(&self, place: &Place, metric: Metric) -> &'a Series {
        match metric {
            Metric::Entries => self.tally.entries.of(place.key),
            Metric::Bytes => self.tally.bytes.of(place.key),
            _ if self.is_scattered(place) => self.tally.totals.of(self.wider_key(place)),
            _ => self.tally.instances.of(place.key),
        }
    }

    fn gain(&self, member: &Member) -> u64 {
        self.series(member.place(), member.metric).gain()
    }

    pub(crate) fn most_grown(&self, is_wanted: impl Fn(&Place) -> bool) -> Option<Member> {
        let gain = |place: &&Place| self.tally.instances.of(place.key).gain();
        let place = self.places.all.iter().filter(|place| is_wanted(place) && gain(place) > 0).max_by_key(gain)?;
        Some(self.member(place, Metric::Instances))
    }

    fn member(&self, place: &Place, metric: Metric) -> Member {
        let chain = self.places.chain(place);
        // Whatever leaked closure the shortest way to a module's variables passes, it does not explain them.
        let is_module = |holder: &Place| {
            self.type_of(holder).role == Role::Globals
                && self.count_verdict(self.total(holder)) != Some(Verdict::Leaking)
        };
        // Nor does anything explain what lies beyond a single object that stays.
        let is_single = |holder: &Place| {
            let series = self.tally.instances.of(holder.key);
            series.at(0) == 1 && series.at(self.standard.judge.round()) == 1 && !self.is_scattered(holder)
        };
        let barrier = chain[..chain.len() - 1].iter().rposition(|holder| is_module(holder) || is_single(holder));
        let start = barrier.map_or(0, |barrier| barrier + 1);
        let explains = |at: &usize| self.explains(&chain[*at], self.series(place, metric), metric);
        let head = (start..chain.len()).find(explains).unwrap_or(chain.len() - 1);
        let mut member = Member { chain, head, metric, verdict: None };
        member.verdict = self.standard.judge.verdict(self.series(place, metric), self.noise(&member));
        member
    }

    fn count_verdict(&self, series: &Series) -> Option<Verdict> {
        self.standard.judge.verdict(series, self.standard.counts)
    }

    fn explains(&self, holder: &Place, held: &Series, metric: Metric) -> bool {
        let theirs = self.series(holder, Metric::Instances);
        let verdict = self.count_verdict(theirs);
        let grows_alike = || match metric {
            Metric::Instances => verdict != Some(Verdict::Steady) && verdict == self.count_verdict(held),
            _ => verdict == Some(Verdict::Leaking),
        };
        theirs.gain() > 0 && (held.rises_only_with(theirs) || grows_alike())
    }

    fn noise(&self, member: &Member) -> Noise {
        let is_own = || {
            self.is_held_by_application(member)
                || member.chain[member.head..].iter().any(|place| self.maker(place).is_own())
        };
        let has_new_objects = self.series(&member.chain[member.head], Metric::Instances).gain() > 0;
        match member.metric {
            Metric::Bytes if has_new_objects && self.standard.threshold > Some(USUAL_THRESHOLD) => {
                Noise::capacity(f64::INFINITY)
            }
            Metric::Bytes if !has_new_objects && is_own() => OWN_BYTES,
            Metric::Bytes => Noise { doubles: !has_new_objects, ..OTHER_BYTES },
            _ if is_own() => self.standard.counts,
            _ => self.standard.with_threshold(),
        }
    }

    /// Whether a variable of the application's or a field of one of its objects is the way to the head.
    pub(crate) fn is_held_by_application(&self, Member { chain, head, .. }: &Member) -> bool {
        let holders = chain[..*head].iter().rev().take_while(|holder| self.type_of(holder).role != Role::Globals);
        let mut objects = holders.filter(|holder| self.type_of(holder).role == Role::Plain).take(3);
        objects.any(|holder| self.maker(holder).is_own()) || self.places.has_own_root(&chain[*head])
    }

    /// The place whose field names a cause. Under a table's changing keys, that is the table.
    pub(crate) fn held<'c>(&self, Member { chain, head, metric, .. }: &'c Member) -> &'c Place {
        let is_keyed = |place: &Place| {
            let [own, loose] = [self.tally.instances.of(place.key), self.tally.totals.of(place.loose_key)];
            self.is_scattered(place) && own.gain() < loose.gain()
        };
        let is_table = |&table: &usize| self.type_of(&chain[table]).role == Role::Untyped && is_keyed(&chain[*head]);
        let is_visible = |place: &Place| *metric == Metric::Instances || self.maker(place) != Maker::Runtime;
        &chain[head.checked_sub(1).filter(is_table).or(chain[..=*head].iter().rposition(is_visible)).unwrap_or(*head)]
    }

    /// How a place grows, by the metric that says most. None if it does not.
    fn growth(&self, place: &Place) -> Option<Member> {
        let entries = self.tally.entries.of(place.key).gain();
        let repeats = entries > REFERENCES_PER_ENTRY * self.new_entries[&self.places.holding_key(place)];
        // The room in a collection of objects says nothing that its entries do not, and lags behind them.
        let metrics = [(Metric::Bytes, entries == 0), (Metric::Entries, repeats), (Metric::Instances, true)];
        let may_grow = |metric| {
            let least = if metric == Metric::Bytes { OWN_BYTES } else { self.standard.counts };
            match self.standard.judge.verdict(self.series(place, metric), least) {
                Some(Verdict::Steady) => false,
                Some(Verdict::Saturating) => metric == Metric::Instances,
                _ => true,
            }
        };
        let members = metrics.into_iter().filter(|&(metric, applies)| applies && may_grow(metric));
        let members = members.map(|(metric, _)| self.member(place, metric));
        members.filter(|member| member.strength() > u8::from(member.metric != Metric::Instances)).max_by_key(|member| {
            (member.strength(), member.metric != Metric::Instances && self.maker(place) == Maker::Runtime)
        })
    }

    /// Each place, but of those that share a wider key only the one that gained most.
    fn candidates(&self) -> impl Iterator<Item = &'a Place> {
        let gain = |place: &&Place| self.tally.instances.of(place.key).gain();
        let (scattered, single): (Vec<_>, Vec<_>) = self.places.all.iter().partition(|place| self.is_scattered(place));
        let mut most_grown = BTreeMap::new();
        for place in scattered.into_iter().filter(|place| gain(place) > 0) {
            let best = most_grown.entry(self.wider_key(place)).or_insert(place);
            *best = std::cmp::max_by_key(*best, place, gain);
        }
        single.into_iter().chain(most_grown.into_values())
    }

    pub(crate) fn find(&self) -> Found {
        // By holder: the members that are judged, and the places of those and of their parts.
        let mut groups = BTreeMap::<u64, (Vec<Member>, Vec<Place>)>::new();
        // By place, how many of the places that grow are under it.
        let (mut parts, mut exempt) = (FxHashMap::<u64, usize>::default(), BTreeMap::new());
        for member in self.candidates().filter_map(|place| self.growth(place)) {
            let (judged, places) = groups.entry(self.places.holder_key(self.held(&member))).or_default();
            places.push(*member.place());
            member.chain[member.head..].iter().for_each(|holder| *parts.entry(holder.key).or_default() += 1);
            // The threshold counts the application's objects, and not their parts.
            if member.metric == Metric::Instances && self.owner_of(&member).is_some() {
                continue;
            } else if let Some(exemption) = self.exemption(&member) {
                // A pool is not followed until it has a verdict.
                let is_spared = member.verdict == Some(Verdict::Leaking) || exemption == Exemption::Pool;
                let is_worst = exempt.get(&exemption).is_none_or(|worst| self.gain(worst) < self.gain(&member));
                exempt.extend((is_worst && is_spared).then_some((exemption, member)));
            } else if member.verdict != Some(Verdict::Saturating) || self.is_worth_listing(&member) {
                judged.push(member);
            }
        }
        let (mut causes, mut has_open_causes) = (Vec::new(), false);
        for (mut members, places) in groups.into_values() {
            let Some(strongest) = members.iter().map(Member::strength).max() else { continue };
            // The two ends of a list grow together, even if only one of them is certain to leak yet.
            members.retain(|member| member.strength() >= strongest.min(2));
            members.sort_by_cached_key(|member| {
                let parts = parts[&member.place().key];
                let weight = Reverse((if self.maker(member.place()).is_own() { parts } else { 0 }, self.gain(member)));
                (Reverse(member.strength()), member.metric, self.naming_rank(member, parts), weight, member.place().key)
            });
            has_open_causes |= members[0].verdict.is_none();
            causes.extend(self.cause(members, places));
        }
        causes.sort_by_key(|cause| (Reverse(cause.verdict), cause.main.metric, Reverse(cause.series.gain())));
        Found { causes, has_open_causes, exempt }
    }

    /// The outermost of the application's objects that grows as the member does.
    fn owner_of<'m>(&self, member: &'m Member) -> Option<&'m Place> {
        let (place, series) = (member.place(), self.series(member.place(), member.metric));
        let mut holders = member.chain[member.head..].iter().filter(|holder| holder.key != place.key);
        holders.find(|holder| self.maker(holder) == Maker::Application && self.explains(holder, series, member.metric))
    }

    /// The first member is the main one.
    fn cause(&self, members: Vec<Member>, places: Vec<Place>) -> Option<Cause> {
        let main = members[0].clone();
        let (named, main_type) = (self.named_place(&main), self.places.type_key(main.place().type_id));
        let is_alike = |member: &&Member| {
            (self.places.type_key(member.place().type_id), member.depth(), member.metric)
                == (main_type, main.depth(), main.metric)
        };
        let parts: Vec<_> =
            members.iter().filter(is_alike).map(|member| self.series(member.place(), main.metric)).collect();
        let own = members.iter().map(Member::place).filter(|place| self.maker(place) == Maker::Application);
        let mut others: Vec<_> = own.map(|place| self.type_of(place).name.clone()).collect();
        others.retain(|name| *name != self.type_of(&named).name);
        others.sort_unstable();
        others.dedup();
        Some(Cause {
            series: Series::sum(&parts, &self.standard.looks),
            verdict: main.verdict?,
            main,
            named,
            others,
            places,
        })
    }
}

#[cfg(test)]
mod tests;
