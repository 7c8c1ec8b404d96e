//! A stand-in for an agent and its host, which asks the hook, really makes the call, and tells of its end.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};

use super::{COMMIT, Repo, Said, answer_of};

#[derive(Clone)]
pub(super) struct Agent<'a> {
    repo: &'a Repo,
    /// The conversation, with a subagent after a `/`.
    pub(super) name: String,
    pub(super) folder: PathBuf,
}

/// A call that the hook has been asked about.
pub(super) struct Begun {
    event: Value,
    pub(super) said: Said,
}

/// A command that the gate cannot see into. `script` has no single quote or brace.
pub(super) fn hidden(script: &str) -> String {
    format!("perl -e 'system(q{{{script}}})'")
}

impl Repo {
    /// With the gate's files committed, `.env` and `build` ignored, and a name to commit under.
    pub(super) fn gated() -> Self {
        let repo = Self::new();
        repo.put(".gitignore", ".env\nbuild\n");
        let identity = "git config user.name Test && git config user.email test@example.invalid";
        assert_eq!(
            repo.bash(&format!(
                "{identity} && git branch -M main && git branch old && firsthand init && git add . && {COMMIT}"
            )),
            Some(0)
        );
        repo
    }

    pub(super) fn agent(&self, name: &str) -> Agent<'_> {
        Agent { repo: self, name: name.to_owned(), folder: self.root.clone() }
    }

    /// The newest first.
    pub(super) fn changes(&self) -> Vec<Value> {
        self.ask("history --last 10000").record["changes"].as_array().unwrap().clone()
    }

    /// Each change as its holder, with `?` if that is uncertain, and its paths.
    pub(super) fn summary(&self) -> Vec<String> {
        let line = |change: &Value| {
            let paths: Vec<_> = change["paths"].as_array().unwrap().iter().filter_map(Value::as_str).collect();
            let doubt = if change["uncertain"] == true { "?" } else { "" };
            format!("{}{doubt} {}", change["holder"].as_str().unwrap_or_default(), paths.join(" "))
        };
        self.changes().iter().map(line).collect()
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.root.join(name).symlink_metadata().is_ok()
    }
}

impl Said {
    /// The arguments of the `firsthand undo` that it names.
    #[track_caller]
    pub(super) fn undo_line(&self) -> String {
        let Self::Warn(text) = self else { panic!("{self:?}") };
        format!("undo {}", text.split("`firsthand undo ").nth(1).and_then(|rest| rest.split('`').next()).expect(text))
    }
}

impl Agent<'_> {
    pub(super) fn at(self, folder: &str) -> Self {
        Self { folder: self.repo.root.join(folder).canonicalize().unwrap(), ..self }
    }

    pub(super) fn answer(&self, phase: &str, mut event: Value) -> Value {
        let (session, subagent) =
            self.name.split_once('/').map_or((&*self.name, None), |(session, id)| (session, Some(id)));
        (event["cwd"], event["agent_id"]) = (json!(self.folder), json!(subagent));
        answer_of(&mut self.repo.hook(phase), &self.repo.event(session, event))
    }

    pub(super) fn send(&self, phase: &str, event: Value) -> Said {
        Said::of(&self.answer(phase, event))
    }

    pub(super) fn stop(&self) -> Said {
        self.send("stop", json!({}))
    }

    pub(super) fn begin(&self, tool: &str, input: Value) -> Begun {
        static CALLS: AtomicU64 = AtomicU64::new(0);
        let event = json!({ "tool_name": tool, "tool_input": input, "tool_use_id": CALLS.fetch_add(1, Ordering::Relaxed).to_string() });
        Begun { said: self.send("pre", event.clone()), event }
    }

    pub(super) fn begin_shell(&self, command: &str) -> Begun {
        self.begin("Bash", json!({ "command": command }))
    }

    pub(super) fn end_with_answer(&self, call: &Begun) -> Value {
        let mut event = call.event.clone();
        // Equal results would be taken for going round in circles.
        event["tool_response"] = json!({ "stdout": format!("step{}", event["tool_use_id"]) });
        self.answer("post", event)
    }

    /// What was said before and after the call.
    pub(super) fn end(&self, call: Begun) -> Said {
        match (Said::of(&self.end_with_answer(&call)), call.said) {
            (Said::Warn(after), Said::Warn(before)) => Said::Warn(format!("{before}\n{after}")),
            (Said::Nothing, said) | (said, _) => said,
        }
    }

    fn call(&self, tool: &str, input: Value, act: impl FnOnce()) -> Said {
        let call = self.begin(tool, input);
        if matches!(call.said, Said::Deny(_)) {
            return call.said;
        }
        act();
        self.end(call)
    }

    pub(super) fn execute(&self, command: &str) -> Option<i32> {
        self.repo
            .within(Command::new("bash"))
            .args(["-c", command])
            .current_dir(&self.folder)
            .output()
            .unwrap()
            .status
            .code()
    }

    pub(super) fn shell(&self, command: &str) -> Said {
        self.call("Bash", json!({ "command": command }), || _ = self.execute(command))
    }

    pub(super) fn script(&self, script: &str) -> Said {
        self.shell(&hidden(script))
    }

    pub(super) fn read(&self, name: &str) -> Said {
        self.call("Read", json!({ "file_path": self.folder.join(name) }), || {})
    }

    pub(super) fn write(&self, name: &str, text: &str) -> Said {
        let path = self.folder.join(name);
        self.call("Write", json!({ "file_path": path, "content": text }), || fs::write(&path, text).unwrap())
    }

    pub(super) fn edit(&self, name: &str, old: &str, new: &str) -> Said {
        let path = self.folder.join(name);
        let act = || fs::write(&path, fs::read_to_string(&path).unwrap().replace(old, new)).unwrap();
        self.call("Edit", json!({ "file_path": path, "old_string": old, "new_string": new }), act)
    }
}
