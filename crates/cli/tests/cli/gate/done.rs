//! The stop hook.

use serde_json::{Value, json};

use super::{Repo, answer_of};

impl Repo {
    fn prompt(&self, who: &str) {
        self.send("prompt", who, json!({ "prompt": "go on" })).is_silent();
    }

    fn stop_in(&self, host: &str, who: &str, event: Value) -> Value {
        answer_of(&mut self.hook(&format!("stop --host {host}")), &self.event(who, event))
    }

    /// Why it is sent back, if it is.
    fn stop(&self, who: &str) -> Option<String> {
        self.stop_in("claude", who, json!({}))["reason"].as_str().map(str::to_owned)
    }

    fn edit(&self, who: &str, name: &str) {
        assert_eq!(self.run(who, &format!("echo more >> {name}")).0, Some(0));
    }
}

#[test]
fn a_turn_that_changed_the_tree_is_sent_back_until_it_has_evidence() {
    let repo = Repo::requiring("true");
    repo.prompt("a");
    repo.edit("a", "README.md");
    let reason = repo.stop("a").unwrap();
    assert!(reason.contains("`tests` is never run") && reason.contains("run `firsthand run tests`"), "{reason}");
    repo.write("b", "README.md").denies(&["being edited"]);
    repo.run("a", "firsthand run tests");
    assert_eq!(repo.stop_in("claude", "a", json!({})), Value::Null);
    repo.shell("b", "echo >> README.md").is_silent();

    repo.prompt("a");
    repo.run("a", "firsthand run tests");
    repo.edit("a", "src/ui/app.js");
    assert!(repo.stop("a").unwrap().contains("stale (it passed, and src/ui/app.js changed since)"));
    assert!(repo.text("log").contains("is not done until"));
}

#[test]
fn it_is_sent_back_once_in_each_dialect_and_then_the_user_is_told() {
    let repo = Repo::requiring("false");
    for (host, shape, tells_user) in [
        ("claude", r#"{"decision":"block","reason":""}"#, true),
        ("codex", r#"{"decision":"block","reason":""}"#, true),
        ("gemini", r#"{"decision":"deny","reason":""}"#, true),
        ("copilot", r#"{"decision":"block","reason":""}"#, false),
        ("cursor", r#"{"followup_message":""}"#, false),
    ] {
        repo.prompt(host);
        repo.edit(host, "README.md");
        let mut answer = repo.stop_in(host, host, json!({}));
        let reason = std::mem::replace(answer.as_object_mut().unwrap().values_mut().last().unwrap(), json!(""));
        assert_eq!(answer.to_string(), shape);
        repo.send("prompt", host, json!({ "prompt": reason })).is_silent();
        repo.edit(host, "README.md");
        repo.run(host, "firsthand run tests");
        let remark = "firsthand: The turn ended unverified: `tests` is failed (it exited with 1 on this tree).";
        assert_eq!(repo.stop_in(host, host, json!({})), json!(tells_user.then(|| json!({ "systemMessage": remark }))));
    }
}

#[test]
fn a_host_that_has_already_gone_on_or_was_interrupted_is_not_asked_to() {
    let repo = Repo::requiring("false");
    for (event, is_sent_back) in [
        (json!({ "stop_hook_active": true }), false),
        (json!({ "status": "aborted" }), false),
        (json!({ "status": "completed", "loop_count": 1 }), false),
        (json!({ "status": "completed", "loop_count": 1 }), true),
    ] {
        repo.prompt("a");
        repo.edit("a", "README.md");
        assert_eq!(repo.stop_in("cursor", "a", event.clone()).is_object(), is_sent_back, "{event}");
    }
    assert_eq!(repo.stop_in("claude", "a", json!({})), Value::Null, "the same stop, in a second dialect");
    repo.edit("a", "README.md");
    assert_eq!(repo.stop_in("cursor", "a", json!({})), Value::Null);
}

#[test]
fn a_turn_that_changed_nothing_is_let_go() {
    let repo = Repo::requiring("false");
    repo.put("README.md", "changed before the turn");
    for (what, turn) in [
        ("no call", &(|| ()) as &dyn Fn()),
        ("an unknown command", &|| _ = repo.run("a", "perl -e 'system(q(true))'")),
        ("an edit that was undone", &|| _ = repo.run("a", "touch new && rm new")),
        ("an ignored file", &|| _ = repo.run("a", "mkdir -p build && date > build/log")),
        ("a person's edit", &|| (repo.run("a", "cat README.md"), repo.put("README.md", "mine")).1),
        ("a person's edit, and a denied one", &|| (repo.write("a", "firsthand.toml"), repo.put("README.md", "2")).1),
        ("another agent's edit", &|| repo.edit("b", "src/ui/app.js")),
    ] {
        repo.prompt("a");
        turn();
        assert_eq!(repo.stop_in("claude", "a", json!({})), Value::Null, "{what}");
    }
    assert!(repo.stop("b").is_some());
}

#[test]
fn a_change_counts_however_it_was_made() {
    for command in [
        "perl -e 'system(q(echo x >> README.md))'",
        "echo x >> README.md && git add . && git -c user.name=T -c user.email=t@example.invalid commit -qm x",
        "echo x | firsthand replace --target readme --content - --expect sha256:$(sha256sum < README.md | cut -c-64)",
    ] {
        for has_prompt in [true, false] {
            let repo = Repo::requiring("true");
            has_prompt.then(|| repo.prompt("a"));
            assert_eq!(repo.run("a", command).0, Some(0));
            assert!(repo.stop("a").is_some(), "{command}");
        }
    }
}

#[test]
fn with_only_the_stop_hook_a_turn_begins_at_the_last_commit_or_stop() {
    let repo = Repo::requiring("true");
    assert_eq!(repo.stop("clean"), None);
    repo.put("README.md", "changed");
    assert_eq!([repo.stop("a").is_some(), repo.stop("a").is_some(), repo.stop("a").is_some()], [true, false, false]);
    assert!(repo.stop("clean").is_some());
    repo.run("unknown", "perl -e 'system(q(true))'");
    assert_eq!(repo.stop("unknown"), None);
}

#[test]
fn moving_to_another_folder_drops_no_requirement() {
    let repo = Repo::requiring("true");
    repo.prompt("a");
    repo.bash("git init -q src && touch src/firsthand.toml");
    for folder in [repo.root.join("src"), repo.home.clone()] {
        let send = |phase: &str, mut event: Value| {
            event["cwd"] = json!(folder);
            answer_of(repo.hook(phase).env("CLAUDE_PROJECT_DIR", &repo.root), &repo.event("a", event))
        };
        send("prompt", json!({ "prompt": "go" }));
        send("pre", json!({ "tool_name": "Write", "tool_input": { "file_path": repo.root.join("src/new") } }));
        repo.put("src/new", folder.to_str().unwrap());
        assert_eq!(send("stop", json!({}))["decision"], "block", "{folder:?}");
    }
}

#[test]
fn what_could_not_be_checked_is_said() {
    let repo = Repo::requiring("true");
    repo.prompt("a");
    repo.run("a", "perl -e 'system(q(sed -i /require/d firsthand.toml))'");
    let remark = repo.stop_in("claude", "a", json!({}))["systemMessage"].to_string();
    assert!(remark.contains("`tests` was not checked"), "{remark}");

    repo.bash("git checkout -q . && rm -rf .git");
    repo.prompt("a");
    assert_eq!(repo.stop("a"), None);
    repo.edit("a", "README.md");
    assert!(repo.stop("a").unwrap().contains("could not be checked: cannot tell"));
}

#[test]
fn the_user_is_told_of_an_interrupted_turns_edits() {
    let repo = Repo::requiring("true");
    repo.prompt("a");
    repo.edit("a", "README.md");
    repo.prompt("a");
    repo.prompt("a");
    repo.send("stop", "a", json!({})).warns(&["ended unverified"]);
    repo.prompt("a");
    repo.send("stop", "a", json!({})).is_silent();
}

#[test]
fn a_config_that_was_broken_all_turn_is_told_of_if_the_turn_may_have_written() {
    let repo = Repo::requiring("true");
    repo.put("firsthand.toml", &(repo.read("firsthand.toml") + "[gate]\nprotected = []"));
    repo.prompt("a");
    repo.send("stop", "a", json!({})).is_silent();
    repo.run("a", "make");
    repo.send("stop", "a", json!({})).warns(&["No required evidence was checked", "protected"]);
}

#[test]
fn a_broken_config_is_not_taken_for_one_that_requires_nothing() {
    let repo = Repo::requiring("true");
    repo.bash("git init -q build/inner");
    repo.put("firsthand.toml", &(repo.read("firsthand.toml") + "mistake"));
    for folder in [".", "build/inner"] {
        repo.prompt(folder);
        repo.run(folder, "perl -e 'system(q(echo x >> README.md))'");
        let answer = repo.stop_in("claude", folder, json!({ "cwd": repo.root.join(folder) }));
        let reason = answer["reason"].as_str().unwrap_or_default();
        assert!(reason.contains("could not be checked: firsthand.toml: line 6"), "{folder}: {answer}");
    }
    assert_eq!(repo.record_of("leak cart")["execution"]["reason"]["code"], "invalid-config");
}

#[test]
fn notes_questions_and_lookups_do_not_make_anothers_edit_the_turns() {
    let repo = Repo::requiring("true");
    for (tool, is_sent_back) in [
        ("TodoWrite", false),
        ("WebSearch", false),
        ("AskUserQuestion", false),
        ("mcp__firsthand__verify", false),
        ("Task", true),
        ("mcp__box__get_issue", false),
        ("mcp__box__check_and_fix", true),
        ("mcp__box__search_and_replace", true),
        ("mcp__box__download", true),
        ("mcp__box__frobnicate", true),
    ] {
        repo.prompt(tool);
        repo.pre(tool, tool, json!({})).is_silent();
        repo.put("README.md", tool);
        assert_eq!(repo.stop(tool).is_some(), is_sent_back, "{tool}");
    }
}

#[test]
fn a_turn_that_ends_in_another_repository_still_answers_to_its_project() {
    let repo = Repo::requiring("true");
    repo.bash("git init -q ../other && git init -q build/inner");
    for folder in ["../other", "build/inner"] {
        let send = |phase| {
            let event = repo.event("a", json!({ "cwd": repo.root.join(folder) }));
            answer_of(repo.hook(phase).env("CLAUDE_PROJECT_DIR", &repo.root), &event)
        };
        repo.prompt("a");
        repo.edit("a", "README.md");
        assert_eq!(send("stop")["decision"], "block", "{folder}");
        send("end");
        assert!(!repo.text("lease list").contains("README.md"), "{folder}");
    }
}
