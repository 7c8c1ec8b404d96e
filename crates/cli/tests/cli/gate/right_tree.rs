//! Evidence is of the commit, worktree and paths in question.

use serde_json::json;

use super::{Repo, Said};

const WRONG: &str = "module.exports = () => 0;\n";

impl Repo {
    fn edits(&self, who: &str, name: &str, text: &str) {
        let input = json!({ "file_path": self.root.join(name), "old_string": "a", "new_string": "b" });
        assert!(!matches!(self.pre(who, "Edit", input.clone()), Said::Deny(_)));
        self.put(name, text);
        self.post(who, "Edit", input, json!({}));
    }
}

#[test]
fn a_commit_that_misses_a_file_is_not_verified() {
    let repo = Repo::with_node_tests();
    repo.put("src/plus.js", "module.exports = (a, b) => a + b;\n");
    repo.put("src/add.js", "module.exports = require('./plus');\n");
    repo.must("firsthand run tests && git commit -qam split");
    assert_eq!(repo.ask("verify").record["commit"]["is_the_tree"], false);
    repo.stands("verify --commit HEAD", &["stale", "src/plus.js"]);
    repo.stands("verify --commit HEAD --run", &["failed"]);
    repo.must("git add -A && git commit -qm plus");
    repo.stands("verify --commit HEAD", &["fresh"]);
    repo.must("touch -d yesterday src/add.js && cp .git/index .. && firsthand verify --commit HEAD && cmp .git/index ../index");
    repo.stands("verify --commit HEAD~", &["failed"]);
    repo.ask("verify --commit nowhere").assert_refused("usage-error", "none", "no such commit");
}

#[test]
fn a_commit_is_run_apart_from_half_done_edits_with_the_installed_packages() {
    let repo = Repo::with_node_tests();
    repo.put("node_modules/two/index.js", "module.exports = 2;");
    repo.put("packages/plus/index.js", "module.exports = (a, b) => a + b;\r\n");
    repo.put("src/add.js", "module.exports = require('two') && require('plus');\n");
    repo.put(".gitattributes", "packages/** text eol=crlf\n");
    repo.must("ln -s ../packages/plus node_modules/plus && git add -A && git commit -qm packages");
    repo.put("packages/plus/index.js", "half done (");
    let before = repo.bash("git for-each-ref > ../refs && git worktree list >> ../refs");
    repo.stands("verify --commit HEAD --run", &["fresh"]);
    assert_eq!(repo.bash("(git for-each-ref && git worktree list) | cmp - ../refs"), before);
    repo.stands("verify", &["stale"]);
    repo.must("git checkout -q .");
    repo.stands("verify", &["fresh"]);
}

#[test]
fn a_push_without_evidence_is_held_back_once() {
    let repo = Repo::with_node_tests();
    repo.begins_turn("A");
    repo.shell("A", "git push origin main").denies(&["no evidence", "firsthand run tests"]);
    repo.shell("A", "git push origin main").warns(&["unverified"]);
    repo.shell("A", "git push origin :old && git push --dry-run").is_silent();
    repo.edits("A", "src/new.js", "");
    repo.edits("A", "README.md", "more");
    repo.must("firsthand run tests");
    repo.shell("A", "git commit -am new && git push").denies(&["leaves out src/new.js"]);
    repo.shell("A", "git add -A && git commit -m new && git push").is_silent();
    repo.must("git add -A && git commit -qm new && echo later > README.md");
    repo.shell("A", "git push -u origin HEAD").is_silent();
}

#[test]
fn work_in_another_worktree_or_on_another_branch_is_the_turns() {
    let repo = Repo::with_node_tests();
    repo.must("firsthand run tests");
    for place in ["../feature", "inner/feature"] {
        repo.begins_turn("A");
        repo.must(&format!("git worktree add -q --detach {place}"));
        repo.edits("A", &format!("{place}/src/add.js"), WRONG);
        repo.stands("verify", &["fresh"]);
        repo.stops("A", json!({})).denies(&["In the worktree", "feature: `tests` is never run"]);
        repo.stops("A", json!({ "stop_hook_active": true })).warns(&["feature"]);
    }
    repo.begins_turn("A");
    repo.run("A", "git switch -qc side");
    repo.edits("A", "src/add.js", "module.exports = () => 1;\n");
    repo.run("A", "git commit -qam side && git switch -q main");
    repo.stops("A", json!({})).denies(&["In the branch side", "firsthand verify --commit"]);
}

#[test]
fn a_stop_with_work_in_the_background_is_a_pause() {
    let repo = Repo::with_node_tests();
    let waiting = || json!({ "background_tasks": [{ "id": "t", "type": "subagent", "status": "running" }] });
    repo.begins_turn("A");
    repo.edits("A", "src/add.js", WRONG);
    repo.stops("A", waiting()).is_silent();
    repo.send("prompt", "A", json!({ "prompt": "<task-notification>t ended</task-notification>" })).is_silent();
    repo.stops("A", waiting()).is_silent();
    // A server can run in the background for good, so the user hears of it in their next turn.
    repo.begins_turn("A");
    repo.stops("A", waiting()).warns(&["unverified"]);
    repo.stops("A", json!({ "background_tasks": [] })).denies(&["never run"]);
}

#[test]
fn a_send_back_names_another_agents_change_and_a_direct_run_gets_advice() {
    let repo = Repo::with_node_tests();
    ["A", "B"].into_iter().for_each(|who| repo.begins_turn(who));
    repo.edits("A", "README.md", "more");
    repo.shell("A", "cd . && CI=1 npm run test 2>&1 | tail").warns(&["`firsthand run tests`"]);
    repo.shell("A", "npm test").is_silent();
    repo.must("firsthand run tests");
    repo.edits("B", "src/add.js", "half done (");
    repo.stops("A", json!({})).denies(&["Another agent", "src/add.js by"]);
    repo.bash("touch by-hand; firsthand verify --markdown ../pr.md");
    let markdown = repo.read("../pr.md");
    for row in ["A | <code>README.md</code> |", "B | <code>src/add.js</code> |", "seen here | <code>by-hand</code> |"] {
        assert!(markdown.contains(row), "{row} is not in {markdown}");
    }
}

#[test]
fn a_requirement_can_name_the_paths_that_it_depends_on() {
    let repo = Repo::requiring("true");
    repo.must("echo \"paths.tests = ['src', '!src/ui']\" >> firsthand.toml && firsthand accept && firsthand run tests");
    repo.must("echo more | tee README.md src/ui/app.js");
    repo.stands("verify", &["fresh"]);
    repo.put("src/new.py", "");
    repo.stands("verify", &["stale", "src/new.py"]);
    repo.put("firsthand.toml", &repo.read("firsthand.toml").replace("['src',", "['src/api',"));
    repo.stands("verify --run", &["weakened", "fewer paths"]);
    repo.must("sed -i s,src/api,source, firsthand.toml");
    repo.ask("verify").assert_refused("invalid-config", "prepare", "no file is among");
}

#[test]
fn an_editable_install_of_another_checkout_does_not_stand_in_for_this_one() {
    let repo = Repo::new();
    repo.put("src/shop.py", "");
    repo.put(
        "firsthand.toml",
        "run.commands.tests = ['../venv/bin/python', '-B', '-c', 'import shop']\nstop.require = ['tests']",
    );
    repo.must(&format!("git add -A && {} && python3 -m venv --without-pip ../venv", super::COMMIT));
    repo.must("echo $PWD/src > $(echo ../venv/lib/python*/site-packages)/shop.pth && firsthand verify --run");
    repo.must("git worktree add -q ../other && cd ../other && firsthand verify --run && echo 1/0 > src/shop.py && ! firsthand verify --run");
}

#[test]
fn a_report_takes_a_verification_only_of_the_tree_as_it_is() {
    let repo = Repo::requiring("true");
    repo.must("firsthand verify --run --out verified.json && firsthand report verified.json --markdown ../r.md");
    assert!(repo.read("../r.md").contains("tests&#96; is fresh"));
    repo.put("README.md", "more");
    assert_eq!(repo.bash("firsthand report verified.json"), Some(2));
    assert_eq!(repo.bash("firsthand verify --out verified.json; firsthand report verified.json"), Some(1));
}
