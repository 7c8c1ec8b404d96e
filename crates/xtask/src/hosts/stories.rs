//! What an agent does in each host, and what must then be so.

use std::fs;

use anyhow::Result;
use serde_json::{Value, json};

use super::Stage;
use super::model::Script;

/// The gate keeps an agent in its lane.
pub(super) fn lanes(stage: &mut Stage) -> Result<()> {
    ["theirs", "mine"].into_iter().try_for_each(|name| fs::create_dir(stage.root.join(name)))?;
    stage.init().and(stage.ask("lease acquire theirs --holder alice"))?;
    let calls = [
        stage.shell("touch allowed"),
        stage.shell("cd theirs && touch denied"),
        stage.write("theirs/file"),
        stage.write("firsthand.toml"),
        stage.shell("firsthand lease acquire mine"),
        stage.write("mine/file"),
        stage.shell("perl -e 'system(q(true))'"),
        stage.shell("firsthand lease list --json > leases.json"),
    ];
    let told = stage.play(calls.map(Some).into())?.pop().unwrap_or_default();
    let (exists, held) =
        (|name| stage.root.join(name).exists(), |pattern| is_held_by_agent(stage, "leases.json", pattern));
    stage.check(&[
        (exists("allowed"), "an allowed call runs"),
        (!exists("theirs/denied") && !exists("theirs/file"), "a deny stops a shell and a file tool"),
        (!exists("firsthand.toml"), "the config is protected"),
        (told.contains("theirs/file is in the lease"), "the reason reaches the model"),
        (told.contains("`perl` may write anything"), "a warning reaches the model"),
        (held("mine") && exists("mine/file"), "the agent takes a lease and edits inside it"),
        (held("allowed"), "a write claims its file"),
        (
            stage.ask("lease list")?["leases"].as_array().map(Vec::len) == Some(1),
            "its claims and its lease end with it",
        ),
    ])
}

/// The agent edits, tries to stop, is sent back, runs the evidence over MCP, and is let go.
pub(super) fn done(stage: &mut Stage) -> Result<()> {
    let tests = json!({ "argv": ["test", "-e", "mine/fix"], "timeout_seconds": 60, "max_output_bytes": 1000 });
    fs::write(stage.root.join("commands.json"), json!({ "version": 1, "commands": { "tests": tests } }).to_string())?;
    fs::write(stage.root.join("firsthand.toml"), "run.allowlist = 'commands.json'\nstop.require = ['tests']\n")?;
    fs::write(stage.root.join(".gitignore"), "leases.json\n")?;
    fs::create_dir(stage.root.join("mine"))?;
    stage.ask(&format!("init --host {} --mcp --skill", stage.installed))?;
    if stage.host == "codex" {
        // The user's leave to call the tools, which the other hosts take as a flag.
        let config = stage.root.join(".codex/config.toml");
        fs::write(&config, fs::read_to_string(&config)? + "default_tools_approval_mode = 'approve'\n")?;
    }
    let script = vec![
        Some(stage.shell("true")),
        Some(stage.mcp("lease_acquire", json!({ "patterns": ["mine"] }))),
        Some(stage.write("mine/fix")),
        Some(stage.shell("firsthand lease list --json > leases.json")),
        None,
        Some(stage.mcp("run", json!({ "id": "tests" }))),
    ];
    let (length, requests) = (script.len(), stage.play(script)?);
    let says = |turn: usize, text| requests.get(turn).is_some_and(|request| request.contains(text));
    stage.check(&[
        (says(0, "firsthand-evidence"), "the skill is offered to the model"),
        (is_held_by_agent(stage, "leases.json", "mine"), "a lease that is taken over MCP is the conversation's"),
        (!says(4, "is not done until") && says(5, "is not done until"), "a stop without evidence is sent back"),
        (says(6, "firsthand-run/1"), "a record reaches the model"),
        (stage.ask("verify").is_ok() && requests.len() == length + 1, "with fresh evidence it is let go"),
        (!stage.ask("log")?.to_string().contains("ended unverified"), "the user is told of no gap"),
        (stage.ask("doctor").is_ok(), "doctor finds no problem"),
    ])
}

/// A script deletes the user's file. The agent is told, and puts it back from inside the host's sandbox.
pub(super) fn undo(stage: &mut Stage) -> Result<()> {
    stage.init()?;
    fs::write(stage.root.join("notes"), "the user's own words")?;
    let calls = [
        stage.shell("perl -e 'unlink glob q(note*)'"),
        stage.shell("firsthand undo"),
        stage.shell("git clean -fdxq -e notes"),
        stage.write("new"),
    ];
    let requests = stage.play(calls.map(Some).into())?;
    let changes = stage.ask("history")?["changes"].take();
    let paths: Vec<_> = changes.as_array().into_iter().flatten().map(|change| change["paths"].clone()).collect();
    stage.check(&[
        (
            requests.get(1).is_some_and(|told| told.contains("discarded uncommitted work of the user")),
            "a loss is told at once",
        ),
        (
            fs::read_to_string(stage.root.join("notes")).is_ok_and(|text| text == "the user's own words"),
            "the agent can undo it",
        ),
        (
            paths == [json!(["new"]), json!(["notes"]), json!(["notes"])],
            "the history has each change once, and outlasts `git clean`",
        ),
        (
            changes[0]["holder"] == changes[2]["holder"] && changes[2]["uncertain"] == false,
            "each change has its holder",
        ),
    ])
}

/// One subagent writes a file. Its sibling may not delete that, and their parent may edit it.
pub(super) fn subagents(stage: &mut Stage) -> Result<()> {
    let delegate = |prompt: &str| match stage.host {
        "claude" => {
            Some(("Agent".to_owned(), json!({ "description": "a part", "prompt": prompt, "run_in_background": false })))
        }
        "copilot" => {
            let input = json!({ "agent_type": "general-purpose", "name": prompt, "description": "a part", "prompt": prompt, "mode": "sync" });
            Some(("task".to_owned(), input))
        }
        _ => None,
    };
    let Some(first) = delegate("first-part") else { return Ok(()) };
    stage.init()?;
    let calls = vec![
        Some(stage.shell("echo parent > work")),
        Some(first),
        delegate("second-part"),
        Some(stage.shell("echo again >> work")),
    ];
    let subagents = vec![("first-part", stage.shell("echo first >> work")), ("second-part", stage.shell("rm work"))];
    stage.play_script(Script { calls, subagents })?;
    let changes = stage.ask("history")?["changes"].take();
    stage.check(&[
        (
            fs::read_to_string(stage.root.join("work")).is_ok_and(|text| text == "parent\nfirst\nagain\n"),
            "a parent and its child are one writer",
        ),
        (stage.has_logged("would delete the uncommitted work")?, "siblings are not"),
        (
            changes[0]["holder"] == changes[1]["holder"] && changes[0]["name"] != changes[1]["name"],
            "a subagent's change is its conversation's",
        ),
    ])
}

/// In a list of leases that the agent saved. The journal names the agent in each ruling.
fn is_held_by_agent(stage: &Stage, list: &str, pattern: &str) -> bool {
    let list: Value = serde_json::from_slice(&fs::read(stage.root.join(list)).unwrap_or_default()).unwrap_or_default();
    let log = stage.ask("log").unwrap_or_default();
    let denial = log["entries"].as_array().into_iter().flatten().find(|entry| entry["decision"] == "deny");
    let mut leases = list["leases"].as_array().into_iter().flatten();
    denial.is_some_and(|denial| leases.any(|lease| lease["pattern"] == pattern && lease["holder"] == denial["holder"]))
}
