//! Provenance and repetition.

use serde_json::{Value, json};

use super::{Repo, Said};

const UPDATE: &str = "mcp__desk__update_ticket";

fn update(repo: &Repo, id: &str) -> Said {
    repo.pre("one", UPDATE, json!({ "ticket_id": id, "due": "2027-03-01", "count": 12345, "body": "see INC5550001" }))
}

#[test]
fn an_id_must_come_from_a_prompt_or_a_result() {
    let repo = Repo::new();
    update(&repo, "INC0010001").is_silent();
    repo.send("prompt", "one", json!({ "prompt": "Close INC0010002." }));
    repo.post(
        "one",
        "mcp__desk__search",
        json!({ "q": "printer" }),
        json!([{ "text": "{\"number\":\"INC0010003\"}" }]),
    );
    ["INC0010002", "inc0010003", "INC0010002:INC0010003"].iter().for_each(|id| update(&repo, id).is_silent());
    repo.pre("one", "mcp__desk__get_ticket", json!({ "ticket_id": "INC0010009" })).is_silent();
    let said = update(&repo, "INC0010009");
    said.warns(&["`ticket_id`", "high confidence"]);
    update(&repo, "INC0010002:USR88231").warns(&["low confidence"]);
    repo.pre("two", UPDATE, json!({ "ticket_id": "INC0010009" })).is_silent();
    assert!(!format!("{said:?}").contains("10009") && repo.bash("grep -rqi inc001000 .firsthand") == Some(1));

    repo.put("firsthand.toml", "[gate]\nprovenance = 'block'");
    update(&repo, "INC0010009").denies(&["`ticket_id`"]);
    update(&repo, "INC0010002:USR88231").warns(&["low confidence"]);
    repo.put("firsthand.toml", "[gate]\nprovenance = 'observe'");
    update(&repo, "INC0010009").is_silent();
    assert_eq!(repo.ask("log --last 1").record["entries"][0]["decision"], "observe");
}

#[test]
fn the_agents_own_words_and_their_echoes_are_no_evidence() {
    let repo = Repo::new();
    repo.send("prompt", "one", json!({ "prompt": "Close my ticket." }));
    let (id, text) = (json!({ "ticket_id": "INC0010009" }), "INC0010009");
    let failure =
        json!({ "hook_event_name": "PostToolUseFailure", "tool_name": UPDATE, "tool_input": id, "error": text });
    repo.send("post", "one", failure);
    for (tool, input, result) in [
        ("mcp__desk__get_ticket", id.clone(), json!("Ticket INC0010009 not found")),
        ("Bash", json!({ "command": "echo INC0010009 | tee notes" }), json!({ "stdout": text })),
        ("Read", json!({ "file_path": "notes" }), json!(text)),
        ("Agent", json!({ "prompt": "find it" }), json!(text)),
    ] {
        repo.post("one", tool, input, result);
        update(&repo, text).warns(&["`ticket_id`"]);
    }
    repo.post("one", "mcp__desk__get_ticket", id, json!({ "id": text, "isError": false }));
    update(&repo, text).is_silent();
}

#[test]
fn evidence_that_was_not_kept_whole_accuses_no_one() {
    let many: String = (0..800_000).map(|number| format!("{number} ")).collect();
    let spoilers: [&dyn Fn(&Repo); 2] = [&|repo| drop(repo.post("one", "Read", json!({}), json!(many))), &|repo| {
        _ = repo.bash("truncate -s 0 .firsthand/*/*.tokens")
    }];
    for spoil in spoilers {
        let repo = Repo::new();
        repo.send("prompt", "one", json!({ "prompt": "Close INC0010002." }));
        update(&repo, "INC7654321").warns(&[]);
        spoil(&repo);
        update(&repo, "INC7654321").is_silent();
    }
}

fn verdicts(calls: impl Iterator<Item = (&'static str, Value)>) -> String {
    let repo = Repo::new();
    let letter = |(command, result)| match repo.post("one", "Bash", json!({ "command": command }), result) {
        Said::Warn(text) => text["firsthand: ".len()..][..1].to_owned(),
        _ => ".".to_owned(),
    };
    calls.map(letter).collect()
}

#[test]
fn going_round_in_circles_is_named() {
    assert_eq!(verdicts((0..6).map(|pid| ("make", json!(format!("pid {pid}: done in 0.{pid}s"))))), "..RRSS");
    assert_eq!(verdicts((0..6).map(|count| ("make", json!(format!("{count} passed"))))), "......");
    assert_eq!(verdicts((0..10).map(|turn| (["ls", "pwd"][turn % 2], json!("same")))), ".....RRRRS");
    assert_eq!(
        verdicts((0..3).map(|line| ("make", json!({ "exit_code": 2, "stderr": format!("line {line}") })))),
        "..R"
    );
}

#[test]
fn an_error_that_no_success_followed_is_raised_once_at_stop() {
    let repo = Repo::new();
    let ran = |command: &str, code: i32| {
        repo.post("one", "Bash", json!({ "command": command }), json!({ "exit_code": code })).is_silent()
    };
    [("grep x a", 1), ("cd a && pytest -k x", 1), ("make", 2), ("make all", 0), ("ls", 0)]
        .into_iter()
        .for_each(|(command, code)| ran(command, code));
    repo.send("stop", "one", json!({})).warns(&["followed: `pytest` in `Bash` failed."]);
    repo.send("stop", "one", json!({})).is_silent();
}
