//! `heap census`.

use firsthand_testbed::{App, Sdk};
use serde_json::{Value, json};

use crate::support::{Answer, Target, on_every_runtime, planted, program, sdk};

fn row<'a>(answer: &'a Answer, name: &str) -> &'a Value {
    answer.record["retained"].as_array().unwrap().iter().find(|row| row["type"] == name).unwrap()
}

fn rows_are_exact_and_add_up(sdk: &Sdk) {
    let app = planted(sdk, &[]);
    let answer = Target::pid(app.pid()).ask(&["census", "--top", "100000"]);
    assert_eq!((answer.state(), answer.record.get("verdict")), ("clean", None));
    let figures =
        |name| ["count", "bytes", "garbage_count", "garbage_bytes"].map(|key| row(&answer, name)[key].clone());
    assert_eq!(figures("Planted.ManySubscribers"), [1000, 32_000, 0, 0]);
    assert_eq!(figures("Planted.PartlyGarbage"), [1, 24, 4, 96]);
    assert_eq!(figures("Planted.Finalizable"), [12, 288, 0, 0]);
    assert_eq!(figures("Planted.Slot[]"), [1, 24 + 2000 * 40, 0, 0]);

    let rows = answer.record["retained"].as_array().unwrap();
    let sum = |key: &str| rows.iter().map(|row| row[key].as_u64().unwrap()).sum::<u64>();
    let scope = answer.scope();
    assert_eq!([&scope["objects_reachable"], &scope["bytes_reachable"]], [sum("count"), sum("bytes")]);
    assert_eq!(scope["objects_on_heap"], sum("count") + sum("garbage_count"));
    assert_eq!(scope["bytes_on_heap"], sum("bytes") + sum("garbage_bytes"));
    assert_eq!([&scope["types_on_heap"], &scope["types_reported"]], [rows.len(); 2]);
    assert!(rows.is_sorted_by_key(|row| std::cmp::Reverse(row["bytes"].as_u64())));
    assert!(rows.iter().all(|row| row["type"] != "Free"));
}

on_every_runtime!(rows_are_exact_and_add_up);

#[test]
fn a_limit_counts_reachable_instances_whatever_is_listed() {
    let app = planted(&sdk(10), &[]);
    let target = Target::pid(app.pid());
    let within =
        target.ask(&["census", "--top", "0", "--max", "OnStack=2", "--max", "Garbage=0", "--max", "NeverMade=0"]);
    assert_eq!(within.state(), "clean");
    assert_eq!(within.scope()["types_reported"], 3);

    let exceeded = target.ask(&["census", "--top", "1", "--max", "OnStack=1"]);
    assert_eq!(exceeded.state(), "observed");
    assert_eq!(exceeded.scope()["limits"], json!([{ "type": "OnStack", "max": 1, "count": 2 }]));
    assert_eq!(row(&exceeded, "Planted.OnStack")["expected"], 1);

    target.ask(&["census", "--max", "OnStak=5"]).assert_refused("unknown-type", "resolve-type", "Planted.OnStack");
}

/// It is large enough for every parallel path, and to need a second stop with room made for it.
#[test]
fn a_large_heap_of_many_types_is_counted_exactly() {
    let app = App::start(program(&sdk(10), "Bulk").command().args(["2000000", "types"])).unwrap();
    let target = Target::pid(app.pid());
    let answer = target.ask(&["census", "--max", "Tag=180000"]);
    assert_eq!(row(&answer, "Bulk.Customer")["count"], 180_000);
    assert_eq!(answer.scope()["limits"][0]["count"], 180_000);
    assert!(answer.scope()["types_on_heap"].as_u64().unwrap() > 4096);

    let orders = target.roots("Order");
    assert_eq!(orders.record["retained"][0]["roots"][0]["instances"], row(&answer, "Bulk.Order")["count"]);
}
