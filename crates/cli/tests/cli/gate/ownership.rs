//! Uncommitted work stays its agent's, and git's own state is shared.

use serde_json::json;

use super::{Repo, Said};

const WORK: &str = "text\nwork that matters\n";

/// Alice has changed `README.md` with a tool and made `new` with a script, and her turn is over.
fn after_alices_turn() -> Repo {
    let repo = Repo::gated();
    let alice = repo.agent("alice");
    [alice.write("README.md", WORK), alice.script("echo made > new"), alice.stop()].iter().for_each(Said::is_silent);
    repo
}

#[test]
fn another_may_not_discard_finished_work() {
    let repo = after_alices_turn();
    let bob = repo.agent("bob");
    for (command, deed) in [
        ("git checkout .", "revert"),
        ("git reset --har", "revert"),
        ("git switch -f main", "revert"),
        ("git commit --amend -m x; git restore README.md", "revert"),
        ("git stash", "stash"),
        ("git clean -fd", "delete"),
        ("rm new", "delete"),
        ("mv new old", "delete"),
        ("grep work README.md; echo > README.md", "overwrite"),
        ("cp src/ui/app.js new", "overwrite"),
        ("echo x | tee new", "overwrite"),
    ] {
        bob.shell(command).denies(&[&format!("would {deed} the uncommitted work of alice")]);
    }
    bob.write("new", "blind").denies(&["Read it first"]);
    assert_eq!(repo.ask("explain --holder bob rm\tnew").record["rulings"][0]["rule"], "ownership");
    repo.agent("alice").shell("git checkout . && git clean -fd").is_silent();
}

#[test]
fn another_may_read_and_then_edit_it_and_the_owner_hears() {
    let repo = after_alices_turn();
    let (alice, bob) = (repo.agent("alice"), repo.agent("bob"));
    bob.shell("sed s/made/made,too/ new > tmp && mv tmp new").is_silent();
    bob.shell("cat README.md").is_silent();
    bob.write("README.md", &format!("{WORK}more\n")).is_silent();
    alice.read("src/ui/app.js").warns(&["bob", "changed README.md, new"]);
    alice.read("src/ui/app.js").is_silent();
    bob.stop();
    alice.shell("git checkout README.md").denies(&["bob"]);
}

#[test]
fn ownership_ends_with_a_commit_or_the_conversation_and_not_with_an_interruption() {
    let repo = after_alices_turn();
    let (alice, bob) = (repo.agent("alice"), repo.agent("bob"));
    repo.bash("git commit -qam hers");
    bob.write("README.md", "anew").is_silent();
    alice.send("end", json!({ "hook_event_name": "Interrupt" }));
    bob.shell("rm new").denies(&["alice"]);
    alice.send("end", json!({ "hook_event_name": "SessionEnd" }));
    bob.shell("rm new").warns(&["discarded uncommitted work of alice"]);
}

#[test]
fn a_scripts_write_claims_its_file() {
    let repo = Repo::gated();
    repo.agent("alice").script("sed -i s/text/more/ R*").is_silent();
    repo.agent("bob").edit("README.md", "more", "less").denies(&["being edited", "alice"]);
}

#[test]
fn the_victim_of_a_script_is_told_and_may_undo_it_or_write_again() {
    for redoes in [false, true] {
        let repo = after_alices_turn();
        let (alice, bob) = (repo.agent("alice"), repo.agent("bob"));
        bob.script("git checkout .").warns(&["work of alice: README.md"]);
        let said = alice.shell("ls");
        said.warns(&["bob, discarded your uncommitted work: README.md"]);
        if redoes { alice.write("README.md", WORK) } else { alice.shell(&format!("firsthand {}", said.undo_line())) }
            .is_silent();
        assert_eq!(repo.read("README.md"), WORK);
        alice.stop();
        bob.shell("git checkout .").denies(&["alice"]);
    }
}

#[test]
fn an_agent_may_not_undo_anothers_call() {
    let repo = after_alices_turn();
    let (bob, call) = (repo.agent("bob"), repo.agent("bob").begin_shell("firsthand undo"));
    assert_eq!((bob.execute("firsthand undo"), repo.has("new")), (Some(1), true));
    bob.end(call).is_silent();
    assert_eq!((repo.ask("undo").state(), repo.has("new")), ("clean", false));
}

#[test]
fn what_a_person_does_to_an_agents_work_is_told_but_for_formatting() {
    let repo = after_alices_turn();
    let alice = repo.agent("alice");
    repo.put("README.md", &WORK.replace('\n', ";\r\n"));
    alice.shell("ls").is_silent();
    repo.bash("git checkout README.md");
    let said = alice.shell("pwd");
    said.warns(&["Someone other than an agent discarded", "README.md"]);
    assert_eq!(repo.summary()[0], "? README.md");
    repo.ask(&said.undo_line());
    assert!(repo.read("README.md").contains("matters"));
}

#[test]
fn a_whole_file_write_from_a_stale_read_is_denied() {
    let repo = Repo::gated();
    let (alice, bob) = (repo.agent("alice"), repo.agent("bob"));
    alice.read("README.md");
    bob.shell("echo his >> README.md && git commit -qam his");
    bob.stop();
    alice.shell("echo hers >> README.md").is_silent();
    alice.write("README.md", "text\nhers\n").denies(&["README.md", "read it again"]);
    alice.shell("cat > README.md <<END\ntext\nEND").denies(&["read it again"]);
    alice.shell("sed -n 1,9p README.md").is_silent();
    // Neither its own changes nor a new time make a read stale.
    alice.script("sed -i s/hers/again/ R*").is_silent();
    let running = alice.begin_shell("echo running >> README.md");
    repo.bash("echo running >> README.md; touch README.md");
    alice.write("README.md", "text\nhis\n").is_silent();
    alice.end(running);
    repo.bash("echo the user >> README.md");
    alice.write("README.md", "text\n").denies(&["read it again"]);
}

#[test]
fn sibling_subagents_are_separate_writers_and_a_parent_and_its_child_are_not() {
    let repo = Repo::gated();
    let [parent, one, two, grandchild] = ["a", "a/one", "a/two", "a/three"].map(|name| repo.agent(name));
    parent.write("shared", "the parent's").is_silent();
    one.write("README.md", WORK).is_silent();
    two.edit("README.md", "work", "play").denies(&["a/one"]);
    two.edit("shared", "the", "a").is_silent();
    parent.edit("README.md", "work", "labour").is_silent();
    let delegation = one.begin("Agent", json!({ "prompt": "Help." }));
    grandchild.edit("README.md", "labour", "toil").is_silent();
    one.end(delegation);
    one.send("stop", json!({ "hook_event_name": "SubagentStop" })).is_silent();
    two.shell("git checkout README.md").denies(&["uncommitted work of a/one"]);
    two.edit("README.md", "toil", "work").is_silent();
}

#[test]
fn background_work_keeps_its_claims_past_the_parents_stop() {
    let repo = Repo::gated();
    let [parent, child, other] = ["a", "a/child", "b"].map(|name| repo.agent(name));
    parent.write("own", "done");
    child.write("README.md", WORK);
    parent.end(parent.begin("Bash", json!({ "command": "make > log", "run_in_background": true })));
    parent.send("stop", json!({ "background_tasks": [{ "id": "child", "status": "running" }] }));
    parent.send("prompt", json!({ "prompt": "<task-notification>done</task-notification>" }));
    other.shell("echo >> own").is_silent();
    ["README.md", "log"].iter().for_each(|name| other.shell(&format!("echo >> {name}")).denies(&["being edited"]));
    repo.bash("echo built > log");
    parent.send("stop", json!({ "background_tasks": [] }));
    assert_eq!(repo.summary()[0], "a log");
    other.shell("echo >> README.md").is_silent();
}

#[test]
fn staging_anothers_unfinished_files_is_denied_with_the_list_of_ones_own() {
    let repo = Repo::gated();
    let (alice, bob) = (repo.agent("alice"), repo.agent("bob"));
    alice.write("README.md", WORK);
    bob.write("his file", "his");
    for command in ["git add -A", "cd src && git add ..", "git add -u", "git commit -am x", "git commit -m x README.md"]
    {
        bob.shell(command).denies(&["unfinished work of alice in README.md", "are: 'his file'."]);
    }
    alice.shell("git add README.md").is_silent();
    bob.shell("git add 'his file' && git commit -m x").denies(&["alice"]);
    bob.shell("git restore --stage README.md; git add his* && git commit -m x").is_silent();
    alice.stop();
    bob.shell("git commit -am all").warns(&["also takes the uncommitted work of alice"]);
}

#[test]
fn the_branch_is_not_switched_under_a_working_agent() {
    let repo = Repo::gated();
    let (alice, bob) = (repo.agent("alice"), repo.agent("bob"));
    alice.read("README.md");
    bob.shell("git switch -c mine").is_silent();
    alice.shell("make");
    ["git checkout main", "git switch -c other", "git checkout --detach"]
        .iter()
        .for_each(|command| bob.shell(command).denies(&["under alice"]));
    ["git checkout mine", "git branch other"].iter().for_each(|command| bob.shell(command).is_silent());
    alice.stop();
    bob.shell("git checkout main").is_silent();
}

#[test]
fn anothers_stash_is_not_popped_or_dropped() {
    let repo = after_alices_turn();
    let (alice, bob) = (repo.agent("alice"), repo.agent("bob"));
    alice.shell("git stash -u").is_silent();
    for command in
        ["git stash pop", "git stash apply stash@{0}", "git stash drop", "git stash clear", "git stash; git stash pop"]
    {
        bob.shell(command).denies(&["work of alice"]);
    }
    bob.write("README.md", "his");
    bob.shell("git stash && git stash pop").is_silent();
    bob.shell("git stash").is_silent();
    bob.stop();
    alice.shell("git stash pop").denies(&["bob", "git stash apply "]);
    alice.shell("git stash pop 1").is_silent();
}

#[test]
fn a_lone_agent_does_ordinary_git_work_and_keeps_its_gate() {
    let repo = Repo::new();
    repo.bash("git branch old && firsthand init && touch firsthand.toml");
    let agent = repo.agent("alone");
    for command in [
        "git clean -fdx",
        "test -f firsthand.toml -a -f .claude/settings.json && touch spared",
        "git stash -u",
        "git stash pop",
        &format!("git add -A && {}", super::COMMIT),
        "git checkout old",
        "git switch -",
        "chmod -R u+w .",
    ] {
        assert_eq!(agent.shell(command), Said::Nothing, "{command}");
    }
    assert!(repo.has("spared") && repo.has(".claude/settings.json"));
    agent.shell("git checkout old -- firsthand.toml").denies(&["protected"]);
}
