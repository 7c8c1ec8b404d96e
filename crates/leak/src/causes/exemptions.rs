//! The growth that is no leak, rule by rule. The record names each rule that spared something.

use firsthand_heap::{Maker, Place, Role};
use firsthand_record::leak::{Metric, Verdict};

use super::{Causes, Member};

/// A pool takes a step now and then, for as long as the load lasts. It does not take this many in a round.
const MAX_POOL_GROWTH: f64 = 10.0;
const MAX_POOL_BYTES: f64 = 65_536.0;
/// What a browser keeps a long but bounded history of, and what we keep in a page, by the starts of type names.
const BROWSER_LOGS: [&str; 4] = ["blink::UndoSt", "blink::Editor", "blink::Inspector", "FirsthandProbe"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Exemption {
    Bookkeeping,
    Moved,
    FixedCache,
    Pool,
    BrowserLog,
}

impl Exemption {
    pub(crate) fn name_and_reason(self) -> (&'static str, &'static str) {
        match self {
            Self::Bookkeeping => ("runtime-bookkeeping", "the runtime's own compiled code and tables"),
            Self::Moved => ("moved-objects", "objects that only move from one holder to another"),
            Self::FixedCache => ("fixed-cache", "an array of the platform's that is filled as it is needed"),
            Self::Pool => ("platform-pool", "what the platform holds and grows only now and then was taken for a pool"),
            Self::BrowserLog => ("browser-log", "what the browser keeps for undo and for its driver"),
        }
    }
}

impl Causes<'_> {
    pub(super) fn exemption(&self, member: &Member) -> Option<Exemption> {
        let place = member.place();
        let is_logged = |holder: &Place| BROWSER_LOGS.iter().any(|start| self.type_of(holder).name.starts_with(start));
        match self.maker(place) {
            _ if self.is_bookkeeping(member) => Some(Exemption::Bookkeeping),
            _ if member.chain.iter().any(is_logged) || self.is_of_a_script(member) => Some(Exemption::BrowserLog),
            maker if maker.is_own() && member.metric == Metric::Instances => {
                (self.total(place).gain() == 0).then_some(Exemption::Moved)
            }
            _ if self.is_in_fixed_cache(&member.chain) => Some(Exemption::FixedCache),
            _ => self.is_like_a_pool(member).then_some(Exemption::Pool),
        }
    }

    /// Any runtime has caches of its own that fill as it warms up.
    pub(super) fn is_worth_listing(&self, member: &Member) -> bool {
        let place = member.place();
        self.maker(place) == Maker::Application || (self.total(place).gain() > 0 && self.is_held_by_application(member))
    }

    fn is_bookkeeping(&self, member: &Member) -> bool {
        let is_backing = |place: &Place| {
            let ty = self.type_of(place);
            self.maker(place) == Maker::Runtime && (ty.role.is_container() || ty.name.contains("ArrayBufferData"))
        };
        let mut visible = member.chain.iter().rev().filter(|place| !is_backing(place));
        if member.metric == Metric::Instances && is_backing(member.place()) {
            return true;
        }
        let Some(place) = visible.next() else { return true };
        let is_runtimes = visible.next().is_some_and(|holder| self.maker(holder) == Maker::Runtime);
        match self.maker(place) {
            Maker::Runtime => true,
            Maker::Platform => is_runtimes && self.type_of(place).role != Role::Untyped,
            _ => false,
        }
    }

    /// Its root is one of many, as the handles of a new world are, and nothing on its path is the application's.
    fn is_of_a_script(&self, member: &Member) -> bool {
        self.standard.is_scripted_page
            && member.head == 0
            && !member.chain.iter().any(|place| self.maker(place).is_own())
    }

    /// Such as the texts of small numbers, which .NET keeps as they are first needed.
    fn is_in_fixed_cache(&self, chain: &[Place]) -> bool {
        let ([array] | [array, _]) = chain else { return false };
        self.type_of(array).role == Role::Array
            && self.places.is_platforms(&chain[chain.len() - 1])
            && self.places.origin(array).member.to_lowercase().contains("cache")
    }

    fn is_like_a_pool(&self, member: &Member) -> bool {
        let series = self.series(&member.chain[member.head], Metric::Instances);
        let bytes = self.series(member.place(), Metric::Bytes);
        // Over hundreds of rounds, the judge tells a pool from a leak by itself.
        self.standard.looks.get(1) == Some(&1)
            && member.verdict != Some(Verdict::Saturating)
            && self.standard.judge.rate(bytes) < MAX_POOL_BYTES
            && series.gain() > 0
            && self.standard.judge.rate(series) < MAX_POOL_GROWTH
            && 4 * series.rises().len() < 3 * (self.standard.looks.len() - 1)
            && member.metric != Metric::Bytes
            && self.places.is_platforms(member.place())
    }
}
