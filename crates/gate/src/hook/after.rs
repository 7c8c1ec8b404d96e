//! After a call, and between turns.

use std::path::Path;

use firsthand_workspace::{CallUnderWay, Conversation, Outcome, Workspace, digest};

use super::watching::{self, Changed};
use super::{Occasion, Visit, done, setting, subagents};
use crate::admission::{is_denied, unchecked};
use crate::hosts::{Action, Answer, Phase};
use crate::{provenance, repetition, watch};

/// The place of the call among those that are under way.
fn place_of_call(occasion: &Occasion, conversation: &Conversation) -> Option<usize> {
    let (id, call) =
        (occasion.event.call_id.as_deref().map(|id| digest(&[id])), conversation.keyed(occasion.event.digest()));
    let by_id = conversation.calls.iter().rposition(|begun| id.is_some() && begun.id == id);
    by_id.or_else(|| conversation.calls.iter().rposition(|begun| begun.digest == call))
}

/// A call may have moved to another folder, or removed its own. Then it began in a workspace that is near.
fn find_beginning(occasion: &Occasion, own: Option<&Workspace>) -> Option<(Workspace, Conversation)> {
    let knowing = |workspace: &Workspace| {
        let conversation =
            workspace.read_state().conversation(&occasion.conversation, &occasion.writer.holder).conversation;
        place_of_call(occasion, &conversation).map(|_| (workspace.clone(), conversation))
    };
    own.and_then(knowing).or_else(|| {
        let related = done::related(occasion, own);
        let written = own
            .is_none()
            .then(|| Workspace::find(occasion.folder.join(occasion.event.tool.path()?).parent()?))
            .flatten();
        let siblings = own.into_iter().chain(&related).flat_map(Workspace::siblings);
        related.iter().chain(siblings).chain(&written).find_map(knowing)
    })
}

pub(super) fn call(occasion: &Occasion, own: Option<Workspace>) -> Option<Answer> {
    let Occasion { host, event, .. } = occasion;
    let (has_failed, action) = (event.has_failed(), event.tool.action());
    let may_have_written = !matches!(action, Action::ReadHere | Action::Inward);
    let beginning = may_have_written.then(|| find_beginning(occasion, own.as_ref())).flatten();
    let watched = match &beginning {
        Some((began_in, conversation)) => {
            let roots = place_of_call(occasion, conversation).map_or(&[][..], |at| &conversation.calls[at].watched);
            roots.iter().filter_map(|(root, worktree)| began_in.near(Path::new(root), worktree)).collect()
        }
        None => Vec::from_iter(own.clone().filter(|_| may_have_written)),
    };
    let mut changed: Vec<_> = watched.iter().map(|place| Changed::of(occasion, place, None)).collect();
    let compared = beginning.as_ref().map_or(&[][..], |(_, conversation)| &conversation.compared_paths);
    let compared: Vec<_> =
        changed.iter_mut().flat_map(|changed| changed.compare_with_other_worktrees(compared)).collect();
    let mut rulings: Vec<_> = changed.iter_mut().flat_map(|changed| std::mem::take(&mut changed.notices)).collect();
    // Asking for the state of a worktree that has just been removed would make its folder again.
    let workspace =
        beginning.map(|(began_in, _)| began_in).into_iter().chain(own).find(|place| place.root().is_dir())?;

    let (observed, result) = (provenance::observe(event, has_failed), repetition::result_digest(event.content));
    let has_read = action == Action::ReadHere && !has_failed;
    let reads = if has_read { event.tool.footprint(&setting(&occasion.folder, None), *host).reads } else { Vec::new() };
    let mut visit = Visit::begin(occasion, &workspace);
    visit.note_call(occasion);

    let (now, conversation) = (visit.now, &mut visit.stored.conversation);
    let begun: Option<CallUnderWay> = place_of_call(occasion, conversation).map(|at| conversation.calls.remove(at));
    let is_writer = matches!(action, Action::Write | Action::Remove);
    if changed.iter().any(Changed::has_changes)
        || (!has_failed && begun.as_ref().map_or(is_writer, |begun| begun.is_change))
    {
        conversation.last_change = Some(now);
    }
    provenance::remember(observed, &visit.state, conversation);
    subagents::note_started(occasion, conversation);
    watching::note_compared(conversation, compared);
    changed.iter().for_each(|changed| changed.update_sightings(&mut conversation.sightings));
    // A read is noted before it is made, since the file may have changed by now. But a host may not tell of that.
    for (path, version) in watch::sightings(if begun.is_none() { &reads } else { &[] }) {
        conversation.sightings.note(&occasion.writer.subagent, path, version);
    }

    // Where the gate is set for two dialects, a host may tell it of one call in both.
    let (call, process) = (conversation.keyed(event.digest()), conversation.process);
    let outcome = Outcome { call, result: conversation.keyed(result), has_failed, dialect: occasion.dialect as u8 };
    if conversation.outcomes.last().is_none_or(|last| last.dialect == outcome.dialect) {
        repetition::track_errors(conversation, &event.tool, has_failed);
        rulings.extend(repetition::note(conversation, outcome, &event.tool.name));
    }
    // The warning that should have waited for this moment could not be stored either.
    if let (Err(failure), None) = (&visit.table, begun)
        && !host.can_warn(Phase::Pre, false)
        && (is_writer || action == Action::Shell)
    {
        rulings.push(unchecked(failure));
    }
    let (here, elsewhere): (Vec<_>, Vec<_>) = changed.iter().partition(|changed| changed.workspace == workspace);
    rulings
        .extend(here.into_iter().flat_map(|changed| visit.answer_for(occasion, changed, process)).collect::<Vec<_>>());
    let answer = visit.end(occasion, rulings);
    for changed in elsewhere.into_iter().filter(|changed| changed.has_changes() && changed.workspace.root().is_dir()) {
        let mut visit = Visit::begin(occasion, &changed.workspace);
        visit.note_call(occasion);
        let rulings = visit.answer_for(occasion, changed, process);
        visit.end(occasion, rulings);
    }
    answer
}

/// A prompt also ends a turn, since hosts do not report one that was interrupted.
pub(super) fn turn(occasion: &Occasion, own: Option<Workspace>) -> Option<Answer> {
    let phase = occasion.event.phase;
    let related = done::related(occasion, own.as_ref());
    let workspaces = [Vec::from_iter(own.clone()), done::requiring(related.clone(), own.as_ref())].concat();
    let mut elsewhere = done::worked_in(occasion, own.as_ref());
    elsewhere.retain(|other| !workspaces.contains(other));
    let asking =
        workspaces.iter().chain(&elsewhere).filter(|_| phase != Phase::End && occasion.event.subagent.is_none());
    let mut rulings: Vec<_> = asking.filter_map(|workspace| done::turn(occasion, workspace)).collect();
    let observed = (phase == Phase::Prompt).then(|| provenance::observe(&occasion.event, false));
    let main = workspaces.first().or(related.first())?;
    // A turn that is sent back keeps its claims.
    if is_denied(&rulings) {
        return Visit::begin(occasion, main).end(occasion, rulings);
    }
    let known = main.read_state().conversation(&occasion.conversation, &occasion.writer.holder).conversation;
    let ending = occasion.ending(known.has_background_work);
    let visited = known.visited.iter().filter_map(|root| Workspace::with_state_at(root.as_ref()));
    let mut others: Vec<_> =
        related.iter().chain(main.siblings()).filter(|other| other.has_state()).cloned().chain(visited).collect();
    others.sort_by(|a, b| a.root().cmp(b.root()));
    others.dedup();
    others.retain(|other| other != main);
    let changed: Vec<_> = others.iter().chain([main]).map(|place| Changed::of(occasion, place, Some(ending))).collect();
    rulings.extend(changed.iter().flat_map(|changed| changed.notices.clone()));
    for other in &others {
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
    changed.iter().for_each(|changed| changed.update_sightings(&mut visit.conversation().sightings));
    visit.end_work(ending);
    if let Some(observed) = observed {
        visit.note_call(occasion);
        provenance::remember(observed, &visit.state, &mut visit.stored.conversation);
    }
    visit.end(occasion, rulings)
}
