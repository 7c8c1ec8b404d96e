//! A record that claims more than it observed is malformed.

use firsthand_record::heap::Roots;
use firsthand_record::{Record, State};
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
    for (text, state) in [(clean(), State::Clean), (not_evaluated(), State::NotEvaluated)] {
        let record: Record<Roots> = serde_json::from_value(text.clone()).unwrap();
        assert_eq!((record.state(), serde_json::to_value(&record).unwrap()), (state, text));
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
