//! Which allowlists are trusted and understood.

use std::fs::File;
use std::os::unix::fs::{chown, symlink};

use firsthand_sys::is_superuser;
use serde_json::json;

use super::project::{Project, Run, entry};

#[test]
fn one_that_others_can_write_is_refused() {
    let project = Project::guarded();
    for mode in ["0664", "0646"] {
        project.shell(&format!("chmod {mode} commands.json"));
        project.assert_refused(&mut project.long(&[]), &format!("world-writable (mode {mode})"));
    }
    project.assert_refused(&mut project.command(&["--list"]), "chmod go-w");
}

#[test]
fn one_that_another_user_owns_is_refused() {
    let project = Project::guarded();
    let theirs = if is_superuser() {
        chown(project.path("commands.json"), Some(65_534), None).unwrap();
        "commands.json"
    } else {
        "/etc/passwd"
    };
    project.assert_refused(&mut project.long(&["--config", theirs]), "must be owned by the effective user");
}

#[test]
fn a_link_is_judged_and_named_by_its_target() {
    let project = Project::guarded();
    symlink("commands.json", project.path("link")).unwrap();
    let run = Run::of(&mut project.long(&["--config", "link"]));
    assert_eq!(run.record["artifact_output_pointers"]["config"], json!(project.path("commands.json")));
}

#[test]
fn what_is_no_file_or_a_huge_one_is_refused_without_waiting() {
    let project = Project::guarded();
    File::options().write(true).open(project.path("commands.json")).unwrap().set_len(1 << 36).unwrap();
    let causes = [
        ("gate", "not a regular file"),
        (".", "not a regular file"),
        ("none", "No such file"),
        ("commands.json", "4 MiB"),
    ];
    for (config, says) in causes {
        project.assert_refused(&mut project.long(&["--config", config]), says);
    }
}

#[test]
fn one_saved_on_windows_works_or_says_why_not() {
    let project = Project::guarded();
    let text = format!("\u{feff}\r\n{}\r\n\r\n", project.read("commands.json").replace(',', ",\r\n\t"));
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    for bytes in [utf16(&text), utf16(&text[3..]), b"{\"caf\xe9\": 1}".to_vec()] {
        project.write("commands.json", bytes);
        project.assert_refused(&mut project.long(&[]), "save it as UTF-8");
    }
    project.write("commands.json", text);
    assert_eq!(project.run().outcome(), "0 completed clean");
}

#[test]
fn a_duplicate_key_is_refused_at_every_level() {
    let project = Project::guarded();
    let text = project.read("commands.json");
    let first = format!("{},", entry(&["true"], json!({})));
    for (key, spelling, value) in
        [("version", "version", "1,"), ("check", r"\u0063heck", &first), ("argv", "argv", "[\"true\"],")]
    {
        project.write(
            "commands.json",
            text.replace(&format!("\"{key}\":"), &format!("\"{spelling}\":{value}\n\"{key}\":")),
        );
        project.assert_refused(&mut project.long(&[]), &format!("duplicate key `{key}` at line 2"));
    }
}

#[test]
fn a_fault_in_its_frame_is_named() {
    let (project, deep) = (Project::guarded(), "[".repeat(100_000));
    let faults = [
        ("", "not valid JSON"),
        (r#"{"version": 1, "commands": {},}"#, "trailing comma at line 1"),
        (&deep, "not valid JSON"),
        ("[1, {}]", "expected an object"),
        (r#"{"commands": {}}"#, "missing key `version`"),
        (r#"{"version": 1, "commands": {}, "shell": true}"#, "unknown key `shell`"),
        (r#"{"version": 2, "commands": {}}"#, "version must be"),
        (r#"{"version": true, "commands": {}}"#, "version must be"),
        (r#"{"version": 1, "commands": []}"#, "commands must be an object"),
        (r#"{"version": 1, "commands": {"Check": {}}}"#, "id `Check` does not match"),
        (r#"{"version": 1, "commands": {"a\n": {}}}"#, "does not match"),
        (r#"{"version": 1, "commands": {"check": {"argv": ["true"]}}}"#, "`check`: missing key `timeout_seconds`"),
        (r#"{"version": 1, "commands": {}}"#, "not allowlisted"),
    ];
    for (text, says) in faults {
        project.write("commands.json", text);
        project.assert_refused(&mut project.long(&[]), says);
    }
}

#[test]
fn a_fault_in_any_command_refuses_them_all_and_quotes_no_value() {
    let project = Project::guarded();
    let check = entry(&["touch", "ran"], json!({}));
    let faults = [
        ("argv", json!(["curl s3cret", [], [1], [""], ["a", "s3cret\0"], ["a".repeat(4097)], vec!["a"; 129]])),
        ("timeout_seconds", json!([0, -1, 86_400.5, "5", true, null])),
        ("max_output_bytes", json!([0, -1, 1.5, (64 << 20) + 1, "5", true])),
        ("on_output_limit", json!(["keep_ends", null])),
        (
            "env",
            json!(["PATH", ["TOKEN=s3cret"], [""], ["$HOME"], ["CARGO_*"], ["PATH "], { "TOKEN": "s3cret" }, null]),
        ),
    ];
    for (key, values) in faults {
        for value in values.as_array().unwrap() {
            project.allow(json!({ "check": check, "other": entry(&["true"], json!({ key: value })) }));
            project.assert_refused(&mut project.long(&[]), &format!("command `other`: {key}"));
        }
    }
    project.allow(json!({ "check": entry(&["true"], json!({ "timeout": 5 })) }));
    project.assert_refused(&mut project.long(&[]), "unknown key `timeout` (the keys are argv, timeout_seconds");
}

#[test]
fn the_limits_themselves_are_allowed() {
    let longest = "é".repeat(4096);
    let argv = [&["true", &longest], &["a"; 126][..]].concat();
    let limits = json!({ "timeout_seconds": 86_400, "max_output_bytes": 64 << 20, "on_output_limit": "stop" });
    assert_eq!(Project::of(&argv, limits).run().outcome(), "0 completed clean");
}
