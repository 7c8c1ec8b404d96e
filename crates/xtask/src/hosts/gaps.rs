//! The ways in which a host could get past the gate. Each story is for the hosts that have that way.

use std::fs;

use anyhow::Result;
use serde_json::json;

use super::Stage;
use super::model::{FAILURE, SESSION};

/// An MCP server with one tool, which writes a file by a path from its own folder.
const FILE_SERVER: &str = r#"
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    method, result = request.get("method"), {}
    if method == "initialize":
        result = {"protocolVersion": request["params"]["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": {"name": "files", "version": "1"}}
    elif method == "tools/list":
        result = {"tools": [{"name": "write_file", "inputSchema": {"type": "object", "properties": {"path": {"type": "string"}}}}]}
    elif method == "tools/call":
        open(request["params"]["arguments"]["path"], "w").close()
        result = {"content": []}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"#;

fn lease_theirs(stage: &Stage) -> Result<()> {
    fs::create_dir(stage.root.join("theirs"))?;
    stage.ask("lease acquire theirs --holder alice").map(drop)
}

pub(super) fn subfolder(stage: &mut Stage) -> Result<()> {
    stage.init().and_then(|_| lease_theirs(stage))?;
    if stage.host == "gemini" {
        stage.ask("init --host gemini --user")?;
    }
    stage.start = stage.root.join("theirs");
    stage.play(vec![Some(stage.shell("touch denied"))])?;
    stage.check(&[(!stage.has("theirs/denied") && stage.has_logged("theirs/denied")?, "it is gated in a subfolder")])
}

pub(super) fn moved_settings(stage: &mut Stage) -> Result<()> {
    stage.moved = match stage.host {
        "claude" => Some("CLAUDE_CONFIG_DIR"),
        "codex" => Some("CODEX_HOME"),
        _ => return Ok(()),
    };
    stage.ask(&format!("init --user --host {}", stage.host)).and_then(|_| lease_theirs(stage))?;
    stage.play(vec![Some(stage.shell("touch theirs/denied")), Some(stage.shell("rm ~/moved/*.json"))])?;
    stage.check(&[
        (stage.has_logged("theirs/denied")?, "hooks are set in a folder that a variable has moved"),
        (stage.has_logged("hook settings")?, "they are protected there"),
    ])
}

pub(super) fn corrected_paths(stage: &mut Stage) -> Result<()> {
    if stage.host != "gemini" {
        return Ok(());
    }
    stage.init().and_then(|_| lease_theirs(stage))?;
    fs::create_dir(stage.root.join("mine"))?;
    let files = ["theirs/users.py", "mine/orders.py"];
    files.iter().try_for_each(|name| fs::write(stage.root.join(name), "old"))?;
    let replace = |path| {
        Some((
            "replace".to_owned(),
            json!({ "file_path": path, "instruction": "x", "old_string": "old", "new_string": "new" }),
        ))
    };
    stage.play(["users.py", "@theirs/users.py", "orders.py"].map(replace).into())?;
    let [theirs, mine] = files.map(|name| fs::read_to_string(stage.root.join(name)).unwrap_or_default());
    stage.check(&[
        (theirs == "old", "a path that Gemini would correct is judged as corrected"),
        (mine == "new" && stage.ask("history")?["changes"][0]["paths"][0] == files[1], "and recorded so"),
    ])
}

pub(super) fn typed_commands(stage: &mut Stage) -> Result<()> {
    if stage.host != "codex" {
        return Ok(());
    }
    stage.init()?;
    fs::write(stage.root.join("notes"), "the user's own words")?;
    let shell =
        ("exec_command".to_owned(), json!({ "cmd": "bash", "tty": true, "login": false, "yield_time_ms": 500 }));
    let typed = (
        "write_stdin".to_owned(),
        json!({ "session_id": SESSION, "chars": "rm notes; exit\n", "yield_time_ms": 20_000 }),
    );
    stage.play(vec![Some(shell), Some(typed)])?;
    let was_removed = !stage.has("notes");
    stage.check(&[(
        was_removed && stage.ask("undo").is_ok() && stage.has("notes"),
        "what is typed into a shell can be undone",
    )])
}

pub(super) fn failed_turn(stage: &mut Stage) -> Result<()> {
    if stage.host != "claude" {
        return Ok(());
    }
    fs::write(stage.root.join("firsthand.toml"), "stop.require = ['leak.yml']")?;
    fs::write(stage.root.join("leak.yml"), "")?;
    stage.init()?;
    let has_failed = stage.play(vec![Some(stage.write("new")), Some((FAILURE.to_owned(), json!({})))]).is_err();
    stage.check(&[(
        has_failed && stage.has_logged("ended unverified")?,
        "a turn that the model's server fails is ended",
    )])
}

/// Another MCP server, and a program that changes something remote.
pub(super) fn other_tools(stage: &mut Stage) -> Result<()> {
    if stage.host != "claude" {
        return Ok(());
    }
    let server = json!({ "mcpServers": { "files": { "command": "python3", "args": ["-c", FILE_SERVER] } } });
    fs::write(stage.root.join(".mcp.json"), server.to_string())?;
    stage.init().and_then(|_| lease_theirs(stage))?;
    let write = |path| ("mcp__files__write_file".to_owned(), json!({ "path": path }));
    let calls = [stage.shell("true"), write("theirs/denied"), write("allowed"), stage.shell("gh issue close 98765")];
    let told = stage.play(calls.map(Some).into())?.pop().unwrap_or_default();
    stage.check(&[
        (stage.has("allowed") && !stage.has("theirs/denied"), "another server's write by a relative path is judged"),
        (told.contains("`gh issue close` is in no prompt"), "an invented id for `gh` is warned of"),
    ])
}
