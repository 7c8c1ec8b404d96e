//! `--json` and `--out`, on every outcome.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::process::Stdio;

use firsthand_testbed::{DumpKind, workspace};
use serde_json::Value;

use crate::support::{Answer, Dump, EARLIER_RECORD, Target, firsthand, sdk, shop};

fn read(path: &std::path::Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

#[test]
fn the_committed_schemas_are_those_of_the_types() {
    for (name, schema) in firsthand_record::schemas() {
        let committed = read(&workspace().join(format!("schemas/{name}.schema.json")));
        assert_eq!(committed, schema.to_value(), "run `cargo xtask schemas`");
    }
}

#[test]
fn a_refused_command_line_still_gets_its_record() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("record.json");
    for (line, says) in [
        ("heap roots --pid 1", "--type"),
        ("heap roots --type A", "--pid"),
        ("heap roots --type A --pid 1 --dump x", "cannot be used with"),
        ("heap roots --type A --pid 0", "0"),
        ("heap roots --type= --pid 1", "empty"),
        ("heap roots --type A --pid 1 --sampel 3", "--sample"),
        ("heap census --pid 1 --max A", "TYPE=COUNT"),
        ("heap census --pid 1 --max A=-1", "whole number"),
        ("heap rots", "roots"),
        ("heap suspects --top 3", "--pid"),
        ("heap dups --pid 1 --min-wasted-bytes lots", "lots"),
        ("heap diff one", "AFTER"),
    ] {
        fs::write(&out, EARLIER_RECORD).unwrap();
        let answer = Answer::of(firsthand(&line.split(' ').collect::<Vec<_>>()).arg("--json").arg("--out").arg(&out));
        answer.assert_refused("usage-error", "none", says);
        assert_eq!(read(&out), answer.record);
    }

    let output = firsthand(&["--out=record.json", "nonsense"]).current_dir(&folder).output().unwrap();
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(2), &b""[..]));
    assert_eq!(read(&out)["schema"], "firsthand-usage/1");
}

#[test]
fn help_is_no_error() {
    let output = firsthand(&["heap", "roots", "--help"]).output().unwrap();
    assert_eq!(output.status.code(), Some(0));
    assert!(String::from_utf8(output.stdout).unwrap().contains("firsthand heap roots --pid"));
}

#[test]
fn out_has_the_record_while_stdout_has_the_text() {
    let app = shop(&sdk(10));
    let folder = tempfile::tempdir().unwrap();
    symlink("real.json", folder.path().join("link.json")).unwrap();
    let mut command = Target::pid(app.pid()).command(&["roots", "--type", "CartView", "--out", "link.json"]);
    let output = command.current_dir(&folder).output().unwrap();

    assert_eq!(output.status.code(), Some(1));
    assert!(output.stdout.starts_with(b"RETAINED"));
    let record = read(&folder.path().join("real.json"));
    assert_eq!([&record["verdict"], &record["collector"]["mode"]], ["RETAINED", "attach"]);
    assert_eq!(record["collector"]["target"], app.pid().to_string());
    assert!(folder.path().join("link.json").is_symlink());
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
}

#[test]
fn a_record_that_cannot_be_delivered_is_no_result() {
    let app = shop(&sdk(10));
    let target = Target::pid(app.pid());
    for out in ["/nonexistent/record.json", "/"] {
        let answer = target.ask(&["roots", "--type", "CartView", "--out", out]);
        assert_eq!(answer.record["execution"]["error"]["stage"], "write-record", "{out}");
    }
    let full = File::options().write(true).open("/dev/full").unwrap();
    assert_eq!(target.command(&["census"]).stdout(full).output().unwrap().status.code(), Some(2));
}

#[test]
fn out_can_be_a_stream_that_the_caller_opened() {
    let log = tempfile::NamedTempFile::new().unwrap();
    fs::write(&log, "earlier\n").unwrap();
    // A link like `/dev/stdout`, but ours: a fault here would replace it.
    let folder = tempfile::tempdir().unwrap();
    let link = folder.path().join("stdout");
    std::os::unix::fs::symlink("/proc/self/fd/1", &link).unwrap();
    let mut command = firsthand(&["heap", "census", "--dump", "/nonexistent", "--out"]);
    command.arg(link).stdout(File::options().append(true).open(&log).unwrap()).output().unwrap();
    assert!(fs::read_to_string(&log).unwrap().starts_with("earlier\n{"));
}

#[test]
fn out_never_overwrites_a_dump() {
    let sdk = sdk(10);
    let dump = Dump::of(&shop(&sdk), &sdk, DumpKind::WithHeap);
    let notes = dump.folder.path().join("notes");
    fs::write(&notes, "not a dump").unwrap();
    let (dump_path, notes_path) = (dump.file.to_str().unwrap(), notes.to_str().unwrap());
    for line in [
        &["heap", "census", "--dump", dump_path, "--out", dump_path][..],
        &["heap", "census", "--out", dump_path],
        &["heap", "census", &format!("--dump={notes_path}"), "--out", notes_path],
    ] {
        Answer::of(firsthand(line).arg("--json")).assert_refused("usage-error", "none", "would overwrite");
    }
    assert_eq!(dump.target().installed(&sdk).roots("CartView").counts(), [1000; 3]);
    assert_eq!(fs::read_to_string(notes).unwrap(), "not a dump");
}

#[test]
fn an_output_replaces_only_an_empty_file_or_one_of_its_own_kind() {
    let folder = tempfile::tempdir().unwrap();
    let run = |line: &str| firsthand(&line.split(' ').collect::<Vec<_>>()).current_dir(&folder).output().unwrap();
    let at = |name: &str| folder.path().join(name);
    run("report missing --out report-record --html page --sarif sarif --markdown markdown");
    run("heap census --dump missing --out heap-record");
    run("run --list --out run-record");
    let markdown = fs::read_to_string(at("markdown")).unwrap();
    for (name, text) in [
        ("empty", ""),
        ("scenario", "app: [node, app.js]\n"),
        ("snapshot", r#"{"snapshot":{"meta":{}}}"#),
        ("others-record", r#"{"schema":"own-runtime/1","collector":{"tool":"own"}}"#),
        ("others-page", "<!doctype html>\n<title>firsthand: my notes</title>"),
        ("others-markdown", "## PASSED: my exam\n"),
        ("edited-markdown", &(markdown + "My notes.\n")),
    ] {
        fs::write(at(name), text).unwrap();
    }
    let files = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let files: Vec<_> = files.map(|name| (fs::read(at(&name)).unwrap(), name)).collect();
    assert_eq!(files.len(), 13);
    for (command, replaceable) in [
        ("leak --html", "empty page"),
        ("heap census --dump other --html", "empty page"),
        ("heap census --dump other --out", "empty report-record heap-record run-record"),
        ("nonsense --out", "empty report-record heap-record run-record"),
        ("report other --out", "empty report-record"),
        ("report other --html", "empty page"),
        ("report other --sarif", "empty sarif"),
        ("report other --markdown", "empty markdown"),
    ] {
        for (bytes, name) in &files {
            fs::write(at("output"), bytes).unwrap();
            assert_eq!(run(&format!("{command} output")).status.code(), Some(2));
            let is_replaced = fs::read(at("output")).unwrap() != *bytes;
            assert_eq!(is_replaced, replaceable.split(' ').any(|listed| listed == name), "{command} {name}");
        }
    }
}

#[test]
fn a_stale_record_does_not_survive_a_killed_run() {
    let app = shop(&sdk(10));
    let out = tempfile::NamedTempFile::new().unwrap();
    for _ in 0..200 {
        fs::write(&out, EARLIER_RECORD).unwrap();
        let mut command = Target::pid(app.pid()).command(&["census"]);
        let mut reader = command.arg("--out").arg(out.path()).stdout(Stdio::null()).spawn().unwrap();
        // Once it has a helper, it has begun to look.
        let helpers = format!("/proc/{0}/task/{0}/children", reader.id());
        while reader.try_wait().unwrap().is_none() && fs::read(&helpers).unwrap().is_empty() {}
        reader.kill().unwrap();
        if !reader.wait().unwrap().success() {
            assert_ne!(fs::read_to_string(&out).unwrap_or_default(), EARLIER_RECORD);
            return;
        }
    }
    panic!("no run was killed in time");
}
