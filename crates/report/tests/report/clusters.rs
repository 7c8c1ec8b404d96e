//! What joins, what does not, and what comes first.

use firsthand_record::report::{LeakStatus, Severity};
use firsthand_report::{Policy, Reading, assess, write_sarif};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::*;

fn joined(suspected: &[Value], seen: &[Value]) -> Vec<String> {
    outline(&report(&[log("lint", suspected.to_vec()), harness(seen.to_vec())]))
}

#[test]
fn a_static_and_a_runtime_leak_a_line_apart_are_one_high_finding() {
    let suspected = [result("OWN014", "a.cs:122"), result("CA2000", "b.cs:1")];
    let report = report(&[log("lint", suspected), harness([leak("A", "a.cs:123"), leak("C", "c.cs:5")])]);
    assert_eq!(
        outline(&report),
        ["P1 high a.cs:122 OWN014+leak", "P1 candidate c.cs:5 leak", "P1 candidate b.cs:1 CA2000"]
    );
    let statuses = [LeakStatus::Confirmed, LeakStatus::RuntimeOnly, LeakStatus::StaticOnly].map(Some);
    assert_eq!(Vec::from_iter(report.clusters().iter().map(|cluster| cluster.leak)), statuses);
    let first = &report.clusters()[0];
    assert_eq!(
        (&*first.category, first.rank, first.tools.join(" ")),
        ("subscription-leak", 8, "leak-harness lint".into())
    );
}

#[test]
fn files_with_one_name_in_two_folders_never_merge() {
    let suspected = [said("CA1001", "B/Program.cs:10", "Type 'Program' owns disposable fields")];
    for path in ["A/Program.cs", "Program.cs"] {
        for seen in
            [leak("Program", &format!("{path}:10")), derived("Program", &format!("{path}:10")), leak("Program", path)]
        {
            assert_eq!(joined(&suspected, &[seen]).len(), 2, "{path}");
        }
    }
}

#[test]
fn a_style_warning_confirms_nothing() {
    let style = [result("SA1200", "a.cs:10")];
    assert_eq!(joined(&style, &[leak("A", "a.cs:10")]), ["P1 candidate a.cs:10 leak", "P2 candidate a.cs:10 SA1200"]);
    assert_eq!(joined(&style, &[leak("A", "a.cs")]).len(), 2);
    let two_tools = |other| outline(&report(&[log("one", style.clone()), log("two", [result(other, "a.cs:10")])]));
    assert_eq!(two_tools("no-tabs").len(), 2);
    assert_eq!(two_tools("SA1200"), ["P2 high a.cs:10 SA1200+SA1200"]);
}

#[test]
fn a_chain_of_neighbours_does_not_fold_into_one() {
    let chain = [log("lint", (0..101).map(|step| result("CA2000", &format!("a.cs:{}", 1 + 3 * step))))];
    let clusters = |line_tol| report_by(&chain, &context(), &Policy { line_tol, ..POLICY }).clusters().len();
    assert_eq!([2, 3, 6, u32::MAX].map(clusters), [101, 51, 34, 1]);
}

#[test]
fn one_tool_cannot_confirm_itself() {
    let by = |tool| log(tool, [result("CA2000", "a.cs:1")]);
    for other in ["ESLint", "eslint", "firsthand"] {
        assert_eq!(outline(&report(&[by("ESLint"), by(other)])), ["P1 candidate a.cs:1 CA2000+CA2000"]);
    }
}

#[test]
fn a_leak_of_a_whole_file_or_at_a_derived_line_finds_its_static_twins() {
    let suspected = [result("OWN014", "a.cs:122"), result("CA2000", "a.cs:300")];
    for seen in [leak("A", "a.cs"), leak("A", "a.cs:0"), derived("A", "a.cs:8")] {
        assert_eq!(joined(&suspected, &[seen]), ["P1 high a.cs:122 OWN014+CA2000+leak"]);
    }
    assert_eq!(joined(&suspected, &[leak("A", "a.cs:8")]).len(), 3);
}

#[test]
fn of_several_types_in_a_file_a_leak_confirms_its_own() {
    let about = |name, line| said("CA1001", &format!("a.cs:{line}"), &format!("Type '{name}' owns disposable fields"));
    let suspected = [about("Cart", 10), about("Till", 50), about("Shelf", 90)];
    assert_eq!(
        joined(&suspected, &[derived("Shop.Till", "a.cs:52"), derived("Shop.Cart", "a.cs:12")]),
        ["P1 high a.cs:10 CA1001+leak", "P1 high a.cs:50 CA1001+leak", "P1 candidate a.cs:90 CA1001"]
    );
    // A library's type is located at the type that holds it.
    assert_eq!(joined(&suspected[..1], &[derived("System.Timer", "a.cs:12")]), ["P1 high a.cs:10 CA1001+leak"]);
    assert_eq!(joined(&[], &[derived("Cart", "a.cs:12"), derived("Till", "a.cs:13")]).len(), 2);
}

#[test]
fn a_leak_with_no_file_joins_the_one_file_of_its_type() {
    let seen = [leak("Shop.Cart<System.Int32>", "")];
    let mut in_member = result("CA2000", "x.cs:4");
    in_member["locations"][0]["logicalLocations"] = json!([{ "fullyQualifiedName": "Shop.Cart.Open(System.Int32)" }]);
    let named = said("CA2213", "y.cs:4", "'Cart' contains field 'timer'");
    for suspected in [in_member.clone(), named.clone(), result("CA2000", "src/Cart.xaml.cs:4")] {
        assert!(matches!(&joined(&[suspected], &seen)[..], [only] if only.starts_with("P1 high")));
    }
    assert_eq!(joined(&[in_member.clone(), named], &seen).len(), 3, "it could be either");
    assert_eq!(joined(&[in_member], &[leak("Office.Cart", "")]).len(), 2);
}

#[test]
fn a_jvms_file_is_found_under_its_source_folder() {
    let seen = [derived("com.shop.Editor$Document", "com/shop/Editor.java")];
    let at = |folder| result("CloseResource", &format!("{folder}/com/shop/Editor.java:9"));
    assert_eq!(joined(&[at("src/main")], &seen), ["P1 high src/main/com/shop/Editor.java:9 CloseResource+leak"]);
    assert_eq!(joined(&[at("one"), at("two")], &seen).len(), 3);
}

#[test]
fn results_with_no_place_are_kept_apart() {
    let nowhere = json!({ "ruleId": "CA2000", "message": { "text": "Somewhere" } });
    let results = [nowhere, result("CA2000", "a.cs"), result("CA2000", "a.cs:1")];
    assert_eq!(
        outline(&report(&[log("one", results.clone()), log("two", [results[0].clone()])])),
        [
            "P1 candidate :0 CA2000",
            "P1 candidate :0 CA2000",
            "P1 candidate a.cs:0 CA2000",
            "P1 candidate a.cs:1 CA2000"
        ]
    );
}

#[test]
fn rank_is_severity_doubled_when_high_and_the_gate_is_severity_alone() {
    let at_level = |rule, level| with(result(rule, "a.cs:1"), json!({ "level": level }));
    let (both, one) =
        ([at_level("N", "note"), at_level("W", "warning")], [at_level("E", "error"), at_level("M", "note")]);
    let ranked = report(&[log("one", [both.clone(), one].concat()), log("two", both.clone())]);
    let ranks = ranked.clusters().iter().map(|cluster| (&*cluster.findings[0].check.rule, cluster.rank));
    assert_eq!(Vec::from_iter(ranks), [("W", 4), ("E", 4), ("N", 2), ("M", 1)]);

    let warnings = [log("one", both.clone()), log("two", both)];
    let gate = |fail_on| exit_code(&report_by(&warnings, &context(), &Policy { fail_on, ..POLICY }));
    assert_eq!((Severity::ALL.map(Some).map(gate), gate(None)), ([0, 0, 1, 1], 0));
}

fn any_finding() -> impl Strategy<Value = (usize, Value)> {
    let rules = prop::sample::select(&["CA2000", "OWN014", "style"][..]);
    (0..3usize, rules, "(|a.cs|b/A.cs)", 0..9u32, "[AB]", any::<bool>()).prop_map(
        |(tool, rule, file, line, name, flag)| {
            let place = format!("{file}:{line}");
            let runtime = if flag { derived(&name, &place) } else { leak(&name, &place) };
            (
                tool,
                if tool == 0 {
                    runtime
                } else {
                    said(rule, &place, &if flag { format!("Type '{name}'") } else { name })
                },
            )
        },
    )
}

proptest! {
    #[test]
    fn the_order_of_inputs_and_results_changes_nothing(
        (all, shuffled) in prop::collection::vec(any_finding(), 0..16).prop_flat_map(|all| (Just(all.clone()), Just(all).prop_shuffle()))
    ) {
        let context = context();
        let written = |findings: &[(usize, Value)], order: [usize; 3]| {
            let read = |tool: usize| {
                let own = findings.iter().filter(|found| found.0 == tool).map(|found| found.1.clone());
                let input = if tool == 0 { harness(own) } else { log(&format!("tool{tool}"), own) };
                Reading::of(&tool.to_string(), input.to_string().as_bytes(), &context)
            };
            let (report, mut sarif) = (assess(order.map(read).into(), &POLICY), Vec::new());
            write_sarif(&report, None, &mut sarif).unwrap();
            assert_eq!(crate::support::findings(&report).len(), findings.len());
            (serde_json::to_string(&report.record()).unwrap(), sarif)
        };
        prop_assert_eq!(written(&all, [0, 1, 2]), written(&shuffled, [2, 0, 1]));
    }
}

#[test]
fn leaks_are_counted_by_their_status() {
    let suspected = ["a", "b", "c"].map(|name| result("CA2000", &format!("{name}.cs:1")));
    let seen = ["a", "x", "y", "z"].map(|name| leak(name, &format!("{name}.cs:1")));
    let leaks = report(&[log("lint", suspected), harness(seen)]).outcome.unwrap().scope.leaks;
    assert_eq!([leaks.confirmed, leaks.static_only, leaks.runtime_only], [1, 2, 3]);
}

#[test]
fn two_rules_of_one_category_are_related() {
    let taxonomy =
        firsthand_report::Taxonomy::built_in().extended("categories.style = { severity = 'P3', rules = ['S*'] }");
    let context = firsthand_report::Context { taxonomy: taxonomy.unwrap(), ..context() };
    let results = [log("lint", [result("S1", "a.cs:1"), result("S2", "a.cs:2")])];
    assert_eq!(outline(&report_by(&results, &context, &POLICY)), ["P3 candidate a.cs:1 S1+S2"]);
}

#[test]
fn leaks_with_no_file_join_only_those_of_their_type() {
    assert_eq!(joined(&[], &[leak("A", ""), leak("A", ""), leak("B", "")]).len(), 2);
    let nowhere = json!({ "ruleId": "CA2000", "message": { "text": "Somewhere" } });
    assert_eq!(joined(&[nowhere], &[leak("A", "")]).len(), 2);
}

#[test]
fn the_remaining_leaks_of_a_file_share_what_names_no_type_and_leave_anothers_line_alone() {
    let seen = [derived("A", "a.cs:5"), derived("B", "a.cs:6")];
    assert_eq!(joined(&[result("CA2000", "a.cs:90")], &seen), ["P1 high a.cs:90 CA2000+leak+leak"]);
    assert_eq!(joined(&[], &[derived("A", "a.cs:5"), leak("B", "a.cs:50")]).len(), 2);
    let own = said("CA1001", "a.cs:9", "Type 'C' owns fields");
    assert_eq!(joined(&[own], &[&seen[..], &[derived("C", "a.cs:7")]].concat()).len(), 3);
}

#[test]
fn a_file_is_a_leaks_home_by_its_name_only_if_it_has_leak_findings_of_no_other_such_type() {
    let seen = [leak("Shop.Cart", "")];
    assert_eq!(joined(&[result("SA1200", "Cart.cs:1")], &seen)[0], "P1 candidate :0 leak");
    let namesake = |place| said("CA1001", place, "Type 'Office.Cart' owns fields");
    assert_eq!(joined(&[namesake("Cart.cs:1")], &seen)[0], "P1 candidate :0 leak");
    assert_eq!(joined(&[namesake("b.cs:1"), result("CA2000", "Cart.cs:1")], &seen)[0], "P1 high Cart.cs:1 CA2000+leak");
}

#[test]
fn only_a_whole_file_that_was_derived_from_its_package_is_looked_for_elsewhere() {
    let suspected = [result("CloseResource", "src/shop/Cart.java:9")];
    for seen in [
        leak("shop.Cart", "shop/Cart.java"),
        derived("shop.Cart", "shop/Cart.java:3"),
        derived("till.Cart", "shop/Cart.java"),
    ] {
        assert_eq!(joined(&suspected, &[seen]).len(), 2);
    }
    let unrelated = [result("CloseResource", "other/Cart.java:9")];
    assert_eq!(joined(&unrelated, &[derived("shop.Cart", "shop/Cart.java")]).len(), 2);
}
