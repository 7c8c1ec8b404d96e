//! The long form's flags and variables, and the world that the command finds itself in.

use std::fs::File;
use std::process::Command;

use serde_json::json;

use super::project::{PATH, Project, Run, record, under};

#[test]
fn shell_characters_are_only_characters() {
    let words = ["$(touch ran)", "`touch ran`; a|b >ran", "* ~ $HOME", "'\"\\\n", "--"];
    let project = Project::of(&[&["printf", "<%s>"], &words[..]].concat(), json!({}));
    let claim = format!("-x {}", words.concat());
    let run = Run::of(&mut project.long(&["--claim", &claim]));
    assert_eq!(run.text(), format!("<{}>", words.join("><")));
    assert_eq!(run.record["claim"], claim);
    assert!(!project.path("ran").exists());
}

#[test]
fn input_is_empty_whatever_ours_is() {
    let project = Project::script("cat; readlink /proc/self/fd/0");
    let run = Run::of(project.long(&[]).stdin(File::open(project.path("commands.json")).unwrap()));
    assert_eq!(run.text(), "/dev/null\n");
}

#[test]
fn the_command_sees_what_it_would_see_without_us() {
    let script = "id; pwd -P; umask; ulimit -n; readlink /proc/self/ns/pid /proc/self/ns/user /proc/self/ns/mnt
        grep -E '^(SigBlk|SigIgn|Cap|NoNewPrivs|Seccomp|TracerPid)' /proc/self/status
        read own rest </proc/self/stat; echo $((own - $$))";
    let project = Project::script(script);
    let mut direct = Command::new("/usr/bin/env");
    // A shell has its background jobs ignore these, and `run` does not pass that on.
    let direct = direct
        .args(["--default-signal=INT,QUIT", "/bin/sh", "-c", script])
        .env_clear()
        .env("PATH", PATH)
        .current_dir(&project.root)
        .output()
        .unwrap();
    assert_eq!(project.run().text(), String::from_utf8(direct.stdout).unwrap());
}

#[test]
fn none_of_our_files_or_signal_settings_reaches_the_command() {
    let project = Project::of(&["ls", "/proc/self/fd"], json!({}));
    let run = Run::of(&mut under(&["sh", "-c", "exec \"$@\" 8</ 9</", "sh"], &project.long(&[])));
    assert_eq!(run.text(), "0\n1\n2\n3\n");

    let project = Project::of(&["grep", "SigBlk", "/proc/self/status"], json!({}));
    let run = Run::of(&mut under(&["env", "--ignore-signal=CHLD", "--block-signal=USR1"], &project.long(&[])));
    assert_eq!((&*run.outcome(), run.text()), ("0 completed clean", "SigBlk:\t0000000000000000\n"));
}

#[test]
fn env_names_all_that_is_passed_through() {
    let variables = |changes| {
        let project = Project::of(&["env"], changes);
        let run = Run::of(project.long(&[]).env("KEPT", "a=b").env("TOKEN", "s3cret"));
        (run.text().to_owned(), run.record.to_string().contains("s3cret"))
    };
    assert_eq!(variables(json!({ "env": ["KEPT", "UNSET"] })), ("KEPT=a=b\n".into(), false));
    assert_eq!(variables(json!({ "env": [] })), (String::new(), false));
    assert_eq!(variables(json!({})).0, format!("HOME=/nonexistent\nKEPT=a=b\nPATH={PATH}\nTOKEN=s3cret\n"));
}

#[test]
fn a_program_is_found_from_the_working_folder_and_past_what_cannot_run() {
    for (program, name_seen) in [("./bin/tool", "./bin/tool\n"), ("tool", "bin/tool\n")] {
        let project = Project::of(&[program], json!({}));
        project.shell("mkdir -p app/bin app/plain app/folder/tool; cd app; touch plain/tool");
        project.shell(r"printf '#!/bin/sh\necho $0' >app/bin/tool; chmod +x app/bin/tool");
        let run = Run::of(project.long(&["--cwd"]).arg(project.path("app")).env("PATH", "plain:folder:bin"));
        assert_eq!(run.text(), name_seen);
        assert_eq!(run.record["environment"]["executable"], json!(project.path("app/bin/tool")));
    }
}

#[test]
fn variables_stand_in_for_absent_flags_and_nothing_else_does() {
    let project = Project::guarded();
    let without = |flags: &[&str]| project.long(&flags.iter().flat_map(|flag| [*flag, ""]).collect::<Vec<_>>());
    project.assert_refused(&mut without(&["--config"]), "CONTEXT_KIT_RUNTIME_EVIDENCE_CONFIG");
    project.assert_refused(without(&["--artifact-dir"]).env("CONTEXT_KIT_DATA", ""), "CONTEXT_KIT_DATA");

    let variables = [("CONTEXT_KIT_RUNTIME_EVIDENCE_CONFIG", "~/commands.json"), ("CONTEXT_KIT_DATA", "~/data")];
    let report = |flags| {
        let run = Run::of(without(flags).envs(variables).env("HOME", &project.root));
        run.record["artifact_output_pointers"]["report"].clone()
    };
    assert_eq!(report(&["--config", "--artifact-dir"]), json!(project.path("data/runtime-evidence/one.json")));
    assert_eq!(report(&[]), json!(project.path("artifacts/one.json")));
}

#[test]
fn a_bad_command_line_is_refused_by_name() {
    let project = Project::guarded();
    let (file, long_id) = (project.path("commands.json"), "a".repeat(65));
    let refusals: [(&[&str], &str); 15] = [
        (&["--command-id", "other"], "not allowlisted"),
        (&["--command-id", "check; touch ran"], "not allowlisted"),
        (&["--claim", " \t"], "--claim must not be empty"),
        (&["--environment-label", ""], "--environment-label must not be empty"),
        (&["--cwd", "."], "it is relative"),
        (&["--cwd", "/nonexistent"], "No such file"),
        (&["--cwd", file.to_str().unwrap()], "not a directory"),
        (&["--run-id", "../one"], "run id"),
        (&["--run-id", ".one"], "run id"),
        (&["--run-id", &long_id], "run id"),
        (&["--artifact-dir", "commands.json"], "not a directory"),
        (&["--artifact-dir", "~other/artifacts"], "cannot expand"),
        (&["--argv", "touch"], "--argv"),
        (&["--", "extra"], "cannot be used with"),
        (&["--list"], "cannot be used with"),
    ];
    for (flags, says) in refusals {
        project.assert_refused(&mut project.long(flags), says);
    }
    project.assert_refused(&mut project.command(&["--command-id", "check"]), "needs --claim");
    project.assert_refused(&mut project.command(&[]), "<ID>");
    Run::of(&mut project.long(&["--run", &long_id[1..].to_uppercase()]));
}

#[test]
fn json_and_out_work_on_every_outcome() {
    let project = Project::script("exit 9");
    for (flags, code, state) in
        [(&[][..], 9, "observed"), (&[], 2, "not_evaluated"), (&["--nonesuch"], 2, "not_evaluated")]
    {
        let output = project.long(flags).args(["--json", "--out", "record.json"]).output().unwrap();
        assert_eq!((output.status.code(), &record(&output.stdout)["execution"]["state"]), (Some(code), &json!(state)));
        assert_eq!(project.read("record.json").as_bytes(), output.stdout);
    }
    project.assert_refused(&mut project.long(&["--out", "commands.json"]), "would overwrite an input");
}
