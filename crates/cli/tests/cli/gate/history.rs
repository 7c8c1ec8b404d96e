//! What each call really changed, and putting it back.

use serde_json::json;

use super::agent::hidden;
use super::{COMMIT, Repo};

/// Every file outside the state, with its mode, its link's target and its bytes.
const TREE: &str = "find . -name .git -prune -o -name .firsthand -prune -o ! -type d -printf '%p %m %l\\n' \\( -type f -exec cksum {} \\; -o -true \\) | sort";

/// The user has an edit, a private ignored file, a script, a link, and files with awkward names and bytes.
fn with_users_work() -> Repo {
    let repo = Repo::gated();
    let work = "echo my own words >> README.md; echo KEY=secret > .env; chmod 600 .env; mkdir -p notes/deep; echo run it > notes/deep/run; \
        chmod 755 notes/deep/run; ln -s deep/run notes/link; printf 'a\\0b\\r\\n' > $'notes/\\xff \\n*'; : > notes/empty";
    assert_eq!(repo.bash(&format!("{work}; {TREE} > ../tree")), Some(0));
    repo
}

#[test]
fn whatever_discards_the_users_work_is_told_and_can_be_undone_to_the_byte() {
    for (command, lost) in [
        ("git checkout .", "README.md"),
        ("git reset --hard", "README.md"),
        ("git clean -fdx", ".env"),
        ("rm .env", ".env"),
        ("echo new > README.md", "README.md"),
        ("cp src/ui/app.js .env", ".env"),
        (&hidden("rm -r notes src; echo a file > notes"), "notes/deep/run"),
        (&hidden("git reset -q --hard; git clean -qfd"), "README.md"),
        (&hidden("rm .env README.md; mkdir README.md; echo x > README.md/x"), ".env"),
    ] {
        let repo = with_users_work();
        let said = repo.agent("a").shell(command);
        said.warns(&["discarded uncommitted work of the user", lost]);
        assert_eq!(repo.ask(&said.undo_line()).state(), "clean", "{command}");
        assert_eq!(repo.bash(&format!("{TREE} | cmp - ../tree")), Some(0), "{command}");
    }
}

#[test]
fn the_user_is_told_beside_the_agent() {
    let repo = with_users_work();
    let (agent, call) = (repo.agent("a"), repo.agent("a").begin_shell("rm -r notes"));
    agent.execute("rm -r notes");
    let answer = agent.end_with_answer(&call);
    assert!(answer["systemMessage"].as_str().unwrap().contains("`firsthand undo "));
    assert_eq!(answer["systemMessage"], answer["hookSpecificOutput"]["additionalContext"]);
}

#[test]
fn building_on_the_users_work_or_moving_it_is_no_loss() {
    let repo = with_users_work();
    let agent = repo.agent("a");
    agent.edit("README.md", "text", "title").is_silent();
    agent.write("README.md", "a new title\nmy own words\n").is_silent();
    agent.write("src/ui/app.js", "all new\n").is_silent();
    repo.put("build/app.o", "output");
    for command in [
        "mv notes/deep docs",
        "git stash -u",
        "git stash pop",
        "rm -r build src/api",
        "git checkout src",
        "git commit -qam words && git checkout -q old",
    ] {
        assert_eq!(agent.shell(command), super::Said::Nothing, "{command}");
    }
}

#[test]
fn a_stash_gives_the_users_work_back_to_the_user() {
    let repo = with_users_work();
    let agent = repo.agent("a");
    ["git stash", "git stash pop"].iter().for_each(|command| agent.shell(command).is_silent());
    agent.shell("git checkout README.md").warns(&["the user"]);
    for commands in [
        &["git stash", "git stash drop"][..],
        &["git stash && git stash drop"],
        &["git commit -am x && git reset --hard HEAD~"],
    ] {
        repo.bash("echo more >> README.md");
        commands.iter().map(|command| agent.shell(command)).collect::<Vec<_>>().last().unwrap().warns(&["restores it"]);
    }
    repo.bash("echo more >> README.md");
    ["git stash", "git stash apply", "git stash drop", "git stash"]
        .iter()
        .for_each(|command| agent.shell(command).is_silent());
    repo.bash("echo other >> README.md && git stash");
    agent.shell("git stash clear").warns(&["git stash store "]);
}

#[test]
fn a_version_that_was_only_staged_can_be_restored() {
    let repo = Repo::gated();
    repo.bash("echo staged > README.md && git add README.md && echo later > README.md");
    repo.agent("a").shell("git reset --hard").warns(&["README.md", "Another version was staged"]);
    let restored = repo.changes().into_iter().map(|change| {
        repo.ask(&format!("undo --force {}", change["id"].as_str().unwrap()));
        repo.read("README.md")
    });
    assert_eq!(Vec::from_iter(restored), ["later\n", "staged\n"]);
}

#[test]
fn history_lists_what_really_changed_and_whose_call_did_it() {
    let repo = Repo::gated();
    let (one, two) = (repo.agent("one"), repo.agent("two"));
    one.write("src/new.py", "first\n");
    repo.put("notes", "the user's");
    two.script("echo second >> README.md; rm src/ui/app.js; touch src/api/users.py; mkdir build; echo > build/a");
    two.shell("sed -i s/missing/x/ README.md; git add README.md; git commit -qm x README.md");
    assert_eq!(repo.summary(), ["two README.md src/ui/app.js", "one src/new.py"]);
    let ask = |line: &str| repo.ask(line).record["changes"].clone();
    assert_eq!(
        [ask("history README.md").as_array().unwrap().len(), ask("history src").as_array().unwrap().len()],
        [1, 2]
    );
    assert_eq!((&ask("history --holder one")[0]["tool"], ask("history notes")), (&json!("Write"), json!([])));
    let files = &ask("history --diff")[0]["files"];
    assert_eq!(files[0]["diff"], "--- a/README.md\n+++ b/README.md\n@@ -1 +1,2 @@\n text\n+second\n");
    assert_eq!(files[1]["kind"], "deleted");
    assert!(
        repo.text("history --last 1").ends_with("  deleted   src/ui/app.js\n1 more change; raise --last to list it\n")
    );
    repo.ask("history ..").assert_refused("usage-error", "none", "outside this repository");
    Repo::new().ask("history").assert_refused("unreadable-state", "prepare", "no history");
}

#[test]
fn a_commit_that_a_call_makes_or_leaves_is_a_change_too() {
    let repo = Repo::gated();
    let agent = repo.agent("a");
    agent.script(&format!("echo made > new && git add new && {COMMIT}"));
    agent.shell("git reset --hard HEAD~1").is_silent();
    assert_eq!((repo.summary(), repo.has("new")), (vec!["a new".to_owned(); 2], false));
    repo.ask("undo");
    assert_eq!(repo.read("new"), "made\n");
}

#[test]
fn where_calls_overlap_it_says_so_unless_the_content_shows_whose_it_is() {
    let repo = Repo::gated();
    let (one, two) = (repo.agent("one"), repo.agent("two"));
    let tests = one.begin_shell("make test");
    two.write("a", "written").is_silent();
    two.edit("README.md", "text", "edited").is_silent();
    two.shell("echo appended >> b");
    two.script("echo scripted > c");
    one.execute("echo result > src/ui/app.js");
    two.read("src/ui/app.js");
    two.edit("src/ui/app.js", "result", "changed");
    one.end(tests);
    assert_eq!(repo.summary(), ["two src/ui/app.js", "one src/ui/app.js", "? c", "two? b", "two README.md", "two a"]);
    assert_eq!(repo.changes()[2]["candidates"], json!(["one", "two"]));
}

#[test]
fn undo_refuses_to_overwrite_later_work_and_can_be_undone() {
    let repo = Repo::gated();
    repo.ask("undo").assert_refused("refused", "prepare", "no such change");
    repo.agent("a").shell("echo one | tee README.md new");
    let id = repo.changes()[0]["id"].as_str().unwrap().to_owned();
    repo.put("new", "later");
    let refused = repo.ask("undo");
    assert_eq!(
        (refused.state(), &refused.record["conflicts"], repo.read("README.md")),
        ("observed", &json!(["new"]), "one\n".into())
    );
    assert_eq!(repo.ask(&format!("undo {} --path README.md", &id[..6])).record["restored"], json!(["README.md"]));
    assert_eq!(repo.ask(&format!("undo {id} --force")).record["unchanged"], json!(["README.md"]));
    assert_eq!((repo.read("README.md"), repo.has("new")), ("text\n".into(), false));
    assert_eq!((repo.ask("undo").state(), repo.read("new")), ("clean", "later".into()));
    assert_eq!(repo.changes().len(), 4);
    repo.ask("undo feedfeed").assert_refused("refused", "prepare", "no change `feedfeed`");
}

#[test]
fn undo_writes_through_no_link() {
    let repo = Repo::gated();
    repo.agent("a").shell("rm -r src/ui");
    repo.bash("ln -s ~ src/ui");
    assert_eq!(["undo", "undo --force"].map(|line| repo.ask(line).state().to_owned()), ["observed", "error"]);
    assert!(!repo.home.join("app.js").exists());
}

#[test]
fn a_call_whose_end_is_never_told_can_be_undone() {
    let repo = with_users_work();
    let agent = repo.agent("a");
    agent.begin_shell("make");
    agent.execute("rm -r notes");
    assert_eq!((repo.ask("undo").state(), repo.bash(&format!("{TREE} | cmp - ../tree"))), ("clean", Some(0)));
    agent.begin_shell("make again");
    agent.execute("git checkout .");
    agent.stop().warns(&["README.md", "firsthand undo"]);
    assert_eq!(repo.summary()[0], "a? README.md");
}

#[test]
fn it_works_in_a_submodule_outside_git_and_before_the_first_commit() {
    let add_submodule =
        format!("git clone -q . ../lib && git -c protocol.file.allow=always submodule -q add ../lib lib && {COMMIT}");
    for (set_up, file) in [
        (&*add_submodule, "lib/README.md"),
        ("rm -rf .git; touch firsthand.toml", "README.md"),
        ("rm -rf .git; git init -q", "README.md"),
    ] {
        let repo = Repo::new();
        assert_eq!(repo.bash(&format!("{set_up} && echo mine > {file}")), Some(0));
        repo.agent("a").script("rm lib/R* || rm R*").warns(&[file]);
        assert_eq!((repo.ask("undo").state(), repo.read(file)), ("clean", "mine\n".into()), "{set_up}");
    }
}

#[test]
fn line_ends_that_git_converts_come_back_as_they_were() {
    let repo = Repo::gated();
    repo.bash("git config core.autocrlf true && rm README.md && git checkout README.md");
    repo.agent("a").script("rm R*.md");
    repo.ask("undo");
    assert_eq!(repo.read("README.md"), "text\r\n");
}
