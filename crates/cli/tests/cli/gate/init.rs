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

fn with_hook(matcher: &str, command: &str) -> Repo {
    let (repo, entry) =
        (Repo::new(), json!({ "matcher": matcher, "hooks": [{ "type": "command", "command": command }] }));
    repo.put(".claude/settings.json", &json!({ "hooks": { "PreToolUse": [entry] } }).to_string());
    repo
}

fn hooks_before_a_call(repo: &Repo) -> Vec<Value> {
    let settings: Value = serde_json::from_str(&repo.read(".claude/settings.json")).unwrap();
    settings["hooks"]["PreToolUse"].as_array().unwrap().clone()
}

#[test]
fn the_users_own_words_before_our_hook_are_kept() {
    for (own, ours) in
        [("./lint.sh && ", "firsthand hook pre --host claude"), ("A=1 ", r"/my\ old/firsthand-hook post")]
    {
        let repo = with_hook("", &format!("{own}{ours}"));
        assert_eq!([repo.ask("init").state(), repo.ask("doctor").state()], ["clean"; 2]);
        repo.ask("init --remove").assert_refused("invalid-config", "prepare", own);
        let [only] = &hooks_before_a_call(&repo)[..] else { panic!("{own}") };
        assert_eq!(only["hooks"][0]["command"], format!("{own}firsthand-hook pre --host claude"));
    }
}

#[test]
fn a_hook_that_was_written_by_hand_is_ours() {
    let repo = with_hook("*", "firsthand hook pre");
    assert!(repo.ask("init --remove").state() == "clean" && !repo.root.join(".claude").exists());
}

#[test]
fn a_hook_for_only_some_tools_is_a_problem_that_init_mends() {
    let repo = Repo::new();
    repo.ask("init");
    repo.put(
        ".claude/settings.json",
        &repo.read(".claude/settings.json").replacen("\"hooks\": [", "\"matcher\": \"Bash\", \"hooks\": [", 1),
    );
    assert!(repo.text("doctor").contains("no hook for PreToolUse"));
    repo.ask("init");
    assert_eq!(Vec::from_iter(hooks_before_a_call(&repo).iter().map(|entry| entry.get("matcher"))), [None]);
}

#[test]
fn hooks_that_are_switched_off_are_seen_among_comments() {
    let repo = Repo::new();
    repo.put(".gemini/settings.json", "{\n  // For now.\n  \"hooksConfig\": { \"enabled\": false }\n}");
    repo.ask("init --host gemini");
    assert!(repo.text("doctor").contains("switches its hooks off"));
}

#[test]
fn removing_one_host_keeps_what_another_uses_and_the_users_comments() {
    let repo = Repo::new();
    repo.ask(&format!("{ALL} --mcp --skill"));
    repo.put(".codex/config.toml", &format!("# sandbox_mode = 1\n{}", repo.read(".codex/config.toml")));
    repo.ask("init --remove --host copilot,codex");
    assert_eq!(repo.read(".codex/config.toml"), "# sandbox_mode = 1\n");
    assert_eq!(repo.bash("test -f .mcp.json -a -f .agents/skills/*/SKILL.md -a ! -e .github"), Some(0));
}
