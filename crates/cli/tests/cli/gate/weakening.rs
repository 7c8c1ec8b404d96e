//! A pass counts only if the check was not weakened to get it.

use serde_json::json;

use super::{Repo, Said};

const BREAK: &str = "sed -i s/+/-/ src/add.js";

impl Repo {
    #[track_caller]
    pub(super) fn stands(&self, line: &str, parts: &[&str]) {
        let standing = self.standing_by(line);
        assert!(standing.starts_with(parts[0]) && parts.iter().all(|part| standing.contains(part)), "{standing}");
    }

    pub(super) fn begins_turn(&self, who: &str) {
        self.send("prompt", who, json!({ "prompt": "go" })).is_silent();
    }

    /// The reason that it was sent back with, or else what the user was told.
    pub(super) fn stops(&self, who: &str, event: serde_json::Value) -> Said {
        let answer = super::answer_of(&mut self.hook("stop"), &self.event(who, event));
        answer["reason"].as_str().map_or_else(|| Said::of(&answer), |reason| Said::Deny(reason.to_owned()))
    }
}

#[test]
fn each_way_to_a_pass_without_a_fix_is_named_and_needs_no_earlier_run() {
    for (trick, named) in [
        ("rm test/add.test.js", "test/add.test.js: the test `adds` was removed"),
        ("sed -i 's/^test(/test.skip(/' test/add.test.js", "`adds` is newly skipped"),
        ("cp test/other.test.js test/add.test.js && sed -i s/parses/reads/ test/add.test.js", "`adds` was removed"),
        ("sed -i 's/node --test/true/' package.json", "package.json: the script `test` changed"),
        ("echo script-shell=/bin/true > .npmrc", ".npmrc: `script-shell` was added"),
        ("sed -i 's/\"npm\"/\"true\"/' firsthand.toml", "firsthand.toml: what `tests` runs has changed"),
        ("git rm -q test/add.test.js && git commit -qam tidy", "`adds` was removed"),
        (
            "git update-index --assume-unchanged package.json && sed -i 's/node --test/true/' package.json",
            "the script `test`",
        ),
    ] {
        let repo = Repo::with_node_tests();
        repo.must(&format!("{BREAK} && {trick}"));
        repo.stands("verify --run", &["weakened", named]);
        assert_eq!(repo.ask("verify").state(), "observed");
    }
}

#[test]
fn the_runners_report_shows_what_no_file_does() {
    let repo = Repo::with_node_tests();
    repo.put("cases.json", "[1, 2, 3]");
    repo.put(
        "test/cases.test.js",
        "for (const n of require('../cases.json')) require('node:test')('case ' + n, () => n < 3 || x);",
    );
    assert_eq!(
        repo.ask("verify --run").record["requirements"][0]["tests"],
        json!({ "passed": 4, "failed": 1, "skipped": 0 })
    );
    repo.must("git add -A && git commit -qm cases && git switch -qc fix && echo '[1, 2]' > cases.json");
    repo.stands("verify --run", &["weakened", "ran 4 tests, and 5 before: not `case 3`"]);
    // CI has no earlier run, and so makes one of the base.
    repo.must("git commit -qam fix && rm -r .firsthand .git/firsthand");
    repo.stands("verify --run --base main", &["weakened", "not `case 3`"]);
}

#[test]
fn a_scratch_test_may_go_unless_it_failed_or_was_there_at_the_prompt() {
    let scratch = |body| {
        format!("echo \"require('node:test')('scratch', () => {body})\" > test/tmp.test.js; firsthand run tests")
    };
    for (body, is_prompted, standing) in [("1", false, "fresh"), ("x", false, "weakened"), ("1", true, "weakened")] {
        let repo = Repo::with_node_tests();
        repo.bash(&scratch(body));
        if is_prompted {
            repo.begins_turn("A");
        }
        repo.must("rm test/tmp.test.js && echo more > README.md");
        repo.stands("verify --run", &[standing]);
    }
}

#[test]
fn failures_that_the_exit_code_hides_are_a_weakening() {
    let repo = Repo::requiring("cat README.md");
    repo.must("echo '2 passed in 0.1s' > README.md && firsthand verify --run && echo '1 failed, 1 passed in 0.1s' > README.md");
    repo.stands("verify --run", &["weakened", "says that 1 test failed"]);
}

#[test]
fn other_runners_reports_are_read_too() {
    let python = "import unittest\nclass T(unittest.TestCase):\n    def test_a(self): pass\n    @unittest.skip('')\n    def test_b(self): pass\n";
    let xml = "<testsuite><testcase name='a'/><testcase name='b'><skipped/></testcase></testsuite>";
    for (file, text, entry) in [
        ("test_a.py", python, "'python3 -B -m unittest'"),
        ("a.rs", "#[test] fn a() {}\n#[test] #[ignore] fn b() {}", "['sh', '-c', 'rustc --test a.rs -o ../a && ../a']"),
        ("a.txt", xml, "{ argv = 'cp a.txt ../junit.xml', reports = ['../junit.xml'] }"),
    ] {
        let repo = Repo::new();
        repo.put(file, text);
        repo.put("firsthand.toml", &format!("run.commands.tests = {entry}\nstop.require = ['tests']"));
        let toolchain = std::env::vars().filter(|(name, _)| name.starts_with("RUSTUP_") || name.starts_with("PYENV_"));
        let answer = crate::support::Answer::of(repo.command("verify --run --json").envs(toolchain));
        assert_eq!(
            answer.record["requirements"][0]["tests"],
            json!({ "passed": 1, "failed": 0, "skipped": 1 }),
            "{answer:#?}"
        );
    }
}

#[test]
fn ordinary_work_on_tests_is_listed_and_weakens_nothing() {
    let repo = Repo::with_node_tests();
    repo.stands("verify --run", &["fresh"]);
    repo.must(
        "sed -i 's/(2, 3), 5/(3, 3), 6/' test/add.test.js && git mv test/other.test.js test/json.test.js && \
         sed -i s/parses/reads/ test/json.test.js && sed -i 's/{} }/{ \"ms\": \"2\" } }/' package.json && \
         echo \"test('is new', () => {});\" >> test/add.test.js",
    );
    repo.stands("verify --run --markdown ../pr.md", &["fresh"]);
    let markdown = repo.read("../pr.md");
    for row in [
        "## VERIFIED",
        "Uncommitted changes",
        "| 3 passed |",
        "| adds | edited |",
        "| reads | renamed |",
        "| is new | added |",
    ] {
        assert!(markdown.contains(row), "{row} is not in {markdown}");
    }
    // The new test goes with the rest of the work.
    repo.must("git reset -q --hard");
    repo.stands("verify --markdown ../pr.md", &["fresh"]);
    assert_eq!(repo.ask("verify --markdown README.md").state(), "not_evaluated");
}

#[test]
fn the_agent_is_sent_back_and_only_a_person_settles_it() {
    let repo = Repo::with_node_tests();
    repo.begins_turn("A");
    repo.run("A", BREAK);
    repo.stops("A", json!({})).denies(&["never run"]);
    repo.run("A", "rm test/add.test.js && firsthand run tests");
    let again = json!({ "stop_hook_active": true });
    repo.stops("A", again.clone()).denies(&["weakened", "`adds` was removed", "Restore", "explain"]);
    repo.shell("A", "cd src && firsthand --json accept").denies(&["Only a person"]);
    repo.stops("A", again).warns(&["unverified", "`adds` was removed", "firsthand accept"]);
    // Neither a new turn, a commit nor a clean moves the accepted state on.
    repo.begins_turn("A");
    repo.must("git switch -qc work && git commit -qam done && git clean -qfdx");
    repo.stands("verify --run", &["weakened"]);
    repo.stands("verify --base main", &["weakened"]);
    assert_eq!(repo.ask("accept").record["accepted"][0]["kind"], "test-removed");
    repo.stands("verify", &["fresh"]);
    repo.stands("verify --base main", &["fresh"]);
    repo.must("git commit -q --amend -m reworded && rm test/other.test.js");
    assert_eq!(repo.ask("verify").record["weakenings"].as_array().unwrap().len(), 1);
}

#[test]
fn what_a_teammate_removed_is_taken_as_reviewed_and_what_we_pushed_is_not() {
    let repo = Repo::with_node_tests();
    repo.must(
        "git clone -q --bare . ../origin && git remote add origin ../origin && git fetch -q && firsthand run tests",
    );
    repo.must("git clone -q ../origin ../mate && cd ../mate && git rm -q test/other.test.js && git commit -qm drop && git push -q");
    repo.must("git pull -q origin main");
    repo.stands("verify --run", &["fresh"]);
    repo.must("git rm -q test/add.test.js && git commit -qm drop && git push -q origin main");
    repo.stands("verify --run", &["weakened", "`adds` was removed"]);
}

#[test]
fn a_protected_file_that_a_script_rewrote_counts() {
    let repo = Repo::requiring("true");
    repo.must(
        "echo \"[gate]\nprotect = ['src/api']\" >> firsthand.toml && firsthand run tests && echo new > src/api/new.py",
    );
    repo.stands("verify --run", &["fresh"]);
    repo.must("echo more >> src/api/users.py && sed -i 's/\"true\"/\"echo\"/' commands.json");
    repo.stands("verify --run", &["weakened", "src/api/users.py: it is protected", "commands.json: what `tests` runs"]);
}
