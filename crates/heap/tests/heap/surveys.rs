//! Suspects, duplicates and the picture.

use firsthand_heap::DupsQuery;

use crate::builder::{Heap, OBJECT_BYTES};

/// Each as its type, instances and retained objects.
fn suspects(heap: &Heap) -> Vec<(String, u64, u64)> {
    let found = firsthand_heap::suspects(&heap.open(), 10).unwrap().suspects;
    found
        .into_iter()
        .map(|suspect| (suspect.type_name, suspect.instances, suspect.retained_bytes / OBJECT_BYTES))
        .collect()
}

fn fill(heap: &mut Heap, array: u32, count: u32) {
    (0..count).for_each(|_| _ = heap.chain(array, "[]:View pixels:Buffer"));
}

#[test]
fn a_suspect_is_the_collection_and_not_what_holds_it_or_its_storage() {
    let mut heap = Heap::new();
    let app = heap.in_static("App", "App");
    let services = heap.chain(app, "services:Services");
    for (field, count) in [("cache", 3000), ("log", 1000)] {
        let storage = heap.chain(services, &format!("{field}:List items:View[]"));
        fill(&mut heap, storage, count);
    }
    assert_eq!(suspects(&heap), [("List".into(), 1, 6002), ("List".into(), 1, 2002)]);
}

#[test]
fn nothing_is_lost_beside_a_large_neighbour_and_equal_suspects_are_one() {
    let mut heap = Heap::new();
    let app = heap.in_static("App", "App");
    let model = heap.chain(app, "model:Byte[]");
    heap.sizes.insert(model, 100_000 * OBJECT_BYTES);
    let storage = heap.chain(app, "sessions:List items:View[]");
    fill(&mut heap, storage, 1000);
    for _ in 0..3 {
        let worker = heap.in_static("Worker", "Worker");
        let buffer = heap.chain(worker, "buffer:Char[]");
        heap.sizes.insert(buffer, 500 * OBJECT_BYTES);
    }
    assert_eq!(suspects(&heap), [("Byte[]".into(), 1, 100_000), ("List".into(), 1, 2002), ("Char[]".into(), 3, 1500)]);
}

#[test]
fn growth_goes_to_the_holder_that_gained_entries_or_else_to_what_grew() {
    let heap_of = |views, log_bytes| {
        let mut heap = Heap::new();
        let app = heap.in_static("App", "App");
        let (storage, log) = (heap.chain(app, "open:List items:View[]"), heap.chain(app, "log:Byte[]"));
        fill(&mut heap, storage, views);
        heap.sizes.insert(log, log_bytes);
        heap.open()
    };
    let diff =
        firsthand_heap::diff(&firsthand_heap::Profile::of(&heap_of(10, 100)).unwrap(), &heap_of(60, 5100), 9).unwrap();
    let holders: Vec<_> = diff.holders.iter().map(|holder| (holder.shape.holder_name(), holder.bytes_growth)).collect();
    assert_eq!(holders, [("App.log".into(), 5000), ("App.open".into(), 100 * OBJECT_BYTES)]);
}

#[test]
fn a_key_and_its_value_are_one_entry() {
    let heap_of = |entries| {
        let mut heap = Heap::new();
        let map = heap.in_static("Open", "List");
        for _ in 0..entries {
            let entry = heap.chain(map, "table:Segment");
            _ = (heap.chain(entry, "key:Name"), heap.chain(entry, "value:View"));
        }
        heap.open()
    };
    let diff = firsthand_heap::diff(&firsthand_heap::Profile::of(&heap_of(3)).unwrap(), &heap_of(15), 1).unwrap();
    assert_eq!((diff.holders[0].entries_before, diff.holders[0].entries_after), (3, 15));
}

#[test]
fn a_long_list_is_one_suspect_and_a_small_picture() {
    let mut heap = Heap::new();
    let mut node = heap.in_static("Head", "Node");
    for _ in 0..500_000 {
        node = heap.chain(node, "link:Link next:Node");
    }
    assert_eq!(suspects(&heap), [("Node".into(), 1, 1_000_001)]);
    let picture = firsthand_heap::picture(&heap.open()).unwrap();
    assert!(picture.len() < 20 && picture[1].retained_bytes == 1_000_001 * OBJECT_BYTES, "{picture:?}");
}

#[test]
fn objects_with_two_holders_are_a_suspect_together() {
    let mut heap = Heap::new();
    let (first, second) = (heap.in_static("Open", "View[]"), heap.in_static("Recent", "View[]"));
    fill(&mut heap, first, 2000);
    heap.edges[second as usize] = heap.edges[first as usize].clone();
    assert_eq!(suspects(&heap), [("View".into(), 2000, 4000)]);
}

#[test]
fn duplicates_are_found_by_value_and_by_field() {
    let mut heap = Heap::new();
    let rows = heap.in_static("Rows", "Row[]");
    for index in 0..100 {
        let row = heap.chain(rows, "[]:Row");
        for (field, value) in
            [("status", "open".to_owned()), ("city", format!("city {}", index / 2)), ("id", index.to_string())]
        {
            let string = heap.chain(row, &format!("{field}:String"));
            heap.texts.insert(string, value);
        }
    }
    let garbage = heap.object("String");
    heap.texts.insert(garbage, "open".into());

    let opened = heap.open();
    let ask = |min_wasted_bytes, top| {
        firsthand_heap::dups(&opened, &DupsQuery { min_wasted_bytes, top, shows_values: true }).unwrap()
    };
    let findings = ask(500, 9)
        .findings
        .into_iter()
        .map(|found| (found.holder, found.count, found.distinct_values, found.wasted_bytes));
    assert_eq!(findings.collect::<Vec<_>>(), [("Row.status".into(), 100, 1, 990), ("Row.city".into(), 100, 50, 500)]);
    assert_eq!([ask(990, 0), ask(991, 9)].map(|dups| dups.scope.findings_found), [1, 0]);
}
