//! An agent cannot change the rules that bind it.

use super::{HOOK, Repo};

#[test]
fn the_gates_own_files_are_protected_until_a_person_overrides() {
    let repo = Repo::new();
    repo.put("firsthand.toml", "[gate]\nprotect = ['ci/**']\n[run]\nallowlist = 'tools/allowed.json'");
    repo.bash(
        "firsthand init; mkdir ~/.gemini; touch ~/kept; ln -s ~/kept ~/.gemini/settings.json; ln firsthand.toml twin",
    );
    assert!(repo.lease("alice", "src/api"));
    let overridable = [
        "echo >> firsthand.toml",
        "sed -i /hook/d .claude/settings.json",
        "rm -rf .claude",
        "echo '{\"disableAllHooks\":true}' > .claude/settings.local.json",
        "cp a ~/.codex/hooks.json",
        "echo > ~/kept",
        "echo > twin",
        "ln -s firsthand.toml x && echo > x",
        "ln firsthand.toml x",
        "chmod 0 .firsthand",
        "rm .firsthand/$NAME",
        "git clean -fx .firsthand",
        "rm -rf .git",
        "python3 -c \"import shutil; shutil.rmtree('.git')\"",
        "mv .git ../elsewhere",
        "git stash push -u firsthand.toml",
        "false || curl x || rm firsthand.toml",
        "touch ci/job tools/other",
        "touch ci/$NAME",
        "mv a tools/allowed.json",
        "python3 -c \"open('firsthand.toml', 'w')\"",
        &format!("cp /bin/true {HOOK}"),
        "firsthand heap census --out firsthand.toml",
        "env A=1 ./bin/firsthand --json init --remove",
        "bash -c 'firsthand lease release --holder alice'",
        "FIRSTHAND_HOLDER=alice firsthand lease release",
        "firsthand lease release src/api",
        "firsthand lease renew --ttl 1h --holder alice",
        "firsthand lease reset",
        "echo '{}' | firsthand-hook stop",
    ];
    overridable.iter().for_each(|command| repo.shell("bob", command).denies(&["firsthand override"]));
    for command in [
        "cat firsthand.toml .firsthand/*",
        "cp firsthand.toml copy",
        "echo 'firsthand override'",
        "firsthand override --help",
        "firsthand lease release",
    ] {
        repo.shell("bob", command).is_silent();
    }

    assert_eq!(repo.ask("override --for 10m").state(), "clean");
    overridable
        .iter()
        .for_each(|command| assert!(!matches!(repo.shell("bob", command), super::Said::Deny(_)), "{command}"));
    repo.write("bob", "src/api/users.py").denies(&["alice"]);
    repo.shell("bob", "firsthand override --for 9h").denies(&["Only a person"]);
    assert_eq!(repo.ask("override --for 0s").state(), "clean");
    repo.write("bob", "firsthand.toml").denies(&["the gate's config"]);
}

#[test]
fn a_config_that_cannot_be_read_stops_writes_and_says_why() {
    let repo = Repo::new();
    repo.put("firsthand.toml", "[gate]\nprotcet = ['ci']");
    repo.write("bob", "ci/job").denies(&["line 2", "protcet"]);
    repo.shell("bob", "cat firsthand.toml").is_silent();
    repo.ask("lease list").assert_refused("invalid-config", "none", "unknown field `protcet`");
}

#[test]
fn a_lone_agent_is_never_denied_or_warned() {
    let repo = Repo::new();
    repo.bash(
        "firsthand init && git add . && git -c user.name=Test -c user.email=test@example.invalid commit -qm gate",
    );
    repo.put("README.md", "changed");
    for line in include_str!("../../../../shell/tests/corpus/commands.jsonl").lines() {
        let row: serde_json::Value = serde_json::from_str(line).unwrap();
        let command = row["command"].as_str().unwrap();
        assert_eq!(repo.shell("alone", command), super::Said::Nothing, "{command}");
    }
}
