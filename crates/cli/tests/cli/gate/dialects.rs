//! Each host's events in, and its own shapes out.

use serde_json::{Value, json};

use super::{Repo, answer_of};

/// With each text replaced, so that only the shape is compared.
fn shape(answer: Value) -> Value {
    match answer {
        Value::Object(keys) => keys.into_iter().map(|(key, value)| (key, shape(value))).collect(),
        Value::String(text) if text.starts_with("firsthand: ") => "TEXT".into(),
        other => other,
    }
}

fn send(repo: &Repo, host: &str, phase: &str, tool: &str, input: &Value) -> Value {
    let mut event = match host {
        "cursor" => {
            json!({ "conversation_id": host, "cwd": "", "workspace_roots": [repo.root], "tool_name": tool, "tool_input": input })
        }
        "copilot" => json!({ "sessionId": host, "cwd": repo.root, "toolName": tool, "toolArgs": input.to_string() }),
        _ => json!({ "session_id": host, "cwd": repo.root, "tool_name": tool, "tool_input": input }),
    };
    if phase == "post" {
        event[match host {
            "cursor" => "tool_output",
            "copilot" => "toolResult",
            _ => "tool_response",
        }] = "done".into();
    }
    let mut hook = repo.hook(&format!("{phase} --host {host}"));
    shape(answer_of(hook.current_dir(&repo.home), format!("\u{feff}{event}\r\n").as_bytes()))
}

#[test]
fn each_host_is_denied_and_warned_in_the_shape_that_it_reads() {
    let repo = Repo::new();
    assert!(repo.lease("alice", "src/api"));
    let claudes = json!({ "hookSpecificOutput": { "hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": "TEXT" } });
    let context = |event| json!({ "hookSpecificOutput": { "hookEventName": event, "additionalContext": "TEXT" } });
    let (file, patch) = ("src/api/users.py", "*** Begin Patch\n*** Delete File: src/api/users.py\n*** End Patch");
    for (host, shell, writes, denial, warnings) in [
        (
            "claude",
            "Bash",
            json!({ "NotebookEdit": { "notebook_path": file } }),
            claudes.clone(),
            [context("PreToolUse"), Value::Null],
        ),
        (
            "codex",
            "Bash",
            json!({ "apply_patch": { "command": patch } }),
            claudes,
            [context("PreToolUse"), Value::Null],
        ),
        (
            "gemini",
            "run_shell_command",
            json!({ "replace": { "file_path": file }, "run_shell_command": { "command": "rm users.py", "dir_path": "src/api" } }),
            json!({ "decision": "deny", "reason": "TEXT" }),
            [Value::Null, context("AfterTool")],
        ),
        (
            "cursor",
            "Shell",
            json!({ "Delete": { "file_path": file }, "Shell": { "command": "rm api/*", "working_directory": repo.root.join("src") } }),
            json!({ "permission": "deny", "user_message": "TEXT", "agent_message": "TEXT" }),
            [Value::Null, json!({ "additional_context": "TEXT" })],
        ),
        (
            "copilot",
            "bash",
            json!({ "create": { "path": file }, "apply_patch": { "input": patch } }),
            json!({ "permissionDecision": "deny", "permissionDecisionReason": "TEXT" }),
            [Value::Null, json!({ "additionalContext": "TEXT" })],
        ),
    ] {
        for (tool, input) in writes.as_object().unwrap() {
            assert_eq!(send(&repo, host, "pre", tool, input), denial, "{host} {tool}");
        }
        assert_eq!(
            ["pre", "post"].map(|phase| send(&repo, host, phase, shell, &json!({ "command": "make" }))),
            warnings,
            "{host}"
        );
    }
}

#[test]
fn captured_events_are_understood() {
    for (host, events, expected) in
        [("codex", include_str!("codex.jsonl"), 3), ("gemini", include_str!("gemini.jsonl"), 3)]
    {
        let repo = Repo::new();
        assert!(repo.lease("alice", "c_deny* sub"));
        let mut denials = 0;
        for line in events.lines().map(|line| line.replace("/home/user/shop", repo.root.to_str().unwrap())) {
            let phases = [
                ("pre", ["PreToolUse", "BeforeTool"]),
                ("post", ["PostToolUse", "AfterTool"]),
                ("stop", ["\"Stop", "AfterAgent"]),
            ];
            let (phase, _) = phases.iter().find(|(_, names)| names.iter().any(|name| line.contains(name))).unwrap();
            let is_denied = answer_of(&mut repo.hook(&format!("{phase} --host {host}")), line.as_bytes())
                .to_string()
                .contains("\"deny\"");
            assert_eq!(is_denied, *phase == "pre" && (line.contains("c_deny") || line.contains("c_cwd")), "{line}");
            denials += usize::from(is_denied);
        }
        assert_eq!((denials, repo.ask("lease list").record["leases"].as_array().unwrap().len()), (expected, 2));
    }
}

#[test]
fn cursor_is_answered_as_cursor_by_the_hooks_of_claude() {
    let repo = Repo::new();
    assert!(repo.lease("alice", "src/api"));
    let event =
        repo.event("one", json!({ "cursor_version": "3", "tool_name": "Shell", "tool_input": { "command": "make" } }));
    let answers = ["pre", "post"].map(|phase| shape(answer_of(&mut repo.hook(phase), &event)));
    assert_eq!(answers, [Value::Null, json!({ "additional_context": "TEXT" })]);
}

#[test]
fn a_call_that_is_told_in_two_dialects_counts_once() {
    let repo = Repo::new();
    let event =
        repo.event("one", json!({ "tool_name": "Bash", "tool_input": { "command": "ls" }, "tool_response": "a" }));
    let is_warned = |host| !answer_of(&mut repo.hook(&format!("post --host {host}")), &event).is_null();
    assert_eq!(["claude", "copilot", "claude", "copilot", "claude"].map(is_warned), [false, false, false, false, true]);
}
