//! Evidence is private, never overwritten, and never reported as kept when it was not.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::process::Output;

use serde_json::{Value, json};

use super::project::{PAUSE, Project, Run, mode, record, spawn, under};

#[test]
fn they_are_private_whatever_the_umask() {
    let project = Project::guarded();
    Run::of(&mut under(&["sh", "-c", "umask 0; exec \"$@\"", "sh"], &project.long(&["--artifact-dir", "new/deep"])));
    assert_eq!(["new", "new/deep", "new/deep/one.json"].map(|name| mode(project.path(name))), [0o700, 0o700, 0o600]);
}

#[test]
fn any_name_that_is_taken_refuses_the_run_and_is_left_alone() {
    for name in ["one.json", "one.stdout", "one.stderr"] {
        for is_dangling_link in [false, true] {
            let project = Project::guarded();
            let (folder, taken) = (project.path("artifacts"), project.path("artifacts").join(name));
            fs::create_dir(&folder).unwrap();
            if is_dangling_link { symlink("../victim", &taken) } else { fs::write(&taken, "earlier") }.unwrap();
            File::open(&folder).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
            project.assert_refused(&mut project.long(&[]), "refusing to overwrite");
            assert_eq!(folder.metadata().unwrap().modified().unwrap(), std::time::UNIX_EPOCH);
            assert_eq!(fs::read_to_string(taken).ok().as_deref(), (!is_dangling_link).then_some("earlier"));
        }
    }
}

#[test]
fn an_id_is_taken_from_the_start_of_its_run() {
    let project = Project::script(&format!("echo first; {PAUSE}"));
    let runner = project.paused(&mut project.long(&[]));
    project.assert_refused(&mut project.long(&[]), "refusing to overwrite");
    project.release();
    assert_eq!(Run::finished(runner).text(), "first\n");
}

#[test]
fn of_racing_runs_with_one_id_one_runs() {
    for _ in 0..10 {
        let project = Project::guarded();
        let (gate, opener) = std::io::pipe().unwrap();
        let racer = || {
            spawn(
                under(&["sh", "-c", "read line; exec \"$@\"", "sh"], &project.long(&[]))
                    .stdin(gate.try_clone().unwrap()),
            )
        };
        let racers: Vec<_> = (0..6).map(|_| racer()).collect();
        drop(opener);
        let outputs = racers.into_iter().map(|racer| racer.wait_with_output().unwrap());
        let (mut winners, losers): (Vec<_>, Vec<_>) = outputs.partition(|output| output.status.success());
        assert_eq!((winners.len(), &*project.read("ran")), (1, "ran\n"));
        assert!(losers.iter().all(|loser| String::from_utf8_lossy(&loser.stderr).contains("refusing to overwrite")));
        Run::checked(winners.remove(0));
        assert_eq!(project.names_in("artifacts"), ["one.json", "one.stderr", "one.stdout"]);
    }
}

/// The exit code is no command's, and the record says that the command succeeded but offers no evidence.
#[track_caller]
fn assert_not_kept(output: &Output, says: &str) -> Value {
    let complaint: Value = serde_json::from_slice(&output.stderr).unwrap();
    assert_eq!((output.status.code(), &complaint["status"]), (Some(2), &json!("error")), "{complaint}");
    assert!(complaint["error"].as_str().unwrap().contains(says), "{complaint}");
    let printed = record(&output.stdout);
    assert_eq!(printed["execution"]["error"]["classification"], "output-failed");
    assert!(printed["observations"]["exit_code"] == 0 && printed.get("verdict_ready_evidence").is_none());
    printed
}

/// Mounts a disk of 64 KiB at `disk` for one run, and copies out what the run left on it.
fn on_small_disk(project: &Project, prepare: &str) -> std::process::Command {
    project.shell("mkdir disk copy");
    let script =
        format!("mount -t tmpfs -o size=64k none disk; {prepare}\n\"$@\"; code=$?; cp -r disk/. copy; exit $code");
    under(
        &["unshare", "--map-root-user", "--mount", "sh", "-c", &script, "sh"],
        &project.long(&["--artifact-dir", "disk/new"]),
    )
}

#[test]
fn a_disk_that_is_full_refuses_the_run() {
    let project = Project::guarded();
    project.assert_refused(&mut on_small_disk(&project, "head -c 65536 /dev/zero >disk/filler"), "No space left");
    assert_eq!(project.names_in("copy"), ["filler"]);
}

#[test]
fn a_disk_that_fills_is_our_error_and_not_the_commands() {
    // The first fills it with the stream, and the second only with the report.
    for bytes in ["100000", "30000"] {
        let project = Project::of(&["head", "-c", bytes, "/dev/zero"], json!({ "max_output_bytes": 1 << 20 }));
        assert_not_kept(&on_small_disk(&project, "").output().unwrap(), "No space left");
        assert_eq!(record(project.read("copy/new/one.json"))["execution"]["state"], "error");
        assert_eq!(project.names_in("copy/new"), ["one.json", "one.stderr", "one.stdout"]);
    }
}

#[test]
fn a_file_size_limit_is_an_error_and_not_our_death() {
    let project = Project::of(&["head", "-c", "60000", "/dev/zero"], json!({}));
    let output = under(&["sh", "-c", "ulimit -f 20; exec \"$@\"", "sh"], &project.long(&[])).output().unwrap();
    let printed = assert_not_kept(&output, "File too large");
    assert!(printed["artifact_output_pointers"].get("stdout_sha256").is_none());
}

#[test]
fn a_command_that_disturbs_its_artifacts_yields_no_evidence() {
    let scripts = [
        "rm -r artifacts",
        "echo more >>artifacts/one.stdout",
        "ln -sf ../victim artifacts/one.stderr; echo words >&2",
        "ln -sf ../victim artifacts/one.json",
    ];
    for script in scripts {
        let project = Project::script(script);
        assert_not_kept(&project.long(&[]).output().unwrap(), "was removed or changed");
        assert!(!project.path("victim").exists());
    }
}

#[test]
fn a_record_that_cannot_be_delivered_is_an_error() {
    let project = Project::guarded();
    assert_not_kept(&project.long(&["--out", "/dev/full"]).output().unwrap(), "cannot write /dev/full");
    let full = File::options().write(true).open("/dev/full").unwrap();
    assert_eq!(project.long(&["--run-id", "two"]).stdout(full).output().unwrap().status.code(), Some(2));
}
