//! One leak is one shape, and two are not folded into one.

use crate::builder::{Heap, shapes};

#[test]
fn a_long_list_is_one_short_path() {
    let mut heap = Heap::new();
    let mut node = heap.in_static("Head", "Node");
    for _ in 0..300_000 {
        heap.chain(node, "value:View");
        node = heap.chain(node, "next:Node");
    }
    assert_eq!(shapes(&heap.ask("View")), ["300000 static-field: Head! (.next)* .value"]);
    assert_eq!(shapes(&heap.ask("Node")), ["300001 static-field: Head! (.next)*"]);
}

#[test]
fn a_tree_folds_through_its_lists_of_children() {
    fn grow(heap: &mut Heap, folder: u32, depth: u32) {
        heap.chain(folder, "view:View");
        let children = heap.chain(folder, "children:List items:Folder[]");
        for _ in 0..depth.min(2) {
            let child = heap.chain(children, "[]:Folder");
            grow(heap, child, depth - 1);
        }
    }
    let mut heap = Heap::new();
    let top = heap.in_static("Top", "Folder");
    grow(&mut heap, top, 3);
    assert_eq!(shapes(&heap.ask("View")), ["11 static-field: Top! (.children|.items|[])* .view"]);
}

#[test]
fn types_that_hold_each_other_in_turn_fold() {
    let mut heap = Heap::new();
    let mut city = heap.in_static("Start", "City");
    for _ in 0..50 {
        heap.chain(city, "view:View");
        city = heap.chain(city, "out:Road to:City");
    }
    assert_eq!(shapes(&heap.ask("View")), ["50 static-field: Start! (.out|.to)* .view"]);
}

#[test]
fn a_list_of_mixed_types_has_a_shape_for_each_holder() {
    let mut heap = Heap::new();
    let mut node = heap.in_static("Head", "A");
    for index in 0..90 {
        heap.chain(node, "Base.view:View");
        node = heap.chain(node, if index % 3 == 2 { "Base.next:A" } else { "Base.next:B" });
    }
    let roots = heap.ask("View");
    assert_eq!(shapes(&roots), ["60 static-field: Head! (.next)* .view", "30 static-field: Head! (.next)* .view"]);
    // The static field holds an A, so it must not be shown as holding a B.
    let types: Vec<_> = roots.retained[0].roots[0].path.iter().map(|hop| hop.leads_to.as_deref()).collect();
    assert_eq!(types, [None, Some("B"), Some("View")]);
}

#[test]
fn the_ways_into_a_collection_are_one() {
    let mut heap = Heap::new();
    let queue = heap.in_static("Queue", "List");
    heap.chain(queue, "head:Segment slots:View[] []:View");
    heap.chain(queue, "tail:Segment slots:View[] []:View");
    assert_eq!(shapes(&heap.ask("View")), ["2 static-field: Queue! .head|.tail .slots[]"]);
}

#[test]
fn a_container_that_recurs_elsewhere_is_not_a_loop() {
    let mut heap = Heap::new();
    let list = heap.in_static("All", "List");
    heap.chain(list, "items:Object[] []:Page open:List items:Object[] []:View");
    assert_eq!(shapes(&heap.ask("View")), ["1 static-field: All .items[] .open! .items[]"]);
}

#[test]
fn an_event_between_two_of_a_type_is_not_folded_away() {
    let mut heap = Heap::new();
    let model = heap.in_static("Settings", "Model");
    heap.chain(model, "view:View");
    heap.chain(model, "Changed:Action target:Model view:View");
    let expected = ["1 static-field: Settings .view!", "1 static-event: Settings .Changed! .target .view"];
    assert_eq!(shapes(&heap.ask("View")), expected);
}

#[test]
fn a_chain_of_events_still_ends() {
    let mut heap = Heap::new();
    let mut view = heap.in_static("First", "View");
    for _ in 0..1000 {
        view = heap.chain(view, "Closed:Action target:View");
    }
    let expected =
        ["1000 static-event: First! (.Closed|.target)* .Closed .target", "1 static-field: First! (.Closed|.target)*"];
    assert_eq!(shapes(&heap.ask("View")), expected);
}
