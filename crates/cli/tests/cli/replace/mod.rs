//! `firsthand replace`. Its rules are tested in its library, and the executable here.

mod command;
mod out;
mod race;
mod traced;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};
use std::sync::LazyLock;

use firsthand_replace::adapter::{Adapter, Native, Writers};
use firsthand_replace::{Replacement, digest};
use firsthand_testbed::workspace;
use jsonschema::Validator;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{firsthand, wait_until};

const TARGET: &str = "src/app.txt";
const OLD: &str = "former secret\n";
const NEW: &str = "\u{feff}the latest\r\nsecre\u{301}t";
const CONFIG: &str =
    "[replace]\nallow = [\"src/**\"]\nmax_bytes = 1000\n[replace.targets.app]\npath = \"src/app.txt\"\n";

/// A workspace with a target, its new content in `new`, and an effect for the two.
struct Project {
    root: TempDir,
}

impl Project {
    fn new() -> Self {
        let project = Self { root: tempfile::tempdir().unwrap() };
        fs::create_dir(project.at("src")).unwrap();
        let effect = json!({
            "schema": "triagecore.mediated_file_effect.v1", "operation": "replace",
            "target_file_id": "app", "canonical_relpath": TARGET,
            "expected_pre_digest": digest(OLD.as_bytes()), "expected_post_digest": digest(NEW.as_bytes()),
            "content_size_bytes": NEW.len(), "declared_context_digest": digest(b""),
            "broker_connection_id": "connection-1", "client_request_id": "request-1",
        });
        for (path, text) in
            [("firsthand.toml", CONFIG), (TARGET, OLD), ("new", NEW), ("effect.json", &effect.to_string())]
        {
            project.put(path, text);
        }
        project
    }

    fn at(&self, path: &str) -> PathBuf {
        self.root.path().join(path)
    }

    fn put(&self, path: &str, text: &str) {
        fs::write(self.at(path), text).unwrap();
        // A process that another test is starting has our descriptors until it runs its program.
        let files = Native::beneath(self.root.path()).unwrap();
        let file = fs::File::open(self.at(path)).unwrap();
        wait_until("nobody has it open", || files.writers(&file).unwrap() != Writers::Present);
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.at(path)).unwrap()
    }

    /// The paths of the hidden files beside the target.
    fn litter(&self) -> Vec<String> {
        let names =
            fs::read_dir(self.at("src")).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
        names.filter(|name| name.starts_with('.')).map(|name| format!("src/{name}")).collect()
    }

    /// In `line`, `OLD` stands for the target's digest and `ROOT` for the workspace.
    fn command(&self, line: &str) -> Command {
        let (old, root) = (digest(OLD.as_bytes()).to_string(), self.root.path().to_str().unwrap());
        let mut command = firsthand(&["replace"]);
        command.args(line.split_whitespace().map(|word| word.replace("OLD", &old).replace("ROOT", root)));
        command.current_dir(&self.root);
        command
    }

    fn ask(&self, line: &str) -> Reply {
        self.reply(self.command(line).arg("--json").output().unwrap())
    }

    /// Every record fits its schema and decides the exit code, and nothing printed has content or an absolute path.
    fn reply(&self, output: Output) -> Reply {
        static SCHEMA: LazyLock<Validator> = LazyLock::new(|| {
            let text = fs::read(workspace().join("schemas/replace.schema.json")).unwrap();
            jsonschema::validator_for(&serde_json::from_slice(&text).unwrap()).unwrap()
        });
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        let root = self.root.path().file_name().unwrap().to_str().unwrap();
        assert!(
            [&stdout, &stderr].iter().all(|text| !text.contains("secre") && !text.contains(root)),
            "{stdout}{stderr}"
        );
        let record: Value = serde_json::from_str(&stdout).unwrap_or_else(|_| panic!("no record: {stderr}"));
        SCHEMA.validate(&record).unwrap();
        let exit_code = output.status.code().unwrap();
        if record.get("outcome").is_some() {
            assert_eq!(
                exit_code,
                i32::from(serde_json::from_value::<Replacement>(record.clone()).unwrap().exit_code())
            );
        }
        assert_eq!(stderr.starts_with("error: ") && stderr.contains("\nhint: "), exit_code > 1, "{stderr}");
        Reply { record, stderr, exit_code }
    }

    #[track_caller]
    fn assert_untouched(&self) {
        assert_eq!((self.read(TARGET), self.litter()), (OLD.to_owned(), vec![]));
    }
}

#[derive(Debug)]
struct Reply {
    record: Value,
    stderr: String,
    exit_code: i32,
}

impl Reply {
    #[track_caller]
    fn assert_refused(&self, reason: &str, says: &str) {
        let found = json!([self.record["outcome"], self.record["reason_code"], self.exit_code]);
        assert_eq!(found, json!(["not_attempted", reason, 2]), "{self:#?}");
        assert!(self.stderr.contains(says), "{says:?} is not in {}", self.stderr);
    }
}
