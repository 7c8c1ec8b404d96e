//! Running firsthand, and checking what every run must satisfy.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use firsthand_record::gate::{self, Found};
use firsthand_record::heap::{Census, Diff, Dups, Holders, Roots, Show, Suspects, Threads, Waste};
use firsthand_record::{Evidence, Record, State};
use firsthand_testbed::{App, DumpKind, Program, Sdk, example_source, source};
use jsonschema::Validator;
use serde_json::{Value, json};
use tempfile::TempDir;

pub(crate) const EXECUTABLE: &str = env!("CARGO_BIN_EXE_firsthand");

/// The record of an earlier run, which `--out` may replace.
pub(crate) const EARLIER_RECORD: &str = r#"{"schema": "firsthand-report/1", "note": "stale"}"#;

/// Something to ask about, with the .NET installation that firsthand may look in.
#[derive(Clone)]
pub(crate) struct Target {
    flags: Vec<OsString>,
    root: Option<PathBuf>,
}

impl Target {
    pub(crate) fn pid(pid: u32) -> Self {
        Self { flags: vec!["--pid".into(), pid.to_string().into()], root: None }
    }

    pub(crate) fn dump(file: &Path) -> Self {
        Self { flags: vec!["--dump".into(), file.into()], root: None }
    }

    pub(crate) fn installed(self, sdk: &Sdk) -> Self {
        Self { root: Some(sdk.root.clone()), ..self }
    }

    pub(crate) fn dac(mut self, path: &Path) -> Self {
        self.flags.extend(["--dac".into(), path.into()]);
        self
    }

    pub(crate) fn command(&self, question: &[&str]) -> Command {
        let mut command = firsthand(&["heap"]);
        command.args(question).args(&self.flags).envs(self.root.iter().map(|root| ("DOTNET_ROOT", root)));
        command
    }

    pub(crate) fn ask(&self, question: &[&str]) -> Answer {
        Answer::of(self.command(question).arg("--json"))
    }

    pub(crate) fn roots(&self, type_name: &str) -> Answer {
        self.ask(&["roots", "--type", type_name])
    }

    /// Checks the counts and the verdict, and that the reachable instances have this one path.
    pub(crate) fn assert_held(&self, name: &str, counts: [u64; 3], kind: &str, path: &str) {
        let answer = self.roots(name);
        let verdict = match counts {
            [0, ..] => "ABSENT",
            [.., 0] => "OBSERVED_ONLY",
            _ => "RETAINED",
        };
        assert_eq!((answer.counts(), answer.record["verdict"].as_str()), (counts, Some(verdict)), "{name}");
        let [retained] = &answer.record["retained"].as_array().unwrap()[..] else { panic!("{answer:#?}") };
        assert_eq!((&retained["type"], &retained["count"]), (&json!(name), &json!(counts[2])));
        let shapes = retained["roots"].as_array().unwrap().iter();
        let shapes = shapes.map(|shape| json!([shape["instances"], shape["kind"], references(&shape["path"])]));
        let expected = (counts[1] > 0).then(|| json!([counts[1], kind, path]));
        assert_eq!(shapes.collect::<Vec<_>>(), Vec::from_iter(expected), "{name}");
    }

    pub(crate) fn text(&self, question: &[&str]) -> String {
        String::from_utf8(self.command(question).output().unwrap().stdout).unwrap()
    }
}

/// A path without its types.
pub(crate) fn references(path: &Value) -> String {
    let hops = path.as_array().unwrap().iter().map(|hop| hop.as_str().unwrap().split(" -> ").next().unwrap());
    hops.collect::<Vec<_>>().join(" ")
}

/// Outside any workspace, and with none of the environment that could lead it to a .NET installation.
pub(crate) fn firsthand(arguments: &[&str]) -> Command {
    let mut command = Command::new(EXECUTABLE);
    command.args(arguments).env_clear().env("HOME", "/nonexistent").current_dir("/");
    command
}

#[derive(Debug)]
pub(crate) struct Answer {
    pub(crate) record: Value,
    pub(crate) stderr: String,
}

impl Answer {
    pub(crate) fn of(command: &mut Command) -> Self {
        Self::from(command.output().unwrap())
    }

    pub(crate) fn scope(&self) -> &Value {
        assert!(self.record["execution"]["scope"].is_object(), "{self:#?}");
        &self.record["execution"]["scope"]
    }

    pub(crate) fn state(&self) -> &str {
        self.record["execution"]["state"].as_str().unwrap()
    }

    /// The instances on the heap, the reachable ones, and the durably retained ones.
    pub(crate) fn counts(&self) -> [u64; 3] {
        ["instances_on_heap", "instances_reachable", "instances_durably_retained"]
            .map(|key| self.scope()[key].as_u64().unwrap())
    }

    /// Checks why nothing was evaluated, and that the user was told `says`.
    #[track_caller]
    pub(crate) fn assert_refused(&self, code: &str, stage: &str, says: &str) {
        let reason = &self.record["execution"]["reason"];
        let found = (self.state(), reason["code"].as_str(), reason["stage"].as_str().unwrap_or("none"));
        assert_eq!(found, ("not_evaluated", Some(code), stage), "{self:#?}");
        assert!(self.stderr.contains(says), "{says:?} is not in {}", self.stderr);
        assert_eq!(self.stderr.contains("ptrace"), code == "refused-attach", "{}", self.stderr);
    }
}

impl From<Output> for Answer {
    /// Every record fits its schema and reads back, and its state decides the exit code.
    fn from(output: Output) -> Self {
        static SCHEMAS: LazyLock<HashMap<&str, Validator>> = LazyLock::new(|| {
            let validator = |(name, schema): (&'static str, _)| {
                let schema = serde_json::to_value(schema).unwrap();
                (name.trim_start_matches("heap-"), jsonschema::validator_for(&schema).unwrap())
            };
            firsthand_record::schemas().into_iter().map(validator).collect()
        });
        fn state_of<E: Evidence>(record: &Value) -> State {
            serde_json::from_value::<Record<E>>(record.clone()).unwrap().state()
        }
        let stderr = String::from_utf8(output.stderr).unwrap();
        let record: Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("no record: {stderr}"));
        let named =
            record["schema"].as_str().unwrap().strip_prefix("firsthand-").and_then(|rest| rest.strip_suffix("/1"));
        let verb = named.or(record["execution"]["scope"]["verb"].as_str()).unwrap_or("roots");
        SCHEMAS[verb].validate(&record).unwrap();
        let state = match verb {
            "roots" => state_of::<Roots>(&record),
            "census" => state_of::<Census>(&record),
            "suspects" => state_of::<Suspects>(&record),
            "dups" => state_of::<Dups>(&record),
            "show" => state_of::<Show>(&record),
            "holders" => state_of::<Holders>(&record),
            "threads" => state_of::<Threads>(&record),
            "waste" => state_of::<Waste>(&record),
            "diff" => state_of::<Diff>(&record),
            "alive" => state_of::<Found<gate::Alive>>(&record),
            "explain" => state_of::<Found<gate::Explanation>>(&record),
            "history" => state_of::<Found<firsthand_record::history::Changes>>(&record),
            "undo" => state_of::<Found<firsthand_record::history::Undoing>>(&record),
            "init" => state_of::<Found<gate::Installation>>(&record),
            "lease" => state_of::<Found<gate::Leasing>>(&record),
            "log" => state_of::<Found<gate::Log>>(&record),
            "override" => state_of::<Found<gate::Override>>(&record),
            "verify" => state_of::<Found<firsthand_record::verify::Verification>>(&record),
            "accept" => state_of::<Found<firsthand_record::verify::Acceptance>>(&record),
            "doctor" => state_of::<Found<firsthand_record::doctor::Examination>>(&record),
            _ => state_of::<Found<gate::Status>>(&record),
        };
        assert_eq!(output.status.code(), Some(state.exit_code().into()), "{record}");
        if state.exit_code() == 2 {
            assert!(record.get("verdict").is_none() && record.get("retained").is_none(), "{record}");
            assert!(stderr.starts_with("error: ") && stderr.contains("\nhint: "), "{stderr}");
        } else {
            assert_eq!(stderr, "");
        }
        Self { record, stderr }
    }
}

pub(crate) fn sdk(major: u32) -> Sdk {
    Sdk::get(major).unwrap()
}

pub(crate) fn program(sdk: &Sdk, name: &str) -> Program {
    Program::build(sdk, &if name == "Shop" { example_source() } else { source(name) }).unwrap()
}

/// The example, which leaks 1,000 `Shop.CartView`s.
pub(crate) fn shop(sdk: &Sdk) -> App {
    App::start(&mut program(sdk, "Shop").command()).unwrap()
}

pub(crate) fn planted(sdk: &Sdk, settings: &[(&str, &str)]) -> App {
    let mut command = program(sdk, "Planted").command();
    let app = App::start(command.arg(program(sdk, "Plugin").assembly).envs(settings.iter().copied())).unwrap();
    app.await_idleness().unwrap();
    app
}

/// A dump in a folder that goes with it.
pub(crate) struct Dump {
    pub(crate) folder: TempDir,
    pub(crate) file: PathBuf,
}

impl Dump {
    pub(crate) fn of(app: &App, sdk: &Sdk, kind: DumpKind) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("heap dump.dmp");
        app.dump(sdk, kind, &file).unwrap();
        Self { folder, file }
    }

    /// Has one of the programs that take a path on their input write a dump there.
    pub(crate) fn written_by(app: &mut App, name: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join(name);
        app.exchange(file.to_str().unwrap()).unwrap();
        Self { folder, file }
    }

    /// The same dump with its bytes changed.
    pub(crate) fn altered(&self, change: impl FnOnce(Vec<u8>) -> Vec<u8>) -> Target {
        let copy = self.folder.path().join("altered");
        fs::write(&copy, change(fs::read(&self.file).unwrap())).unwrap();
        Target::dump(&copy)
    }

    pub(crate) fn target(&self) -> Target {
        Target::dump(&self.file)
    }
}

pub(crate) fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut encoder, bytes).unwrap();
    encoder.finish().unwrap()
}

pub(crate) fn seeded_numbers() -> impl FnMut() -> u64 {
    let mut state = 0x2545_f491_4f6c_dd1d_u64;
    move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        state.rotate_left(32)
    }
}

pub(crate) fn wait_until(what: &str, is_done: impl Fn() -> bool) {
    let started = Instant::now();
    while !is_done() {
        assert!(started.elapsed() < Duration::from_secs(30), "timed out until {what}");
        std::thread::yield_now();
    }
}

/// Declares a test for each runtime, which calls the function with its SDK.
macro_rules! on_every_runtime {
    ($($test:ident),*) => {$(
        mod $test {
            #[test]
            fn dotnet_8() {
                super::$test(&crate::support::sdk(8));
            }

            #[test]
            fn dotnet_9() {
                super::$test(&crate::support::sdk(9));
            }

            #[test]
            fn dotnet_10() {
                super::$test(&crate::support::sdk(10));
            }
        }
    )*};
}
pub(crate) use on_every_runtime;
