//! Lines from V8, which says of each object that is still there which function allocated it.

use firsthand_heap::{Location, Maker, Place, Places};
use firsthand_record::Failure;
use firsthand_record::heap::Remedy;
use firsthand_runtimes::probes::{Action, Caller, Function, Statement, Tracked};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Clues, is_adder, only_line};

const SUBSCRIBERS: [&str; 8] =
    ["addEventListener", "addListener", "on", "once", "subscribe", "observe", "prependListener", "then"];
pub(super) const SCHEDULERS: [&str; 4] = ["setInterval", "setTimeout", "requestAnimationFrame", "setImmediate"];

/// The threads of one process, or one page or worker.
pub(super) struct Scripted<'a>(Vec<(&'a Tracked, Places<'a>)>);

impl<'a> Scripted<'a> {
    pub(super) fn new(threads: &'a [Tracked]) -> Result<Self, Failure> {
        let with_places = |tracked: &'a Tracked| Ok((tracked, Places::of(&tracked.heap, |_| true)?));
        threads.iter().map(with_places).collect::<Result<_, _>>().map(Self)
    }

    fn functions(&self) -> impl Iterator<Item = &'a Function> {
        self.0.iter().flat_map(|(tracked, _)| &tracked.functions)
    }

    /// Those of the application's functions that ran.
    pub(super) fn statements(&self) -> impl Iterator<Item = &'a Statement> {
        self.functions().flat_map(|function| &function.statements)
    }

    pub(super) fn files(&self) -> Vec<String> {
        self.functions().map(|function| function.location.file.clone()).collect()
    }

    /// The function that allocated most of the new objects in those places, and what it was calling.
    fn allocator<'p>(&self, wanted: impl Iterator<Item = &'p Place>) -> Option<(&'a Tracked, &'a Caller)> {
        let keys = FxHashSet::from_iter(wanted.map(|place| place.loose_key));
        self.allocator_where(|_, place| keys.contains(&place.loose_key))
    }

    fn allocator_where(&self, is_wanted: impl Fn(&Places<'_>, &Place) -> bool) -> Option<(&'a Tracked, &'a Caller)> {
        let mut votes = FxHashMap::<_, usize>::default();
        for (thread, (tracked, places)) in self.0.iter().enumerate() {
            let wanted = places.all.iter().filter(|place| is_wanted(places, place));
            for caller in wanted.flat_map(|place| places.examples(place)).filter_map(|&node| tracked.caller(node)) {
                *votes.entry((thread, caller)).or_default() += 1;
            }
        }
        let ((thread, caller), _) = votes.into_iter().max_by_key(|&(key, count)| (count, key))?;
        Some((self.0[thread].0, caller))
    }

    /// The line that makes the leaked objects, and the one that hands them to a library. Only where no
    /// statement is known, not even by `has_store`, does a function stand in for one.
    pub(super) fn sites(&self, clues: &Clues, rule: &str, has_store: bool) -> (Option<Location>, Option<Location>) {
        let verbs: &[&str] = if rule == Remedy::StopTimer.rule() { &SCHEDULERS } else { &SUBSCRIBERS };
        let calls_in = |function: &Function, is_wanted: &dyn Fn(&str) -> bool| {
            let is_call = |statement: &&Statement| matches!(&statement.action, Action::Call(name) if is_wanted(name));
            Vec::from_iter(function.statements.iter().filter(is_call).map(|statement| statement.location.clone()))
        };
        // The function that makes a callback is the one that hands it over, on the nearest line.
        let handover = clues.callback.as_ref().and_then(|(place, callback)| {
            let (tracked, caller) = self.allocator([place].into_iter())?;
            let handovers = calls_in(&tracked.functions[caller.function], &|name| verbs.contains(&name));
            handovers
                .into_iter()
                .min_by_key(|location| (location.line.abs_diff(callback.line), location.line < callback.line))
        });
        // A library that wraps what it is given allocates the head of the leak in that very call.
        let of_head = self.allocator(clues.head.iter().map(|(place, _)| place));
        let stores =
            handover.or_else(|| of_head.and_then(|(tracked, caller)| only_line(tracked.call_sites(caller).to_vec())));

        let type_name = clues.named.as_ref().map_or("", |(_, name)| name);
        let of_named = self.allocator(clues.named.iter().map(|(place, _)| place));
        let allocator = of_named.or(of_head).or_else(|| self.allocator(clues.parts.iter().map(|(place, _)| place)));
        // Tracing can change the shortest path to a holder. What survived it is then known by its types alone.
        let is_part = |places: &Places<'_>, place: &Place| {
            let is_same = |(part, name): &(Place, String)| {
                part.instances > 1 && *name == places.graph.types()[place.type_id as usize].name
            };
            places.graph.maker(place.type_id) != Maker::Runtime && clues.parts.iter().any(is_same)
        };
        let allocator = allocator.or_else(|| (clues.objects_per_round > 0.0).then(|| self.allocator_where(is_part))?);
        let makes = allocator.and_then(|(tracked, caller)| {
            let function = &tracked.functions[caller.function];
            let constructs = calls_in(function, &|name| name == type_name).into_iter().next();
            let calls = || tracked.call_sites(caller).first().cloned();
            let callback =
                || clues.callback.as_ref().filter(|_| type_name == "Function").map(|(_, location)| location.clone());
            let creates = || only_line(calls_in(function, &|name| name == "createElement" && type_name.ends_with('>')));
            let by_verb =
                || only_line(calls_in(function, &|name| verbs.contains(&name) && rule != Remedy::Remove.rule()));
            let exact = constructs.or_else(calls).or_else(callback).or_else(creates).or_else(by_verb);
            let inexact = || only_line(calls_in(function, &is_adder)).unwrap_or_else(|| function.location.clone());
            exact.or_else(|| (stores.is_none() && !has_store).then(inexact))
        });
        (makes, stores)
    }
}
