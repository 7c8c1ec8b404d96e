//! The quick part of the corpus, with the default settings.

use firsthand_testbed::corpus::{Case, Score};

use super::*;

fn play(case: &Case, form: &str) -> Output {
    let ((folder, mut scenario), scratch) = (case.scenario(form).unwrap(), tempfile::tempdir().unwrap());
    scenario["timeout"] = PATIENCE.into();
    // A twin's cache has to get its 500 rounds on a loaded machine too.
    scenario["budget"] = if form == "fixed" { PATIENCE } else { 30 }.into();
    let file = tempfile::Builder::new().tempfile_in(&folder).unwrap();
    fs::write(&file, scenario.to_string()).unwrap();
    leak(file.path(), scratch.path()).arg("--json").current_dir(folder).output().unwrap()
}

fn check(runtime: &str) {
    let cases: Vec<_> =
        Case::all().unwrap().into_iter().filter(|case| case.is_quick && case.runtime == runtime).collect();
    assert!(!cases.is_empty());
    for case in cases {
        let record = serde_json::from_slice(&play(&case, "leaky").stdout).unwrap();
        assert_eq!(case.score(&record), Score { has_holder: true, has_line: true, is_one_finding: true }, "{record:#}");
        assert_eq!(outcome(play(&case, "fixed")).unwrap().findings, [], "{}", case.name());
    }
}

#[test]
fn node() {
    check("node");
}

#[test]
fn page() {
    check("page");
}

#[test]
fn jvm() {
    check("jvm");
}

#[test]
fn dotnet() {
    check("dotnet");
}
