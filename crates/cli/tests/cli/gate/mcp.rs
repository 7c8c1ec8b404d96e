//! `firsthand mcp`, through the official client and, for what that would never send, by hand.

use std::fs;
use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use firsthand_testbed::{App, mcp_client, node, workspace};
use serde_json::{Value, json};

use super::{Repo, Said};
use crate::support::{EXECUTABLE, wait_until};

/// A process that takes a line of JSON at a time, and answers in the same.
struct Peer {
    process: Child,
    answers: Lines<BufReader<ChildStdout>>,
}

impl Peer {
    fn start(command: &mut Command) -> Self {
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { answers: BufReader::new(process.stdout.take().unwrap()).lines(), process }
    }

    /// With the tools that it was offered.
    fn client(repo: &Repo, flags: &[&str]) -> (Self, Value) {
        let [node, script] = mcp_client().unwrap();
        let mut client = Self::start(repo.within(Command::new(node)).arg(script).args([EXECUTABLE, "mcp"]).args(flags));
        let tools = client.receive()["tools"].take();
        (client, tools)
    }

    fn server(repo: &Repo) -> Self {
        let mut server = Self::start(&mut repo.command("mcp"));
        let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "t", "version": "1" } });
        server.send(json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello }));
        assert_eq!(server.receive()["result"]["serverInfo"]["name"], "firsthand");
        server.send(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        server
    }

    fn send(&mut self, line: impl std::fmt::Display) {
        self.process.stdin.as_ref().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    fn receive(&mut self) -> Value {
        serde_json::from_str(&self.answers.next().unwrap().unwrap()).unwrap()
    }

    /// Every result is a record that fits its schema, is also there as text, and is an error if nothing was looked at.
    fn call(&mut self, name: &str, arguments: Value) -> Value {
        self.send(json!({ "name": name, "arguments": arguments }));
        let mut result = self.receive();
        let text = result["content"][0]["text"].take();
        let record: Value = serde_json::from_str(text.as_str().unwrap_or_else(|| panic!("{result}"))).unwrap();
        // JavaScript has no 1.0.
        let [whole, structured] =
            [&record, &result["structuredContent"]].map(|json| json.to_string().replace(".0", ""));
        assert_eq!(whole, structured);
        assert!(text.as_str().unwrap().len() <= 24_000);
        let kind =
            if name.starts_with("heap") { name.replace('_', "-") } else { name.split('_').next().unwrap().into() };
        let (_, schema) = firsthand_record::schemas().into_iter().find(|(stem, _)| *stem == kind).unwrap();
        assert!(jsonschema::is_valid(schema.as_value(), &record), "{record}");
        assert_eq!(result["isError"], record["execution"].get("scope").is_none(), "{record}");
        record
    }

    #[track_caller]
    fn refuses(&mut self, name: &str, arguments: Value, says: &str) {
        let execution = self.call(name, arguments)["execution"].take();
        assert!(execution["state"] == "not_evaluated" && execution.to_string().contains(says), "{execution}");
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        let _ = self.process.wait();
    }
}

impl Repo {
    fn processes(&self) -> usize {
        let processes = fs::read_dir("/proc").unwrap().flatten();
        processes
            .filter(|process| fs::read_link(process.path().join("cwd")).is_ok_and(|cwd| cwd.starts_with(&self.root)))
            .count()
    }

    fn await_file(&self, name: &str) {
        wait_until(name, || self.root.join(name).exists());
    }
}

#[test]
fn an_agent_finds_a_leak_mends_it_and_is_verified() {
    let repo = Repo::with_scenario();
    let (mut client, tools) = Peer::client(&repo, &[]);
    let is_described =
        |tool: &Value| tool["description"].as_str().unwrap().len() > 15 && tool["inputSchema"]["type"] == "object";
    assert!(tools.as_array().unwrap().len() == 18 && tools.as_array().unwrap().iter().all(is_described), "{tools}");

    assert_eq!(client.call("leak", json!({ "id": "cart" }))["findings"][0]["type"], "Session");
    assert_eq!(client.call("verify", json!({}))["requirements"][0]["status"], "failed");
    let content = repo.read("leaks/service.js").replace("if (isFixed) ", "");
    let mut change =
        json!({ "path": "leaks/service.js", "expect": format!("sha256:{}", "0".repeat(64)), "content": content });
    change["expect"] = client.call("replace", change.clone())["observed_pre_digest"].take();
    assert_eq!(client.call("replace", change)["outcome"], "replacement_verified");
    assert_eq!(repo.read("leaks/service.js"), content);
    assert_eq!(client.call("leak", json!({ "id": "cart" }))["verdict"], "STEADY");
    assert_eq!(client.call("verify", json!({}))["execution"]["state"], "clean");
}

#[test]
fn a_heap_answer_is_the_command_lines_record_cut_to_fit() {
    let (repo, dump) = (Repo::new(), workspace().join("examples/node/shop.heapsnapshot.gz"));
    let (mut client, _) = Peer::client(&repo, &[]);
    for (tool, input, flags) in [
        ("roots", json!({ "dump": dump, "type": "CartView", "sample": 1 }), "--type CartView --sample 1 --dump"),
        ("census", json!({ "dump": dump, "top": 2, "max": { "CartView": 0 } }), "--top 2 --max CartView=0 --dump"),
        ("suspects", json!({ "dump": dump, "top": 1 }), "--top 1 --dump"),
        ("dups", json!({ "dump": dump, "min_wasted_bytes": 1, "top": 1 }), "--min-wasted-bytes 1 --top 1 --dump"),
        ("holders", json!({ "dump": dump, "type": "CartView" }), "--type CartView --dump"),
        ("waste", json!({ "dump": dump, "min_wasted_bytes": 1, "top": 1 }), "--min-wasted-bytes 1 --top 1 --dump"),
        ("diff", json!({ "before": dump, "after": dump }), dump.to_str().unwrap()),
    ] {
        let expected = repo.ask(&format!("heap {tool} {flags} {}", dump.display())).record;
        assert_eq!(client.call(&format!("heap_{tool}"), input), expected);
    }
    let long = client.call("heap_suspects", json!({ "dump": dump, "top": 100_000 }));
    assert!(long["abridged"].as_object().unwrap().values().any(|left_out| left_out.as_u64() > Some(0)), "{long}");
}

#[test]
fn a_heap_stays_open_until_its_file_changes_or_its_process_ends() {
    let (repo, mut app) = (Repo::new(), crate::v8::planted(&[]));
    let dump = crate::support::Dump::written_by(&mut app, "planted.heapsnapshot").folder;
    let file = dump.path().join("planted.heapsnapshot");
    let (mut client, _) = Peer::client(&repo, &["--show-values"]);
    let listeners = |client: &mut Peer| {
        client.call("heap_roots", json!({ "dump": file, "type": "Listening" }))["retained"][0].take()
    };
    let readers = || {
        let maps = |pid: &u32| {
            fs::read_to_string(format!("/proc/{pid}/maps")).is_ok_and(|maps| maps.contains(file.to_str().unwrap()))
        };
        Vec::from_iter(firsthand_sys::family(std::process::id()).into_iter().filter(maps))
    };
    let (first, reader) = (listeners(&mut client), readers());
    client.refuses("heap_holders", json!({ "dump": file }), "--id");
    let shown = client.call("heap_show", json!({ "dump": file, "id": first["roots"][0]["id"], "show_values": true }));
    assert_eq!((&shown["object"]["type"], reader.len(), readers()), (&json!("Listening"), 1, reader.clone()));

    app.exchange("grow").and_then(|()| app.exchange(file.to_str().unwrap())).unwrap();
    assert_eq!([&first["count"], &listeners(&mut client)["count"]], [1000, 1100]);

    nix::sys::signal::kill(nix::unistd::Pid::from_raw(reader[0].cast_signed()), nix::sys::signal::SIGKILL).unwrap();
    wait_until("the reader has ended", || {
        fs::read_dir(format!("/proc/{}/task", reader[0])).map_or(0, Iterator::count) <= 1 && readers().is_empty()
    });
    assert_eq!(listeners(&mut client)["count"], 1100);
    drop(client);
    wait_until("the heap is closed", || readers().is_empty());
}

#[test]
fn a_commands_output_keeps_its_ends() {
    let repo = Repo::requiring("seq 100000; exit 3");
    let (mut client, _) = Peer::client(&repo, &[]);
    assert_eq!(client.call("run_list", json!({}))["commands"][1]["id"], "tests");
    let record = client.call("run", json!({ "id": "tests", "claim": "--list" }));
    let (seen, excerpt) = (&record["observations"], record["observations"]["stdout_excerpt"].as_str().unwrap());
    assert_eq!((&seen["exit_code"], &record["claim"]), (&json!(3), &json!("--list")));
    assert!(excerpt.starts_with("1\n2\n") && excerpt.ends_with("\n100000\n") && excerpt.contains("bytes left out"));
}

#[test]
fn it_grants_no_more_than_the_config_and_its_flags() {
    let (repo, app) = (Repo::with_scenario(), App::start(&mut node(&[], "planted").unwrap()).unwrap());
    repo.put("leaks/cart.yml", &format!("pid: {}\nsteps: [{{ action: wait, ms: 0 }}]", app.pid()));
    let (mut client, _) = Peer::client(&repo, &[]);
    let change = |path| json!({ "path": path, "expect": format!("sha256:{}", "0".repeat(64)), "content": "" });
    for (tool, input, says) in [
        ("run", json!({ "id": "true" }), "not allowlisted"),
        ("run", json!({ "id": "--list" }), "not allowlisted"),
        ("run", json!({ "id": "other", "config": "mine.json" }), "unknown field `config`"),
        ("leak", json!({ "id": "leaks/cart.yml" }), "choose one of: cart"),
        ("leak", json!({ "id": "cart" }), "no leave to attach"),
        ("heap_census", json!({ "pid": app.pid() }), "no leave to attach"),
        ("heap_census", json!({}), "exactly one"),
        ("heap_census", json!({ "dump": "--out=README.md" }), "--out=README.md"),
        ("heap_dups", json!({ "dump": "d", "show_values": true }), "--show-values"),
        ("lease_release", json!({ "holder": "alice" }), "unknown field"),
        ("replace", change("src/ui/app.js"), "allow"),
        ("replace", change("leaks/cart.yml"), "protected"),
        ("replace", json!({ "path": 7 }), "arguments are wrong"),
    ] {
        client.refuses(tool, input, says);
    }
    client.send(json!({ "name": "override" }));
    assert!(client.receive()["rejected"].to_string().contains("-32602"));
    let census = Peer::client(&repo, &["--attach"]).0.call("heap_census", json!({ "pid": app.pid() }));
    assert_eq!(census["execution"]["state"], "clean");
}

#[test]
fn the_server_and_the_hook_agree_on_the_holder() {
    let repo = Repo::requiring("true");
    let (mut client, _) = Peer::client(&repo, &[]);
    let names = ["mcp__firsthand__", "mcp_firsthand_", "firsthand-", "MCP:"];
    let inputs = names.map(|name| json!({ "patterns": [format!("{}/", name.len())] }));
    for (name, input) in names.iter().zip(&inputs) {
        repo.pre(name, &format!("{name}lease_acquire"), input.clone()).is_silent();
    }
    for (name, input) in names.iter().zip(&inputs) {
        assert_eq!(client.call("lease_acquire", input.clone())["holder"], *name);
        repo.write(name, &format!("{}/file", name.len())).is_silent();
        repo.write("other", &format!("{}/file", name.len())).denies(&[name]);
    }
    let digest = "sha256:b9e68e1bea3e5b19ca6b2f98b73a54b73daafaa250484902e09982e07a12e733";
    let change = json!({ "path": "README.md", "expect": digest, "content": "new" });
    assert_eq!(repo.pre("writer", "mcp__firsthand__replace", change.clone()), Said::Nothing);
    repo.pre("other", "mcp__renamed__replace", change.clone()).denies(&["README.md is being edited", "writer"]);
    assert_eq!(client.call("replace", change)["outcome"], "replacement_verified");
}

#[test]
fn without_hooks_each_server_is_a_holder_for_as_long_as_it_runs() {
    let repo = Repo::new();
    let [mut first, mut second] = [(); 2].map(|()| Peer::client(&repo, &[]).0);
    let source = json!({ "patterns": ["src"] });
    assert_eq!(first.call("lease_acquire", source.clone())["refused"], false);
    assert_eq!(first.call("lease_renew", json!({ "ttl": "2h" }))["leases"][0]["expires_in_ms"], 7_200_000);
    for tool in ["lease_acquire", "lease_release"] {
        assert_eq!(second.call(tool, source.clone())["refused"], true);
    }
    drop(first);
    assert_eq!(second.call("lease_list", json!({}))["leases"], json!([]));
}

#[test]
fn a_cancelled_call_leaves_no_process_and_no_evidence() {
    let repo = Repo::requiring("setsid sleep 600 & touch ../started; sleep 600");
    let (mut client, _) = Peer::client(&repo, &[]);
    let idle = repo.processes();
    client.send(json!({ "name": "run", "arguments": { "id": "tests" } }));
    repo.await_file("../started");
    assert_eq!(client.call("lease_list", json!({}))["leases"], json!([]));
    client.send("\"cancel\"");
    assert!(client.receive()["rejected"].is_string());
    wait_until("the call has ended", || repo.processes() == idle);
    assert_eq!(client.call("verify", json!({}))["requirements"][0]["status"], "never-run");
}

#[test]
fn a_client_that_goes_away_or_kills_the_server_leaves_no_process() {
    for is_killed in [false, true] {
        let repo = Repo::requiring("setsid sleep 600 & touch ../started; sleep 600");
        let mut server = Peer::server(&repo);
        let call = json!({ "name": "run", "arguments": { "id": "tests" } });
        server.send(json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call }));
        repo.await_file("../started");
        is_killed.then(|| server.process.kill().unwrap());
        assert_eq!(server.process.wait().unwrap().success(), !is_killed);
        assert!(is_killed || server.receive()["result"]["isError"] == true);
        wait_until("nothing is left", || repo.processes() == 0);
        assert!(repo.text("log").contains("interrupted"), "{}", repo.text("log"));
    }
}

#[test]
fn a_malformed_request_gets_a_protocol_error_and_the_server_goes_on() {
    let repo = Repo::new();
    let mut server = Peer::server(&repo);
    for (line, id, code) in [
        ("{not json".to_owned(), Value::Null, -32700),
        ("[".repeat(100_000), Value::Null, -32700),
        ("x".repeat(65 << 20), Value::Null, -32600),
        ("[1]".to_owned(), Value::Null, -32600),
        (r#"{"jsonrpc":"2.0","id":7}"#.to_owned(), json!(7), -32600),
        (r#"{"jsonrpc":"2.0","id":{},"method":"ping"}"#.to_owned(), Value::Null, -32600),
        (r#"{"jsonrpc":"2.0","id":"a","method":"nothing"}"#.to_owned(), json!("a"), -32601),
        (r#"{"jsonrpc":"2.0","id":8,"method":"tools/call","params":{"name":3}}"#.to_owned(), json!(8), -32602),
    ] {
        server.send(&line);
        let answer = server.receive();
        assert_eq!((&answer["id"], &answer["error"]["code"]), (&id, &json!(code)), "{line:.60}");
    }
    server.send("\r\n\u{feff}{\"jsonrpc\":\"2.0\",\"id\":9,\"method\":\"ping\"}\r");
    assert_eq!(server.receive(), json!({ "jsonrpc": "2.0", "id": 9, "result": {} }));
    assert!(server.process.wait().unwrap().success());
    assert!(repo.command("mcp").output().unwrap().status.success());
}
