//! A scratch project with an allowlist, and what every run in it must satisfy.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::LazyLock;

use firsthand_record::run::RunRecord;
use jsonschema::Validator;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use crate::support::{firsthand, wait_until};

pub(super) const PATH: &str = "/usr/bin:/bin";
/// A script that says that it has begun, and goes on when it is released.
pub(super) const PAUSE: &str = "echo $$ >paused; read line <gate";

pub(super) struct Project {
    pub(super) root: PathBuf,
    _folder: TempDir,
}

/// An allowlist's entry, with these keys added or changed.
pub(super) fn entry(argv: &[&str], changes: Value) -> Value {
    let mut entry = json!({ "argv": argv, "timeout_seconds": 90, "max_output_bytes": 1 << 16 });
    entry.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    entry
}

impl Project {
    /// Its one command has the id `check`.
    pub(super) fn of(argv: &[&str], changes: Value) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let project = Self { root: folder.path().canonicalize().unwrap(), _folder: folder };
        project.write("firsthand.toml", "[run]\nallowlist = \"commands.json\"\n");
        project.allow(json!({ "check": entry(argv, changes) }));
        project.shell("mkfifo gate");
        project
    }

    pub(super) fn script(script: &str) -> Self {
        Self::of(&["sh", "-c", script], json!({}))
    }

    /// Its command leaves a file that [`Self::assert_refused`] looks for.
    pub(super) fn guarded() -> Self {
        Self::script("echo ran >>ran")
    }

    pub(super) fn allow(&self, commands: Value) {
        self.write("commands.json", json!({ "version": 1, "commands": commands }).to_string());
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    pub(super) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
        fs::set_permissions(self.path(name), Permissions::from_mode(0o644)).unwrap();
    }

    pub(super) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub(super) fn names_in(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub(super) fn shell(&self, script: &str) {
        assert!(Command::new("sh").args(["-ec", script]).current_dir(&self.root).status().unwrap().success());
    }

    pub(super) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = firsthand(&["run"]);
        command.args(arguments).env("PATH", PATH).current_dir(&self.root);
        command
    }

    /// The long form, in which a later flag overrides these.
    pub(super) fn long(&self, more: &[&str]) -> Command {
        let mut command = self.command(&["--config", "commands.json", "--command-id", "check", "--claim", "It works"]);
        command.args(["--environment-label", "test", "--artifact-dir", "artifacts", "--run-id", "one"]);
        command.arg("--cwd").arg(&self.root).args(more);
        command
    }

    pub(super) fn run(&self) -> Run {
        Run::of(&mut self.long(&[]))
    }

    /// The numbers that the command writes to a file as one line, once it has.
    pub(super) fn pids(&self, name: &str) -> Vec<u32> {
        wait_until("the command has begun", || fs::read(self.path(name)).is_ok_and(|line| line.ends_with(b"\n")));
        self.read(name).split_whitespace().map(|pid| pid.parse().unwrap()).collect()
    }

    /// Starts a command that has [`PAUSE`], and waits until it is there.
    pub(super) fn paused(&self, command: &mut Command) -> Child {
        let runner = spawn(command);
        self.pids("paused");
        runner
    }

    pub(super) fn release(&self) {
        fs::write(self.path("gate"), "\n").unwrap();
    }

    /// One line names the cause and a next step, nothing ran, and nothing was created.
    #[track_caller]
    pub(super) fn assert_refused(&self, command: &mut Command, says: &str) {
        let before = self.names_in(".");
        let output = command.output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert_eq!(
            (output.status.code(), &output.stdout[..], stderr.lines().count()),
            (Some(2), &b""[..], 1),
            "{stderr}"
        );
        let refusal: Value = serde_json::from_str(&stderr).unwrap();
        let error = refusal["error"].as_str().unwrap();
        assert!(error.contains(says) && error.contains("; "), "{says:?} is not in {error:?}");
        assert!(stderr.ends_with(", \"status\": \"refused\"}\n") && !stderr.contains("s3cret"), "{stderr}");
        assert_eq!(self.names_in("."), before);
    }
}

/// The same command, started by another program that takes it as its last arguments.
pub(super) fn under(wrapper: &[&str], inner: &Command) -> Command {
    let mut command = Command::new(wrapper[0]);
    command.args(&wrapper[1..]).arg(inner.get_program()).args(inner.get_args());
    command.env_clear().env("PATH", PATH).current_dir(inner.get_current_dir().unwrap());
    command
}

pub(super) fn spawn(command: &mut Command) -> Child {
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// A negative number is a process group.
pub(super) fn signal(name: &str, target: impl ToString) {
    let status = Command::new("sh").args(["-c", "kill -s $0 -- $1", name, &target.to_string()]).status();
    assert!(status.unwrap().success());
}

/// The fields of `/proc/PID/stat` from the state on.
fn stat(pid: u32) -> Option<Vec<String>> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    Some(stat.rsplit_once(") ")?.1.split(' ').map(str::to_owned).collect())
}

pub(super) fn is_running(pid: u32) -> bool {
    stat(pid).is_some_and(|fields| !["Z", "X"].contains(&&*fields[0]))
}

pub(super) fn parent_of(pid: u32) -> u32 {
    stat(pid).unwrap()[1].parse().unwrap()
}

pub(super) fn mode(path: impl AsRef<Path>) -> u32 {
    fs::symlink_metadata(path).unwrap().permissions().mode() & 0o7777
}

/// It fits its schema, and reads back as it was.
#[track_caller]
pub(super) fn record(json: impl AsRef<[u8]>) -> Value {
    static SCHEMA: LazyLock<Validator> = LazyLock::new(|| {
        let text = fs::read(firsthand_testbed::workspace().join("schemas/run.schema.json")).unwrap();
        jsonschema::validator_for(&serde_json::from_slice(&text).unwrap()).unwrap()
    });
    let record: Value = serde_json::from_slice(json.as_ref()).unwrap();
    SCHEMA.validate(&record).unwrap();
    assert_eq!(json!(serde_json::from_value::<RunRecord>(record.clone()).unwrap()), record);
    record
}

/// A run of the long form whose evidence was kept.
#[derive(Debug)]
pub(super) struct Run {
    pub(super) record: Value,
    pub(super) stdout: Vec<u8>,
    pub(super) stderr: Vec<u8>,
}

impl Run {
    #[track_caller]
    pub(super) fn of(command: &mut Command) -> Self {
        Self::checked(command.output().unwrap())
    }

    #[track_caller]
    pub(super) fn finished(runner: Child) -> Self {
        Self::checked(runner.wait_with_output().unwrap())
    }

    /// The one line printed is the report on disk, and agrees with the exit code and the private files beside it.
    #[track_caller]
    pub(super) fn checked(output: Output) -> Self {
        assert_eq!(String::from_utf8_lossy(&output.stderr), "");
        let printed = record(&output.stdout);
        let is_long_form = printed["environment"]["label"] != "workspace";
        assert!(
            output.stdout.strip_suffix(b"\n").unwrap().iter().all(|byte| !is_long_form || (b' '..=b'~').contains(byte))
        );
        let pointers = &printed["artifact_output_pointers"];
        let [report, stdout, stderr, config] = ["report", "stdout", "stderr", "config"].map(|name| {
            let path = Path::new(pointers[name].as_str().unwrap());
            assert!(path.is_absolute() && (name == "config" || mode(path) == 0o600), "{path:?}");
            fs::read(path).unwrap()
        });
        assert_eq!(record(report), printed);
        for (name, bytes) in [("stdout", &stdout), ("stderr", &stderr), ("config", &config)] {
            assert_eq!(pointers[format!("{name}_sha256")], format!("{:x}", Sha256::digest(bytes)));
        }
        let (seen, evidence) = (&printed["observations"], &printed["verdict_ready_evidence"]);
        assert_eq!([&seen["stdout_bytes"], &seen["stderr_bytes"]], [stdout.len(), stderr.len()]);
        assert_eq!(
            [&evidence["stdout_observed"], &evidence["stderr_observed"]],
            [!stdout.is_empty(), !stderr.is_empty()]
        );
        assert_eq!([&seen["exit_code"], &evidence["process_exit_code"]], [output.status.code().unwrap(); 2]);
        assert_eq!(seen["termination_reason"], evidence["termination_reason"]);
        Self { record: printed, stdout, stderr }
    }

    pub(super) fn seen(&self, key: &str) -> &Value {
        &self.record["observations"][key]
    }

    /// The exit code, the reason and the state, such as `0 completed clean`.
    pub(super) fn outcome(&self) -> String {
        let (reason, state) = (self.seen("termination_reason"), &self.record["execution"]["state"]);
        format!("{} {reason} {state}", self.seen("exit_code")).replace('"', "")
    }

    pub(super) fn cleanup(&self) -> &str {
        self.record["cleanup_status"].as_str().unwrap_or("null")
    }

    pub(super) fn has_limitation(&self, words: &str) -> bool {
        self.record["limitations"].as_array().unwrap().iter().any(|text| text.as_str().unwrap().contains(words))
    }

    pub(super) fn text(&self) -> &str {
        str::from_utf8(&self.stdout).unwrap()
    }
}
