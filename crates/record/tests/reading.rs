//! A record that claims more than it observed is malformed.

use firsthand_record::heap::{Roots, Verdict};
use firsthand_record::leak::Leaks;
use firsthand_record::{Execution, Record, State};
use serde_json::{Value, json};

fn clean() -> Value {
    json!({
        "schema": "own-runtime/1",
        "execution": { "state": "clean", "scope": {
            "verb": "roots", "mode": "dump", "runtime": ".NET 10.0.0", "type": "View", "objects_on_heap": 9,
            "instances_on_heap": 2, "instances_reachable": 0, "instances_durably_retained": 0,
            "paths_resolved": 0, "path_shapes": 0, "sample_budget": 1, "max_hops_budget": 1,
        }},
        "collector": { "tool": "firsthand", "version": "0.1.0" },
        "verdict": "OBSERVED_ONLY",
        "retained": [],
    })
}

fn not_evaluated() -> Value {
    json!({
        "schema": "own-runtime/1",
        "execution": { "state": "not_evaluated",
                       "reason": { "code": "unreadable-target", "stage": "create-runtime", "detail": "no runtime" } },
        "collector": { "tool": "firsthand", "version": "0.1.0", "mode": "attach", "target": "4213" },
    })
}

#[test]
fn a_sound_record_reads_back_as_it_was() {
    // The first release listed no holders, so its records do not claim to have them all.
    let mut current = clean();
    let scope = &mut current["execution"]["scope"];
    scope["holders_found"] = json!(0);
    scope["holders_complete"] = json!(false);
    current["holders"] = json!([]);
    for (text, state, written) in [
        (clean(), State::Clean, current.clone()),
        (current.clone(), State::Clean, current),
        (not_evaluated(), State::NotEvaluated, not_evaluated()),
    ] {
        let record: Record<Roots> = serde_json::from_value(text).unwrap();
        assert_eq!((record.state(), serde_json::to_value(&record).unwrap()), (state, written));
    }
}

#[test]
fn an_unearned_claim_is_rejected() {
    type Change = fn(&mut Value);
    let cases: [(Value, Change); 7] = [
        (clean(), |record| record["execution"] = json!({ "state": "clean" })),
        (clean(), |record| record["verdict"] = json!("ABSENT")),
        (clean(), |record| record["execution"]["state"] = json!("observed")),
        (clean(), |record| record["execution"]["scope"]["instances_durably_retained"] = json!(1)),
        (clean(), |record| record["schema"] = json!("own-runtime/2")),
        (not_evaluated(), |record| record["verdict"] = json!("ABSENT")),
        (not_evaluated(), |record| record["retained"] = json!([])),
    ];
    for (mut record, change) in cases {
        change(&mut record);
        assert!(serde_json::from_value::<Record<Roots>>(record.clone()).is_err(), "{record}");
    }
}

#[test]
fn the_counts_decide_the_verdict_and_the_exit_code() {
    for (on_heap, retained, verdict, code) in
        [(0, 0, Verdict::Absent, 0), (2, 0, Verdict::ObservedOnly, 0), (2, 1, Verdict::Retained, 1)]
    {
        let mut record: Record<Roots> = serde_json::from_value(clean()).unwrap();
        let roots = record.outcome.as_mut().unwrap();
        (roots.scope.instances_on_heap, roots.scope.instances_durably_retained) = (on_heap, retained);
        assert_eq!((roots.verdict(), record.state().exit_code()), (verdict, code));
    }
    let unread: Execution<()> = serde_json::from_value(not_evaluated()["execution"].take()).unwrap();
    assert_eq!((unread.state().exit_code(), unread.failure().unwrap().detail()), (2, "no runtime"));
}

#[test]
fn a_scenarios_verdict_has_to_follow_from_its_findings() {
    let state_of = |state: &str, verdict: &str, its_verdict: &str, leaked: bool| {
        let finding = json!({
            "rule": "R", "type": "View", "message": "", "location": "", "line": 0, "locationDerived": false, "baseline": 0,
            "final": 9, "growthPerIteration": 1, "threshold": 0.5, "leaked": leaked, "verdict": its_verdict, "series": [], "path": [],
        });
        let scope = json!({
            "verb": "leak", "mode": "attach", "runtime": "Node", "warmup": 1, "rounds": 9, "suspects": [],
            "objects_reachable": [], "bytes_reachable": [],
        });
        let record = json!({
            "schema": "firsthand-leak/1", "execution": { "state": state, "scope": scope }, "collector": clean()["collector"],
            "tool": "leak-harness", "scenario": "s", "iterations": 9, "verdict": verdict, "findings": [finding], "saturated": [],
        });
        serde_json::from_value::<Record<Leaks>>(record).ok().map(|record| record.state())
    };
    assert_eq!(state_of("observed", "LEAKING", "LEAKING", true), Some(State::Observed));
    assert_eq!(state_of("clean", "SATURATING", "SATURATING", false), Some(State::Clean));
    assert_eq!(state_of("observed", "STEADY", "LEAKING", true), None);
    assert_eq!(state_of("clean", "STEADY", "STEADY", true), None);
}
