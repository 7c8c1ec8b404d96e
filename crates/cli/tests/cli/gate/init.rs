//! Setting the hooks, and taking them out.

use std::process::Command;

use serde_json::{Value, json};

use super::{Repo, answer_of};

const ALL: &str = "init --host claude --host codex --host gemini --host cursor --host copilot";

#[test]
fn the_installed_commands_deny_and_removing_them_leaves_nothing() {
    let repo = Repo::new();
    // A path that needs quoting, with and without the small executable beside it.
    for (folder, executables) in [("it's here", "firsthand"), ("$(touch ran)", "firsthand firsthand-hook")] {
        let copy = format!(
            "mkdir \"$F\" && for name in {executables}; do cp \"$(command -v $name)\" \"$F\"; done && \"$F/firsthand\" {ALL}"
        );
        assert!(
            repo.within(Command::new("bash"))
                .env("F", repo.home.join(folder))
                .args(["-c", &copy])
                .output()
                .unwrap()
                .status
                .success()
        );
        for (file, pointer) in [
            (".claude/settings.json", "/hooks/PreToolUse/0/hooks/0/command"),
            (".codex/hooks.json", "/hooks/PreToolUse/0/hooks/0/command"),
            (".gemini/settings.json", "/hooks/BeforeTool/0/hooks/0/command"),
            (".cursor/hooks.json", "/hooks/preToolUse/0/command"),
            (".github/hooks/firsthand.json", "/hooks/preToolUse/0/bash"),
        ] {
            let settings: Value = serde_json::from_str(&repo.read(file)).unwrap();
            let command = settings.pointer(pointer).unwrap().as_str().unwrap();
            let event = repo.event("one", json!({ "tool_name": "Write", "tool_input": { "file_path": file } }));
            assert!(
                answer_of(repo.within(Command::new("sh")).args(["-c", command]), &event)
                    .to_string()
                    .contains("\"deny\"")
            );
            assert_eq!(command.contains("firsthand-hook"), executables.contains(' '));
        }
    }
    assert_eq!(repo.ask("init --remove").record["hosts"].as_array().unwrap().len(), 5);
    assert_eq!(repo.bash("test \"$(ls -A | xargs)\" = '.firsthand .git README.md src'"), Some(0));
}

#[test]
fn other_settings_are_kept_to_the_byte() {
    let own_hook = r#""PreToolUse": [
            { "matcher": "Bash", "hooks": [{ "type": "command", "command": "check firsthand" }] }
        ]"#;
    for (host, file, text) in [
        (
            "claude",
            ".claude/settings.json",
            format!("{{\n    \"z\": 1.50,\n    \"hooks\": {{\n        {own_hook}\n    }}\n}}\n"),
        ),
        ("codex", ".codex/hooks.json", "\u{feff}{\r\n\t\"description\": \"\\u00e9\"\r\n}\r\n\r\n".to_owned()),
        ("gemini", ".gemini/settings.json", "{\n  // Why.\n  \"ui\": {}\n}".to_owned()),
    ] {
        let repo = Repo::new();
        repo.put("kept.json", &text);
        repo.bash(&format!("chmod 640 kept.json; mkdir .{host}; ln -s ../kept.json {file}"));
        let changed = |line: &str| repo.ask(&format!("{line} --host {host}")).record["hosts"][0]["changed"] == true;
        assert!(changed("init") && !changed("init") && repo.read("kept.json").contains(" pre --host"));
        assert!(changed("init --remove") && !changed("init --remove"));
        assert_eq!((repo.read(file), repo.bash("test $(stat -c %a kept.json) = 640")), (text, Some(0)));
    }
}

#[test]
fn settings_that_cannot_be_parsed_are_refused_with_nothing_changed() {
    for (text, cause) in [
        ("{ \"a\": 1, }", "line 1"),
        ("{} // note", "not valid JSON"),
        ("[]", "not a JSON object"),
        ("{\"hooks\": []}", "`hooks` is not an object"),
        ("{\"hooks\": {}, \"hooks\": {}}", "twice"),
        ("{\"hooks\": {\"stop\": 1}}", "`hooks.stop` is not a list"),
        (&("[".repeat(100_000) + &"]".repeat(100_000)), "not valid JSON"),
    ] {
        let repo = Repo::new();
        repo.put(".cursor/hooks.json", text);
        repo.ask(ALL).assert_refused("invalid-config", "prepare", cause);
        assert!(repo.read(".cursor/hooks.json") == text && !repo.root.join(".claude").exists());
    }
}
