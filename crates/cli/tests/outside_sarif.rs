//! Other people's SARIF files, read in place from the folder in `SARIF_SAMPLES`.
//!
//! It has the OASIS schema, and a `SOURCES.tsv` with the columns `file` and `results`.
#![cfg(target_os = "linux")]

#[path = "cli/report/github.rs"]
mod github;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde_json::{Value, json};

fn read(file: &Path) -> Value {
    serde_json::from_slice(&fs::read(file).unwrap()).unwrap()
}

fn samples() -> PathBuf {
    env::var_os("SARIF_SAMPLES").expect("set SARIF_SAMPLES to the folder of samples").into()
}

/// Checks the SARIF of a report on the inputs, and returns its record.
fn report(inputs: &[PathBuf]) -> Value {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_firsthand"));
    command.args(["report", "--out", "record", "--sarif", "sarif"]).args(inputs).current_dir(&folder).output().unwrap();
    let (record, sarif) = (read(&folder.path().join("record")), read(&folder.path().join("sarif")));
    let schema = read(&samples().join("sarif-schema-2.1.0.json"));
    jsonschema::options().should_validate_formats(true).build(&schema).unwrap().validate(&sarif).unwrap();
    let results = github::accepted(&sarif).len();
    assert!(record["clusters"].as_array().is_none_or(|clusters| clusters.len() == results));
    record
}

#[test]
fn every_sample_is_read_whole_and_written_validly() {
    let table = fs::read_to_string(samples().join("SOURCES.tsv")).expect("the folder has a SOURCES.tsv");
    let rows: Vec<Vec<_>> = table.lines().map(|row| row.split('\t').collect()).collect();
    let [file, results] = ["file", "results"].map(|name| rows[0].iter().position(|&heading| heading == name).unwrap());
    let logs: Vec<(_, u64)> =
        rows.iter().filter_map(|row| Some((samples().join(row[file]), row[results].parse().ok()?))).collect();
    assert_eq!(logs.len(), rows.len() - 2, "only the heading and the schema have no count");

    for (log, total) in &logs {
        let coverage = report(std::slice::from_ref(log))["coverage"].take();
        let has_failed = fs::read_to_string(log).unwrap().contains(r#""executionSuccessful": false"#);
        let is_gap = coverage["inputs"][0].get("detail").is_some();
        assert_eq!((&coverage["total"], is_gap), (&json!(total), has_failed), "{coverage:#}");
    }
    let (all, totals): (Vec<_>, Vec<_>) = logs.into_iter().unzip();
    assert_eq!(report(&all)["coverage"]["total"], totals.iter().sum::<u64>());
}

#[test]
fn a_confirmed_leak_a_gap_and_a_refusal_are_written_validly() {
    let folder = tempfile::tempdir().unwrap();
    let [log, leak] = ["log", "leak"].map(|name| folder.path().join(name));
    let place = json!({ "resultFile": { "uri": "my%20app/Cart.cs", "region": { "startLine": 3 } } });
    let result = json!({ "ruleId": "CA1001", "locations": [place] });
    let rules = json!({ "CA1001": { "id": "CA1001", "helpUri": "https://example.org/a b#c" } });
    let run = json!({ "tool": { "name": "csc" }, "results": [result, result, result], "rules": rules });
    fs::write(&log, json!({ "version": "1.0.0", "runs": [run] }).to_string()).unwrap();
    let finding =
        json!({ "type": "Cart", "leaked": true, "path": ["static Bus.Changed -> Action", "._target -> Cart"] });
    fs::write(&leak, json!({ "findings": [finding] }).to_string()).unwrap();

    assert_eq!(report(&[log, leak, "missing".into(), "missing".into()])["clusters"][0]["leak"], "confirmed");
    assert_eq!(report(&[])["execution"]["reason"]["code"], "usage-error");
}
