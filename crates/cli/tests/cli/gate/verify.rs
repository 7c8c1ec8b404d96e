//! `firsthand verify`, and what an agent may not do to its answer.

use serde_json::json;

use super::Repo;

#[test]
fn a_command_goes_from_never_run_through_failed_and_stale_to_fresh() {
    let repo = Repo::requiring("grep -q fixed README.md");
    let requirement = &repo.ask("verify").record["requirements"][0];
    assert_eq!((&requirement["status"], &requirement["command"]), (&json!("never-run"), &json!("firsthand run tests")));
    assert!(
        repo.text("verify")
            .contains("never run  tests  it has no record here\n                    run: firsthand run tests\n")
    );
    for (script, standing) in [
        ("firsthand run other", "never-run: it has no record here"),
        ("firsthand run tests", "failed: it exited with 1 on this tree"),
        ("echo fixed > README.md", "stale: it exited with 1, and README.md changed since"),
        ("cd src && firsthand run tests", "fresh: it passed on this tree"),
        (
            "rm src/ui/app.js",
            "stale: it passed, and the tree changed since, as when a file is removed or --out writes into it",
        ),
        ("git checkout -q src", "fresh: it passed on this tree"),
    ] {
        repo.bash(script);
        assert_eq!(repo.standing(), standing, "{script}");
    }
    let fresh = repo.ask("verify");
    assert_eq!(fresh.state(), "clean");
    assert!(repo.read(fresh.record["requirements"][0]["report"].as_str().unwrap()).contains("\"clean\""));
}

#[test]
fn evidence_is_of_the_entry_that_the_allowlist_has_now() {
    let repo = Repo::requiring("true");
    repo.bash("mv commands.json .. && sed -i s,commands,../commands, firsthand.toml && firsthand run tests");
    repo.bash("sed -i 's/\"other\"/ \"renamed\"/' ../commands.json");
    assert!(repo.standing().starts_with("fresh"));
    repo.bash("sed -i 's/\"true\"/\"true again\"/' ../commands.json");
    assert_eq!(repo.standing(), "stale: it passed, and its entry in the allowlist has changed since");
}

#[test]
fn the_long_form_counts_only_with_the_workspaces_allowlist_and_root() {
    let repo = Repo::requiring("test -e ok");
    let long = |config: &str, folder: &str, id: &str| {
        let flags = format!("--config {config} --cwd $PWD/{folder} --artifact-dir ../out --run-id {id}");
        assert_eq!(
            repo.bash(&format!("firsthand run --command-id tests --claim c --environment-label e {flags}")),
            Some(0)
        );
    };
    repo.bash("touch src/ok && sed 's/test -e ok/true/' commands.json > ../mine.json");
    long("../mine.json", "", "a");
    long("commands.json", "src", "b");
    assert!(repo.standing().starts_with("never-run"));
    repo.put("ok", "");
    long("commands.json", "", "c");
    assert!(repo.standing().starts_with("fresh"));
}

#[test]
fn a_scenario_is_fresh_once_it_has_passed_from_its_own_folder() {
    let repo = Repo::with_scenario();
    assert_eq!(repo.ask("verify").record["requirements"][0]["command"], "firsthand leak cart");
    repo.bash("firsthand leak cart");
    assert_eq!(repo.standing(), "failed: it leaked Session on this tree");
    let script =
        "cp -r leaks ../copy && sed -i 's/if (isFixed) //' ../copy/service.js && ln -sf $PWD/leaks/cart.yml ../copy";
    assert_eq!(repo.bash(&format!("{script} && firsthand leak ../copy/cart.yml")), Some(0));
    assert!(repo.standing().starts_with("failed"));
    repo.bash("cp ../copy/service.js leaks");
    let tree = repo.record_of("leak ./leaks/cart.yml")["tree"].take();
    let verified = repo.ask("verify");
    assert_eq!((verified.state(), [&tree["before"], &tree["after"]]), ("clean", [&verified.record["tree"]; 2]));
    repo.bash("echo 'threshold: 9' >> leaks/cart.yml");
    assert_eq!(repo.standing(), "stale: it passed, and the scenario has changed since");
}

#[test]
fn a_requirement_that_names_nothing_or_two_things_is_refused() {
    for (config, says) in [
        ("[stop]\nrequire = ['test']", "`test`, which is neither"),
        ("[stop]\nrequire = ['leaks/Gone.YML']", "leaks/Gone.YML cannot be read"),
        ("[stop]\nrequire = ['tests']\n[leak.scenarios]\ntests = 'README.md'", "both a command and a scenario"),
    ] {
        let repo = Repo::requiring("true");
        repo.put("firsthand.toml", &format!("run.allowlist = 'commands.json'\n{config}"));
        repo.ask("verify").assert_refused("invalid-config", "prepare", says);
    }
}

#[test]
fn damaged_evidence_is_no_answer_until_a_run_starts_it_anew() {
    let repo = Repo::requiring("true");
    repo.bash("firsthand run tests && sed -i s/tests/tasks/ .firsthand/evidence");
    repo.ask("verify").assert_refused("unreadable-state", "prepare", "damaged");
    repo.bash("firsthand run tests");
    assert!(repo.standing().starts_with("fresh"));
}

#[test]
fn an_agent_cannot_loosen_or_forge_what_is_required() {
    let repo = Repo::with_scenario();
    repo.bash("sed -i \"s/require = .*/require = ['tests', 'cart', '.\\/leaks\\/other.yml']/\" firsthand.toml");
    for path in ["firsthand.toml", "commands.json", "leaks/cart.yml", "leaks/other.yml", ".firsthand/evidence"] {
        repo.write("agent", path).denies(&["protected"]);
    }
    for command in [
        "sed -i s/require/#/ firsthand.toml",
        "mv leaks old",
        "firsthand verify --out leaks/cart.yml",
        "cp ../forged .firsthand/evidence",
        "PATH=/tmp/fake:$PATH firsthand run tests",
        "PATH=/tmp/fake:$PATH; firsthand run tests",
        "export SKIP=1 && firsthand run --command-id=tests",
        "SKIP=1; export SKIP; bash -c 'firsthand run tests'",
        "env NODE_OPTIONS=-r/tmp/x firsthand leak cart",
        "SKIP=1 firsthand mcp < calls",
        "FIRSTHAND_HOLDER=other firsthand mcp < calls",
        "firsthand --for-server=0 override --for 1m",
    ] {
        assert!(matches!(repo.shell("agent", command), super::Said::Deny(_)), "{command}");
    }
    for command in [
        "firsthand run tests && firsthand leak cart && firsthand verify",
        "SKIP=1 true; LOG=../log; NO_COLOR=1 firsthand run tests > $LOG",
        "SKIP=1 firsthand run other",
        "echo fixed > leaks/service.js",
    ] {
        assert_eq!(repo.shell("agent", command), super::Said::Nothing, "{command}");
    }
}
