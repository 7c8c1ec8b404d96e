//! Bad input and a bad disk never crash the hook, block an innocent call or lose a lease.

use std::fs::File;
use std::process::Command;

use serde_json::json;

use super::{Repo, Said, answer_of, start};
use crate::support::seeded_numbers;

#[test]
fn malformed_events_pass_in_silence() {
    let repo = Repo::new();
    assert!(repo.lease("alice", "."));
    let deep = "[".repeat(100_000);
    for event in [
        &b""[..],
        b"\xff\xfe{",
        b"[]",
        b"{\"tool_name\":7}",
        b"{\"tool_name\":\"Write\",\"tool_input\":[1],\"cwd\":{}}",
        b"{\"tool_name\":\"Bash\",\"tool_input\":{\"command\":null}}",
        b"{\"tool_name\":\"Write\",\"tool_input\":{\"file_path\":\"a\"},\"tool_response\":\"done\"}",
        b"{\"tool_name\":\"Write\",\"tool_input\":{\"file_path\":\"a\"",
        deep.as_bytes(),
    ] {
        for phase in ["pre", "post", "prompt", "stop"] {
            assert!(answer_of(&mut repo.command(&format!("hook {phase}")), event).is_null());
        }
    }
    assert_eq!(repo.command("hook pre --host nothing").output().unwrap().status.code(), Some(1));
}

#[test]
fn what_is_huge_deep_or_ill_encoded_beside_a_write_does_not_hide_it() {
    let repo = Repo::new();
    assert!(repo.lease("alice", "src/api"));
    let deep = "[".repeat(20_000) + &"]".repeat(20_000);
    for (tool, rest) in [
        ("Write", format!(r#""file_path":"src/api/a","content":"\ud800","x":{deep}"#)),
        ("Bash", r#""command":"echo \ud800 > src/api/a""#.to_owned()),
        ("Bash", format!(r#""command":"rm src/api/users.py\n{}""#, "$(".repeat(20_000))),
    ] {
        let event = format!(r#"{{"session_id":"bob","tool_name":"{tool}","tool_input":{{{rest}}}}}"#);
        Said::of(&answer_of(&mut repo.hook("pre"), event.as_bytes())).denies(&["alice"]);
    }
    repo.shell("bob", &("( ".repeat(20_000) + "ls" + &" )".repeat(20_000))).warns(&["deeply nested"]);
    repo.post("bob", "Read", json!({}), json!("line 1 of a log\n".repeat(50 << 16))).is_silent();
}

#[test]
fn damage_to_one_copy_loses_nothing_and_damage_to_all_is_said() {
    let repo = Repo::new();
    assert!(repo.lease("alice", "src/api"));
    for damage in [
        "truncate -s 40 leases",
        "echo junk > leases.copy",
        "rm leases",
        "echo junk | tee conversations/* journal.jsonl",
    ] {
        assert_eq!(repo.bash(&format!("cd .firsthand && {damage}")), Some(0));
        repo.write("bob", "src/api/users.py").denies(&["alice"]);
        repo.write("bob", "README.md").is_silent();
    }
    assert_eq!(repo.ask("log").record["damaged_lines"], 1);

    repo.bash("find .firsthand -type f -exec truncate -s 0 {} +");
    repo.write("bob", "src/api/users.py").warns(&["not checked", "lease reset"]);
    repo.write("bob", "firsthand.toml").denies(&["protected"]);
    repo.shell("bob", "ls").is_silent();
    for line in ["lease list", "lease acquire a", "status"] {
        repo.ask(line).assert_refused("unreadable-state", "prepare", "damaged");
    }
    assert!(repo.ask("lease reset").state() == "clean" && repo.lease("alice", "src/api"));
}

#[test]
fn a_disk_that_takes_no_writes_keeps_every_lease() {
    let repo = Repo::new();
    assert!(repo.lease("alice", "src/api"));
    let limited = |line: &str| {
        let mut command = repo.within(Command::new("bash"));
        command.args(["-c", &format!("ulimit -f 0; trap '' XFSZ; exec {line}")]);
        command
    };
    let write = |name| {
        let event = repo.event("bob", json!({ "tool_name": "Write", "tool_input": { "file_path": name } }));
        Said::of(&answer_of(&mut limited("env --default-signal firsthand-hook pre"), &event))
    };
    write("src/api/users.py").denies(&["alice"]);
    write("README.md").warns(&["not recorded"]);
    assert_eq!(limited("firsthand lease acquire docs").output().unwrap().status.code(), Some(2));
    assert_eq!(repo.ask("lease list").record["leases"].as_array().unwrap().len(), 1);
}

#[test]
fn a_lock_that_is_never_let_go_does_not_hang_the_hook() {
    let repo = Repo::new();
    assert!(repo.lease("alice", "src/api"));
    let folder = File::open(repo.root.join(".firsthand")).unwrap();
    folder.lock().unwrap();
    repo.write("bob", "src/api/users.py").denies(&["alice"]);
}

#[test]
fn a_state_folder_that_is_a_link_is_not_written_through() {
    let repo = Repo::new();
    std::os::unix::fs::symlink(&repo.home, repo.root.join(".firsthand")).unwrap();
    repo.write("bob", "firsthand.toml").denies(&[]);
    repo.send("prompt", "bob", json!({ "prompt": "a1" })).is_silent();
    assert_eq!((repo.lease("alice", "a"), repo.home.read_dir().unwrap().count()), (false, 0));
}

#[test]
fn killing_writers_at_random_loses_no_granted_lease() {
    let (repo, mut random, mut granted) = (Repo::new(), seeded_numbers(), 0);
    for round in 0..150 {
        let event =
            repo.event("bob", json!({ "tool_name": "Write", "tool_input": { "file_path": format!("file{round}") } }));
        let mut writers = [
            start(&mut repo.command(&format!("lease acquire lane{round} --holder alice")), b""),
            start(&mut repo.hook("pre"), &event),
        ];
        // The pause picks the moment of the kill. Nothing depends on its length.
        std::thread::sleep(std::time::Duration::from_micros(random() % 3000));
        writers.iter_mut().skip(usize::from(round % 10 == 0)).for_each(|writer| writer.kill().unwrap());
        let [was_granted, _] = writers.map(|mut writer| writer.wait().unwrap().success());
        let listed = repo.ask("lease list").record["leases"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|lease| lease["holder"] == "alice")
            .count();
        assert!(listed >= granted + usize::from(was_granted));
        granted = listed;
    }
}
