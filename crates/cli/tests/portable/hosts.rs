//! `init`, `doctor` and `mcp`.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::project::{Project, firsthand, record};

pub(crate) const HOSTS: [&str; 5] = ["claude", "codex", "gemini", "cursor", "copilot"];

#[test]
fn init_sets_hooks_that_doctor_finds_working_and_takes_them_out() {
    let project = Project::new();
    let installed = project.install("O'Neil's tools");
    let others = std::env::var_os("PATH").unwrap_or_default();
    let path = installed.parent().map(Into::into).into_iter().chain(std::env::split_paths(&others));
    let path = std::env::join_paths(path).unwrap();
    let run = |words: &[&str], code| record(project.command(&installed).env("PATH", &path).args(words), code);
    let init = [&["init", "--mcp"][..], &HOSTS.map(|host| ["--host", host]).concat()].concat();
    run(&init, 0);
    assert!(run(&init, 0)["hosts"].as_array().unwrap().iter().all(|file| file["changed"] == false));

    // What the machine lacks may make it exit 1.
    let examined = project.command(&installed).env("PATH", &path).args(["doctor", "--json"]).output().unwrap();
    let examined = String::from_utf8(examined.stdout).unwrap();
    assert_eq!(examined.matches("denied a test event").count(), HOSTS.len(), "{examined}");
    assert!(examined.contains("the MCP server is registered") && examined.contains("can be read and locked"));
    assert!(!examined.contains("could not be tried") && !examined.contains("not this firsthand"), "{examined}");

    run(&[&["init", "--remove"], &init[2..]].concat(), 0);
    assert!([".claude", ".github", ".mcp.json"].iter().all(|name| !project.root.join(name).exists()));
}

#[test]
fn the_server_takes_a_lease_that_ends_with_it() {
    let project = Project::new();
    let mut server =
        project.command(firsthand()).arg("mcp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut lines) = (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()).lines());
    let mut ask = |id: u32, method: &str, params: Value| {
        writeln!(input, "{}", json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })).unwrap();
        serde_json::from_str::<Value>(&lines.next().unwrap().unwrap()).unwrap()["result"].take()
    };
    let client = json!({ "name": "test", "version": "1" });
    ask(0, "initialize", json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client }));
    let result = ask(1, "tools/call", json!({ "name": "lease_acquire", "arguments": { "patterns": ["src/api"] } }));
    assert_eq!(result["structuredContent"]["execution"]["state"], "clean", "{result}");
    assert!(project.on_write("src/api/users.py").contains(&format!("of mcp:{}", server.id())));
    drop(input);
    assert!(server.wait().unwrap().success());
    assert_eq!(project.on_write("src/api/users.py"), "");
}
