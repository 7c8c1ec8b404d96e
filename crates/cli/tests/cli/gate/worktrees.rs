//! The worktrees of a repository share one view.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use super::agent::Agent;
use super::{Idle, Repo};

/// Alice works in `../one`, and Bob in a worktree inside the main checkout.
fn with_worktrees(repo: &Repo) -> (Agent<'_>, Agent<'_>) {
    assert_eq!(repo.bash("git worktree add -q ../one && git worktree add -q build/two"), Some(0));
    (repo.agent("alice").at("../one"), repo.agent("bob").at("build/two"))
}

#[test]
fn git_in_another_worktree_is_judged_as_rm_is() {
    let repo = Repo::gated();
    let (alice, bob) = with_worktrees(&repo);
    alice.write("README.md", "her work");
    for is_finished in [false, true] {
        for command in [
            "git -C ../../../one reset --hard",
            "cd ../../../one && git checkout .",
            "git worktree remove --force one",
            "rm -rf ../../../one",
        ] {
            bob.shell(command).denies(&["alice", if is_finished { "uncommitted work" } else { "being edited" }]);
        }
        alice.stop();
    }
}

#[test]
fn a_finished_worktree_may_be_removed_and_what_was_left_in_it_comes_back() {
    for command in ["git worktree remove --force ../one", "rm -rf ../one"] {
        let repo = Repo::gated();
        let (alice, _) = with_worktrees(&repo);
        repo.agent("main").write("README.md", "earlier");
        alice.write("left", "her work");
        alice.send("end", json!({}));
        let said = repo.agent("main").shell(command);
        said.warns(&["work of alice in", ": left."]);
        assert!(!repo.has("../one") && !format!("{said:?}").contains("conflict"));
        assert_eq!((repo.ask("undo").state(), repo.read("../one/left")), ("clean", "her work".into()));
        repo.agent("main").shell("git worktree remove build/two").is_silent();
        assert!(!repo.has("build/two"));
    }
}

#[test]
fn a_write_into_another_checkout_claims_and_is_recorded_there() {
    let repo = Repo::gated();
    let (alice, bob) = with_worktrees(&repo);
    alice.write("../shop/README.md", "hers").is_silent();
    alice.shell("cd ../shop && perl -e 'system(q(echo hers > new))'").is_silent();
    ["../../README.md", "../../new"]
        .iter()
        .for_each(|name| bob.edit(name, "hers", "his").denies(&["being edited", "alice"]));
    assert_eq!(
        (repo.summary(), &repo.changes()[0]["worktree"]),
        (vec!["alice new".into(), "alice README.md".into()], &json!(repo.root))
    );
    alice.script("echo hers > ../shop/src/made").is_silent();
    assert_eq!(repo.summary()[0], "alice src/made");
    alice.stop();
    bob.edit("../../new", "hers", "hers and his").is_silent();
}

#[test]
fn the_second_to_change_a_path_is_told_once() {
    let repo = Repo::gated();
    let (alice, bob) = with_worktrees(&repo);
    alice.shell("echo hers >> src/ui/app.js && git commit -qam hers").is_silent();
    alice.write("README.md", "hers").is_silent();
    bob.write("README.md", "his").warns(&["README.md has also been changed by alice", "on the branch one"]);
    bob.script("echo his >> src/ui/app.js").warns(&["src/ui/app.js has also been changed in"]);
    [bob.write("README.md", "his again"), alice.write("README.md", "hers again"), bob.write("other", "")]
        .iter()
        .for_each(|said| said.is_silent());
    bob.shell("echo his >> src/api/users.py && git commit -qam his").is_silent();
    // A worktree that is merely behind has changed nothing.
    bob.stop();
    repo.agent("carol").at("build/two").shell("echo more >> src/api/users.py").is_silent();
}

#[test]
fn a_lease_and_a_stash_hold_in_every_worktree() {
    let repo = Repo::gated();
    let (alice, bob) = with_worktrees(&repo);
    assert!(repo.lease("alice", "src/api"));
    bob.write("src/api/users.py", "his").denies(&["alice"]);
    assert_eq!(bob.execute("firsthand lease acquire src --holder bob"), Some(1));
    alice.write("src/api/users.py", "hers").is_silent();
    alice.shell("git stash").is_silent();
    bob.shell("git stash pop").denies(&["alice"]);
}

#[test]
fn status_shows_every_agent_with_its_host_branch_files_and_evidence() {
    let repo = Repo::requiring("true");
    repo.bash("git worktree add -q ../one && chmod go-w ../one/commands.json");
    let (first, second) = (repo.agent("0b9c1f0e-5d0a-4a57-9f43-6f1f1e7d2a10").at("../one"), repo.agent("bob"));
    first.write("README.md", "unverified");
    second.write("new", "verified");
    second.shell("firsthand run tests");
    second.stop();
    let row = |holder: &Value| json!(["name", "host", "files", "verified", "verdict"].map(|key| &holder[key]));
    let holders = repo.ask("status").record["holders"].as_array().unwrap().clone();
    let name = holders[1]["name"].as_str().unwrap();
    assert_eq!(
        Vec::from_iter(holders.iter().map(row)),
        [
            json!(["bob", "claude", ["new"], true, "WAITING"]),
            json!([name, "claude", ["README.md"], false, "ADVANCING"])
        ]
    );
    assert!(
        name.len() < 16
            && holders[1]["branch"] == "one"
            && repo.text("status").contains("unverified; uncommitted: README.md")
    );
}

#[test]
fn status_watch_follows_a_change() {
    let repo = Repo::gated();
    let mut watcher = Idle(repo.command("status --watch --json").stdout(Stdio::piped()).spawn().unwrap());
    let lines = BufReader::new(watcher.0.stdout.take().unwrap()).lines();
    let mut records = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    assert_eq!(records.next().unwrap()["holders"], json!([]));
    repo.agent("alice").write("new", "text");
    assert!(records.any(|record| record["holders"][0]["files"] == json!(["new"])));
}
