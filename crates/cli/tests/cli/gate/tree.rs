//! The digest of the working tree.

use std::fs;
use std::time::SystemTime;

use serde_json::json;

use super::{COMMIT, Repo};
use crate::support::wait_until;

impl Repo {
    fn digest(&self) -> String {
        self.ask("verify").record["tree"].as_str().unwrap().to_owned()
    }

    /// Until then no hash is stored, and a test would not show that one is wrongly trusted.
    fn await_stored_hashes(&self) {
        let _ = fs::remove_file(self.root.join(".firsthand/hashes"));
        let written = SystemTime::now();
        wait_until("the files have settled", || written.elapsed().unwrap().as_millis() > 60);
        self.digest();
        assert!(self.root.join(".firsthand/hashes").exists());
    }
}

#[test]
fn it_changes_with_what_a_file_holds_and_with_nothing_of_gits() {
    let repo = Repo::requiring("true");
    assert_eq!(repo.bash("firsthand run tests"), Some(0));
    for (script, is_change) in [
        ("echo more >> README.md", true),
        ("git add -A", false),
        (COMMIT, false),
        ("touch README.md && git checkout -qb other", false),
        ("mkdir build && touch build/out && mkdir empty", false),
        ("touch 'new file'", true),
        ("printf x > $'odd\\n\\xff'", true),
        ("chmod +x README.md", true),
        ("mv README.md READ.md", true),
        ("rm src/ui/app.js", true),
        (&format!("git add -A && {COMMIT}"), false),
        ("ln -s READ.md link", true),
        ("ln -sf src link", true),
        ("git add -f build/out", true),
        ("echo tracked > build/out", true),
        ("git update-index --assume-unchanged READ.md && git config core.trustctime false", false),
        ("cp -p READ.md ../was && sed s/more/less/ ../was > READ.md && touch -r ../was READ.md", true),
        ("git update-index --skip-worktree src/api/users.py && echo hidden > src/api/users.py", true),
        ("rm 'new file' && mkdir 'new file' && touch 'new file/inner'", true),
        ("echo deep > 'new file/inner'", true),
        ("rm READ.md && mkfifo READ.md", true),
        ("git init -q lib && echo a > lib/a", true),
        (&format!("(cd lib && git add . && {COMMIT}) && git add lib"), false),
        ("echo b > lib/a", true),
        ("touch lib/new", true),
    ] {
        repo.await_stored_hashes();
        let before = repo.digest();
        assert_eq!(repo.bash(script), Some(0), "{script}");
        assert_eq!(repo.digest() != before, is_change, "{script}");
    }
}

#[test]
fn it_is_the_same_in_a_clone_and_leaves_git_as_it_was() {
    let repo = Repo::requiring("true");
    repo.bash("touch README.md && echo new > untracked && cp -a .git ../git && firsthand run tests");
    assert_eq!(repo.bash("diff -r .git ../git"), Some(0));
    fs::remove_file(repo.root.join("untracked")).unwrap();
    let script = format!("git clone -q . ../clone && cd ../clone && firsthand verify --json | grep {}", repo.digest());
    assert_eq!(repo.bash(&script), Some(0));
}

#[test]
fn a_record_has_the_tree_before_and_after_and_what_differs() {
    let repo = Repo::requiring("test -e once || (touch once; rm README.md)");
    let (start, first) = (repo.digest(), repo.record_of("run tests"));
    let tree = json!({ "before": start, "after": repo.digest(), "files": 6, "changed": ["once", "README.md"] });
    assert_eq!(first["tree"], tree);
    assert!(repo.standing().starts_with("stale: it passed, but once, README.md changed while it ran"));
    assert_eq!(
        repo.record_of("run tests")["tree"],
        json!({ "before": tree["after"], "after": tree["after"], "files": 6 })
    );
}

#[test]
fn many_files_give_the_same_digest_from_stored_damaged_or_no_hashes() {
    let repo = Repo::requiring("true");
    (0..1200).for_each(|number| repo.put(&format!("many/{}/{number}", number % 7), &number.to_string()));
    let unstored = repo.digest();
    repo.bash("firsthand run tests");
    repo.await_stored_hashes();
    assert_eq!((repo.digest(), &repo.ask("verify").record["files"]), (unstored.clone(), &json!(1206)));
    repo.bash("printf damage | dd of=.firsthand/hashes bs=1 seek=500 conv=notrunc");
    assert_eq!(repo.digest(), unstored);
    repo.put("many/5/999", "998");
    assert_ne!(repo.digest(), unstored);
}

#[test]
fn where_git_cannot_say_which_files_count_verify_cannot_tell() {
    for (script, cause) in [
        ("rm -rf .git", "not in a git repository"),
        ("rm -rf .git && git init -q .. && echo shop > ../.gitignore", "ignores all of it"),
        ("echo garbage > .git/index", "git: "),
    ] {
        let repo = Repo::requiring("true");
        repo.bash(script);
        assert!(repo.record_of("run tests")["tree"]["unknown"].as_str().unwrap().contains(cause), "{script}");
        repo.ask("verify").assert_refused("unknown-tree", "prepare", "cannot tell");
    }
    let repo = Repo::new();
    repo.ask("verify").assert_refused("invalid-config", "prepare", "nothing is required");
    repo.bash("rm -rf .git");
    repo.ask("verify").assert_refused("no-workspace", "none", "cannot tell");
}
