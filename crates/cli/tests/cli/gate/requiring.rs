//! Repositories that require evidence.

use std::fs;

use firsthand_testbed::{tool, workspace};
use serde_json::{Value, json};

use super::{COMMIT, Repo};

impl Repo {
    /// One whose command `tests` is that script.
    pub(super) fn requiring(script: &str) -> Self {
        let repo = Self::new();
        let entry =
            |script| json!({ "argv": ["sh", "-c", script], "timeout_seconds": 300, "max_output_bytes": 1 << 20 });
        let commands = json!({ "version": 1, "commands": { "tests": entry(script), "other": entry(":") } });
        repo.put("commands.json", &commands.to_string());
        repo.put(".gitignore", "build\n");
        let config = "run.allowlist = 'commands.json'\nreplace.targets.readme.path = 'README.md'\n\
            replace.allow = ['leaks', '*.md']\n[stop]\nrequire = ['tests']\n";
        repo.put("firsthand.toml", config);
        assert_eq!(repo.bash(&format!("chmod 644 commands.json && git add . && {COMMIT}")), Some(0));
        repo
    }

    /// A Node project with two tests, set up by `init` and committed.
    pub(super) fn with_node_tests() -> Self {
        let repo = Self::new();
        repo.put("src/add.js", "module.exports = (a, b) => a + b;\n");
        let test =
            |name, check| format!("const test = require('node:test');\ntest('{name}', () => {{\n  {check};\n}});\n");
        repo.put("test/add.test.js", &test("adds", "require('assert').equal(require('../src/add')(2, 3), 5)"));
        repo.put("test/other.test.js", &test("parses", "JSON.parse('[]')"));
        repo.put("package.json", r#"{ "scripts": { "test": "node --test" }, "dependencies": {} }"#);
        repo.put(".gitignore", "node_modules/\n");
        repo.put("../home/.npmrc", "update-notifier=false\n");
        repo.put("../home/.gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n");
        repo.must("git branch -M main && firsthand init && git add -A && git commit -qm init");
        repo
    }

    #[track_caller]
    pub(super) fn must(&self, script: &str) {
        let output = self.within(std::process::Command::new("bash")).args(["-c", script]).output().unwrap();
        assert!(output.status.success(), "{script}: {output:?}");
    }

    /// One that requires the scenario `cart`, which leaks.
    pub(super) fn with_scenario() -> Self {
        let (repo, node) = (Self::requiring("true"), json!([tool("node", "nodejs").unwrap(), "service.js"]));
        let example = |name| fs::read_to_string(workspace().join("examples/leak/node").join(name)).unwrap();
        repo.put("leaks/service.js", &example("service.js"));
        let scenario = example("leaky.yml").replace("[node, service.js]", &node.to_string());
        repo.put(
            "leaks/cart.yml",
            &(scenario + "iterations: 4\ntimeout: 300\nsuspects: [{ type: Session, rule: R }]\n"),
        );
        let config = repo.read("firsthand.toml").replace("['tests']", "['cart']");
        repo.put("firsthand.toml", &(config + "[leak.scenarios]\ncart = 'leaks/cart.yml'\n"));
        repo
    }

    pub(super) fn record_of(&self, line: &str) -> Value {
        serde_json::from_slice(&self.command(line).arg("--json").output().unwrap().stdout).unwrap()
    }

    /// That of the first requirement, with its reason.
    pub(super) fn standing(&self) -> String {
        self.standing_by("verify")
    }

    pub(super) fn standing_by(&self, line: &str) -> String {
        let answer = self.ask(line);
        let first = &answer.record["requirements"][0];
        assert!(first.is_object(), "{answer:#?}");
        ["status", "because"].map(|key| first[key].as_str().unwrap()).join(": ")
    }
}
