//! What the real hosts do that their events do not say outright.

use serde_json::{Value, json};

use super::{Repo, Said, answer_of};
use crate::support::Answer;

fn is_denied(repo: &Repo, host: &str, event: Value) -> bool {
    answer_of(&mut repo.hook(&format!("pre --host {host}")), event.to_string().as_bytes())
        .to_string()
        .contains("\"deny\"")
}

#[test]
fn gemini_finds_a_file_by_its_end_and_drops_a_leading_at() {
    let repo = Repo::new();
    assert!(repo.lease("alice", "src/api"));
    let denied = |tool, path: &str| {
        is_denied(
            &repo,
            "gemini",
            json!({ "session_id": "g", "tool_name": tool, "tool_input": { "file_path": path, "old_string": "text" } }),
        )
    };
    let paths = ["users.py", "api/users.py", "@src/api/users.py", "@/src/api/users.py", "app.js", "@types/a.ts"];
    assert_eq!(paths.map(|path| denied("replace", path)), [true, true, true, true, false, false]);
    assert_eq!(paths.map(|path| denied("write_file", path)), [false, false, true, true, false, false]);
}

#[test]
fn copilots_subagents_have_sessions_of_their_own_and_are_still_their_parents() {
    let repo = Repo::new();
    let denied = |session: &str, parent: Option<&str>| {
        let (input, id) = (json!({ "path": "README.md" }), parent.map(|_| session));
        is_denied(
            &repo,
            "copilot",
            json!({ "sessionId": session, "agentId": id, "parentAgentId": parent, "toolName": "edit", "toolArgs": input }),
        )
    };
    let writers = [("top", None), ("one", Some("top")), ("inner", Some("one")), ("two", Some("top")), ("other", None)];
    assert_eq!(writers.map(|(session, parent)| denied(session, parent)), [false, false, false, true, true]);
}

#[test]
fn a_turn_that_fails_ends_its_claims_and_is_not_sent_back() {
    let repo = Repo::requiring("true");
    repo.agent("one").write("README.md", "new");
    repo.send("stop", "one", json!({ "hook_event_name": "StopFailure", "error": "rate_limit" })).warns(&["unverified"]);
    repo.agent("two").edit("README.md", "new", "new and newer").is_silent();
}

#[test]
fn what_is_typed_into_a_running_shell_is_judged_or_else_recorded() {
    let repo = Repo::gated();
    assert!(repo.lease("alice", "src/api"));
    repo.pre("a", "write_stdin", json!({ "session_id": 7, "chars": "rm src/api/users.py\n" })).denies(&["alice"]);
    // Codex tells only of the shell's start and its exit, and the user may work between two turns.
    let send =
        |phase: &str, event| answer_of(&mut repo.hook(&format!("{phase} --host codex")), &repo.event("c", event));
    send("pre", json!({ "tool_name": "Bash", "tool_input": { "command": "bash" } }));
    send("stop", json!({}));
    repo.put("notes", "the user's");
    send("prompt", json!({ "prompt": "Go on." }));
    repo.bash("rm notes");
    let said = Said::of(&send(
        "post",
        json!({ "tool_name": "Bash", "tool_input": { "command": "bash" }, "tool_response": "" }),
    ));
    repo.ask(&said.undo_line());
    assert_eq!(repo.read("notes"), "the user's");
}

#[test]
fn an_id_that_a_program_is_given_to_change_something_remote_must_have_been_seen() {
    let repo = Repo::new();
    repo.send("prompt", "a", json!({ "prompt": "Close issue 4521." }));
    repo.post("a", "Bash", json!({ "command": "gh issue view 77" }), json!({ "stdout": "title: A bug\nnumber: 77" }));
    for command in [
        "gh issue close 4521 --comment 'see 9999'",
        "gh issue close 77 -R owner/repo2024",
        "gh issue view 9999",
        "gh pr create --title 9999",
        "curl -X DELETE localhost:8000/items/9999",
        "curl https://api.example.invalid/v1/items/9999",
    ] {
        assert_eq!(repo.shell("a", command), Said::Nothing, "{command}");
    }
    for command in [
        "cd src && gh issue close 9999",
        "gh pr merge --squash https://example.invalid/o/r/pull/9999",
        "gh api -X PATCH repos/o/r/issues/9999 -f state=closed",
        "curl -fX DELETE https://api.example.invalid/v1/items/9999",
        "aws ec2 terminate-instances --instance-ids i-0a1b2c3d4e5f67890",
    ] {
        repo.shell("a", command).warns(&["may be invented"]);
    }
}

#[test]
fn doctor_says_which_hosts_load_no_hooks_in_a_subfolder_and_init_mends_that() {
    let repo = Repo::new();
    let problems = || {
        let answer = Answer::of(repo.command("doctor --json").current_dir(repo.root.join("src")));
        let checks = answer.record["checks"].as_array().unwrap().iter().filter(|check| check["status"] == "problem");
        checks.map(|check| format!("{} {}", check["subject"], check["fix"])).collect::<Vec<_>>().join("\n")
    };
    repo.ask("init --host claude,gemini,codex");
    assert_eq!(
        repo.bash("grep -q PreToolUse .claude/settings.local.json && git check-ignore .claude/settings.local.json"),
        Some(0)
    );
    assert!(
        problems().starts_with("\"gemini\" \"run `firsthand init --host gemini --user`")
            && !problems().contains("claude")
    );
    repo.ask("init --host gemini --user");
    assert_eq!(problems(), "");
    repo.bash("rm .claude/settings.local.json");
    assert!(problems().starts_with("\"claude\""));
}

#[test]
fn a_hosts_folder_that_a_variable_has_moved_is_used_and_protected() {
    for (host, variable, file) in
        [("claude", "CLAUDE_CONFIG_DIR", "settings.json"), ("codex", "CODEX_HOME", "hooks.json")]
    {
        let repo = Repo::new();
        let moved = repo.home.join("moved");
        let ask = |line: &str| Answer::of(repo.command(&format!("{line} --host {host} --json")).env(variable, &moved));
        assert_eq!(ask("init --user").record["hosts"][0]["file"], json!(moved.join(file)));
        let event = repo.event("a", json!({ "tool_name": "Write", "tool_input": { "file_path": moved.join(file) } }));
        Said::of(&answer_of(repo.hook("pre").env(variable, &moved), &event)).denies(&["hook settings"]);
        assert!(ask("init --user --remove").state() == "clean" && !moved.join(file).exists());
    }
}

#[test]
fn an_event_that_copilot_tells_both_of_claudes_files_counts_once() {
    let repo = Repo::new();
    let post = |time: u32| {
        let event =
            json!({ "timestamp": time, "tool_name": "Bash", "tool_input": { "command": "ls" }, "tool_response": "a" });
        answer_of(repo.hook("post").env("COPILOT_PROJECT_DIR", &repo.root), &repo.event("a", event))["additionalContext"].is_string()
    };
    assert_eq!([1, 1, 2, 2, 3, 3].map(post), [false, false, false, false, true, false]);
}

#[test]
fn the_empty_folders_that_codexs_sandbox_leaves_make_no_workspace() {
    let repo = Repo::new();
    repo.bash("mkdir ~/.git ~/.agents ~/.codex");
    Answer::of(repo.command("status --json").current_dir(&repo.home)).assert_refused(
        "no-workspace",
        "none",
        "no folder",
    );
}
