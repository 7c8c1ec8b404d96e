//! Hook events, one to a line, from an empty state. A line's first byte picks the host and the phase.

use firsthand_gate::fuzzing::respond;
use serde_json::{Value, json};

use crate::shop;

const MAX_EVENTS: usize = 8;
/// For the first host. Each of the others is five further on.
pub const PRE: u8 = b'K';
pub const POST: u8 = PRE + 1;
pub const PROMPT: u8 = PRE + 2;
pub const STOP: u8 = PRE + 3;

pub fn read(input: &[u8]) -> bool {
    shop::forget_state();
    play(input)
}

/// Says whether the gate had anything to say.
pub fn play(input: &[u8]) -> bool {
    let events = input.split(|&byte| byte == b'\n').filter_map(<[u8]>::split_first).take(MAX_EVENTS);
    events.filter(|&(&selector, event)| respond(selector, &String::from_utf8_lossy(event))).count() > 0
}

pub fn line(selector: u8, session: &str, mut event: Value) -> String {
    event["session_id"] = session.into();
    format!("{}{event}\n", char::from(selector))
}

pub fn call(selector: u8, session: &str, tool: &str, input: Value, response: Value) -> String {
    line(selector, session, json!({ "tool_name": tool, "tool_input": input, "tool_response": response }))
}

pub fn seeds() -> Vec<Vec<u8>> {
    shop::create();
    let pre = |session, tool, input| call(PRE, session, tool, input, Value::Null);
    let failed = call(
        POST,
        "a",
        "Bash",
        json!({ "command": "make" }),
        json!({ "exit_code": 2, "llmContent": "\nExit Code: 2" }),
    );
    let stories = [
        pre("a", "Write", json!({ "file_path": "x" }))
            + &pre("b", "Bash", json!({ "command": ["rm", "x"], "cwd": "." })),
        pre("a", "apply_patch", json!("*** Begin Patch\n*** Add File: docs/a.md\n+a\n*** End Patch")),
        line(PROMPT, "a", json!({ "prompt": "close ABC-123 and #45", "cwd": shop::ROOT }))
            + &call(
                POST,
                "a",
                "mcp__x__get",
                json!({}),
                json!("{\"id\":\"550e8400-e29b-41d4-a716-446655440000\",\"n\":12345}"),
            )
            + &pre(
                "a",
                "mcp__x__closeTicket",
                json!({ "ticketId": "ABC-124", "ids": [12346], "of": { "user_id": "u_9f8e7d" } }),
            ),
        failed.repeat(5) + &line(STOP, "a", json!({ "stop_hook_active": true, "loop_count": 1, "status": "aborted" })),
        line(
            PRE + 15,
            "a",
            json!({
                "hook_event_name": "beforeShellExecution", "command": "rm -r docs", "cursor_version": "1", "workspace_roots": [shop::ROOT]
            }),
        ),
        line(
            PRE + 20,
            "a",
            json!({ "toolName": "create", "toolArgs": "{\"path\":\"firsthand.toml\"}", "agentId": "s", "tool_use_id": "1" }),
        ),
        pre("a", "mcp__firsthand__replace", json!({ "path": "docs/guide.md", "expect": "a" }))
            + &pre("a", "move_file", json!({ "source": "/shop/a", "destination": "/shop/b" }))
            + &pre("b", "Bash", json!({ "command": "firsthand lease acquire src; ./x" }))
            + &line(STOP + 1, "a", json!({ "hook_event_name": "SessionEnd" })),
    ];
    stories.map(String::into_bytes).into()
}
