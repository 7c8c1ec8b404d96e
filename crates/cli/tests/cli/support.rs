//! Running firsthand, and checking what every run must satisfy.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use firsthand_record::Record;
use firsthand_record::heap::{Census, Roots};
use firsthand_testbed::{App, DumpKind, Program, Sdk, example_source, source, workspace};
use jsonschema::Validator;
use serde_json::Value;
use tempfile::TempDir;

pub(crate) const EXECUTABLE: &str = env!("CARGO_BIN_EXE_firsthand");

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

    pub(crate) fn text(&self, question: &[&str]) -> String {
        String::from_utf8(self.command(question).output().unwrap().stdout).unwrap()
    }
}

/// With none of the environment that could lead it to a .NET installation.
pub(crate) fn firsthand(arguments: &[&str]) -> Command {
    let mut command = Command::new(EXECUTABLE);
    command.args(arguments).env_clear().env("HOME", "/nonexistent");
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
        static SCHEMAS: LazyLock<[Validator; 2]> = LazyLock::new(|| {
            ["heap-roots", "heap-census"].map(|name| {
                let text = fs::read(workspace().join(format!("schemas/{name}.schema.json"))).unwrap();
                jsonschema::validator_for(&serde_json::from_slice(&text).unwrap()).unwrap()
            })
        });
        let stderr = String::from_utf8(output.stderr).unwrap();
        let record: Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("no record: {stderr}"));
        let is_census = record["execution"]["scope"]["verb"] == "census";
        SCHEMAS[usize::from(is_census)].validate(&record).unwrap();
        let state = match is_census {
            true => serde_json::from_value::<Record<Census>>(record.clone()).unwrap().state(),
            false => serde_json::from_value::<Record<Roots>>(record.clone()).unwrap().state(),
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
    App::start(command.arg(program(sdk, "Plugin").assembly).envs(settings.iter().copied())).unwrap()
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

    pub(crate) fn target(&self) -> Target {
        Target::dump(&self.file)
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
