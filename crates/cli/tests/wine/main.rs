//! `firsthand.exe` against what the kit has, such as the Windows build of .NET. `cargo xtask cross wine` runs these.
#![cfg(windows)]

use std::fs;
use std::process::Command;

use firsthand_testbed::windows::{dotnet, kit};
use firsthand_testbed::{App, run};
use serde_json::{Value, json};

const MAJOR: u32 = 10;
/// `MiniDumpWithFullMemory`.
const FULL: &str = "2";

#[track_caller]
fn record(arguments: &[&str], code: i32) -> Value {
    let (mut firsthand, folder) = (Command::new(env!("CARGO_BIN_EXE_firsthand")), tempfile::tempdir().unwrap());
    firsthand.args(arguments).arg("--json").current_dir(folder.path());
    firsthand.env("DOTNET_ROOT", kit(&format!("dotnet-{MAJOR}"))).env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1");
    let output = firsthand.output().unwrap();
    assert_eq!(output.status.code(), Some(code), "{}", String::from_utf8_lossy(&output.stdout));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn heap_names_the_holder_that_it_names_on_linux_live_and_in_a_dump() {
    let answers = fs::read_to_string(kit(&format!("on-linux-{MAJOR}"))).unwrap();
    let on_linux: Value = serde_json::from_str(answers.lines().next().unwrap()).unwrap();
    let app = App::start(dotnet(MAJOR, "planted").arg(kit(&format!("plugin-{MAJOR}")))).unwrap();
    let (pid, folder) = (app.pid().to_string(), tempfile::tempdir().unwrap());
    let dump = folder.path().join("heap dump.dmp");
    run(dotnet(MAJOR, "write-dump").args([&pid, FULL]).arg(&dump)).unwrap();
    for target in [["--pid", &pid], ["--dump", dump.to_str().unwrap()]] {
        let name = on_linux["scope"]["type"].as_str().unwrap();
        let here = record(&[&["heap", "roots", "--type", name][..], &target].concat(), 1);
        assert_eq!(here["execution"]["scope"]["instances_durably_retained"], 1000, "{here}");
        assert_eq!(here["retained"], on_linux["retained"]);
    }
}

fn played(cycle: &str, code: i32) -> Value {
    let program = dotnet(MAJOR, "cycles");
    let app: Vec<_> = [program.get_program()].into_iter().chain(program.get_args()).map(|word| word.to_str()).collect();
    let step = json!({ "action": "send", "line": cycle, "expect": "done" });
    let scenario =
        json!({ "app": app, "ready": { "stdout": "ready" }, "iterations": 4, "timeout": 300, "steps": [step] });
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("scenario.yml");
    fs::write(&file, scenario.to_string()).unwrap();
    record(&["leak", file.to_str().unwrap()], code)
}

#[test]
fn leak_names_the_event_that_holds_a_view() {
    let record = played("event", 1);
    let [finding] = &record["findings"].as_array().unwrap()[..] else { panic!("{record}") };
    assert_eq!([&finding["type"], &finding["heldBy"]], ["Cycles.View", "static Cycles.Program.Changed"]);
}

#[test]
fn leak_finds_nothing_once_the_view_is_let_go() {
    assert_eq!(played("garbage", 0)["verdict"], "STEADY");
}

#[test]
fn run_refuses_an_allowlist_that_everyone_may_write() {
    let refusal = record(&["run", "--list", "--config", kit("shared-allowlist").to_str().unwrap()], 2).to_string();
    assert!(refusal.contains("writable by S-1-1-0") && refusal.contains("icacls"), "{refusal}");
}
