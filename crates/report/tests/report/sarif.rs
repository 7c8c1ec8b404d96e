//! SARIF is read as the standard says.

use serde_json::{Value, json};

use crate::support::*;

/// The severity, rule and message of a result in a run with these rules.
fn read(result: Value) -> String {
    let strings = json!({ "lost": { "text": "{1} loses {0}, {{0}} and {7}" } });
    let driver = json!({
        "name": "lint",
        "globalMessageStrings": { "global": { "text": "From the driver" } },
        "rules": [
            { "id": "A", "defaultConfiguration": { "level": "error" }, "messageStrings": strings },
            { "id": "B", "shortDescription": { "text": "B's title" } },
            { "id": "C", "defaultConfiguration": { "level": "error" } },
        ],
    });
    let rules = json!([{ "id": "pack/X", "guid": "g-1", "defaultConfiguration": { "level": "note" } }]);
    let overrides = json!([{ "descriptor": { "index": 2 }, "configuration": { "level": "note" } }]);
    let report = report(&[log_of(json!({
        "tool": { "driver": driver, "extensions": [{ "name": "empty" }, { "name": "pack", "guid": "g-0", "rules": rules }] },
        "invocations": [{ "executionSuccessful": true, "ruleConfigurationOverrides": overrides }],
        "results": [with(json!({ "message": { "text": "m" } }), result)],
    }))]);
    let found = findings(&report)[0];
    format!("{} {} {}", found.check.severity.name(), found.check.rule, found.message)
}

#[test]
fn a_rule_is_found_by_index_id_or_guid_and_gives_the_level() {
    for (result, expected) in [
        (json!({ "ruleIndex": 0 }), "P1 A m"),
        (json!({ "ruleId": "A", "ruleIndex": -1 }), "P1 A m"),
        (json!({ "ruleId": "A/case" }), "P1 A/case m"),
        (json!({ "ruleId": "A", "level": "note" }), "P3 A m"),
        (json!({ "ruleId": "A", "kind": "review" }), "P3 A m"),
        (json!({ "ruleId": "B", "ruleIndex": 0 }), "P2 B m"),
        (json!({ "ruleId": "C", "provenance": { "invocationIndex": 0 } }), "P3 C m"),
        (json!({ "rule": { "index": 0, "toolComponent": { "index": 1 } } }), "P3 pack/X m"),
        (json!({ "ruleIndex": 0, "rule": { "toolComponent": { "guid": "g-0" } } }), "P3 pack/X m"),
        (json!({ "rule": { "index": 0, "toolComponent": { "name": "pack" } } }), "P3 pack/X m"),
        (json!({ "rule": { "guid": "g-1" } }), "P3 pack/X m"),
        (json!({ "ruleIndex": 99 }), "P2 no-rule m"),
    ] {
        assert_eq!(read(result.clone()), expected, "{result}");
    }
}

#[test]
fn a_message_is_looked_up_filled_in_and_put_on_one_line() {
    for (rule, message, expected) in [
        ("A", json!({ "id": "lost", "arguments": ["{1}", "Cart"] }), "Cart loses {1}, {0} and {7}"),
        ("A", json!({ "id": "global" }), "From the driver"),
        ("A", json!({ "id": "missing", "arguments": ["x"] }), "missing x"),
        ("A", json!({ "text": "{0} of {{x}}", "id": "lost", "arguments": [2] }), "2 of {x}"),
        ("A", json!({ "text": r"From [a\[0\]](1), not b[0](x)" }), "From a[0], not b[0](x)"),
        ("A", json!({ "markdown": "One\r\n\ttwo" }), "One two"),
        ("B", json!({}), "B's title"),
    ] {
        assert_eq!(&read(json!({ "ruleId": rule, "message": message }))[5..], expected);
    }
    let swollen = read(json!({ "message": { "text": "{0}".repeat(100_000), "arguments": ["é".repeat(100_000)] } }));
    assert!(swollen.len() < 2020 && swollen.ends_with("é…"), "{}", swollen.len());
}

#[test]
fn every_result_is_kept_suppressed_or_skipped() {
    let (kept, suppressed, skipped) = ([1, 0, 0], [0, 1, 0], [0, 0, 1]);
    for (keys, expected) in [
        (json!({ "locations": [] }), kept),
        (json!({ "locations": [{ "physicalLocation": { "region": { "startLine": 3 } } }] }), kept),
        (json!({ "suppressions": [] }), kept),
        (json!({ "suppressions": [{ "status": "rejected" }, { "status": "underReview" }] }), kept),
        (json!({ "suppressions": [{ "kind": "inSource" }] }), suppressed),
        (json!({ "suppressions": [{ "status": "rejected" }, { "status": "accepted" }] }), suppressed),
        (json!({ "kind": "fail" }), kept),
        (json!({ "kind": "open" }), kept),
        (json!({ "kind": "pass" }), skipped),
        (json!({ "kind": "notApplicable" }), skipped),
        (json!({ "kind": "informational" }), skipped),
        (json!({ "baselineState": "unchanged" }), kept),
        (json!({ "baselineState": "absent" }), skipped),
    ] {
        let report = report(&[log("lint", [with(result("CA2000", "a.cs:1"), keys.clone())])]);
        assert_eq!((counts(&report), u64::from(exit_code(&report))), (expected, expected[0]), "{keys}");
    }
}

#[test]
fn each_run_has_its_own_tool_and_one_that_failed_spoils_no_other() {
    let run = |tool| log(tool, [result("CA2000", "a.cs:1")])["runs"][0].take();
    let failed = with(run("two"), json!({ "invocations": [{ "executionSuccessful": false }] }));
    let report = report(&[json!({ "runs": [run("one"), failed], "version": "2.1.0" })]);
    assert_eq!(outline(&report), ["P1 high a.cs:1 CA2000+CA2000"]);
    assert_gap(&report, "two did not finish");
}

#[test]
fn version_one_has_its_own_keys() {
    let file = |uri, line| json!({ "uri": uri, "region": { "startLine": line, "startColumn": 5 } });
    let results = json!([
        { "ruleId": "A", "ruleKey": "A-001", "formattedRuleMessage": { "formatId": "f", "arguments": ["Cart"] },
          "locations": [{ "analysisTarget": file("shop.dll", 1), "resultFile": file("file:///repo/a.cs", 7) }] },
        { "ruleId": "A", "level": "note", "message": "Literal {{0}}", "locations": [{ "analysisTarget": file("b.cs", 2) }] },
        { "ruleId": "A", "suppressionStates": ["suppressedInSource"] },
        { "ruleId": "A", "level": "pass" },
    ]);
    let rules = json!({ "A": { "id": "A" }, "A-001": { "id": "A", "defaultLevel": "error", "messageFormats": { "f": "In {0}" } } });
    let run =
        json!({ "tool": { "name": "csc" }, "results": results, "rules": rules, "logicalLocations": { "Shop": {} } });
    let report = report(&[json!({ "version": "1.0.0", "runs": [run] })]);
    assert_eq!(
        (outline(&report), counts(&report)),
        (vec!["P1 candidate a.cs:7 A".into(), "P3 candidate b.cs:2 A".into()], [2, 1, 1])
    );
    assert_eq!(Vec::from_iter(findings(&report).iter().map(|found| &*found.message)), ["In Cart", "Literal {{0}}"]);
}
