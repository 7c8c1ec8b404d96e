//! The Windows builds of .NET, Node and Java, read through the `roots` example. `cargo xtask cross wine` runs these.
#![cfg(windows)]

mod dotnet;
mod other_runtimes;
mod refusals;

use std::ffi::OsStr;
use std::process::Command;

use firsthand_testbed::built_example;
use serde_json::Value;

/// With nothing in the environment that leads to a .NET installation.
fn roots(target: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(built_example("roots"));
    command.arg(target).env_remove("DOTNET_ROOT");
    command
}

fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap_or_else(|_| panic!("not JSON: {line}"))).collect()
}

fn answers(command: &mut Command) -> Vec<Value> {
    lines(&firsthand_testbed::run(command).unwrap())
}

/// On the heap, reachable and retained.
fn counts(answer: &Value) -> [u64; 3] {
    ["instances_on_heap", "instances_reachable", "instances_durably_retained"]
        .map(|key| answer["scope"][key].as_u64().unwrap())
}

#[track_caller]
fn assert_refused(command: &mut Command, says: &str, advises: &str) {
    let output = command.arg("Anything").output().unwrap();
    let [failure] = &lines(str::from_utf8(&output.stdout).unwrap())[..] else { panic!("{output:?}") };
    let has = |key: &str, text| failure["reason"][key].as_str().is_some_and(|said| said.contains(text));
    assert!(failure["state"] == "not_evaluated" && has("detail", says) && has("hint", advises), "{failure:#}");
}
