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
        let first = &self.ask("verify").record["requirements"][0];
        ["status", "because"].map(|key| first[key].as_str().unwrap()).join(": ")
    }
}
