//! The layouts that released versions wrote. They must never change.

use firsthand_record::gate::LeaseKind;
use serde::Deserialize;

use crate::time::{Moment, Span};
use crate::{CallUnderWay, Conversation, Evidence, Lease, Leases, Outcome, Pattern, ProcessMark, Turn};

#[derive(Deserialize)]
pub(crate) struct LeasesV1 {
    all: Vec<LeaseV1>,
    override_until: Moment,
    last_id: u64,
}

#[derive(Deserialize)]
struct LeaseV1 {
    id: u64,
    holder: String,
    agent: Option<String>,
    pattern: Pattern,
    kind: LeaseKind,
    conversation: u64,
    ttl: Span,
    acquired: Moment,
    expires: Moment,
    process: Option<ProcessMark>,
}

impl From<LeasesV1> for Leases {
    fn from(old: LeasesV1) -> Self {
        let lease = |old: LeaseV1| Lease {
            id: old.id,
            agent: old.agent,
            conversation: old.conversation,
            expires: old.expires,
            process: old.process,
            ..Lease::new(&old.holder, old.pattern, old.kind, old.ttl, old.acquired)
        };
        Self { all: old.all.into_iter().map(lease).collect(), override_until: old.override_until, last_id: old.last_id }
    }
}

#[derive(Deserialize)]
pub(crate) struct ConversationV1 {
    id: String,
    holder: String,
    process: Option<ProcessMark>,
    ancestors: Vec<u32>,
    busy_since: Moment,
    last_call: Moment,
    last_change: Option<Moment>,
    last_own_call: Option<Moment>,
    is_in_turn: bool,
    calls: Vec<CallV1>,
    warned: Vec<u64>,
    undelivered: Vec<String>,
    outcomes: Vec<Outcome>,
    errors: Vec<(u64, String)>,
    evidence: Evidence,
    token_sum: u64,
    secret: [u64; 2],
    turn: TurnV1,
}

#[derive(Deserialize)]
struct CallV1 {
    id: Option<u64>,
    digest: u64,
    started: Moment,
    is_change: bool,
    is_unknown: bool,
    own_calls: Vec<Vec<Option<u64>>>,
    _watched_leases: Vec<(u64, u64)>,
}

#[derive(Deserialize)]
struct TurnV1 {
    tree: Option<String>,
    required: Vec<String>,
    began: Moment,
    has_called: bool,
    may_have_written: bool,
    sent_back: Option<u8>,
    resumptions: u64,
    follows_unchecked: bool,
}

impl From<TurnV1> for Turn {
    fn from(old: TurnV1) -> Self {
        let TurnV1 { tree, required, began, has_called, may_have_written, sent_back, resumptions, follows_unchecked } =
            old;
        Self {
            tree,
            required,
            began,
            has_called,
            may_have_written,
            sent_back,
            resumptions,
            follows_unchecked,
            ..Self::default()
        }
    }
}

impl From<ConversationV1> for Conversation {
    fn from(old: ConversationV1) -> Self {
        let call = |CallV1 { id, digest, started, is_change, is_unknown, own_calls, .. }| CallUnderWay {
            id,
            digest,
            started,
            is_change,
            is_unknown,
            own_calls,
            ..CallUnderWay::default()
        };
        Self {
            id: old.id,
            holder: old.holder,
            process: old.process,
            ancestors: old.ancestors,
            busy_since: old.busy_since,
            last_call: old.last_call,
            last_change: old.last_change,
            last_own_call: old.last_own_call,
            is_in_turn: old.is_in_turn,
            calls: old.calls.into_iter().map(call).collect(),
            warned: old.warned,
            undelivered: old.undelivered,
            outcomes: old.outcomes,
            errors: old.errors,
            evidence: old.evidence,
            token_sum: old.token_sum,
            secret: old.secret,
            turn: old.turn.into(),
            ..Self::default()
        }
    }
}
