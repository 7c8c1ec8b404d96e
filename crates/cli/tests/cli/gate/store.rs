//! The history's store: private, bounded, and whole after whatever happens to the tree, the disk or a hook.

use std::fs::{self, File};
use std::process::Command;

use serde_json::json;

use super::{Repo, Said, answer_of, start};
use crate::support::seeded_numbers;

fn stored_bytes(repo: &Repo) -> u64 {
    fs::read_dir(repo.root.join(".git/firsthand/objects"))
        .unwrap()
        .map(|entry| entry.unwrap().metadata().unwrap().len())
        .sum()
}

#[test]
fn it_is_private_and_deduplicated_and_leaves_gits_own_state_alone() {
    let repo = Repo::gated();
    repo.bash("echo a >> README.md; git stash -q; for n in 1 2 3; do seq 10000 > copy$n; done; git add copy1; cp -a .git ../git");
    repo.agent("a").script("rm copy*").warns(&["copy1"]);
    assert_eq!((repo.ask("undo").state(), stored_bytes(&repo)), ("clean", repo.read("copy3").len() as u64));
    assert_eq!(repo.bash("diff -r -x firsthand .git ../git && test -z \"$(find .git/firsthand -perm /077)\""), Some(0));
}

#[test]
fn the_history_the_leases_and_the_hooks_survive_git_clean() {
    let repo = Repo::gated();
    assert!(repo.lease("alice", "src/api"));
    repo.put(".env", "secret");
    let said = repo.agent("a").shell("git clean -fdx");
    said.warns(&["work of the user: .env."]);
    assert!(repo.has(".claude/settings.local.json"));
    repo.bash("git clean -fdx");
    repo.write("a", "src/api/users.py").denies(&["alice"]);
    assert!(repo.ask(&said.undo_line()).state() == "clean" && repo.read(".env") == "secret");
    assert!(repo.text("log").contains("lease acquire"));
}

#[test]
fn the_oldest_changes_make_way_and_the_users_work_never_does() {
    let repo = Repo::gated();
    repo.put("firsthand.toml", "history.max_bytes = 400_000");
    repo.put("notes", "the user's");
    let agent = repo.agent("a");
    agent.script("true");
    for round in 0..20 {
        agent.write("data", &format!("{round:40000}")).is_silent();
        assert!(stored_bytes(&repo) <= 440_000);
    }
    let changes = repo.changes();
    assert!((5..12).contains(&changes.len()), "{}", changes.len());
    assert_eq!(repo.ask(&format!("undo --force {}", changes.last().unwrap()["id"].as_str().unwrap())).state(), "clean");
    repo.ask(&agent.script("rm notes").undo_line());
    assert_eq!(repo.read("notes"), "the user's");
}

#[test]
fn a_huge_file_is_never_read_and_never_destroyed_by_an_undo() {
    let repo = Repo::requiring("true");
    // It is sparse, and so large that reading it would outlast any test.
    File::create(repo.root.join("huge")).unwrap().set_len(1 << 40).unwrap();
    let agent = repo.agent("a");
    agent.send("prompt", json!({ "prompt": "Go." })).is_silent();
    agent.shell("mv huge moved").is_silent();
    let undone = repo.ask("undo");
    assert_eq!(
        (undone.state(), &undone.record["not_kept"], repo.has("moved")),
        ("observed", &json!(["huge", "moved"]), true)
    );
    agent.script("rm moved").warns(&["No copy could be kept of moved"]);
    assert_eq!(repo.changes()[0]["files"][0]["kept"], false);
}

#[test]
fn the_ignored_files_of_a_large_folder_are_kept_but_not_dependencies() {
    let repo = Repo::gated();
    repo.bash("echo data > .git/info/exclude; mkdir -p data/node_modules; for n in {1..600}; do echo $n > data/$n; done; echo > data/node_modules/a");
    repo.ask(&repo.agent("a").shell("rm -r data").undo_line());
    assert_eq!((repo.read("data/600"), repo.has("data/node_modules")), ("600\n".into(), false));
}

#[test]
fn a_disk_that_takes_no_more_is_told_of_and_spoils_nothing() {
    let repo = Repo::gated();
    repo.put("notes", "kept");
    let undo = repo.agent("a").shell("rm notes").undo_line();
    repo.put("large", &"words ".repeat(10_000));
    let event = repo.event("a", json!({ "tool_name": "Bash", "tool_input": { "command": "rm large" } }));
    let mut limited = repo.within(Command::new("bash"));
    Said::of(&answer_of(limited.args(["-c", "ulimit -f 8; exec firsthand-hook pre"]), &event))
        .warns(&["could not be kept"]);
    assert_eq!((repo.ask(&undo).state(), repo.read("notes")), ("clean", "kept".into()));
    repo.ask(&repo.agent("a").shell("rm large").undo_line());
    assert_eq!(repo.read("large").len(), 60_000);
}

#[test]
fn hooks_that_are_killed_at_random_lose_no_change() {
    let (repo, mut random, mut undos) = (Repo::gated(), seeded_numbers(), Vec::new());
    for round in 0..12 {
        repo.put(&format!("notes{round}"), &format!("round {round} ").repeat(2000));
        for phase in ["pre", "post"] {
            let event = json!({ "tool_name": "Bash", "tool_input": { "command": "make" }, "tool_response": (phase == "post").then_some("") });
            let mut hook = start(&mut repo.hook(phase), &repo.event("a", event));
            // The pause picks the moment of the kill. Nothing depends on its length.
            std::thread::sleep(std::time::Duration::from_micros(random() % 12_000));
            hook.kill().and_then(|()| hook.wait()).unwrap();
        }
        repo.agent("a").stop();
        repo.agent("a").shell(&format!("rm notes{round}"));
        undos.push(format!("undo {}", repo.changes()[0]["id"].as_str().unwrap()));
    }
    for (round, undo) in undos.iter().enumerate() {
        repo.ask(undo);
        assert_eq!(repo.read(&format!("notes{round}")), format!("round {round} ").repeat(2000));
    }
}

#[test]
fn damaged_bytes_are_never_restored_and_a_torn_line_hides_no_other() {
    let repo = Repo::gated();
    repo.put("notes", "kept");
    repo.agent("a").shell("rm notes");
    repo.bash("cd .git/firsthand; printf '\\n{\"id\":' >> changes-1.jsonl; for file in objects/* checkouts/*/*; do printf junk > $file; done");
    assert_eq!((&repo.ask("undo").record["not_kept"], repo.has("notes")), (&json!(["notes"]), false));
    repo.agent("a").write("new", "text").is_silent();
    assert_eq!(repo.summary(), ["a new", "a notes"]);
}

#[test]
fn an_undo_works_and_can_be_undone_where_git_is_read_only() {
    let repo = Repo::gated();
    let sandboxed = "unshare -rm sh -c 'mount --bind .git .git && mount -o remount,bind,ro .git && firsthand undo'";
    repo.put("notes", "the user's");
    let agent = repo.agent("a");
    agent.shell("echo other > notes").warns(&["the user"]);
    let call = agent.begin_shell("firsthand undo");
    assert_eq!((agent.execute(sandboxed), repo.read("notes")), (Some(0), "the user's".into()));
    agent.end(call).is_silent();
    assert_eq!(
        (repo.summary(), repo.changes()[0]["tool"].clone()),
        (vec!["a notes".to_owned(); 2], json!("firsthand undo"))
    );
    assert_eq!((repo.bash(sandboxed), repo.read("notes")), (Some(0), "other\n".into()));
}

#[test]
fn what_git_status_leaves_out_is_kept_too() {
    for (set_up, file, script) in [
        ("echo secrets > .git/info/exclude", "secrets", "rm secrets"),
        ("echo data > .git/info/exclude", "data/deep/db", "rm -r data"),
        ("true", ".env", "rm .e*v"),
        ("git init -q inner", "inner/file", "rm -r inn*"),
        ("git update-index --skip-worktree README.md", "README.md", "rm R*"),
        ("git update-index --assume-unchanged README.md", "README.md", "rm R*"),
    ] {
        let repo = Repo::gated();
        repo.agent("a").script("true");
        repo.bash(set_up);
        repo.put(file, "the user's");
        repo.agent("a").script(script);
        assert!(!repo.has(file));
        assert_eq!((repo.ask("undo").state(), repo.read(file)), ("clean", "the user's".into()), "{set_up}");
    }
}

#[test]
fn a_nested_repository_comes_back_with_its_commits() {
    for files in [1, 600] {
        let repo = Repo::gated();
        repo.bash(&format!("git init -q inner && cd inner && touch f{{1..{files}}} && git add . && {}", super::COMMIT));
        repo.agent("a").shell("rm -rf inner");
        assert_eq!((repo.has("inner"), repo.ask("undo").state()), (false, "clean"));
        assert_eq!(
            repo.bash("git --git-dir inner/.git log --format=%s | grep -x step && git -C inner diff --quiet HEAD"),
            Some(0)
        );
    }
}
