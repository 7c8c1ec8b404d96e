//! Rules to categories.

use firsthand_report::{Context, Taxonomy};
use serde_json::json;

use crate::support::*;

fn mapped(extension: &str, rules: &[&str]) -> Vec<String> {
    let context = Context { taxonomy: Taxonomy::built_in().extended(extension).unwrap(), ..context() };
    let one = |rule: &&str| {
        let report = report_by(&[log("lint", [result(rule, "a.cs:1")])], &context, &POLICY);
        format!("{} {}", report.clusters()[0].severity.name(), report.clusters()[0].category)
    };
    rules.iter().map(one).collect()
}

#[test]
fn the_built_in_rules_have_their_categories() {
    for (rules, category) in [
        (&["CA2000", "CA1001", "CA2213", "IDISP004", "OWN001", "CA2000/field"][..], "P1 disposable-leak"),
        (
            &["OWN014", "RUNTIME-LEAK-SUBSCRIPTION", "@eslint-react/web-api/no-leaked-event-listener"],
            "P1 subscription-leak",
        ),
        (&["RUNTIME-LEAK-TIMER"], "P1 timer-leak"),
        (&["RUNTIME-DPD-ADDVALUECHANGED"], "P1 dpd-addvaluechanged-leak"),
        (&["RUNTIME-DUP-IMMUTABLE"], "P2 duplicate-immutable"),
        (&["RUNTIME-LEAK"], "P1 retention"),
        (&["CA20001", "XIDISP001"], "P2 uncategorized"),
    ] {
        assert_eq!(mapped("[categories]", rules), vec![category; rules.len()]);
    }
}

#[test]
fn an_exact_id_comes_first_and_then_the_most_specific_pattern() {
    let extension = r#"
        categories.broad = { severity = "P3", rules = ["*", "CA1001"] }
        categories.a-narrow = { severity = "P0", rules = ["IDISP01?", "CA*"] }
        categories.timer-leak = { severity = "P2", rules = ["MY1"] }
    "#;
    assert_eq!(
        mapped(extension, &["X", "IDISP001", "IDISP010", "CA2000", "CA1001", "MY1", "RUNTIME-LEAK-TIMER"]),
        [
            "P3 broad",
            "P1 disposable-leak",
            "P0 a-narrow",
            "P1 disposable-leak",
            "P3 broad",
            "P2 timer-leak",
            "P2 timer-leak"
        ]
    );
}

#[test]
fn a_users_leak_category_can_be_confirmed() {
    let taxonomy =
        Taxonomy::built_in().extended("categories.handles = { severity = 'P0', leak = true, rules = ['H1'] }");
    let inputs =
        [log("lint", [result("H1", "a.cs:9")]), harness([with(leak("A", "a.cs:8"), json!({ "rule": "MINE" }))])];
    let report = report_by(&inputs, &Context { taxonomy: taxonomy.unwrap(), ..context() }, &POLICY);
    assert_eq!((outline(&report), &*report.clusters()[0].category), (vec!["P0 high a.cs:8 MINE+H1".into()], "handles"));
}

#[test]
fn unknown_rules_are_listed() {
    let report = report(&[log("lint", ["X", "CA2000", "X"].map(|rule| result(rule, "a.cs:1")))]);
    assert_eq!(json!(report.coverage.unmapped_rules), json!({ "X": 2 }));
}

#[test]
fn a_mistake_is_refused_by_name() {
    for (extension, says) in [
        ("[categories.a]\nseverity = 'P1'\nrule = []", "line 3: unknown field `rule`"),
        ("[categories.a]\nseverity = 'high'", "line 2: unknown variant `high`"),
        ("[categories.a]\nrules = ['X']", "a has no severity"),
        ("categories.retention.rules = ['X']\ncategories.timer-leak.rules = ['X']", "X is listed twice"),
        ("categories.retention.rules = ['X[*']", "the pattern X[*"),
        ("categories.uncategorized.severity = 'P1'", "is kept for"),
    ] {
        let refusal = Taxonomy::built_in().extended(extension).unwrap_err();
        assert!(refusal.contains(says), "{refusal}");
    }
}

#[test]
fn letter_case_does_not_matter() {
    let extension = "categories.ours = { severity = 'p0', rules = ['acme1*', 'Acme2'] }";
    assert_eq!(mapped(extension, &["ACME100", "aCME2"]), ["P0 ours"; 2]);
}
