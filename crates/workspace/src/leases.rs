//! Who holds which paths, and until when.

use firsthand_record::gate::{self, LeaseKind};
use serde::{Deserialize, Serialize};

use crate::time::{Moment, Span};
use crate::writer::are_in_line;
use crate::{LeaseIndex, Pattern, ProcessMark, Writer};

/// Past this, a conversation's oldest claims make way.
const MAX_CLAIMS: usize = 2000;
/// A build or a test run is not idleness. But a host may never report its end.
const IDLE_TIMES_OF_A_CALL: u64 = 4;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lease {
    /// Given when it is granted.
    pub id: u64,
    pub holder: String,
    /// The agent that took it through its own shell, under whatever name.
    pub agent: Option<String>,
    pub pattern: Pattern,
    pub kind: LeaseKind,
    /// The conversation whose turn a claim ends with.
    pub conversation: u64,
    pub ttl: Span,
    pub acquired: Moment,
    pub expires: Moment,
    pub process: Option<ProcessMark>,
    /// The subagent that took it, as [`Writer`] names it. It keeps that subagent's siblings out.
    pub subagent: String,
    /// Whether it is the claim of a command that goes on in the background.
    pub is_background: bool,
}

/// Which of a conversation's work has ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending<'a> {
    /// One subagent, with those that it started.
    Subagent(&'a str),
    /// The turn, while subagents or commands go on in the background.
    Foreground,
    Turn,
    Conversation,
}

impl Ending<'_> {
    /// Whether it is the end of work that this subagent, or with no name the conversation itself, was doing.
    pub fn ends(self, subagent: &str, is_background: bool) -> bool {
        match self {
            Self::Subagent(ended) => subagent.len() >= ended.len() && are_in_line(ended, subagent),
            Self::Foreground => subagent.is_empty() && !is_background,
            Self::Turn | Self::Conversation => true,
        }
    }
}

#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Leases {
    /// In the order of their ids. Some may have ended. [`Lease::is_live`] says which.
    pub all: Vec<Lease>,
    /// Until when protection is lifted.
    pub override_until: Moment,
    pub(crate) last_id: u64,
}

impl Lease {
    pub fn new(holder: &str, pattern: Pattern, kind: LeaseKind, ttl: Span, now: Moment) -> Self {
        let (holder, expires) = (holder.to_owned(), now.plus(ttl));
        Self {
            id: 0,
            holder,
            agent: None,
            pattern,
            kind,
            conversation: 0,
            ttl,
            acquired: now,
            expires,
            process: None,
            subagent: String::new(),
            is_background: false,
        }
    }

    pub fn is_held_by(&self, holder: &str) -> bool {
        self.holder == holder || self.agent.as_deref() == Some(holder)
    }

    /// Whether it is that writer's, or that of its parent or one of its children.
    pub fn belongs_to(&self, writer: &Writer) -> bool {
        self.is_held_by(&writer.holder) && are_in_line(&self.subagent, &writer.subagent)
    }

    pub fn writer(&self) -> Writer {
        // A name that the subagent chose says enough.
        let is_named = self.agent.as_ref().is_some_and(|agent| *agent != self.holder);
        Writer { holder: self.holder.clone(), subagent: if is_named { String::new() } else { self.subagent.clone() } }
    }

    /// The one rule for when a lease has ended. It may probe a process, so ask it last.
    pub fn is_live(&self, now: Moment) -> bool {
        now < self.expires && !self.process.is_some_and(|process| process.is_provably_gone_at(now))
    }

    pub fn excludes(&self, other: &Self) -> bool {
        [self.kind, other.kind] != [LeaseKind::Shared; 2] && self.pattern.overlaps(&other.pattern)
    }

    pub fn record(&self, now: Moment) -> gate::Lease {
        gate::Lease {
            holder: self.holder.clone(),
            pattern: self.pattern.to_string(),
            kind: self.kind,
            expires_at: self.expires.to_string(),
            expires_in_ms: self.expires.since(now).0,
            pid: self.process.map(|process| process.pid),
        }
    }
}

impl Leases {
    pub fn is_overridden(&self, now: Moment) -> bool {
        now < self.override_until
    }

    /// Whether `lease`, which covers `path`, keeps `writer` from writing it.
    pub fn bars(&self, lease: &Lease, writer: &Writer, path: &str, now: Moment) -> bool {
        let is_sharing = |own: &Lease| {
            own.kind == LeaseKind::Shared && own.belongs_to(writer) && own.pattern.matches(path) && own.is_live(now)
        };
        let has_a_share =
            lease.belongs_to(writer) || (lease.kind == LeaseKind::Shared && self.all.iter().any(is_sharing));
        !has_a_share && lease.is_live(now)
    }

    /// The caller has seen that no live lease of another excludes them.
    pub fn grant(&mut self, granted: Vec<Lease>, now: Moment) {
        // One that we saw end with its process would look live from another pid namespace.
        let index = LeaseIndex::of(&granted);
        let is_displaced = |old: &Lease| {
            old.process.is_some() && index.near(&old.pattern).any(|new| old.excludes(new)) && !old.is_live(now)
        };
        self.all.retain(|old| now < old.expires && !is_displaced(old));
        for lease in granted {
            // Starting from the time keeps ids apart across a reset.
            self.last_id = now.0.max(self.last_id.wrapping_add(1));
            self.all.push(Lease { id: self.last_id, ..lease });
        }
    }

    /// Claims files for one conversation that no other holder has, but for those that the holder's own leases cover.
    pub fn claim(&mut self, mut claims: Vec<Lease>, now: Moment) {
        let Some((holder, conversation)) = claims.first().map(|claim| (claim.holder.clone(), claim.conversation))
        else {
            return;
        };
        let held = LeaseIndex::of(self.all.iter().filter(|lease| lease.is_held_by(&holder)));
        claims.retain(|claim| {
            let covers = |own: &Lease| {
                let is_lasting = own.kind == LeaseKind::Exclusive || own.conversation == claim.conversation;
                is_lasting
                    && (own.subagent == claim.subagent && own.is_background >= claim.is_background)
                    && own.pattern.matches(claim.pattern.base())
                    && now < own.expires
                    && (own.process == claim.process || own.is_live(now))
            };
            !held.near(&claim.pattern).any(covers)
        });
        self.grant(claims, now);
        let mut count = self.all.iter().filter(|lease| lease.conversation == conversation).count();
        self.all.retain(|lease| {
            let goes = count > MAX_CLAIMS && lease.conversation == conversation;
            count -= usize::from(goes);
            !goes
        });
    }

    /// A call from `writer` renews what has not expired. Says whether there was any.
    pub fn renew_on_call(
        &mut self,
        writer: &Writer,
        conversation: u64,
        host: Option<ProcessMark>,
        now: Moment,
    ) -> bool {
        let mut has_renewed = false;
        for lease in self.all.iter_mut().filter(|lease| lease.belongs_to(writer) && now < lease.expires) {
            if lease.kind == LeaseKind::Claim && lease.subagent.len() > writer.subagent.len() {
                // A parent's calls are no sign that its subagent is still at work.
                continue;
            } else if lease.conversation == conversation {
                lease.process = host;
            } else if lease.kind == LeaseKind::Claim {
                continue;
            }
            (lease.expires, has_renewed) = (now.plus(lease.ttl), true);
        }
        has_renewed
    }

    pub fn keep_claims_during_call(&mut self, conversation: u64, started: Moment) {
        for claim in
            self.all.iter_mut().filter(|lease| lease.kind == LeaseKind::Claim && lease.conversation == conversation)
        {
            if started < claim.expires {
                claim.expires = claim.expires.max(started.plus(Span(claim.ttl.0.saturating_mul(IDLE_TIMES_OF_A_CALL))));
            }
        }
    }

    /// Ends the claims of the work that has ended. A subagent's leases pass to its holder. Says whether any changed.
    pub fn end_claims(&mut self, holder: &str, conversation: u64, ending: Ending) -> bool {
        let has_ended = |lease: &Lease| ending.ends(&lease.subagent, lease.is_background);
        let ended = self.all.extract_if(.., |lease| lease.conversation == conversation && has_ended(lease)).count();
        let is_orphan = |lease: &&mut Lease| {
            lease.kind != LeaseKind::Claim && !lease.subagent.is_empty() && lease.is_held_by(holder) && has_ended(lease)
        };
        ended + self.all.iter_mut().filter(is_orphan).map(|lease| lease.subagent.clear()).count() > 0
    }

    /// Those that hold in the repository's other worktrees too. A claim is on one file on disk, and so does not.
    pub fn repository_wide(mut self) -> Self {
        self.all.retain(|lease| lease.kind != LeaseKind::Claim);
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lease_is_granted_after_the_highest_id() {
        let mut leases = Leases { last_id: u64::MAX, ..Leases::default() };
        leases.grant(vec![Lease::new("holder", Pattern::file("a"), LeaseKind::Claim, Span(9), Moment(7))], Moment(7));
        assert_eq!(leases.all[0].id, 7);
    }
}
