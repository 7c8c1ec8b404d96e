//! Records that no command here has to be run for. The command's own tests feed it real ones.

use serde_json::{Value, json};

use crate::support::*;

fn record(schema: &str, execution: Value) -> Value {
    json!({ "schema": schema, "execution": execution, "collector": { "tool": "firsthand", "version": "9" }, "tree": {} })
}

#[test]
fn only_what_leaked_becomes_a_finding() {
    let report = report(&[harness([leak("A", "a.cs:1"), with(leak("B", "b.cs:1"), json!({ "leaked": false }))])]);
    assert_eq!((outline(&report), counts(&report)), (vec!["P1 candidate a.cs:1 leak".into()], [1, 0, 1]));
    assert_eq!(exit_code(&crate::support::report(&[with(harness([]), json!({ "version": "1.0.0" }))])), 0);
}

#[test]
fn a_record_that_reached_no_conclusion_is_a_gap_in_its_own_words() {
    let cause = json!({ "code": "from-the-future", "detail": "no runtime in process 4213" });
    for schema in ["own-runtime/1", "firsthand-leak/1", "firsthand-run/1", "firsthand-verify/1"] {
        let with_execution = |execution| report(&[record(schema, execution)]);
        assert_gap(&with_execution(json!({ "state": "not_evaluated", "reason": cause })), "did not look: no runtime");
        assert_gap(&with_execution(json!({ "state": "error", "error": cause })), "did not finish: no runtime");
        assert_gap(&with_execution(json!({ "state": "clean" })), "has no scope");
        assert_gap(&with_execution(json!({ "state": "fine", "scope": {} })), "no known execution.state");
    }
    let clean = json!({ "state": "clean", "scope": {} });
    assert_gap(&report(&[record("firsthand-leak/1", clean.clone())]), "malformed");
    assert_gap(&report(&[record("firsthand-leak/2", clean)]), "does not read firsthand-leak/2");
    assert_gap(&report(&[with(harness([]), json!({ "schema": "firsthand-leak/1" }))]), "missing field `execution`");
}

#[test]
fn a_kind_without_findings_counts_for_its_state() {
    let with_state = |state| {
        report(&[with(record("firsthand-status/1", json!({ "state": state, "scope": {} })), json!({ "runs": [1] }))])
    };
    let clean = with_state("clean");
    assert_eq!((exit_code(&clean), counts(&clean)), (0, [0; 3]));
    assert!(clean.coverage.inputs[0].notes[0].starts_with("only its state was read"));
    assert_eq!(outline(&with_state("observed")), ["P1 candidate :0 RECORD-OBSERVED"]);
}

#[test]
fn a_reports_own_record_gives_back_its_clusters_and_its_gaps() {
    let first = report(&[log("lint", [result("OWN014", "a.cs:122")]), harness([derived("A", "a.cs:8")]), json!({})]);
    let second = report(&[json!(first.record())]);
    assert_eq!(outline(&second), ["P1 high a.cs:122 OWN014+leak"]);
    assert_eq!(second.clusters()[0].fingerprint, first.clusters()[0].fingerprint);
    assert_gap(&second, "a gap of its own at 2");
}

/// As version 0.1.0 wrote it, with `more` in its one finding.
fn leak_record(more: Value) -> Value {
    let scope = json!({
        "verb": "leak", "mode": "attach", "runtime": "Node", "warmup": 1, "rounds": 1, "suspects": [],
        "objects_reachable": [1, 2], "bytes_reachable": [1, 2],
    });
    let figures = json!({
        "message": "It grows", "baseline": 0, "final": 1, "growthPerIteration": 1.0, "threshold": 0.5, "verdict": "LEAKING",
        "series": [0, 1], "path": [], "heldBy": "Bus.Changed",
    });
    let finding = with(with(derived("Cart", "cart.cs:8"), figures), more);
    let parts = json!({ "verdict": "LEAKING", "saturated": [], "tree": null });
    with(with(record("firsthand-leak/1", json!({ "state": "observed", "scope": scope })), harness([finding])), parts)
}

#[test]
fn a_leak_joins_the_static_finding_at_either_of_its_lines_and_keeps_its_fingerprint() {
    let sites =
        json!([{ "does": "stores", "file": "bus.cs", "line": 40 }, { "does": "makes", "file": "shop.cs", "line": 7 }]);
    let located =
        json!({ "location": "bus.cs", "line": 40, "locationDerived": false, "sites": sites, "declaredIn": "cart.cs" });
    let beside = |found: Value| outline(&report(&[log("lint", [found]), leak_record(located.clone())]));
    let of_another_type = |place| said("OWN014", place, "'Ticker' is never unsubscribed");
    assert_eq!(beside(of_another_type("bus.cs:41")), ["P1 high bus.cs:41 OWN014+leak"]);
    assert_eq!(beside(of_another_type("shop.cs:7")), ["P1 high shop.cs:7 OWN014+leak"]);
    assert_eq!(beside(said("CA1001", "cart.cs:3", "Type 'Cart' owns a timer")), ["P1 high cart.cs:3 CA1001+leak"]);
    assert_eq!(beside(of_another_type("shop.cs:90")).len(), 2);

    let [earlier, now] = [json!({}), located].map(|more| report(&[leak_record(more)]));
    assert_eq!(
        (outline(&earlier), outline(&now)),
        (vec!["P1 candidate cart.cs:8 leak".into()], vec!["P1 candidate bus.cs:40 leak".into()])
    );
    assert_eq!(earlier.clusters()[0].fingerprint, now.clusters()[0].fingerprint);
}
