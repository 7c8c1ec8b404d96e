//! Leases, claims, protection and liveness.

use std::process::Stdio;

use firsthand_sys::paths::IGNORES_CASE;
use serde_json::json;

use crate::project::{Project, assert_denied, firsthand};

#[test]
fn a_lease_bars_others_until_it_is_released() {
    let project = Project::leased();
    let absolute = project.root.join("src").join("api").join("new.py").display().to_string();
    for path in ["src/api/users.py", "src/ui/../api/new.py", &absolute] {
        assert_denied(&project.on_write(path), "lease `src/api` of alice", path);
    }
    assert_eq!(project.on_write("src/api2/users.py"), "");
    project.record(&["lease", "acquire", "src/**/*.py", "--holder", "carol"], 1);
    project.record(&["lease", "release", "src/api", "--holder", "alice"], 0);
    assert_eq!(project.on_write("src/api/users.py"), "");
    assert_eq!(project.record(&["log"], 0).to_string().matches(r#""decision":"deny""#).count(), 3);
}

#[test]
fn case_matters_only_where_the_file_system_minds_it() {
    let project = Project::leased();
    project.record(&["lease", "acquire", "Docs/*.MD", "--holder", "alice"], 0);
    for path in ["SRC/API/x.py", "docs/new.md", "FIRSTHAND.TOML", ".Claude/Settings.json", ".FIRSTHAND/x"] {
        assert_eq!(project.on_write(path).contains(r#""deny""#), IGNORES_CASE, "{path}");
    }
    project.record(&["lease", "acquire", "DOCS/a.md", "--holder", "carol"], IGNORES_CASE.into());
}

#[test]
fn a_write_claims_its_file_until_the_turn_ends() {
    let project = Project::leased();
    let mut carols = project.event("Write", json!({ "file_path": "src/ui/app.js" }));
    carols["session_id"] = "carol".into();
    assert_eq!(project.hook("pre", "claude", &carols), "");
    assert_denied(&project.on_write("src/ui/app.js"), "src/ui/app.js is being edited by another agent", "a claim");
    project.hook("stop", "claude", &carols);
    assert_eq!(project.on_write("src/ui/app.js"), "");
}

#[test]
fn the_gates_own_files_are_protected_by_any_name() {
    let project = Project::leased();
    std::fs::hard_link(project.root.join("firsthand.toml"), project.root.join("alias")).unwrap();
    let in_home = project.home.join(".claude").join("settings.json").display().to_string();
    for path in
        ["firsthand.toml", "alias", ".firsthand/leases", "~/.codex/hooks.json", &in_home, firsthand().to_str().unwrap()]
    {
        assert_denied(&project.on_write(path), "is protected", path);
    }
    project.record(&["override", "--for", "1m"], 0);
    assert_eq!(project.on_write("firsthand.toml"), "");
}

#[test]
fn a_change_during_an_unknown_call_is_told() {
    let project = Project::leased();
    let mut call = project.event("Bash", json!({ "command": "./generate" }));
    assert!(project.hook("pre", "claude", &call).contains("What this call writes is unknown"));
    project.write("src/api/users.py", "changed");
    call["tool_response"] = json!({ "stdout": "" });
    assert!(project.hook("post", "claude", &call).contains("src/api"));
}

#[test]
fn a_lease_ends_with_its_process() {
    let project = Project::new();
    let mut idle = project.command(firsthand()).arg("mcp").stdin(Stdio::piped()).spawn().unwrap();
    let pid = idle.id().to_string();
    project.record(&["lease", "acquire", "src/api", "--holder", "alice", "--pid", &pid], 0);
    assert_eq!(project.record(&["alive", "--pid", &pid], 0)["verdict"], "ALIVE");
    assert_denied(&project.on_write("src/api/users.py"), "alice", "while it lives");
    idle.kill().and_then(|()| idle.wait()).unwrap();
    assert_eq!(project.record(&["alive", "--pid", &pid], 1)["verdict"], "GONE");
    assert_eq!(project.on_write("src/api/users.py"), "");
}
