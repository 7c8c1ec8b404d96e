//! What a baseline excuses.

use firsthand_record::report::{BaselineCounts, Report, Standing};
use firsthand_report::{Baseline, Policy};
use serde_json::{Value, json};

use crate::support::*;

fn against(before: &[Value], after: &[Value]) -> Report {
    let record = serde_json::to_vec_pretty(&report(before).record()).unwrap();
    report_by(after, &context(), &Policy { baseline: Some(Baseline::of(&record[..]).unwrap()), ..POLICY })
}

fn at_lines(lines: &[u32]) -> [Value; 1] {
    [log("lint", lines.iter().map(|line| result("CA2000", &format!("a.cs:{line}"))))]
}

fn new_lines(report: &Report) -> Vec<u32> {
    findings(report).iter().filter(|one| one.baseline == Some(Standing::New)).map(|one| one.line).collect()
}

#[test]
fn moved_lines_keep_their_fingerprints_and_fail_nothing() {
    let prints = |lines: &[u32]| Vec::from_iter(findings(&report(&at_lines(lines))).iter().map(|one| one.fingerprint));
    let before = prints(&[10, 50]);
    assert_ne!(before[0], before[1]);
    for moved in [[110, 150], [1, 400], [10, 11]] {
        assert_eq!(prints(&moved), before);
        assert_eq!(exit_code(&against(&at_lines(&[10, 50]), &at_lines(&moved))), 0);
    }
}

#[test]
fn a_fingerprint_is_the_same_in_every_version() {
    let message = "Type 'Ticker' owns disposable field(s) 'timer' but is not disposable";
    let report = report(&[log("Microsoft (R) Visual C# Compiler", [said("CA1001", "Ticker.cs:4", message)])]);
    assert_eq!(report.clusters()[0].fingerprint.to_string(), "a45c4ada9ea5d101:1");
}

#[test]
fn one_more_of_the_same_rule_and_words_in_the_same_file_is_new_and_is_the_one_named() {
    for (after, new) in [([10, 50, 90], 90), ([5, 20, 60], 5), ([20, 40, 60], 40), ([10, 11, 50], 11)] {
        let report = against(&at_lines(&[10, 50]), &at_lines(&after));
        assert_eq!((new_lines(&report), exit_code(&report)), (vec![new], 1));
        let occurrence = |line| findings(&report).iter().find(|one| one.line == line).unwrap().fingerprint.occurrence;
        assert_eq!(occurrence(new), 3, "the others keep their fingerprints");
    }
}

#[test]
fn a_fixed_finding_does_not_excuse_another() {
    let one = |place, message| [log("lint", [said("CA2000", place, message)])];
    for after in [one("a.cs:10", "Dispose stream2"), one("b.cs:10", "Dispose stream1")] {
        let report = against(&one("a.cs:10", "Dispose stream1"), &after);
        let counts = report.outcome.unwrap().scope.baseline;
        assert_eq!(counts, Some(BaselineCounts { new: 1, known: 0, unseen: 1 }));
    }
}

#[test]
fn line_numbers_in_a_message_may_move_too() {
    let one = |line| {
        [log("lint", [said("CA2000", "a.cs:1", &format!("Made on line {line}, a.cs:{line}:2 and a.cs({line},2)"))])]
    };
    assert_eq!(exit_code(&against(&one(9), &one(120))), 0);
}

#[test]
fn a_finding_that_is_reported_twice_is_not_new() {
    assert_eq!(exit_code(&against(&at_lines(&[10]), &at_lines(&[10, 10]))), 0);
}

#[test]
fn a_leak_stays_known_as_its_counts_change_but_a_first_confirmation_is_new() {
    let seen = |message| harness([with(leak("Cart", "a.cs:10"), json!({ "message": message }))]);
    assert_eq!(exit_code(&against(&[seen("1 to 11")], &[seen("3 to 40, along with Item")])), 0);
    let [suspected] = at_lines(&[10]);
    assert_eq!(exit_code(&against(&at_lines(&[10]), &[suspected, seen("1 to 11")])), 1);
}

#[test]
fn a_baseline_does_not_excuse_a_gap() {
    let [known] = at_lines(&[10]);
    assert_eq!(exit_code(&against(&at_lines(&[10]), &[known, json!({})])), 2);
}

#[test]
fn only_a_concluded_report_is_a_baseline() {
    let refusal = |record: Value| Baseline::of(record.to_string().as_bytes()).unwrap_err();
    assert!(refusal(log("lint", [])).contains("not a record of firsthand-report/1"));
    assert!(refusal(json!(report(&[json!({})]).record())).contains("reached no conclusion"));
}

#[test]
fn known_new_and_unseen_findings_are_counted() {
    let named = |names: &str| [log("lint", names.chars().map(|name| result("CA2000", &format!("{name}.cs:1"))))];
    let counts = against(&named("abcdefg"), &named("abcdxy")).outcome.unwrap().scope.baseline;
    assert_eq!(counts, Some(BaselineCounts { new: 2, known: 4, unseen: 3 }));
}

#[test]
fn each_earlier_finding_excuses_one_and_of_equal_moves_the_one_down_is_taken() {
    let on_one_line = |columns: &[u32]| {
        let at = |column: &u32| {
            let mut found = result("CA2000", "a.cs:10");
            found["locations"][0]["physicalLocation"]["region"]["startColumn"] = json!(column);
            found
        };
        [log("lint", columns.iter().map(at))]
    };
    assert_eq!(new_lines(&against(&on_one_line(&[1]), &on_one_line(&[1, 20]))), [10]);
    assert_eq!(new_lines(&against(&at_lines(&[10]), &at_lines(&[5, 15]))), [5]);
}
