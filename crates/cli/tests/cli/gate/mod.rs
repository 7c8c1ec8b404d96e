//! The gate, as hosts and people call it, in scratch repositories with a home of their own.

mod adoption;
mod advice;
mod agent;
mod commands;
mod dialects;
mod doctor;
mod done;
mod faults;
mod history;
mod hosts;
mod init;
mod leases;
mod lost_results;
mod mcp;
mod ownership;
mod protection;
mod requiring;
mod right_tree;
mod servers;
mod simulation;
mod store;
mod tree;
mod verify;
mod weakening;
mod worktrees;

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Answer, firsthand};

const HOOK: &str = env!("CARGO_BIN_EXE_firsthand-hook");
const COMMIT: &str = "git -c user.name=Test -c user.email=test@example.invalid commit -qm step";

struct Repo {
    _folder: TempDir,
    root: PathBuf,
    home: PathBuf,
}

#[derive(Debug, PartialEq)]
enum Said {
    Nothing,
    Warn(String),
    Deny(String),
}

impl Said {
    #[track_caller]
    fn denies(&self, parts: &[&str]) {
        assert!(matches!(self, Self::Deny(text) if parts.iter().all(|part| text.contains(part))), "{self:?}");
    }

    #[track_caller]
    fn warns(&self, parts: &[&str]) {
        assert!(matches!(self, Self::Warn(text) if parts.iter().all(|part| text.contains(part))), "{self:?}");
    }

    #[track_caller]
    fn is_silent(&self) {
        assert_eq!(*self, Self::Nothing);
    }

    fn of(answer: &Value) -> Self {
        let text = |key| answer["hookSpecificOutput"][key].as_str().map(str::to_owned);
        let warning = text("additionalContext").or(answer["systemMessage"].as_str().map(str::to_owned));
        assert!(
            answer.is_null() || warning.is_some() || text("permissionDecision").as_deref() == Some("deny"),
            "{answer}"
        );
        text("permissionDecisionReason").map(Self::Deny).or(warning.map(Self::Warn)).unwrap_or(Self::Nothing)
    }
}

fn start(command: &mut Command, input: &[u8]) -> Child {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    child
}

/// A hook always exits 0, with nothing on standard error, and prints nothing or one JSON value.
fn answer_of(command: &mut Command, event: &[u8]) -> Value {
    let output = start(command, event).wait_with_output().unwrap();
    assert_eq!((output.status.code(), String::from_utf8_lossy(&output.stderr)), (Some(0), "".into()));
    if output.stdout.is_empty() { Value::Null } else { serde_json::from_slice(&output.stdout).unwrap() }
}

impl Repo {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let [root, home] = ["shop", "home"].map(|name| folder.path().canonicalize().unwrap().join(name));
        let repo = Self { _folder: folder, root, home };
        fs::create_dir(&repo.home).unwrap();
        ["src/api/users.py", "src/ui/app.js", "README.md"].iter().for_each(|name| repo.put(name, "text\n"));
        repo.bash(&format!("git init -q && git add . && {COMMIT}"));
        repo
    }

    fn put(&self, name: &str, text: &str) {
        let path = self.root.join(name);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text)).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.root.join(name)).unwrap()
    }

    fn within(&self, mut command: Command) -> Command {
        let path = format!("{}:{}", PathBuf::from(HOOK).parent().unwrap().display(), std::env::var("PATH").unwrap());
        command.env_clear().env("HOME", &self.home).env("PATH", path).current_dir(&self.root);
        command
    }

    fn bash(&self, script: &str) -> Option<i32> {
        self.within(Command::new("bash")).args(["-c", script]).output().unwrap().status.code()
    }

    fn command(&self, line: &str) -> Command {
        self.within(firsthand(&line.split(' ').collect::<Vec<_>>()))
    }

    fn ask(&self, line: &str) -> Answer {
        Answer::of(self.command(line).arg("--json"))
    }

    fn text(&self, line: &str) -> String {
        String::from_utf8(self.command(line).output().unwrap().stdout).unwrap()
    }

    fn lease(&self, holder: &str, rest: &str) -> bool {
        self.ask(&format!("lease acquire --holder {holder} {rest}")).state() == "clean"
    }

    fn hook(&self, line: &str) -> Command {
        let mut command = self.within(Command::new(HOOK));
        command.args(line.split(' '));
        command
    }

    fn event(&self, who: &str, mut event: Value) -> Vec<u8> {
        event.as_object_mut().unwrap().entry("cwd").or_insert(json!(self.root));
        event["session_id"] = who.into();
        event.to_string().into_bytes()
    }

    fn send(&self, phase: &str, who: &str, event: Value) -> Said {
        Said::of(&answer_of(&mut self.hook(phase), &self.event(who, event)))
    }

    fn pre(&self, who: &str, tool: &str, input: Value) -> Said {
        self.send("pre", who, json!({ "tool_name": tool, "tool_input": input }))
    }

    fn post(&self, who: &str, tool: &str, input: Value, result: Value) -> Said {
        self.send("post", who, json!({ "tool_name": tool, "tool_input": input, "tool_response": result }))
    }

    fn write(&self, who: &str, name: &str) -> Said {
        self.pre(who, "Write", json!({ "file_path": self.root.join(name), "content": "new" }))
    }

    fn shell(&self, who: &str, command: &str) -> Said {
        self.pre(who, "Bash", json!({ "command": command }))
    }

    /// As a host would: ask, run, and tell. Returns the exit code and what was said afterwards.
    fn run(&self, who: &str, command: &str) -> (Option<i32>, Said) {
        assert!(!matches!(self.shell(who, command), Said::Deny(_)), "{command}");
        (self.bash(command), self.post(who, "Bash", json!({ "command": command }), json!({ "stdout": "" })))
    }
}

/// A process that lives until it is dropped.
struct Idle(Child);

impl Idle {
    fn start() -> Self {
        Self(Command::new("cat").stdin(Stdio::piped()).spawn().unwrap())
    }
}

impl Drop for Idle {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
