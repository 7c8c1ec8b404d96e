//! `firsthand report`. What joins and how inputs are read is tested in its library.

mod example;
mod files;
mod github;
mod page;
mod records;
mod renderings;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};
use std::sync::LazyLock;

use firsthand_record::report::ReportRecord;
use firsthand_testbed::in_browser;
use jsonschema::Validator;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::firsthand;

/// The flags that write every rendering, and their files.
const ALL: &str = "--out out.json --sarif out.sarif --html out.html --markdown out.md";
const OUTPUTS: [&str; 4] = ["out.json", "out.sarif", "out.html", "out.md"];

/// A folder to run in.
struct Desk(TempDir);

impl Desk {
    fn with(files: &[(&str, Value)]) -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, content)| desk.write(name, &content.to_string()));
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    fn command(&self, line: &str) -> Command {
        let mut command = firsthand(&line.split_whitespace().collect::<Vec<_>>());
        command.current_dir(self.0.path());
        command
    }

    fn text(&self, arguments: &str) -> String {
        String::from_utf8(self.command(&format!("report {arguments}")).output().unwrap().stdout).unwrap()
    }

    fn record(&self, arguments: &str) -> Value {
        checked(self.command(&format!("report --json {arguments}")).output().unwrap())
    }

    /// It fails on any error in the page, and on any request that the page makes.
    fn in_page(&self, scheme: &str, script: &str) -> Value {
        serde_json::from_str(&in_browser(&self.path("out.html"), scheme, script, None).unwrap()).unwrap()
    }
}

/// Every record fits its schema, reads back and has its coverage, and its state decides the exit code.
fn checked(output: Output) -> Value {
    static SCHEMA: LazyLock<Validator> = LazyLock::new(|| {
        let (_, schema) = firsthand_record::schemas().into_iter().find(|(name, _)| *name == "report").unwrap();
        jsonschema::validator_for(schema.as_value()).unwrap()
    });
    let stderr = String::from_utf8(output.stderr).unwrap();
    let json: Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("no record: {stderr}"));
    SCHEMA.validate(&json).unwrap();
    let record: ReportRecord = serde_json::from_value(json.clone()).unwrap();
    let code = record.execution.state().exit_code();
    assert_eq!((output.status.code(), record.clusters.is_some()), (Some(code.into()), code != 2), "{json}");
    assert!(
        if code == 2 { stderr.starts_with("error: ") && stderr.contains("\nhint: ") } else { stderr.is_empty() },
        "{stderr}"
    );
    json
}

fn state(record: &Value) -> &str {
    record["execution"]["state"].as_str().unwrap()
}

#[track_caller]
fn assert_says(text: impl ToString, part: &str) {
    assert!(text.to_string().contains(part), "{part:?} is not in {}", text.to_string());
}

/// Of results as rule, file, line and message.
fn log(tool: &str, results: &[(&str, &str, u32, &str)]) -> Value {
    let result = |&(rule, uri, line, text): &(&str, &str, u32, &str)| {
        let place = json!({ "artifactLocation": { "uri": uri }, "region": { "startLine": line } });
        json!({ "ruleId": rule, "message": { "text": text }, "locations": [{ "physicalLocation": place }] })
    };
    let run = json!({ "tool": { "driver": { "name": tool } }, "results": Vec::from_iter(results.iter().map(result)) });
    json!({ "version": "2.1.0", "runs": [run] })
}

fn leak(type_name: &str, location: &str, line: u32) -> Value {
    let path = ["static Shop.Bus.Changed -> System.Action".to_owned(), format!("._target -> {type_name}")];
    json!({ "tool": "leak-harness", "findings": [{
        "rule": "RUNTIME-LEAK-SUBSCRIPTION", "type": type_name, "location": location, "line": line, "leaked": true,
        "series": [1, 2, 3], "path": path,
    }] })
}

/// One confirmed leak, one suspected, and two warnings of style.
fn shop() -> Desk {
    let results = [
        ("OWN014", "src/cart/Cart.cs", 122, "Never unsubscribes"),
        ("CA2000", "src/till/Till.cs", 9, "Dispose the drawer"),
        ("SA1200", "src/cart/Cart.cs", 1, "Move the using"),
        ("SA1200", "tests/CartTest.cs", 1, "Move the using"),
    ];
    Desk::with(&[("lint.sarif", log("lint", &results)), ("leak.json", leak("Shop.Cart", "src/cart/Cart.cs", 123))])
}
