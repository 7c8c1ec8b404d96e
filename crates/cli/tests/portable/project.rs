//! A throwaway repository, with a home and an installation of its own.

use std::env::consts::EXE_SUFFIX;
use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use firsthand_sys::files::create_private_folder;
use firsthand_sys::paths::real;
use serde_json::{Value, json};
use tempfile::TempDir;

const FIRSTHAND: &str = env!("CARGO_BIN_EXE_firsthand");
const HOOK: &str = env!("CARGO_BIN_EXE_firsthand-hook");

/// With a drive's letter even under Wine, where cargo gives none.
pub(crate) fn firsthand() -> PathBuf {
    real(FIRSTHAND).unwrap()
}

pub(crate) struct Project {
    pub(crate) root: PathBuf,
    pub(crate) home: PathBuf,
    _folder: TempDir,
}

impl Project {
    pub(crate) fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let [root, home] = ["My Shop", "home"].map(|name| real(folder.path()).unwrap().join(name));
        [&root, &home].iter().for_each(|folder| create_private_folder(folder).unwrap());
        let project = Self { root, home, _folder: folder };
        project.git(&["init", "-q"]);
        for file in ["src/api/users.py", "src/ui/app.js", "firsthand.toml"] {
            project.write(file, "");
        }
        project
    }

    /// Alice holds `src/api`.
    pub(crate) fn leased() -> Self {
        let project = Self::new();
        project.record(&["lease", "acquire", "src/api", "--holder", "alice"], 0);
        project
    }

    pub(crate) fn write(&self, file: &str, text: &str) {
        let path = self.root.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub(crate) fn read(&self, file: &str) -> String {
        fs::read_to_string(self.root.join(file)).unwrap()
    }

    pub(crate) fn git(&self, arguments: &[&str]) {
        firsthand_testbed::run(self.command("git").args(arguments)).unwrap();
    }

    pub(crate) fn command(&self, program: impl Into<PathBuf>) -> Command {
        let mut command = Command::new(program.into());
        for variable in ["FIRSTHAND_HOLDER", "CLAUDE_PROJECT_DIR", "HOME", "USERPROFILE"] {
            command.env_remove(variable);
        }
        command.current_dir(&self.root).env(if cfg!(windows) { "USERPROFILE" } else { "HOME" }, &self.home);
        command
    }

    /// Copies both executables to a folder in the home, and gives the path of `firsthand`.
    pub(crate) fn install(&self, folder: &str) -> PathBuf {
        let place = |name| self.home.join(folder).join(format!("{name}{EXE_SUFFIX}"));
        fs::create_dir(self.home.join(folder)).unwrap();
        for (built, name) in [(FIRSTHAND, "firsthand"), (HOOK, "firsthand-hook")] {
            fs::hard_link(built, place(name)).or_else(|_| fs::copy(built, place(name)).map(drop)).unwrap();
        }
        place("firsthand")
    }

    #[track_caller]
    pub(crate) fn record(&self, arguments: &[&str], code: i32) -> Value {
        record(self.command(firsthand()).args(arguments), code)
    }

    /// Bob's call.
    pub(crate) fn event(&self, tool: &str, input: Value) -> Value {
        json!({ "session_id": "bob", "cwd": self.root, "tool_name": tool, "tool_input": input })
    }

    /// What the hook prints.
    pub(crate) fn hook(&self, phase: &str, host: &str, event: &Value) -> String {
        answer(self.command(real(HOOK).unwrap()).args([phase, "--host", host]), event)
    }

    pub(crate) fn on_write(&self, path: &str) -> String {
        self.hook("pre", "claude", &self.event("Write", json!({ "file_path": path })))
    }

    pub(crate) fn on_bash(&self, command: &str) -> String {
        self.hook("pre", "claude", &self.event("Bash", json!({ "command": command })))
    }
}

#[track_caller]
pub(crate) fn record(command: &mut Command, code: i32) -> Value {
    let output = command.arg("--json").output().unwrap();
    assert_eq!(output.status.code(), Some(code), "{}", shown(&output));
    serde_json::from_slice(&output.stdout).unwrap()
}

pub(crate) fn answer(hook: &mut Command, event: &Value) -> String {
    let mut hook = hook.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    hook.stdin.take().unwrap().write_all(event.to_string().as_bytes()).unwrap();
    let output = hook.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{}", shown(&output));
    String::from_utf8(output.stdout).unwrap()
}

fn shown(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
}

#[track_caller]
pub(crate) fn assert_denied(answer: &str, because: &str, call: &str) {
    assert!(answer.contains(r#""deny""#) && answer.contains(because), "{call}: {answer:?}");
}
