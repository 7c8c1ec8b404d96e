//! After a call, and between turns.

use firsthand_record::gate::{Decision, Rule, Ruling};
use firsthand_workspace::{CallUnderWay, Lease, Outcome, Workspace, digest};

use super::{Occasion, Visit, done, subagents};
use crate::admission::{is_denied, unchecked};
use crate::hosts::{Action, Answer, Phase};
use crate::{changes, provenance, repetition, ruling};

/// How many names of others' leases are looked at after a call.
const SURVEY_BUDGET: usize = 20_000;
const MAX_NAMED: usize = 3;

pub(super) fn call(occasion: &Occasion, workspace: &Workspace) -> Option<Answer> {
    let Occasion { host, event, .. } = occasion;
    let has_failed = event.has_failed();
    let (observed, result) = (provenance::observe(event, has_failed), repetition::result_digest(event.content));
    let mut visit = Visit::begin(occasion, workspace);
    visit.note_call(occasion);

    let (now, conversation) = (visit.now, &mut visit.stored.conversation);
    let (id, call) = (event.call_id.as_deref().map(|id| digest(&[id])), conversation.keyed(event.digest()));
    let by_id = || conversation.calls.iter().position(|begun| id.is_some() && begun.id == id);
    let begun = conversation
        .calls
        .iter()
        .rposition(|begun| begun.digest == call)
        .or_else(by_id)
        .map(|at| conversation.calls.remove(at));
    let is_writer = matches!(event.tool.action(), Action::Write | Action::Remove);
    if !has_failed && begun.as_ref().map_or(is_writer, |begun| begun.is_change) {
        conversation.last_change = Some(now);
    }
    provenance::remember(observed, &visit.state, conversation);
    subagents::note_started(occasion, conversation);

    // Where the gate is set for two dialects, a host may tell it of one call in both.
    let outcome = Outcome { call, result: conversation.keyed(result), has_failed, dialect: occasion.dialect as u8 };
    let mut rulings = Vec::new();
    if conversation.outcomes.last().is_none_or(|last| last.dialect == outcome.dialect) {
        repetition::track_errors(conversation, &event.tool, has_failed);
        rulings.extend(repetition::note(conversation, outcome, &event.tool.name));
    }
    match (&visit.table, begun) {
        // The warning that should have waited for this moment could not be stored either.
        (Err(failure), None)
            if !host.can_warn(Phase::Pre, false) && (is_writer || event.tool.action() == Action::Shell) =>
        {
            rulings.push(unchecked(failure));
        }
        (_, Some(begun)) if begun.is_unknown => {
            rulings.extend(visit.changes_in_leases(&occasion.writer.holder, &begun))
        }
        _ => {}
    }
    visit.end(occasion, rulings)
}

/// A prompt also ends a turn, since hosts do not report one that was interrupted.
pub(super) fn turn(occasion: &Occasion, own: Option<Workspace>) -> Option<Answer> {
    let phase = occasion.event.phase;
    let related = done::related(occasion, own.as_ref());
    let workspaces = [Vec::from_iter(own.clone()), done::requiring(related.clone(), own.as_ref())].concat();
    let asking = workspaces.iter().filter(|_| phase != Phase::End && occasion.event.subagent.is_none());
    let mut rulings: Vec<_> = asking.filter_map(|workspace| done::turn(occasion, workspace)).collect();
    let observed = (phase == Phase::Prompt).then(|| provenance::observe(&occasion.event, false));
    let main = workspaces.first().or(related.first())?;
    // A turn that is sent back keeps its claims.
    if is_denied(&rulings) {
        return Visit::begin(occasion, main).end(occasion, rulings);
    }
    let known = main.read_state().conversation(&occasion.conversation, &occasion.writer.holder).conversation;
    let ending = occasion.ending(known.has_background_work);
    let visited = known.visited.iter().filter_map(|root| Workspace::with_state_at(root));
    let mut others: Vec<_> =
        related.iter().chain(main.siblings()).filter(|other| other.has_state()).cloned().chain(visited).collect();
    others.sort_by(|a, b| a.root().cmp(b.root()));
    others.dedup();
    for other in others.iter().filter(|other| *other != main) {
        let mut visit = Visit::begin(occasion, other);
        if !visit.stored.is_new() {
            visit.end_work(ending);
            visit.end(occasion, Vec::new());
        }
    }
    let mut visit = Visit::begin(occasion, main);
    if phase == Phase::Stop && occasion.event.subagent.is_none() {
        rulings.extend(repetition::unresolved(visit.conversation()));
    }
    visit.end_work(ending);
    if let Some(observed) = observed {
        visit.note_call(occasion);
        provenance::remember(observed, &visit.state, &mut visit.stored.conversation);
    }
    visit.end(occasion, rulings)
}

impl Visit<'_> {
    fn changes_in_leases(&self, holder: &str, call: &CallUnderWay) -> Option<Ruling> {
        let leases = &self.table.as_ref().ok()?.leases.all;
        let others = leases
            .iter()
            .filter(|lease| !lease.is_held_by(holder) && lease.acquired <= call.started && self.now < lease.expires);
        let (mut budget, mut left) = (SURVEY_BUDGET, others.clone().count());
        let has_changed = |lease: &&Lease| {
            // One large lease must not leave nothing for the others.
            let share = (budget / 2).max(budget / left);
            let mut unspent = share;
            let survey = changes::survey(self.workspace.root(), &lease.pattern, &mut unspent);
            (budget, left) = (budget - (share - unspent), left - 1);
            survey.newest.is_some_and(|time| time > call.started)
        };
        let busy = std::cell::LazyCell::new(|| {
            let conversations = self.state.conversations().map(|stored| stored.conversation);
            conversations
                .filter(|other| !other.calls.is_empty() || other.last_call > call.started)
                .map(|other| other.holder)
                .collect::<Vec<_>>()
        });
        let was_idle = |lease: &&Lease| !busy.iter().any(|other| lease.is_held_by(other)) && lease.is_live(self.now);
        let changed = others.filter(has_changed).filter(was_idle).take(MAX_NAMED);
        let said: Vec<_> = changed
            .map(|lease| {
                format!(
                    "Files in `{}` changed during this call, while its holder, {}, had no call under way.",
                    lease.pattern, lease.holder
                )
            })
            .collect();
        (!said.is_empty()).then(|| ruling(Decision::Warn, Rule::ChangedInLease, said.join(" ")))
    }
}
