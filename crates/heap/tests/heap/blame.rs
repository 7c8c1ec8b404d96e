//! The kind of a path, and the reference to cut.

use firsthand_record::heap::{Remedy, RootKind, Via};

use crate::builder::{Heap, shapes};

/// One `trunk` from a static field, and nine of `branch` from its end.
fn fanning(root_type: &str, trunk: &str, branch: &str) -> Vec<String> {
    let mut heap = Heap::new();
    let root = heap.in_static("Root", root_type);
    let end = heap.chain(root, trunk);
    for _ in 0..9 {
        heap.chain(end, branch);
    }
    shapes(&heap.ask("View"))
}

#[test]
fn the_cut_is_where_the_paths_fan_out() {
    assert_eq!(
        fanning("Action", "list:Action[]", "[]:Action target:Page open:List items:View[] []:View"),
        ["9 static-event: Root! .list[] .target .open .items[]"]
    );
    assert_eq!(
        fanning("Action", "target:Page open:List items:View[]", "[]:View"),
        ["9 static-field: Root .target .open! .items[]"]
    );
    assert_eq!(
        fanning("List", "tail:Segment", "item:Page open:List one:View"),
        ["9 static-field: Root! .tail .item .open .one"]
    );
    assert_eq!(fanning("List", "", "timers:Timer run:Action target:View"), ["9 timer: Root .timers! .run .target"]);
    assert_eq!(
        fanning("Timer", "run:Action target:Cache entries:View[]", "[]:View"),
        ["9 static-field: Root .run .target .entries[]!"]
    );
}

#[test]
fn many_handles_are_the_cut_themselves() {
    let mut heap = Heap::new();
    for _ in 0..9 {
        let state = heap.object("State");
        heap.chain(state, "view:View");
        heap.hold(RootKind::GcHandle, "handle", state);
    }
    assert_eq!(shapes(&heap.ask("View")), ["9 gc-handle: handle! .view"]);
}

#[test]
fn a_callback_within_the_library_is_no_event() {
    assert_eq!(
        fanning("LibrarySocket", "done:Action target:LibraryServer cache:List items:View[]", "[]:View"),
        ["9 static-field: Root .done .target .cache! .items[]"]
    );
    assert_eq!(
        fanning("LibraryConsole", "Cancel:Action list:Action[]", "[]:Action target:Page view:View"),
        ["9 static-event: Root .Cancel! .list[] .target .view"]
    );
}

#[test]
fn each_way_to_be_held_has_its_remedy() {
    use RootKind::{GcHandle, StaticField};
    use Via::{Delegate, Reference};
    for (kind, roots, way, expected) in [
        (GcHandle, 1, "View", (0, Remedy::FreeHandle, Reference)),
        (GcHandle, 1, "State view:View", (1, Remedy::Clear, Reference)),
        (GcHandle, 2, "State view:View", (0, Remedy::FreeHandle, Reference)),
        (StaticField, 2, "State view:View", (0, Remedy::Clear, Reference)),
        (StaticField, 1, "Bus changed:Action inner:Action target:View", (1, Remedy::Unsubscribe, Delegate)),
        (StaticField, 1, "Shop open:List tail:Segment item:View", (1, Remedy::Remove, Reference)),
        (StaticField, 1, "Shop tick:Timer run:Action target:View", (1, Remedy::StopTimer, Delegate)),
        (StaticField, 1, "Shop tick:Timer state:View", (1, Remedy::StopTimer, Reference)),
        (StaticField, 1, "LibrarySocket done:Action target:LibraryServer view:View", (3, Remedy::Clear, Reference)),
    ] {
        let (mut heap, (first, hops)) = (Heap::new(), way.split_once(' ').unwrap_or((way, "")));
        for _ in 0..roots {
            let root = heap.object(first);
            heap.chain(root, hops);
            heap.hold(kind.clone(), "Root", root);
        }
        let shape = heap.ask("View").retained.remove(0).roots.remove(0);
        assert_eq!(shape.cut.map(|cut| (cut.hop, cut.remedy, shape.via)), Some(expected), "{roots} of {way}");
    }
}

#[test]
fn a_framework_is_folded_and_lends_no_kind_to_what_lies_beyond_it() {
    let mut heap = Heap::new();
    let timer = heap.in_static("LibraryTimers", "Timer");
    heap.chain(
        timer,
        "run:Action target:LibraryHost services:LibraryScope site:LibrarySite value:Shop open:List item:View",
    );
    let shape = heap.ask("View").retained.remove(0).roots.remove(0);
    assert_eq!((shape.kind, shape.held_by.as_deref()), (RootKind::StaticField, Some("Shop.open")));
    assert_eq!(shape.path[shape.shown_from].leads_to.as_deref(), Some("Shop"));
}

/// These are the rules and fields that version 0.1.0 gave the same paths, and that its baselines have.
#[test]
fn a_key_does_not_follow_the_blame() {
    for (first, way, key) in [
        ("Timer", "run:Action target:LibraryA a:LibraryB b:LibraryC c:View", "RUNTIME-LEAK-TIMER Root"),
        ("Bus", "changed:Action target:Shop open:List item:View", "RUNTIME-LEAK-SUBSCRIPTION Bus.changed"),
        ("Shop", "pane:Pane view:View", "RUNTIME-LEAK Pane.view"),
    ] {
        let mut heap = Heap::new();
        let root = heap.in_static("Root", first);
        heap.chain(root, way);
        assert_eq!(heap.ask("View").retained[0].roots[0].key.as_deref(), Some(key));
    }
}

#[test]
fn a_detached_tree_is_not_to_blame_for_its_own_nodes() {
    let mut heap = Heap::new();
    let event = heap.in_static("Resized", "Action");
    for _ in 0..2 {
        let list = heap.chain(event, "target:Closure chart:Element");
        (0..50).for_each(|_| _ = heap.chain(list, "child:View"));
    }
    assert_eq!(shapes(&heap.ask("View")), ["100 static-event: Resized! .target .chart .child"]);
}
