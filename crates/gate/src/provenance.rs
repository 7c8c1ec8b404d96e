//! Whether the ids in a mutating call came from the user or from a result. In doubt, it says nothing.

use firsthand_record::gate::{Decision, Rule, Ruling};
use firsthand_shell::{Footprint, Setting, may_call_remote};
use firsthand_workspace::config::Provenance;
use firsthand_workspace::{Conversation, Evidence, State};

use crate::hosts::{Action, Event, Phase};
use crate::{ids, ruling};

const MAX_REMOTE_CALLS: usize = 32;
const MAX_TOKENS: usize = 700_000;
/// A result this short that has one of these is an error, whatever its flags say.
const MAX_COMPLAINT_BYTES: usize = 600;
const COMPLAINTS: [&str; 10] = [
    "not found",
    "no such",
    "no result",
    "no match",
    "does not exist",
    "doesn't exist",
    "invalid",
    "error",
    "unknown",
    "could not",
];

/// Where a token was met. It is kept in the token's two lowest bits.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    /// The agent wrote it, so finding it on this machine afterwards proves nothing.
    Written,
    Local,
    /// From the user, or from another system.
    Outside,
}

/// What an event adds to the evidence. It is worked out before the state is locked.
pub(crate) struct Observed {
    /// None if there are too many to keep.
    tokens: Option<Vec<(u64, Source)>>,
    is_evidence: bool,
}

/// A shell command that asks or changes another system counts as a server's tool would.
fn action_of(event: &Event) -> Action {
    let action = event.tool.action();
    let command =
        (action == Action::Shell).then(|| event.tool.command()).flatten().filter(|text| may_call_remote(text));
    let setting = Setting { folder: event.folder.as_deref().unwrap_or("/").into(), ..Setting::default() };
    let calls = command.map(|command| setting.command(&command).remote_calls).unwrap_or_default();
    match calls.iter().map(|call| call.is_change).max() {
        Some(true) => Action::Mutate,
        Some(false) => Action::Lookup,
        None => action,
    }
}

pub(crate) fn observe(event: &Event, has_failed: bool) -> Observed {
    let action = action_of(event);
    let complains = || {
        let text = event.content.to_ascii_lowercase().replace("\"iserror\"", "").replace("\"is_error\"", "");
        COMPLAINTS.iter().any(|complaint| text.contains(complaint))
    };
    // A lookup that returns the id that it was given shows that there is such a thing.
    let confirms =
        action == Action::Lookup && !has_failed && !(event.content.len() <= MAX_COMPLAINT_BYTES && complains());
    let source = if event.phase == Phase::Prompt || matches!(action, Action::Lookup | Action::Mutate) {
        Source::Outside
    } else {
        Source::Local
    };
    let content = if action == Action::Inward { "" } else { event.content };
    let tokens = ids::tokens(&event.tool.input, MAX_TOKENS).zip(ids::tokens(content, MAX_TOKENS)).map(
        |(given, mut returned)| {
            returned.retain(|token| confirms || given.binary_search(token).is_err());
            let written = given
                .into_iter()
                .filter(|_| source == Source::Local && action != Action::ReadHere)
                .map(|token| (token, Source::Written));
            written.chain(returned.into_iter().map(|token| (token, source))).collect()
        },
    );
    Observed { tokens, is_evidence: !has_failed && action != Action::Inward }
}

fn stored(conversation: &Conversation, token: u64) -> u32 {
    (conversation.keyed(token) as u32) << 2
}

pub(crate) fn remember(observed: Observed, state: &State, conversation: &mut Conversation) {
    if conversation.evidence == Evidence::Incomplete {
        return;
    }
    let keyed = observed.tokens.map(|tokens| {
        tokens.into_iter().map(|(token, source)| stored(conversation, token) | source as u32).collect::<Vec<_>>()
    });
    if !keyed.is_some_and(|tokens| tokens.is_empty() || state.add_tokens(conversation, tokens).is_ok()) {
        conversation.evidence = Evidence::Incomplete;
    } else if observed.is_evidence {
        conversation.evidence = Evidence::Complete;
    }
}

pub(crate) fn check(
    event: &Event,
    footprint: &Footprint,
    mode: Provenance,
    state: &State,
    conversation: &Conversation,
) -> Option<Ruling> {
    if conversation.evidence != Evidence::Complete {
        return None;
    } else if event.tool.action() == Action::Mutate {
        return check_ids(&event.tool.name, &ids::in_arguments(&event.tool.input), mode, state, conversation);
    }
    let mut changes = footprint.remote_calls.iter().filter(|call| call.is_change).take(MAX_REMOTE_CALLS);
    changes.find_map(|call| check_ids(&call.name, &ids::in_remote_call(call), mode, state, conversation))
}

fn check_ids(
    tool: &str,
    ids: &[ids::Id],
    mode: Provenance,
    state: &State,
    conversation: &Conversation,
) -> Option<Ruling> {
    let mut sought: Vec<_> =
        ids.iter().flat_map(|id| &id.parts).map(|part| (stored(conversation, *part), None)).collect();
    sought.sort_unstable_by_key(|(token, _)| *token);
    sought.dedup();
    sought.first()?;
    let place = |sought: &[(u32, Option<bool>)], token: u32| {
        sought.binary_search_by_key(&(token & !3), |(token, _)| *token).ok()
    };
    let scan = state.each_token(conversation, |token| {
        if let Some(at) = place(&sought, token) {
            let is_seen = &mut sought[at].1;
            *is_seen =
                Some(token & 3 == Source::Outside as u32 || is_seen.unwrap_or(token & 3 == Source::Local as u32));
        }
    });
    scan.ok()?;
    let is_seen = |part: &u64| place(&sought, stored(conversation, *part)).is_some_and(|at| sought[at].1 == Some(true));
    let doubted: Vec<_> = ids.iter().filter(|id| !id.parts.iter().all(is_seen)).collect();
    let (unseen, partly_seen): (Vec<&ids::Id>, Vec<_>) =
        doubted.into_iter().partition(|id| !id.parts.iter().any(is_seen));
    let is_sure = !unseen.is_empty();
    let mut names: Vec<_> = if is_sure { unseen } else { partly_seen }.iter().map(|id| id.argument.clone()).collect();
    names.dedup();
    names.first()?;
    let decision = match mode {
        Provenance::Observe => Decision::Observe,
        Provenance::Block if is_sure => Decision::Deny,
        _ => Decision::Warn,
    };
    let (what, confidence) = if is_sure { ("The id", "high") } else { ("A part of the id", "low") };
    let message = format!(
        "{what} in {} of `{tool}` is in no prompt or result of this conversation, so it may be invented ({confidence} confidence). Look it up, or ask the user for it.",
        names.join(", ")
    );
    Some(ruling(decision, Rule::Provenance, message))
}
