//! The other commands, in a workspace that has the gate's state.

use serde_json::Value;

use super::{Repo, Said};

const CONFIG: &str = "[run]\nallowlist = 'allowed.json'\n[replace]\nallow = ['**']\n[gate]\nprotect = ['README.md']";
const ALLOWLIST: &str = r#"{"version":1,"commands":{"greet":{"argv":["echo","private words"],"timeout_seconds":60,"max_output_bytes":99}}}"#;

fn configured() -> Repo {
    let repo = Repo::new();
    [("firsthand.toml", CONFIG), ("allowed.json", ALLOWLIST), ("new", "new\n")]
        .iter()
        .for_each(|(name, text)| repo.put(name, text));
    repo.bash("chmod 600 allowed.json");
    repo
}

#[test]
fn replace_honours_leases_and_protection() {
    let repo = configured();
    let line = |path: &str| {
        format!(
            "firsthand replace --path {path} --expect sha256:$(sha256sum < {path} | cut -c-64) --content new --out ~/record"
        )
    };
    let reason = || {
        serde_json::from_slice::<Value>(&std::fs::read(repo.home.join("record")).unwrap()).unwrap()["reason_code"]
            .take()
    };
    assert_eq!(repo.run("one", "firsthand lease acquire src/api").0, Some(0));
    for (path, expected) in [
        ("src/api/users.py", "lease_conflict"),
        ("README.md", "target_protected"),
        ("allowed.json", "target_protected"),
    ] {
        assert_eq!((repo.bash(&line(path)), reason()), (Some(2), expected.into()));
    }
    repo.shell("two", &line("src/api/users.py")).denies(&["one"]);
    assert_eq!(
        (repo.run("one", &line("src/api/users.py")), repo.read("src/api/users.py")),
        ((Some(0), Said::Nothing), "new\n".into())
    );
}

#[test]
fn a_record_is_journalled_only_where_there_is_state_and_without_output() {
    let repo = configured();
    repo.ask("heap census --dump new");
    assert!(!repo.root.join(".firsthand").exists());
    assert_eq!(repo.bash("firsthand run greet && ! grep 'private words' .firsthand/journal.jsonl"), Some(0));
    repo.ask("heap census --dump new");
    let log = repo.text("log");
    assert!(log.contains("run  completed  greet") && log.contains("not_evaluated  new cannot read"), "{log}");
}

#[test]
fn out_overwrites_no_allowlist_state_or_evidence() {
    let repo = configured();
    let long_form = "firsthand run --config allowed.json --command-id greet --claim a --environment-label b --cwd $PWD --artifact-dir kept";
    assert!(repo.lease("alice", "src") && repo.bash(&format!("{long_form} --run-id first")) == Some(0));
    for file in ["allowed.json", ".firsthand/leases", "kept/first.json", "kept/first.stdout"] {
        let before = std::fs::read(repo.root.join(file)).unwrap();
        assert_eq!(repo.bash(&format!("firsthand run greet --out {file}")), Some(2));
        assert_eq!(std::fs::read(repo.root.join(file)).unwrap(), before);
    }
    assert_eq!(
        repo.bash("for _ in 1 2; do firsthand run greet --out r.json > r.stdout 2> r.stderr || exit; done"),
        Some(0)
    );
}
