//! Leases, claims and liveness.

use std::process::Command;

use serde_json::json;

use super::{Idle, Repo, Said, answer_of, start};
use crate::support::wait_until;

#[test]
fn a_lease_stops_others_writes_and_nothing_else() {
    let repo = Repo::new();
    assert!(repo.lease("alice", "src/api"));
    repo.write("bob", "src/api/new.py").denies(&["alice", "src/api/new.py", "expires at 20", "firsthand lease list"]);
    repo.shell("bob", "cd src && sed -i s/a/b/ api/*.py").denies(&["src/api/users.py"]);
    repo.shell("bob", "touch src/api/$(date +%s).log").denies(&["src/api/"]);
    repo.write("bob", "src/api2/new.py").is_silent();
    repo.shell("bob", "cat src/api/users.py > notes; git stash").is_silent();
    repo.pre("bob", "Read", json!({ "file_path": "src/api/users.py" })).is_silent();
    repo.write("alice", "src/api/users.py").is_silent();
    let event = repo.event("bob", json!({ "tool_name": "Edit", "tool_input": { "file_path": "src/api/users.py" } }));
    assert!(answer_of(repo.hook("pre").env("FIRSTHAND_HOLDER", "alice"), &event).is_null());
    assert_eq!(repo.ask("lease release src/api --holder bob").record["conflicts"][0]["holder"], "alice");
    assert_eq!(repo.ask("lease release --holder alice").state(), "clean");
    repo.write("bob", "src/api/new.py").is_silent();
    assert!(repo.text("log").contains("DENY  bob (claude)  Write\n    src/api/new.py is in the lease"));
}

#[test]
fn a_lease_holds_from_any_folder_and_against_a_large_tree() {
    let repo = Repo::new();
    repo.bash("mkdir -p big/deep inner/.git && touch big/{1..600} big/deep/a.sql");
    assert!(repo.lease("alice", "src/api **/*.sql"));
    for folder in [&repo.home, &repo.root.join("inner")] {
        let input = json!({ "file_path": repo.root.join("src/api/users.py") });
        repo.send("pre", "bob", json!({ "cwd": folder, "tool_name": "Write", "tool_input": input })).denies(&["alice"]);
    }
    repo.shell("bob", "rm -r big").denies(&["big/deep/a.sql"]);
    repo.bash("rm big/deep/a.sql");
    repo.shell("bob", "cp -r big src/api").denies(&["src/api/big/"]);
    repo.shell("bob", "rm -r big").is_silent();
}

#[test]
fn of_racing_acquires_and_of_racing_writes_one_wins() {
    let repo = Repo::new();
    for named in [true, false] {
        let line = |racer| {
            if named { format!("lease acquire src/api --holder h{racer}") } else { "lease acquire docs".to_owned() }
        };
        let racers: Vec<_> = (0..64).map(|racer| start(&mut repo.command(&line(racer)), b"")).collect();
        let mut codes: Vec<_> = racers.into_iter().map(|mut racer| racer.wait().unwrap().code().unwrap()).collect();
        codes.sort_unstable();
        assert_eq!(codes, [&[0][..], &[1; 63]].concat());
    }
    let write = json!({ "tool_name": "Write", "tool_input": { "file_path": "README.md" } });
    let racers: Vec<_> =
        (0..16).map(|racer| start(&mut repo.hook("pre"), &repo.event(&format!("c{racer}"), write.clone()))).collect();
    assert_eq!(
        racers
            .into_iter()
            .map(|racer| racer.wait_with_output().unwrap())
            .filter(|output| output.stdout.is_empty())
            .count(),
        1
    );
}

#[test]
fn shared_leases_admit_each_other_and_no_one_else() {
    let repo = Repo::new();
    assert!(
        repo.lease("alice", "src --shared")
            && repo.lease("bob", "src/api --shared")
            && !repo.lease("carol", "docs src/ui")
    );
    assert!(repo.lease("dave", "docs"), "a refused request took a part of what it asked for");
    repo.write("bob", "src/api/users.py").is_silent();
    repo.write("alice", "src/api/users.py").denies(&["being edited", "bob"]);
    repo.write("bob", "src/ui/app.js").denies(&["alice"]);
}

#[test]
fn a_write_claims_its_file_until_the_turn_or_the_conversation_ends() {
    let repo = Repo::new();
    for (phase, event) in [("stop", "Stop"), ("end", "SessionEnd"), ("prompt", "UserPromptSubmit")] {
        repo.shell("one", "echo a >> README.md").is_silent();
        repo.send("stop", "one", json!({ "hook_event_name": "SubagentStop", "agent_id": "helper" })).is_silent();
        let subagent = json!({ "agent_id": "helper", "tool_name": "Edit", "tool_input": { "file_path": "README.md" } });
        repo.send("pre", "one", subagent).is_silent();
        repo.write("two", "README.md").denies(&["being edited", "one"]);
        assert!(!repo.lease("two", "*.md"));
        repo.send(phase, "one", json!({ "hook_event_name": event })).is_silent();
        repo.write("two", "README.md").is_silent();
        repo.send("stop", "two", json!({})).is_silent();
    }
    assert_eq!(repo.bash("test -z \"$(git status --porcelain)\" && test $(stat -c %a .firsthand) = 700"), Some(0));
    repo.put("firsthand.toml", "\u{feff}[gate]\r\n\r\nauto_claim = false\r\n");
    ["one", "two"].iter().for_each(|who| repo.write(who, "README.md").is_silent());
}

#[test]
fn a_claim_ends_when_idle_or_with_its_host_and_not_with_the_hooks_shell() {
    let repo = Repo::new();
    repo.put(
        "event",
        &String::from_utf8(repo.event("one", json!({ "tool_name": "Write", "tool_input": { "file_path": "a" } })))
            .unwrap(),
    );
    let script = "for _ in 1 2; do sh -c 'firsthand-hook pre < event; true'; done; touch ready; read -r";
    let host = Idle(
        repo.within(Command::new("bash")).args(["-c", script]).stdin(std::process::Stdio::piped()).spawn().unwrap(),
    );
    wait_until("the host has called twice", || repo.root.join("ready").exists());
    repo.write("two", "a").denies(&["one"]);
    drop(host);
    repo.put("firsthand.toml", "[gate]\nclaim_idle = '50ms'");
    repo.write("two", "a").is_silent();
    wait_until("the claim has ended", || repo.write("three", "a") == Said::Nothing);
}

#[test]
fn calls_renew_a_lease_and_do_not_bring_one_back() {
    let repo = Repo::new();
    assert!(repo.lease("alice", "src/api --ttl 1h") && repo.lease("alice", "docs --ttl 1ms"));
    let expiry = || {
        repo.ask("lease list").record["leases"]
            .as_array()
            .unwrap()
            .iter()
            .map(|lease| lease["expires_at"].to_string())
            .collect::<Vec<_>>()
    };
    wait_until("the short lease has ended", || expiry().len() == 1);
    let first = expiry();
    wait_until("a call has renewed the other", || repo.shell("alice", "ls") == Said::Nothing && expiry() > first);
    assert_eq!((expiry().len(), repo.ask("lease renew docs --holder alice").state()), (1, "observed"));
    assert_eq!(repo.ask("lease renew --holder alice --ttl 3h").record["leases"][0]["expires_in_ms"], 3 * 3_600_000);
}

#[test]
fn a_lease_ends_with_its_process_for_every_command() {
    let (repo, mut process) = (Repo::new(), Idle::start());
    let pid = process.0.id();
    assert!(repo.lease("alice", &format!("src/api --pid {pid}")));
    let verdicts = || {
        [
            repo.ask(&format!("alive --pid {pid}")).record["verdict"].clone(),
            repo.ask("status").record["holders"][0]["verdict"].clone(),
        ]
    };
    assert_eq!(verdicts(), ["ALIVE", "ADVANCING"]);
    // It is not waited for, and so stays a zombie.
    process.0.kill().unwrap();
    wait_until("it has exited", || verdicts() == ["GONE", "STALLED"]);
    assert_eq!(repo.ask("lease list").record["leases"], json!([]));
    repo.shell("bob", "rm src/api/users.py; make").is_silent();
    assert!(repo.lease("bob", "src"));
    repo.ask(&format!("lease acquire docs --pid {pid}")).assert_refused("refused", "prepare", "is gone");
}

#[test]
fn alive_gives_no_verdict_where_it_cannot_look() {
    let repo = Repo::new();
    for line in [
        "alive",
        "alive --pid 0",
        "alive --pid -1",
        "alive --pid 99999999999",
        "alive --pid 1 --on-host elsewhere.invalid",
    ] {
        let answer = repo.ask(line);
        assert_eq!(
            (answer.state(), &answer.record["schema"]),
            ("not_evaluated", &json!("firsthand-alive/1")),
            "{line}"
        );
    }
    assert_eq!(repo.ask("alive --pid 1").record["verdict"], "ALIVE");
}

#[test]
fn a_lease_that_an_agent_takes_through_its_shell_is_its_own() {
    let repo = Repo::new();
    repo.put("take.py", "import os\nos.system('firsthand lease acquire scripted')\n");
    for (command, file) in [
        ("cd src && firsthand lease acquire src/api --ttl $((2 * 5))m", "src/api/users.py"),
        ("firsthand lease acquire src/ui --holder any-name --pid $PPID", "src/ui/app.js"),
        ("python3 take.py", "scripted/a"),
    ] {
        assert_eq!(repo.run("one", command), (Some(0), Said::Nothing));
        repo.write("two", file).denies(&["lease"]);
        repo.write("one", file).is_silent();
    }
    assert_eq!(repo.run("two", "firsthand lease acquire src/api --holder one").0, Some(1));
    assert_eq!(repo.run("one", "firsthand lease release --holder any-name && firsthand lease release").0, Some(0));
    assert_eq!(repo.ask("lease list").record["leases"], json!([]));
}

#[test]
fn an_unknown_footprint_is_warned_of_once_for_each_lease() {
    let repo = Repo::new();
    repo.shell("bob", "make").is_silent();
    assert!(repo.lease("alice", "src/api"));
    repo.shell("bob", "tar -xf a.tar -C src/ui").is_silent();
    repo.shell("bob", "make").warns(&["`make`", "src/api", "alice"]);
    repo.shell("bob", "npm test").is_silent();
    repo.shell("alice", "make").is_silent();
    repo.pre("carol", "PowerShell", json!({ "command": "Get-Item a" })).warns(&["not parsed"]);
    assert!(repo.lease("dave", "docs"));
    repo.shell("bob", "make").warns(&["dave"]);
}

#[test]
fn a_change_in_an_idle_holders_lease_is_told_after_an_unknown_call() {
    let repo = Repo::new();
    assert!(repo.lease("alice", "src/api/**/*.py"));
    repo.run("bob", "python3 -c 'pass'").1.is_silent();
    for change in ["echo >> src/api/users.py", "rm src/api/users.py"] {
        repo.run("bob", &format!("perl -e 'system(q({change}))'")).1.warns(&[
            "src/api/**/*.py",
            "alice",
            "no call under way",
        ]);
    }
    repo.shell("alice", "make");
    repo.run("bob", "perl -e 'system(q(touch src/api/a.py))'").1.is_silent();
}

#[test]
fn a_change_is_told_in_the_last_of_many_leases() {
    let repo = Repo::new();
    assert!(
        repo.lease(
            "alice",
            &(0..50).map(|lane| format!("lane{lane} ")).chain(["src/ui".to_owned()]).collect::<String>()
        )
    );
    // So many are judged by their times, which the kernel keeps to within a few milliseconds.
    let change = "perl -e 'select(undef, undef, undef, 0.05); unlink q(src/ui/app.js)'";
    repo.run("bob", change).1.warns(&["`src/ui`"]);
}

#[test]
fn explain_says_what_the_hook_would_and_changes_nothing() {
    let repo = Repo::new();
    let explain = |command: &str| crate::support::Answer::of(repo.command("explain --json").arg(command));
    let found = explain("mv README.md 'docs\x1b'; ./build");
    assert_eq!((found.state(), &found.record["writes"]), ("clean", &json!(["README.md", "docs\x1b"])));
    assert!(found.record["unknown"][0] == "`build` may write anything" && !repo.root.join(".firsthand").exists());
    assert!(repo.lease("alice", "README.md"));
    assert_eq!(explain("rm *.md").record["rulings"][0]["rule"], "lease-conflict");
}

#[test]
fn a_claim_lasts_longer_while_a_command_runs() {
    let repo = Repo::new();
    let minutes_left =
        || repo.ask("lease list").record["leases"][0]["expires_in_ms"].as_u64().unwrap().div_ceil(300_000) * 5;
    repo.write("a", "README.md").is_silent();
    repo.shell("a", "make").is_silent();
    assert_eq!(minutes_left(), 20);
    repo.post("a", "Bash", json!({ "command": "make" }), json!("")).is_silent();
    assert_eq!(minutes_left(), 5);
}
