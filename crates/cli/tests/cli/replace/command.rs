//! The flags, the text, and bad input.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::process::{Command, Stdio};

use firsthand_replace::digest;
use nix::sys::stat::Mode;

use super::{NEW, OLD, Project, TARGET};
use crate::support::EXECUTABLE;

fn text(project: &Project, line: &str) -> String {
    String::from_utf8(project.command(line).output().unwrap().stdout).unwrap()
}

#[test]
fn each_form_replaces_from_any_folder_with_the_very_bytes() {
    for (folder, line) in [
        (".", "--path src/app.txt --expect OLD --content new"),
        ("src", "--path ./src/app.txt --expect=OLD --content -"),
        ("src", "--target app --expect OLD --content ../new"),
        (".", "--effect ROOT/effect.json --content -"),
    ] {
        let project = Project::new();
        let mut command = project.command(line);
        command.arg("--json").current_dir(project.at(folder)).stdin(File::open(project.at("new")).unwrap());
        let reply = project.reply(command.output().unwrap());
        assert_eq!([&reply.record["reason_code"], &reply.record["canonical_relpath"]], ["ok", TARGET], "{line}");
        assert_eq!((project.read(TARGET), project.litter(), reply.exit_code), (NEW.to_owned(), vec![], 0));
    }
}

#[test]
fn the_text_gives_the_digests() {
    let (project, old, new) = (Project::new(), digest(OLD.as_bytes()), digest(NEW.as_bytes()));
    let line = "--target app --expect OLD --content new";
    let checked = "Read back and found equal: bytes, owner, group, mode, ACL, extended attributes, flags.";
    assert_eq!(text(&project, line), format!("REPLACED  {TARGET}\n  found     {old}\n  now       {new}\n{checked}\n"));
    let mismatch = format!("NOT ATTEMPTED  {TARGET}  (pre_digest_mismatch)\n  expected  {old}\n  found     {new}\n");
    assert_eq!(text(&project, line), mismatch);
}

#[test]
fn a_name_cannot_drive_the_terminal() {
    let project = Project::new();
    project.put("src/.\x1b[2J.firsthand-0123456789abcdef", "");
    for line in ["--path src/\x1b[2J --expect OLD --content new", "--leftovers"] {
        let output = project.command(line).output().unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(printed.contains(r"\u{1b}[2J") && !printed.contains('\x1b'), "{printed}");
    }
}

#[test]
fn a_bad_target_gets_its_reason_and_nothing_changes() {
    let project = Project::new();
    fs::create_dir(project.at("src/folder")).unwrap();
    nix::unistd::mkfifo(&project.at("src/pipe"), Mode::S_IRWXU).unwrap();
    symlink("app.txt", project.at("src/link")).unwrap();
    project.put("src/one", OLD);
    fs::hard_link(project.at("src/one"), project.at("src/two")).unwrap();
    project.put("src/large", &"a".repeat(1001));
    project.put("src/edited", "");
    for (path, reason, says) in [
        ("src/folder", "target_not_regular_file", "is a folder"),
        ("src/pipe", "target_not_regular_file", "is a pipe"),
        ("src/link", "containment_violation", "is a link"),
        ("src/two", "metadata_precondition_failed", "hard links"),
        ("src/missing", "target_missing", "No such file"),
        ("src/large", "pre_size_exceeded", "max_bytes"),
        ("src/edited", "pre_digest_mismatch", &digest(b"").to_string()),
        ("new", "target_id_unknown", "firsthand.toml"),
        ("src/../new", "containment_violation", "`..`"),
        ("ROOT/src/app.txt", "containment_violation", "absolute"),
    ] {
        project.ask(&format!("--path {path} --expect OLD --content new")).assert_refused(reason, says);
        project.assert_untouched();
    }
}

#[test]
fn a_bad_request_gets_its_record_and_nothing_changes() {
    let project = Project::new();
    for (line, says) in [
        ("", "--target"),
        ("--target app --content new", "--expect"),
        ("--path src/app.txt --expect OLD", "--content"),
        ("--target app --path src/app.txt --expect OLD --content new", "cannot be used with"),
        ("--effect effect.json --expect OLD --content new", "cannot be used with"),
        ("--leftovers --content new", "cannot be used with"),
        ("--target app --expect OLD --content new ROOT/new", "unexpected argument"),
        ("--target app --expect OLD --content my secret", "unexpected argument"),
        ("--leftovers=ROOT", "unexpected value"),
        ("--target app --expect OLD --contnet new", "--content"),
        ("--target app --expect ROOT --content new", "`sha256:`"),
        ("--target app --expect OLDa --content new", "64 lower-case"),
        ("--target app --expect OLD --content ROOT/secret", "after --content: No such file"),
        ("--target app --expect OLD --content ROOT", "Is a directory"),
        ("--target app --expect OLD --content src/app.txt", "the same as the old"),
        ("--effect ROOT/missing --content new", "after --effect: No such file"),
        ("--effect src/app.txt --content new", "is not JSON"),
        ("--effect /dev/zero --content new", "larger than 1 MiB"),
    ] {
        project.ask(line).assert_refused("invalid_executor_input", says);
        project.assert_untouched();
    }
    project.ask("--target app --expect OLD --content /dev/zero").assert_refused("proposed_size_exceeded", "1000 bytes");
}

#[test]
fn a_bad_config_is_named() {
    let project = Project::new();
    for (config, says) in
        [("[replace]\nalow = []", "alow"), (&format!("replace.allow = [{:?}]", project.at("src")), "line 1")]
    {
        project.put("firsthand.toml", config);
        let reply = project.ask("--path src/app.txt --expect OLD --content new");
        reply.assert_refused("invalid_executor_input", says);
        assert_eq!(reply.record["execution"]["reason"]["code"], "invalid-config");
        assert_eq!(project.ask("--leftovers").record["execution"], reply.record["execution"]);
    }
}

#[test]
fn an_unlisted_target_does_not_wait_for_its_content() {
    let project = Project::new();
    let (never_closed, _writer) = std::io::pipe().unwrap();
    let output = project.command("--target other --expect OLD --content - --json").stdin(never_closed).output();
    project.reply(output.unwrap()).assert_refused("target_id_unknown", "`other`");
}

#[test]
fn a_limit_on_file_size_is_a_failed_write() {
    let project = Project::new();
    let script = r#"ulimit -f 0 && exec "$0" replace --effect effect.json --content new --json"#;
    let output =
        Command::new("sh").args(["-c", script, EXECUTABLE]).current_dir(&project.root).stdin(Stdio::null()).output();
    project.reply(output.unwrap()).assert_refused("temp_write_failed", "File too large");
    project.assert_untouched();
}
