//! Not having looked is never reported as having found nothing.

use std::io::{self, Read};

use firsthand_record::report::InputState;
use serde_json::json;

use crate::support::*;

#[test]
fn a_tool_that_did_not_finish_leaves_a_gap() {
    let error = json!([{ "level": "error", "message": { "text": "Out of memory" } }]);
    let invoked = |invocation| log_of(json!({ "invocations": [{ "executionSuccessful": true }, invocation] }));
    let old =
        |key: &str| json!({ "version": "1.0.0", "runs": [{ "tool": { "name": "old" }, "results": [], key: error }] });
    for (input, says) in [
        (invoked(json!({ "executionSuccessful": false })), "lint did not finish"),
        (invoked(json!({ "executionSuccessful": true, "toolExecutionNotifications": error })), "Out of memory"),
        (invoked(json!({ "toolConfigurationNotifications": error })), "Out of memory"),
        (invoked(json!({ "processStartFailureMessage": "No such file" })), "No such file"),
        (old("toolNotifications"), "Out of memory"),
        (old("configurationNotifications"), "Out of memory"),
        (log("csc", [result("AD0001", "")]), "an analyser failed"),
    ] {
        let report = report(&[input]);
        assert_gap(&report, says);
        assert_eq!((report.coverage.inputs[0].state, exit_code(&report)), (InputState::Error, 2));
    }
    let warned = invoked(json!({ "executionSuccessful": true, "exitCode": 1, "toolExecutionNotifications": [{}] }));
    assert_eq!(exit_code(&report(&[warned])), 0);
}

#[test]
fn a_notification_inherits_its_level() {
    let level = |level| json!({ "level": level });
    let described = |name, default| json!({ "name": name, "notifications": [{ "id": "CRASH", "guid": "g", "defaultConfiguration": level(default) }] });
    let overrides = |new| json!([{ "descriptor": { "id": "CRASH" }, "configuration": level(new) }]);
    for (default, notification, overridden, expected) in [
        ("error", json!({ "descriptor": { "id": "CRASH" } }), json!([]), 2),
        ("error", json!({ "descriptor": { "index": 0 } }), json!([]), 2),
        ("error", json!({ "descriptor": { "guid": "g" } }), json!([]), 2),
        ("note", json!({ "descriptor": { "index": 0, "toolComponent": { "index": 0 } } }), json!([]), 2),
        ("note", json!({ "descriptor": { "id": "CRASH" } }), overrides("error"), 2),
        ("error", json!({ "descriptor": { "id": "CRASH" } }), overrides("note"), 0),
        ("error", json!({ "descriptor": { "id": "CRASH" }, "level": "warning" }), json!([]), 0),
    ] {
        let input = log_of(json!({
            "tool": { "driver": described("lint", default), "extensions": [described("plug-in", "error")] },
            "invocations": [{ "toolExecutionNotifications": [notification], "notificationConfigurationOverrides": overridden }],
        }));
        assert_eq!(exit_code(&report(&[input])), expected, "{notification}");
    }
}

#[test]
fn json_that_shows_no_look_leaves_a_gap() {
    for (input, says) in [
        (json!({}), "neither SARIF nor a record"),
        (json!({ "name": "shop", "version": "1.2.0" }), "neither SARIF nor a record"),
        (json!([]), "not a JSON object"),
        (json!({ "version": "2.1.0" }), "no runs"),
        (json!({ "version": "2.1.0", "runs": [] }), "no runs"),
        (json!({ "version": "2.1.0", "runs": {} }), "malformed"),
        (json!({ "version": "2.0.0", "runs": [] }), "SARIF 2.0.0, which is not supported"),
        (json!({ "runs": [] }), "no `version`"),
        (log_of(json!({ "results": null })), "has no `results`"),
        (log_of(json!({ "results": [7] })), "expected a result"),
        (log_of(json!({ "tool": {} })), "does not name its tool"),
        (log_of(json!({ "externalPropertyFileReferences": { "results": [{}] } })), "external property files"),
        (log("lint", [with(result("R", "a"), json!({ "level": "critical" }))]), "R has a level that"),
        (json!({ "findings": [] }), "nothing shows that it is a leak-harness result"),
        (harness([json!({ "type": "Cart" })]), "missing field `leaked`"),
        (with(harness([]), json!({ "iterations": 0 })), "0 iterations"),
    ] {
        let report = report(&[input]);
        assert_gap(&report, says);
        assert_eq!(report.coverage.inputs[0].state, InputState::NotEvaluated, "{says}");
    }
}

#[test]
fn a_failing_cluster_outranks_a_gap_and_only_then_does_the_record_have_clusters() {
    let beside_a_gap = |rule| report(&[json!({}), log("lint", [result(rule, "a.cs:1")])]);
    for (report, state, has_clusters) in
        [(beside_a_gap("CA2000"), "observed", true), (beside_a_gap("style"), "not_evaluated", false)]
    {
        let record = json!(report.record());
        assert_eq!((&record["execution"]["state"], record.get("clusters").is_some()), (&json!(state), has_clusters));
        assert_eq!((&record["coverage"]["total"], report.clusters().len()), (&json!(1), 1));
    }
}

#[test]
fn a_log_reads_the_same_however_it_was_saved() {
    let text = serde_json::to_string_pretty(&log("lint", [said("R", "Größe.cs:3", "  Two  spaces")])).unwrap();
    let (expected, marked) = (report_of_bytes(text.as_bytes()), format!("\u{feff}\n{}", text.replace('\n', "\r\n")));
    assert_eq!(&*findings(&expected)[0].message, "  Two  spaces");
    let wide = |order: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(order).collect();
    for bytes in [marked.clone().into_bytes(), wide(u16::to_le_bytes), wide(u16::to_be_bytes)] {
        assert_eq!(report_of_bytes(&bytes[..]), expected);
    }
    assert_gap(&report_of_bytes(&wide(u16::to_le_bytes)[4..]), "UTF-16 without a byte order mark");
}

#[test]
fn damaged_bytes_are_refused_by_name() {
    let text = serde_json::to_string_pretty(&log("lint", [result("R", "a.cs:3")])).unwrap();
    for length in 1..text.len() {
        assert_gap(&report_of_bytes(&text.as_bytes()[..length]), "cut short");
    }
    assert_gap(&report_of_bytes(&b" \n"[..]), "empty");
    assert_gap(&report_of_bytes(&b"{\n\"a\": \"\xe9\"}"[..]), "line 2 is not UTF-8");
    assert_gap(&report_of_bytes(&b"\x1f\x8b\x08"[..]), "gzip");
    assert_gap(&report_of_bytes(text.repeat(2).as_bytes()), "trailing characters");
}

#[test]
fn what_is_endless_or_deep_is_refused_without_harm() {
    assert_gap(&report_of_bytes(io::repeat(0)), "not a JSON object");
    let deep = |start: &'static str| start.as_bytes().chain(io::repeat(b'[').take(1_000_000));
    assert_gap(&report_of_bytes(deep(r#"{"schema":"#)), "recursion limit");
    assert_gap(&report_of_bytes(deep(r#"{"version":"2.1.0","properties":"#)), "cut short");
}
