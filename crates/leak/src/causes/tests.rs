//! Small heaps that change from round to round, judged with the defaults.

#[expect(dead_code, reason = "the heap's own tests use the rest")]
#[path = "../../../heap/tests/heap/builder.rs"]
mod builder;

use firsthand_record::leak::Finding;

use self::builder::Heap;
use crate::Scenario;
use crate::assessment::Assessment;
use crate::judge::Schedule;
use crate::tally::{Census, Tally};

/// How many there are after a round.
type Count = fn(u32) -> u32;
/// A static field, its type and the way on from it; then what is repeated at the end of that way. `#` is the number of
/// the repetition.
type Pile = (&'static str, &'static str, Count);

const EACH_ROUND: Count = |round| round + 1;
const FILLING: Count = |round| round.min(8) * 2;
const IN_BURSTS: Count = |round| round / 3 * 6;

fn heap(piles: &[Pile], round: u32) -> Heap {
    let (mut heap, mut ends) = (Heap::new(), std::collections::HashMap::new());
    for &(way, repeated, count) in piles {
        let (root, hops) = way.split_once(' ').unwrap_or((way, ""));
        let (label, first) = root.split_once(':').unwrap();
        let start = *ends.entry(root).or_insert_with(|| heap.in_static(label, first));
        let end = *ends.entry(way).or_insert_with(|| heap.chain(start, hops));
        (0..count(round)).for_each(|number| _ = heap.chain(end, &repeated.replace('#', &number.to_string())));
    }
    heap
}

/// The findings, and a line for each growth that was left out as a pool or by the scenario.
type Outcome = (Vec<Finding>, Vec<String>);

fn played(heap: impl Fn(u32) -> Heap) -> Outcome {
    played_with("iterations: 10", heap)
}

fn played_with(keys: &str, heap: impl Fn(u32) -> Heap) -> Outcome {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("app: [none]\nsteps: [{{ action: wait, ms: 1 }}]\n{keys}")).unwrap();
    let (scenario, mut tally) = (Scenario::read(file.path()).unwrap(), Tally::default());
    let mut schedule = scenario.iterations.map_or_else(Schedule::widening, Schedule::every_round);
    while schedule.looks().len() <= 31 {
        let heap = heap(schedule.round()).open();
        let censuses = [Census::of(&heap, &scenario.suspects).unwrap()];
        tally.record(schedule.round(), &censuses, Vec::new()).unwrap();
        if let Some(Assessment { drafts, ignored, .. }) =
            Assessment::of(&scenario, &schedule, &tally, &censuses).unwrap()
        {
            let listed = ignored.iter().filter(|entry| !entry.is_built_in || entry.holder == "platform-pool");
            let growth = listed.flat_map(|entry| &entry.growth);
            let spared = growth.map(|it| format!("spared {} to {} in {}", it.type_name, it.last, it.held_by)).collect();
            return (drafts.into_iter().map(|draft| draft.finding).collect(), spared);
        }
        schedule.advance();
    }
    panic!("the last look decides")
}

fn summary((findings, spared): &Outcome) -> String {
    let one = |found: &Finding| {
        let others = found.message.split_once(", along with").map_or("", |(_, others)| others);
        let pace = if found.leaked { format!("+{}", found.growth_per_iteration.round()) } else { "fills".to_owned() };
        let also: String = found.also.iter().map(|growth| format!(" and {}", growth.held_by)).collect();
        format!("{}{others} {pace} in {}{also}", found.type_name, found.held_by.as_deref().unwrap_or_default())
    };
    findings.iter().map(one).chain(spared.iter().cloned()).collect::<Vec<_>>().join("; ")
}

#[track_caller]
fn check(rows: &[(&[Pile], &str)]) {
    for (piles, expected) in rows {
        assert_eq!(summary(&played(|round| heap(piles, round))), *expected, "{piles:?}");
    }
}

#[test]
fn a_cause_is_named_by_the_applications_type_and_has_its_parts() {
    check(&[
        (&[("a:List", "[]:View pixels:LibraryBytes", EACH_ROUND)], "View +1 in a"),
        (&[("a:List", "[]:Action target:Closure view:View model:Model", EACH_ROUND)], "View +1 in a"),
        (&[("a:List", "[]:Segment item:LibraryBytes", EACH_ROUND)], "LibraryBytes +1 in a"),
        (
            &[("a:List", "[]:LibraryNode inner:LibraryBox next:Action target:LibraryNode", EACH_ROUND)],
            "LibraryNode +1 in a",
        ),
        (
            &[("a:List", "[]:Audit", |round| 2 * round), ("a:List", "[]:View model:Model", EACH_ROUND)],
            "View Audit +1 in a",
        ),
        (
            &[("a:List", "[]:Audit a:A", |round| 2 * round), ("a:List", "[]:View b:B c:C", EACH_ROUND)],
            "View Audit +1 in a",
        ),
        (&[("a:List", "[]:Audit", |round| 2 * round), ("a:List", "[]:View", EACH_ROUND)], "Audit View +2 in a"),
    ]);
}

#[test]
fn separate_causes_are_listed_fastest_first() {
    let piles: &[Pile] =
        &[("a:List", "[]:View", EACH_ROUND), ("b:List", "[]:View", |round| 3 * round), ("c:List", "[]:View", FILLING)];
    check(&[(piles, "View +3 in b; View +1 in a; View fills in c")]);
}

#[test]
fn a_holder_explains_only_what_grows_as_it_does() {
    let nested = |owners: Count, parts: Count| {
        summary(&played(|round| {
            let mut heap = Heap::new();
            let list = heap.in_static("a", "List");
            let bags: Vec<_> = (0..=owners(round)).map(|_| heap.chain(list, "[]:Owner bag:List")).collect();
            (0..parts(round)).for_each(|_| _ = heap.chain(bags[0], "[]:Part"));
            heap
        }))
    };
    assert_eq!(nested(|_| 0, EACH_ROUND), "Part +1 in Owner.bag");
    assert_eq!(nested(|round| round.min(2), EACH_ROUND), "Part +1 in Owner.bag");
    assert_eq!(nested(FILLING, EACH_ROUND), "Part +1 in Owner.bag; Owner fills in a");
    assert_eq!(nested(IN_BURSTS, EACH_ROUND), "Owner +2 in a");
    assert_eq!(nested(|round| round / 3, IN_BURSTS), "");
}

#[test]
fn a_modules_variables_are_not_blamed_on_the_way_to_them_unless_modules_pile_up() {
    let through_a_listener = played(|round| {
        let mut heap = heap(&[("bus:List", "[]:Closure", EACH_ROUND)], round);
        let carts = heap.chain(1, "scope:Module carts:List");
        (0..=round).for_each(|_| _ = heap.chain(carts, "[]:Cart"));
        heap
    });
    assert_eq!(through_a_listener.0.len(), 2, "{}", summary(&through_a_listener));
    check(&[(&[("a:List", "[]:Closure scope:Module cart:Cart", EACH_ROUND)], "Cart +1 in a")]);
}

#[test]
fn growth_under_changing_names_is_added_up() {
    check(&[
        (&[("a:Object", "key#:LibraryBytes", EACH_ROUND)], "LibraryBytes +1 in a"),
        (&[("a:Object", "key#:View", |round| round + 1), ("b:Object", "key#:View", |_| 40)], "View +1 in a"),
        (&[("a:Object", "same:View", EACH_ROUND)], "View +1 in Object.same"),
        (&[("a:Shop", "field#:Object item:View", EACH_ROUND)], "View +1 in Object.item"),
        (&[("a:Object list:List", "[]:LibraryBytes", EACH_ROUND)], "LibraryBytes +1 in Object.list"),
        (&[("a:Shop", "field#:LibraryBytes", EACH_ROUND)], ""),
    ]);
    assert!(
        summary(&played(|round| heap(&[("a:Shop", "field#:View", EACH_ROUND)], round))).starts_with("View +1 in Shop.")
    );
}

#[test]
fn the_runtimes_bookkeeping_and_what_only_moves_are_left_out() {
    check(&[
        (&[("a:List", "[]:RuntimeCode name:LibraryText", EACH_ROUND)], ""),
        (&[("a:RuntimeTable", "list:List", EACH_ROUND)], ""),
        (&[("a:RuntimeTable", "entry:Object", EACH_ROUND)], "Object +1 in a"),
        (&[("a:RuntimeTable", "entry:View", EACH_ROUND)], "View +1 in a"),
        (&[("a:List table:Runtime[]", "[]:LibraryText", EACH_ROUND)], "LibraryText +1 in a"),
        (&[("a:List", "[]:View", EACH_ROUND), ("b:List", "[]:View", |round| 99 - round)], ""),
        (&[("a:List", "[]:LibraryText", FILLING), ("b:List", "[]:LibraryText", |round| 99 - FILLING(round))], ""),
    ]);
}

#[test]
fn a_cache_of_the_platforms_types_is_listed_only_if_the_application_holds_it() {
    check(&[
        (&[("a:List", "[]:LibraryText", FILLING)], "LibraryText fills in a"),
        (&[("Library.a:Shop list:List", "[]:LibraryText", FILLING)], "LibraryText fills in Shop.list"),
        (&[("a:Module list:List", "[]:LibraryText", FILLING)], "LibraryText fills in a"),
        (&[("Library.a:LibraryPool list:List", "[]:LibraryText", FILLING)], "spared LibraryText to 16 in Library.a"),
        (&[("Library.a:List", "[]:LibraryText", FILLING), ("b:List", "[]:View", EACH_ROUND)], "View +1 in b"),
    ]);
}

#[test]
fn the_platforms_own_growth_leaks_if_it_is_steady_or_large() {
    check(&[
        (&[("Library.a:Library[]", "[]:LibraryText", EACH_ROUND)], "LibraryText +1 in Library.a"),
        (&[("Library.a:List", "[]:LibraryText", IN_BURSTS)], "spared LibraryText to 18 in Library.a"),
        (&[("Library.a:List", "[]:LibraryText", |round| round / 5 * 10)], "spared LibraryText to 20 in Library.a"),
        (&[("Library.a:List", "[]:LibraryText", |round| round / 2 * 22)], "LibraryText +11 in Library.a"),
        (&[("a:List", "[]:LibraryText", IN_BURSTS)], "LibraryText +2 in a"),
        (&[("Library.numberCache:Library[]", "[]:LibraryText", EACH_ROUND)], ""),
        (&[("Library.numberCache:List", "[]:LibraryText", EACH_ROUND)], "LibraryText +1 in Library.numberCache"),
        (&[("numberCache:Library[]", "[]:LibraryText", EACH_ROUND)], "LibraryText +1 in numberCache"),
    ]);
}

#[test]
fn a_librarys_static_is_not_the_holder_of_what_is_far_from_it() {
    let far: &[Pile] = &[("Library.sockets:LibrarySocket host:LibraryScope disposables:List", "[]:View", EACH_ROUND)];
    check(&[(far, "View +1 in LibraryScope.disposables")]);
}

#[test]
fn a_suspect_is_held_by_the_place_where_it_gained_most() {
    let piles: &[Pile] = &[
        ("a:List", "[]:View", EACH_ROUND),
        ("b:List", "[]:View", |round| 2 * round),
        ("c:List", "[]:View", |_| 99),
        ("d:List", "[]:Audit", |round| 5 * round),
    ];
    let leaks = played_with("iterations: 10\nsuspects: [{ type: View, rule: R }, { type: Audit, rule: R }]", |round| {
        heap(piles, round)
    });
    assert_eq!(summary(&leaks), "View +3 in b; Audit +5 in d");
}

#[test]
fn by_default_a_large_cache_passes_and_a_slow_leak_of_the_applications_does_not() {
    let by_default = |piles: &[Pile]| summary(&played_with("", |round| heap(piles, round)));
    assert_eq!(by_default(&[("a:List", "[]:View model:Model", |round| round.min(500))]), "View fills in a");
    assert_eq!(by_default(&[("a:List", "[]:View", |round| round / 40)]), "View +0 in a");
    assert_eq!(by_default(&[("Library.a:List", "[]:LibraryText", |round| round / 40)]), "");
    assert_eq!(
        summary(&played_with("threshold: 0.5", |round| heap(&[("a:List", "[]:View", |round| round / 40)], round))),
        ""
    );
}

#[test]
fn one_object_that_is_added_again_and_again_is_a_leak_of_entries() {
    let outcome = played(|round| {
        let mut heap = Heap::new();
        let (list, handler) = (heap.in_static("a", "List"), heap.object("View"));
        (0..3 * round + 1).for_each(|_| heap.link(list, "[]", handler));
        heap
    });
    assert_eq!((summary(&outcome), outcome.0[0].metric.name()), ("List +3 in a".to_owned(), "entries"));
}

#[test]
fn objects_that_two_holders_pile_up_are_one_finding_and_ignoring_either_spares_it() {
    let indexed = |round| {
        let mut heap = heap(&[("other:List", "[]:Audit", EACH_ROUND)], round);
        let (by_id, by_name) = (heap.in_static("Shop.byId", "List"), heap.in_static("Shop.byName", "List"));
        for _ in 0..=round {
            let (view, key) = (heap.chain(by_id, "[]:View"), heap.chain(by_name, "[]:Key"));
            heap.link(key, "view", view);
        }
        heap
    };
    let found = summary(&played(indexed));
    assert!(
        found.contains("in Shop.byId and Shop.byName") || found.contains("in Shop.byName and Shop.byId"),
        "{found}"
    );
    let ignoring = "iterations: 10\nignore: [{ holder: byName, reason: r }, { holder: ther, reason: r }]";
    assert_eq!(summary(&played_with(ignoring, indexed)), "Audit +1 in other; spared Key to 22 in Shop.byName");
}

#[test]
fn a_timers_owner_is_named_and_not_the_list_of_timers() {
    check(&[(
        &[("Library.timers:List", "[]:Timer callback:Action target:LibraryMeter rate:LibraryRate", EACH_ROUND)],
        "LibraryMeter +1 in a timer that is still set",
    )]);
}

#[test]
fn by_default_the_platforms_growth_leaks_even_if_it_starts_late() {
    let late: &[Pile] = &[("Library.a:List", "[]:LibraryText", |round| 2 * round.saturating_sub(100))];
    assert_eq!(summary(&played_with("", |round| heap(late, round))), "LibraryText +2 in Library.a");
}
