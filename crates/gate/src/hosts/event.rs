//! An event, in any host's spelling. Cursor and Copilot also send theirs to hooks that were set for Claude.

use std::borrow::Cow;

use super::{Tool, lists};
use crate::json::{self, Object};

/// A result's own report of how a command ended is near one of its ends.
const EDGE_BYTES: usize = 400;
/// No system has a longer path, and each of its ancestors would be looked at.
const MAX_FOLDER_BYTES: usize = 32 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    Pre,
    Post,
    Prompt,
    Stop,
    /// The conversation was closed, cleared or interrupted.
    End,
}

pub(crate) struct Event<'a> {
    pub(crate) phase: Phase,
    pub(crate) conversation: Option<Cow<'a, str>>,
    pub(crate) subagent: Option<Cow<'a, str>>,
    /// The conversation or subagent that started it, where the host says.
    pub(crate) parent: Option<Cow<'a, str>>,
    pub(crate) folder: Option<Cow<'a, str>>,
    pub(crate) call_id: Option<Cow<'a, str>>,
    pub(crate) tool: Tool<'a>,
    /// The JSON of a result, an error or a prompt.
    pub(crate) content: &'a str,
    pub(crate) is_failure_event: bool,
    pub(crate) is_from_cursor: bool,
    /// Whether a hook has already kept this turn from stopping. Cursor says only how often one has.
    pub(crate) is_resumed: bool,
    pub(crate) resumptions: u64,
    /// Whether the turn stopped because the user interrupted it, or the host failed.
    pub(crate) was_cut_short: bool,
    /// Whether a stop lists subagents or commands that still run. None if the host does not say.
    pub(crate) has_background_work: Option<bool>,
    /// Whether a prompt is the host's word that a background task has ended.
    pub(crate) is_notification: bool,
}

impl Phase {
    pub(crate) const ALL: [Self; 5] = [Self::Pre, Self::Post, Self::Prompt, Self::Stop, Self::End];

    pub(crate) fn name(self) -> &'static str {
        ["pre", "post", "prompt", "stop", "end"][self as usize]
    }
}

impl<'a> Event<'a> {
    /// None for what is malformed, or asks nothing of us.
    pub(crate) fn parse(text: &'a str, phase: Phase) -> Option<Self> {
        let event = Object::parse(text.trim_start_matches('\u{feff}'))?;
        let name = event.text(&["hook_event_name"]).unwrap_or_default().to_ascii_lowercase();
        let (error, subagent) =
            (event.raw(&["error", "error_message"]), event.text(&["agent_id", "agentId", "subagent_id"]));
        let result = event.raw(&["tool_response", "tool_output", "toolResult", "tool_result"]);
        let phase = match phase {
            _ if name == "sessionend" => Phase::End,
            Phase::Pre if result.is_some() || name.starts_with("posttool") => return None,
            Phase::Prompt | Phase::Stop if name.starts_with("subagent") && subagent.is_none() => return None,
            phase => phase,
        };
        let tool = match event.text(&["tool_name", "toolName"]) {
            Some(name) => {
                Tool { name, input: event.raw(&["tool_input", "toolArgs"]).map_or("{}".into(), json::unwrapped) }
            }
            None if name == "beforeshellexecution" => Tool { name: "Shell".into(), input: text.into() },
            None if matches!(phase, Phase::Pre | Phase::Post) => return None,
            None => Tool { name: "".into(), input: "{}".into() },
        };
        let first_root = || json::text(json::elements(event.raw(&["workspace_roots"])?)?.first()?);
        let can_exist = |folder: &Cow<'_, str>| folder.len() <= MAX_FOLDER_BYTES;
        let (session, parent) = (
            event.text(&["conversation_id", "session_id", "sessionId"]),
            event.text(&["parentAgentId", "parent_agent_id"]),
        );
        let is_running = |task: &&str| {
            let status = Object::parse(task).and_then(|task| task.text(&["status"]));
            status.is_none_or(|status| !lists("completed failed killed stopped", &status))
        };
        let prompt = event.raw(&["prompt"]).filter(|_| phase == Phase::Prompt);
        Some(Self {
            phase,
            // Copilot gives each subagent a session of its own.
            conversation: parent.clone().filter(|_| session == subagent).or(session),
            subagent,
            parent,
            has_background_work: event
                .raw(&["background_tasks"])
                .and_then(json::elements)
                .map(|tasks| tasks.iter().any(is_running)),
            is_notification: prompt.is_some_and(|prompt| prompt.starts_with("\"<task-notification>")),
            folder: event.text(&["cwd"]).filter(can_exist).or_else(|| first_root().filter(can_exist)),
            call_id: event.text(&["tool_use_id"]),
            tool,
            is_from_cursor: event.raw(&["cursor_version"]).is_some(),
            is_resumed: event.raw(&["stop_hook_active", "stopHookActive"]) == Some("true"),
            resumptions: event.raw(&["loop_count"]).and_then(|count| count.parse().ok()).unwrap_or(0),
            was_cut_short: ["stopfailure", "interrupt"].contains(&&*name)
                || event.text(&["status"]).is_some_and(|status| status == "aborted" || status == "error"),
            content: if phase == Phase::Prompt { prompt } else { result.or(error) }.unwrap_or_default(),
            is_failure_event: phase == Phase::Post
                && (name.ends_with("failure") || (error.is_some() && result.is_none())),
        })
    }

    pub(crate) fn digest(&self) -> u64 {
        self.tool.digest(self.subagent.as_deref().unwrap_or_default())
    }

    /// As far as the host says. Codex does not tell a command's exit code.
    pub(crate) fn has_failed(&self) -> bool {
        let content = json::unwrapped(self.content);
        let result = Object::parse(&content).unwrap_or_default();
        let is_flagged = result.raw(&["isError", "is_error"]) == Some("true")
            || result.raw(&["success"]) == Some("false")
            || result.raw(&["error"]).is_some_and(|error| !["false", "\"\""].contains(&error))
            || result.raw(&["exitCode", "exit_code"]).is_some_and(|code| code != "0")
            || result.text(&["resultType", "result_type"]).is_some_and(|kind| kind != "success");
        let shown =
            result.raw(&["llmContent", "textResultForLlm", "text_result_for_llm"]).unwrap_or_default().as_bytes();
        let tail = String::from_utf8_lossy(&shown[shown.len().saturating_sub(EDGE_BYTES)..]);
        let reported = ["\\nExit Code: ", "with exit code "].iter().find_map(|label| Some(tail.rsplit_once(label)?.1));
        self.is_failure_event
            || is_flagged
            || reported.or(self.content.strip_prefix("\"Exit code: ")).is_some_and(|code| !code.starts_with('0'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_too_long_to_exist_is_passed_over() {
        let text = format!(r#"{{"cwd":"{}","workspace_roots":["/shop"]}}"#, "/a".repeat(50_000));
        assert!(Event::parse(&text, Phase::Stop).unwrap().folder.is_some_and(|folder| folder == "/shop"));
    }
}
