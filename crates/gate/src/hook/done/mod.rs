//! Done means evidence: a turn that changed the tree is sent back, once, unless what is required has passed on it.

mod direct;
mod places;
mod push;
mod words;

use firsthand_record::Failure;
use firsthand_record::gate::{Decision, Rule, Ruling};
use firsthand_record::verify::Verification;
use firsthand_shell::{Footprint, OwnCall};
use firsthand_verify::{Hands, advance, of_commit, of_tree};
use firsthand_workspace::time::Moment;
use firsthand_workspace::{Snapshot, Turn, Workspace};

use self::places::{branches_committed_to, may_require};
pub(super) use self::places::{reached_by, related, requiring, worked_in};
pub(super) use self::push::held_push;
use self::words::{SENT_BACK, Unmet, unasked};
use super::{Occasion, Visit};
use crate::hosts::Phase;
use crate::ruling;

/// How many files of other agents' a message names.
const MAX_NAMED: usize = 3;

impl Visit<'_> {
    /// Notes a call that is going ahead.
    pub(super) fn note_in_turn(&mut self, occasion: &Occasion, footprint: &Footprint) {
        let writes_itself = |call: &OwnCall| matches!(call.outline.command()[..], ["replace" | "init" | "undo"]);
        let is_unlisted = !occasion.event.tool.has_whole_footprint()
            || !footprint.unknown.is_empty()
            || footprint.own_calls.iter().any(writes_itself);
        let may_write = is_unlisted || footprint.has_known_writes();
        let (workspace, now, turn) = (self.workspace, self.now, &mut self.conversation().turn);
        // The host has not told of a prompt, and only the tree can show whether this call wrote.
        if may_write && !footprint.has_known_writes() && !turn.may_have_written && turn.tree.is_none() {
            turn.tree = may_require(workspace).then(|| digest(&workspace.snapshot())).flatten();
        }
        (turn.has_called, turn.may_have_written) = (true, turn.may_have_written || may_write);
        turn.has_committed |= footprint.makes_commit;
        // The host has not told of a prompt here.
        if turn.began == Moment::default() && footprint.makes_commit {
            turn.began = now;
        }
    }
}

fn digest(tree: &Result<Snapshot, Failure>) -> Option<String> {
    tree.as_ref().ok().map(|tree| tree.digest().to_owned())
}

/// For a prompt or a stop. The tree is read before the state is locked, since that may take a while.
pub(super) fn turn(occasion: &Occasion, workspace: &Workspace) -> Option<Ruling> {
    let (event, config) = (&occasion.event, workspace.config());
    if event.phase == Phase::Prompt && event.is_notification {
        return None;
    }
    let required = config.iter().flat_map(|config| config.stop.require.clone()).collect();
    let snapshot = may_require(workspace).then(|| workspace.snapshot());
    let hands =
        if event.phase == Phase::Prompt && !event.content.contains(SENT_BACK) { Hands::Person } else { Hands::Agent };
    let _ = snapshot.iter().flatten().try_for_each(|tree| advance(workspace, tree, hands));
    let at_stop = snapshot.as_ref().filter(|_| event.phase == Phase::Stop);
    let verified =
        at_stop.map(|tree| config.clone().and_then(|_| of_tree(workspace, tree.as_ref().map_err(Failure::clone)?)));
    let on_branches = at_stop.into_iter().flatten().flat_map(|tree| unmet_on_branches(occasion, workspace, tree));
    let mut unmet: Vec<_> = on_branches.collect();

    let mut visit = Visit::begin(occasion, workspace);
    let (ended, dialect) = (visit.conversation().turn.clone(), occasion.dialect as u8);
    let goes_on = match event.phase {
        // Where the gate is set for two dialects, a host tells it of one stop in both.
        Phase::Stop => ended.sent_back.is_some_and(|other| other != dialect),
        _ => ended.sent_back.is_some() && event.content.contains(SENT_BACK),
    };
    if goes_on {
        return None;
    }
    let tree = snapshot.as_ref().and_then(digest);
    let has_changed_tree = verified.is_some() && visit.has_changed_tree(&ended, tree.as_deref());
    let is_to_blame = has_changed_tree || !unmet.is_empty();
    if let Some(verified) =
        verified.filter(|verified| !is_met(verified) && (has_changed_tree || ended.follows_unchecked))
    {
        let place = (!occasion.folder.starts_with(workspace.root())
            && workspace.checkout().is_some_and(|own| !own.other_worktrees().is_empty()))
        .then(|| format!("the worktree {}", workspace.root().display()));
        let others = snapshot.iter().flatten().flat_map(|tree| visit.changed_by_others(tree, &ended)).collect();
        unmet.insert(0, Unmet { place, verified, others });
    }

    let is_pause = event.phase == Phase::Stop && event.has_background_work == Some(true);
    if is_pause || (event.phase == Phase::Prompt && ended.is_paused) {
        // The work goes on, so the turn does too. The user hears of it if they have come back in between.
        let follows_unchecked = ended.follows_unchecked || (!is_pause && ended.may_have_written);
        let sent_back = ended.sent_back.filter(|_| is_pause);
        visit.conversation().turn = Turn { is_paused: is_pause, follows_unchecked, sent_back, ..ended.clone() };
        let _ = visit.state.keep(&mut visit.stored);
        let remark = (ended.follows_unchecked && !unmet.is_empty()).then(|| words::remark(&unmet));
        return remark.map(|message| ruling(Decision::Warn, Rule::Unverified, message));
    }
    let resumptions = if event.phase == Phase::Stop { event.resumptions } else { ended.resumptions };
    if is_to_blame && !unmet.is_empty() {
        // A host still says that it was resumed at the stop after a pause.
        let is_again =
            ended.sent_back.is_some() || (event.is_resumed && !ended.is_paused) || resumptions > ended.resumptions;
        let is_weakened = unmet.iter().any(Unmet::is_weakened);
        let has_news = is_weakened && ended.sent_back.is_some() && !ended.was_sent_back_for_weakening;
        let turn = &mut visit.conversation().turn;
        (turn.sent_back, turn.is_paused) = (Some(dialect), false);
        turn.was_sent_back_for_weakening |= is_weakened;
        // Unless that is remembered, it could be sent back for ever.
        if (!is_again || has_news) && !event.was_cut_short && visit.state.keep(&mut visit.stored).is_ok() {
            return Some(ruling(Decision::Deny, Rule::Unverified, words::orders(&unmet)));
        }
    }
    let remark = match event.phase {
        Phase::Stop if unmet.is_empty() => unasked(&ended, &config),
        Phase::Stop => Some(words::remark(&unmet)),
        _ => None,
    };
    let was_interrupted = ended.follows_unchecked || (ended.may_have_written && tree != ended.tree);
    let follows_unchecked = event.phase == Phase::Prompt && was_interrupted;
    visit.conversation().turn =
        Turn { tree, required, began: visit.now, resumptions, follows_unchecked, ..Turn::default() };
    let _ = visit.state.keep(&mut visit.stored);
    remark.map(|message| ruling(Decision::Warn, Rule::Unverified, message))
}

/// Work that the turn committed and then left, so that no working tree has it.
fn unmet_on_branches(occasion: &Occasion, workspace: &Workspace, tree: &Snapshot) -> Vec<Unmet> {
    let turn = workspace.read_state().conversation(&occasion.conversation, &occasion.writer.holder).conversation.turn;
    let branches = turn.has_committed.then(|| branches_committed_to(workspace, turn.began)).flatten();
    let judge = |(name, commit): (String, String)| Unmet {
        place: Some(format!("the branch {name}")),
        verified: of_commit(workspace, tree, &commit),
        others: Vec::new(),
    };
    branches.into_iter().flatten().map(judge).filter(|branch| !is_met(&branch.verified)).collect()
}

fn is_met(verified: &Result<Verification, Failure>) -> bool {
    verified.as_ref().is_ok_and(|verified| verified.unmet().next().is_none())
}

impl Visit<'_> {
    /// The files that changed during the turn and are claimed by another agent, each with that agent.
    fn changed_by_others(&self, tree: &Snapshot, turn: &Turn) -> Vec<(String, String)> {
        let (Ok(table), Some(checkout)) = (&self.table, self.workspace.checkout()) else { return Vec::new() };
        let others: Vec<_> =
            table.leases.all.iter().filter(|lease| !lease.is_held_by(&self.stored.conversation.holder)).collect();
        let owner = |path: String| {
            let inside = self.workspace.relative(&checkout.root().join(&path))?;
            Some((others.iter().find(|lease| lease.pattern.matches(&inside))?.writer().name(), path))
        };
        tree.written_since(turn.began).filter_map(owner).take(MAX_NAMED).collect()
    }

    /// What a person or another agent changed while the turn only read is not the turn's.
    fn has_changed_tree(&self, turn: &Turn, tree: Option<&str>) -> bool {
        let is_as_it_was = tree.is_some() && tree == turn.tree.as_deref();
        if is_as_it_was || turn.has_called {
            return !is_as_it_was && turn.may_have_written;
        }
        // A host that told of no call may have made some. Then only another agent accounts for a change.
        let own = self.stored.conversation.key();
        let mut others =
            self.state.conversations().map(|stored| stored.conversation).filter(|other| other.key() != own);
        !others.any(|other| turn.tree.is_some() && other.last_call >= turn.began)
            && tree.is_some()
            && (turn.tree.is_some() || self.workspace.has_uncommitted_changes().unwrap_or(true))
    }
}
