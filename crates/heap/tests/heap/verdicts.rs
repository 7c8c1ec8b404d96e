//! Counts, verdicts, bytes and budgets.

use firsthand_record::heap::{RootKind, Verdict};

use crate::builder::{Heap, OBJECT_BYTES, shapes};

#[test]
fn only_a_durable_root_retains() {
    let mut heap = Heap::new();
    assert_eq!(heap.ask("View").verdict(), Verdict::Absent);
    let view = heap.object("View");
    assert_eq!(heap.ask("View").verdict(), Verdict::ObservedOnly);
    heap.hold(RootKind::Stack, "local", view);
    heap.hold(RootKind::Finalizer, "queue", view);
    assert_eq!(heap.ask("View").verdict(), Verdict::ObservedOnly);
    heap.hold(RootKind::Unsupported("odd".into()), "mystery", view);
    assert_eq!(heap.ask("View").verdict(), Verdict::Retained);
    assert_eq!(shapes(&heap.ask("View")), ["1 unsupported-root:odd: mystery!"]);
}

#[test]
fn what_is_softly_held_has_its_path_and_is_not_retained() {
    let mut heap = Heap::new();
    let (cache, view) = (heap.in_static("Cache", "View"), heap.object("View"));
    let reference = heap.chain(cache, "next:Reference");
    heap.link_softly(reference, view);
    let roots = heap.ask("View");
    assert_eq!(shapes(&roots), ["1 static-field: Cache!", "1 soft-reference: Cache .next (soft)"]);
    assert_eq!((roots.scope.instances_reachable, roots.scope.instances_durably_retained), (2, 1));
}

#[test]
fn a_nearer_local_does_not_hide_a_static_event() {
    let mut heap = Heap::new();
    let view = heap.object("View");
    heap.hold(RootKind::Stack, "local", view);
    let app = heap.in_static("App", "App");
    let handler = heap.chain(app, "bus:Bus Changed:Action");
    heap.link(handler, "target", view);
    assert_eq!(shapes(&heap.ask("View")), ["1 static-event: App .bus .Changed! .target"]);
}

#[test]
fn bytes_are_what_only_the_instances_hold() {
    let mut heap = Heap::new();
    let array = heap.in_static("Views", "View[]");
    let (first, second) = (heap.chain(array, "[]:View"), heap.chain(array, "[]:View"));
    heap.chain(first, "own:Buffer more:Buffer");
    let shared = heap.chain(first, "shared:Theme");
    heap.link(second, "shared", shared);
    // This is further from its own root than from an instance.
    let app = heap.in_static("App", "App");
    let logger = heap.chain(app, "a:A b:B c:C log:Logger");
    heap.link(second, "log", logger);
    assert_eq!(heap.ask("View").retained[0].bytes, 5 * OBJECT_BYTES);
}

#[test]
fn each_type_that_the_name_matches_has_its_own_entry() {
    let mut heap = Heap::new();
    let app = heap.in_static("App", "App");
    heap.chain(app, "a:Admin.View list:List items:Shop.View[] []:Shop.View pixels:Buffer");
    heap.chain(app, "b:Shop.View");
    let roots = heap.ask("View");
    let entries: Vec<_> =
        roots.retained.iter().map(|ty| (ty.type_name.as_str(), ty.count, ty.bytes / OBJECT_BYTES)).collect();
    assert_eq!(entries, [("Shop.View", 2, 3), ("Admin.View", 1, 3)]);
}

#[test]
fn a_name_matches_its_subtypes_unless_it_is_exact() {
    let mut heap = Heap::new();
    heap.in_static("Open", "SubView");
    let exact = firsthand_heap::RootsQuery {
        matching: firsthand_heap::Matching::Exact,
        ..firsthand_heap::RootsQuery::of("View")
    };
    assert_eq!(firsthand_heap::roots(&heap.open(), &exact).unwrap().verdict(), Verdict::Absent);
    assert_eq!(["View", "S*w"].map(|name| heap.ask(name).verdict()), [Verdict::Retained; 2]);
}

#[test]
fn the_budget_keeps_the_shapes_that_bear_on_the_verdict() {
    let mut heap = Heap::new();
    heap.in_static("Last", "View");
    for _ in 0..5 {
        let view = heap.object("View");
        heap.hold(RootKind::Stack, "local", view);
    }
    assert_eq!(shapes(&heap.ask("View")), ["5 stack: local", "1 static-field: Last!"]);
    let roots = heap.ask_within("View", 1, 9);
    assert_eq!(shapes(&roots), ["1 static-field: Last!"]);
    assert_eq!((roots.scope.instances_reachable, roots.scope.paths_resolved, roots.scope.path_shapes), (6, 1, 2));
}

#[test]
fn a_long_path_loses_its_middle_and_keeps_its_kind() {
    let mut heap = Heap::new();
    let app = heap.in_static("App", "App");
    heap.chain(app, "a:A b:B tick:Timer c:C d:D view:View");
    assert_eq!(shapes(&heap.ask_within("View", 1, 4)), ["1 timer: App .a (then 3 more not shown) .d .view"]);
    assert_eq!(shapes(&heap.ask_within("View", 1, 7)), ["1 timer: App .a .b .tick! .c .d .view"]);
    assert_eq!(shapes(&heap.ask_within("C", 1, 4)), ["1 timer: App .a (then 1 more not shown) .tick! .c"]);
}
