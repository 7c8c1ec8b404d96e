//! Which subagent an event is from, and whose child it is.

use firsthand_workspace::{Conversation, Workspace, Writer};

use super::{Occasion, PATIENCE, holder_of};
use crate::json::{self, Object};

const MAX_SUBAGENTS: usize = 128;
const MAX_ID_CHARS: usize = 100;

fn line_of<'a>(conversation: &'a Conversation, id: &str) -> Option<&'a String> {
    conversation.subagents.iter().find(|line| line.rsplit('/').next() == Some(id))
}

fn as_name(id: &str) -> String {
    id.chars().take(MAX_ID_CHARS).collect::<String>().replace('/', "-")
}

/// Completes the writer of a subagent's event.
pub(super) fn identify(occasion: &mut Occasion, workspace: Option<&Workspace>) {
    let Some(id) = occasion.event.subagent.as_deref().map(as_name) else { return };
    occasion.writer.subagent.clone_from(&id);
    let Some(state) = workspace.map(|workspace| workspace.lock_state(PATIENCE)) else { return };
    let (mut stored, parent) =
        (state.conversation(&occasion.conversation, &occasion.writer.holder), occasion.event.parent.as_deref());
    // Copilot names only the parent, which may be a subagent itself.
    if let Some(parent) = parent.filter(|_| stored.is_new())
        && let Some(found) = state.conversations().find(|other| line_of(&other.conversation, parent).is_some())
    {
        occasion.conversation.clone_from(&found.conversation.id);
        occasion.writer = Writer::of(&holder_of(&found.conversation.id));
        stored = found;
    }
    let conversation = &stored.conversation;
    // Claude and Codex name no parent. Then a subagent that is starting one just now is it.
    let mut starting = conversation.calls.iter().filter(|call| call.is_delegating && !call.subagent.is_empty());
    let above =
        parent.map_or_else(|| starting.next_back().map(|call| &call.subagent), |parent| line_of(conversation, parent));
    let new_line = || above.map_or(id.clone(), |above| format!("{above}/{id}"));
    occasion.writer.subagent = line_of(conversation, &id).cloned().unwrap_or_else(new_line);
}

pub(super) fn remember(conversation: &mut Conversation, line: &str) {
    let known = &mut conversation.subagents;
    if !line.is_empty() && !known.iter().any(|other| other == line) {
        known.drain(..known.len().saturating_sub(MAX_SUBAGENTS - 1));
        known.push(line.to_owned());
    }
}

/// A call that starts a subagent in the background returns its id, before that subagent has made a call.
pub(super) fn note_started(occasion: &Occasion, conversation: &mut Conversation) {
    let (event, parent) = (&occasion.event, &occasion.writer.subagent);
    if event.tool.starts_subagent()
        && !parent.is_empty()
        && let Some(id) =
            Object::parse(&json::unwrapped(event.content)).and_then(|result| result.text(&["agentId", "agent_id"]))
    {
        remember(conversation, &format!("{parent}/{}", as_name(&id)));
    }
}
