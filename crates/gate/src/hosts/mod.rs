//! What differs between agent hosts: where their hooks are set, and the shape of an answer.

mod event;
mod gemini;
mod tools;

use std::path::PathBuf;
use std::str::FromStr;

use firsthand_record::gate::Part;
use firsthand_workspace::users_host_file;
use serde_json::{Value, json};

pub(crate) use self::event::{Event, Phase};
pub(crate) use self::tools::{Action, Tool, lists, words};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Host {
    Claude,
    Codex,
    Gemini,
    Cursor,
    Copilot,
}

/// What the gate says to a host.
pub(crate) enum Answer {
    /// The call does not go ahead or, at a stop, the turn goes on.
    Deny(String),
    /// For the model, with the call going ahead.
    Warn(String),
    /// For the model and the user, since work was lost.
    Alarm(String),
    /// For the user, at the end of a turn.
    Remark(String),
}

impl Host {
    pub const ALL: [Self; 5] = [Self::Claude, Self::Codex, Self::Gemini, Self::Cursor, Self::Copilot];

    pub fn name(self) -> &'static str {
        ["claude", "codex", "gemini", "cursor", "copilot"][self as usize]
    }

    /// Where it looks for that part, from the workspace's root.
    pub(crate) fn file(self, part: Part) -> &'static str {
        match (part, self) {
            (Part::Hooks, Self::Claude) => ".claude/settings.json",
            (Part::Hooks, Self::Codex) => ".codex/hooks.json",
            (Part::Hooks | Part::Mcp, Self::Gemini) => ".gemini/settings.json",
            (Part::Hooks, Self::Cursor) => ".cursor/hooks.json",
            (Part::Hooks, Self::Copilot) => ".github/hooks/firsthand.json",
            (Part::Mcp, Self::Claude | Self::Copilot) => ".mcp.json",
            (Part::Mcp, Self::Codex) => ".codex/config.toml",
            (Part::Mcp, Self::Cursor) => ".cursor/mcp.json",
            (Part::Skill, Self::Claude) => ".claude/skills/firsthand-evidence/SKILL.md",
            (Part::Skill, _) => ".agents/skills/firsthand-evidence/SKILL.md",
        }
    }

    /// A second file for its hooks, which it also reads when it is started in a subfolder or another worktree.
    pub(crate) fn repository_wide_file(self) -> Option<&'static str> {
        (self == Self::Claude).then_some(".claude/settings.local.json")
    }

    /// Where it looks for the hooks that apply in every folder.
    pub(crate) fn users_file(self) -> Option<PathBuf> {
        users_host_file(if self == Self::Copilot { ".copilot/hooks/firsthand.json" } else { self.file(Part::Hooks) })
    }

    /// Whether its shell tool of that name runs bash. On Windows most run PowerShell, even Codex's `Bash`.
    pub(crate) fn is_bash(self, tool: &str) -> bool {
        !cfg!(windows) || (matches!(self, Self::Claude | Self::Copilot) && lists("bash monitor", tool))
    }

    /// Whether it gives a hook's command to PowerShell, and not to a shell like bash.
    pub(crate) fn starts_hooks_in_powershell(self) -> bool {
        cfg!(windows) && self != Self::Claude
    }

    /// Its names for the events of each phase.
    pub(crate) fn events(self, phase: Phase) -> &'static [&'static str] {
        use Host::{Claude, Codex, Copilot, Cursor, Gemini};
        match (phase, self) {
            (Phase::Pre, Claude | Codex) => &["PreToolUse"],
            (Phase::Pre, Gemini) => &["BeforeTool"],
            (Phase::Pre, Cursor | Copilot) => &["preToolUse"],
            (Phase::Post, Claude) => &["PostToolUse", "PostToolUseFailure"],
            (Phase::Post, Codex) => &["PostToolUse"],
            (Phase::Post, Gemini) => &["AfterTool"],
            (Phase::Post, Cursor | Copilot) => &["postToolUse", "postToolUseFailure"],
            (Phase::Prompt, Claude | Codex) => &["UserPromptSubmit"],
            (Phase::Prompt, Gemini) => &["BeforeAgent"],
            (Phase::Prompt, Cursor) => &["beforeSubmitPrompt"],
            (Phase::Prompt, Copilot) => &["userPromptSubmitted"],
            (Phase::Stop, Claude) => &["Stop", "SubagentStop", "StopFailure"],
            (Phase::Stop, Codex) => &["Stop", "SubagentStop"],
            (Phase::Stop, Gemini) => &["AfterAgent"],
            (Phase::Stop, Cursor) => &["stop"],
            (Phase::Stop, Copilot) => &["agentStop"],
            (Phase::End, Claude | Gemini) => &["SessionEnd"],
            (Phase::End, Codex) => &["SessionEnd", "Interrupt"],
            (Phase::End, Cursor | Copilot) => &["sessionEnd"],
        }
    }

    pub(crate) fn next_step(self, part: Part) -> Option<&'static str> {
        match (part, self) {
            (Part::Hooks, Self::Codex) => Some("Codex skips new hooks until you trust them with /hooks"),
            (Part::Hooks, Self::Gemini) => {
                Some("it loads these only when it starts in this folder, and you trust it; for subfolders, add --user")
            }
            (Part::Hooks, Self::Copilot) => Some("it loads a project's hooks only in a folder that you trust"),
            (Part::Mcp, Self::Claude | Self::Cursor) => Some("approve the server when the host asks"),
            _ => None,
        }
    }

    /// Whether it would take that answer to a call for a denial.
    pub(crate) fn is_denial(self, answer: &Value) -> bool {
        let pointer = match self {
            Self::Claude | Self::Codex => "/hookSpecificOutput/permissionDecision",
            Self::Gemini => "/decision",
            Self::Cursor => "/permission",
            Self::Copilot => "/permissionDecision",
        };
        answer.pointer(pointer).is_some_and(|decision| decision == "deny")
    }

    /// Whether a warning that is given now reaches the model.
    pub(crate) fn can_warn(self, phase: Phase, is_failure_event: bool) -> bool {
        match phase {
            Phase::Pre => matches!(self, Self::Claude | Self::Codex),
            Phase::Post => !(is_failure_event && self == Self::Cursor),
            _ => false,
        }
    }

    /// None where the host has no way to say it. Codex ignores an answer that has a key too many.
    pub(crate) fn shape(self, phase: Phase, is_failure_event: bool, answer: Answer) -> Option<Value> {
        let events = self.events(phase);
        let event = if is_failure_event { events.last() } else { events.first() };
        Some(match (answer, self) {
            (Answer::Deny(reason), Self::Cursor) if phase == Phase::Stop => json!({ "followup_message": reason }),
            (Answer::Deny(reason), Self::Claude | Self::Codex | Self::Copilot) if phase == Phase::Stop => {
                json!({ "decision": "block", "reason": reason })
            }
            (Answer::Deny(reason), Self::Claude | Self::Codex) => json!({
                "hookSpecificOutput": { "hookEventName": event, "permissionDecision": "deny", "permissionDecisionReason": reason }
            }),
            (Answer::Deny(reason), Self::Gemini) => json!({ "decision": "deny", "reason": reason }),
            (Answer::Deny(reason), Self::Cursor) => {
                json!({ "permission": "deny", "user_message": reason, "agent_message": reason })
            }
            (Answer::Deny(reason), Self::Copilot) => {
                json!({ "permissionDecision": "deny", "permissionDecisionReason": reason })
            }
            (Answer::Alarm(text), Self::Claude | Self::Codex | Self::Gemini) => json!({
                "systemMessage": text, "hookSpecificOutput": { "hookEventName": event, "additionalContext": text }
            }),
            (Answer::Warn(text) | Answer::Alarm(text), Self::Cursor) => json!({ "additional_context": text }),
            (Answer::Warn(text) | Answer::Alarm(text), Self::Copilot) => json!({ "additionalContext": text }),
            (Answer::Warn(text), _) => {
                json!({ "hookSpecificOutput": { "hookEventName": event, "additionalContext": text } })
            }
            (Answer::Remark(_), Self::Cursor | Self::Copilot) => return None,
            (Answer::Remark(text), _) => json!({ "systemMessage": text }),
        })
    }
}

impl FromStr for Host {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = Self::ALL.into_iter().find(|host| host.name().eq_ignore_ascii_case(name));
        known.ok_or_else(|| format!("the hosts are {}", Self::ALL.map(Self::name).join(", ")))
    }
}
