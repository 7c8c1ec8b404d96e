//! `firsthand leak`.

mod corpus;
mod examples;
mod faults;
mod metrics;
mod node;
mod pages;
mod planted;
mod scenarios;
mod steps;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use firsthand_record::leak::{Deed, Finding, Leaks, Site};
use firsthand_record::{Failure, Record};
use firsthand_testbed::tool;
use jsonschema::Validator;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::firsthand;

/// Seconds. A loaded machine can be very slow, and no test waits this out.
const PATIENCE: u32 = 300;

/// A folder with a scenario in it, and the run's own folder for temporary files.
struct Play {
    folder: TempDir,
    scratch: TempDir,
    variables: Vec<(String, String)>,
}

impl Play {
    fn of(yaml: impl AsRef<[u8]>) -> Self {
        let [folder, scratch] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        fs::write(folder.path().join("scenario.yml"), yaml).unwrap();
        Self { folder, scratch, variables: Vec::new() }
    }

    /// `keys` replace the defaults, which start `program` and make a short run of it.
    fn with_app(program: &Command, keys: Value) -> Self {
        let text = |word: &std::ffi::OsStr| word.to_str().unwrap().to_owned();
        let app: Vec<_> = [program.get_program()].into_iter().chain(program.get_args()).map(text).collect();
        let mut scenario = json!({ "app": app, "ready": { "stdout": "ready" }, "iterations": 4, "timeout": PATIENCE });
        scenario.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
        let variables = program.get_envs().filter_map(|(name, value)| Some((text(name), text(value?)))).collect();
        Self { variables, ..Self::of(scenario.to_string()) }
    }

    fn with_script(script: &str, keys: Value) -> Self {
        Self::with_app(Command::new(tool("node", "nodejs").unwrap()).arg("app.js"), keys).and_file("app.js", script)
    }

    fn and_file(self, name: &str, content: &str) -> Self {
        fs::write(self.file(name), content).unwrap();
        self
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn command(&self) -> Command {
        let mut command = leak(Path::new("scenario.yml"), self.scratch.path());
        command.current_dir(self.folder.path()).envs(self.variables.iter().cloned());
        command
    }

    fn outcome(&self) -> Result<Leaks, Failure> {
        let outcome = outcome(self.command().arg("--json").output().unwrap());
        self.assert_nothing_left();
        outcome
    }

    fn leaks(&self) -> Leaks {
        self.outcome().unwrap()
    }

    #[track_caller]
    fn assert_fails(&self, says: &str) -> Failure {
        let failure = self.outcome().unwrap_err();
        assert!(failure.detail().contains(says), "{says:?} is not in {failure:#?}");
        failure
    }

    /// All that a run starts begins in the scenario's folder.
    fn assert_nothing_left(&self) {
        let folder = fs::canonicalize(self.folder.path()).unwrap();
        let processes = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
        let left = processes.filter(|process| fs::read_link(process.join("cwd")).is_ok_and(|cwd| cwd == folder));
        assert_eq!(left.collect::<Vec<_>>(), [] as [PathBuf; 0]);
        assert_eq!(fs::read_dir(self.scratch.path()).unwrap().flatten().map(|file| file.path()).next(), None);
    }
}

fn leak(scenario: &Path, scratch: &Path) -> Command {
    let mut command = firsthand(&["leak"]);
    command.arg(scenario).env("PATH", std::env::var_os("PATH").unwrap()).env("TMPDIR", scratch);
    command
}

/// Every record fits its schema and reads back, and its state decides the exit code.
fn outcome(output: Output) -> Result<Leaks, Failure> {
    static SCHEMA: LazyLock<Validator> = LazyLock::new(|| {
        let (_, schema) = firsthand_record::schemas().into_iter().find(|(name, _)| *name == "leak").unwrap();
        jsonschema::validator_for(schema.as_value()).unwrap()
    });
    let stderr = String::from_utf8(output.stderr).unwrap();
    let json: Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("no record: {stderr}"));
    SCHEMA.validate(&json).unwrap();
    let record: Record<Leaks> = serde_json::from_value(json).unwrap();
    assert_eq!(output.status.code(), Some(record.state().exit_code().into()));
    match &record.outcome {
        Ok(_) => assert_eq!(stderr, ""),
        Err(_) => assert!(stderr.starts_with("error: ") && stderr.contains("\nhint: "), "{stderr}"),
    }
    record.outcome
}

/// Checks that there is exactly one finding, and its type, holder and rule.
#[track_caller]
fn the_leak(leaks: &Leaks, expected: [&str; 3]) -> Finding {
    let [finding] = &leaks.findings[..] else { panic!("{leaks:#?}") };
    let found = [&*finding.type_name, finding.held_by.as_deref().unwrap(), &finding.rule];
    assert_eq!((found, finding.leaked), (expected, true), "{finding:#?}");
    let (rounds, series) = (leaks.scope.rounds, &finding.series);
    let looks = &leaks.scope.measured_after;
    assert_eq!((series[0], series.last(), series.len()), (finding.baseline, Some(&finding.last), looks.len()));
    assert_eq!((looks[0], looks.last()), (0, Some(&rounds)));
    assert!((finding.growth_per_iteration * f64::from(rounds) - (finding.last - finding.baseline) as f64).abs() < 1e-6);
    finding.clone()
}

/// Each of a finding's statements, as what it does and the text of its line.
fn statements(finding: &Finding, folder: &Path) -> Vec<(Deed, String)> {
    let text = |Site { does, location }: &Site| {
        let source = fs::read_to_string(folder.join(&location.file)).unwrap();
        (*does, source.lines().nth(location.line as usize - 1).unwrap().trim().to_owned())
    };
    finding.sites.iter().map(text).collect()
}

fn send(line: &str) -> Value {
    json!({ "action": "send", "line": line, "expect": "done" })
}
