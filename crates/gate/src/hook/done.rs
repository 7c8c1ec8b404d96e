//! Done means evidence: a turn that changed the tree is sent back, once, unless what is required has passed on it.

use std::env;

use firsthand_record::Failure;
use firsthand_record::gate::{Decision, Rule, Ruling};
use firsthand_record::verify::{Requirement, Verification};
use firsthand_shell::{Footprint, OwnCall};
use firsthand_workspace::{CONFIG_FILE, Config, Snapshot, Turn, Workspace};

use super::{Occasion, PROJECT_VARIABLES, Visit};
use crate::hosts::Phase;
use crate::requirements::verification;
use crate::ruling;

/// Some hosts hand our reason back as the next prompt. This tells it from the user's.
const SENT_BACK: &str = "This turn changed the working tree, and is not done until";

/// Those with state, besides `own`, that the call's folder or the conversation's project is in.
pub(super) fn related(occasion: &Occasion, own: Option<&Workspace>) -> Vec<Workspace> {
    let start = own.map_or(&*occasion.folder, Workspace::root);
    let project = PROJECT_VARIABLES.iter().find_map(env::var_os).filter(|project| !start.starts_with(project));
    let project = project.and_then(|project| firsthand_sys::paths::real(project).ok());
    let elsewhere = project.iter().flat_map(|project| project.ancestors()).filter(|folder| !start.starts_with(folder));
    elsewhere.chain(start.ancestors().skip(own.iter().len())).filter_map(Workspace::with_state_at).collect()
}

/// Those of them that a turn answers to, so that moving to another folder drops no requirement.
pub(super) fn requiring(mut found: Vec<Workspace>, own: Option<&Workspace>) -> Vec<Workspace> {
    found.retain(may_require);
    // A linked worktree has the requirements of its own copy of the config.
    let is_apart = |own: &Workspace| own.root().join(".git").is_file() && may_require(own);
    if !found.is_empty() && own.is_some_and(is_apart) { Vec::new() } else { found }
}

/// A config that cannot be read may require anything.
fn may_require(workspace: &Workspace) -> bool {
    !workspace.config().is_ok_and(|config| config.stop.require.is_empty())
}

impl Visit<'_> {
    /// Notes a call that is going ahead.
    pub(super) fn note_in_turn(&mut self, occasion: &Occasion, footprint: &Footprint) {
        let writes_itself = |call: &OwnCall| matches!(call.outline.command()[..], ["replace" | "init" | "undo"]);
        let is_unlisted = !occasion.event.tool.has_whole_footprint()
            || !footprint.unknown.is_empty()
            || footprint.own_calls.iter().any(writes_itself);
        let may_write = is_unlisted || footprint.has_known_writes();
        let (workspace, turn) = (self.workspace, &mut self.conversation().turn);
        // The host has not told of a prompt, and only the tree can show whether this call wrote.
        if may_write && !footprint.has_known_writes() && !turn.may_have_written && turn.tree.is_none() {
            turn.tree = may_require(workspace).then(|| digest(&workspace.snapshot())).flatten();
        }
        (turn.has_called, turn.may_have_written) = (true, turn.may_have_written || may_write);
    }
}

fn digest(tree: &Result<Snapshot, Failure>) -> Option<String> {
    tree.as_ref().ok().map(|tree| tree.digest().to_owned())
}

/// For a prompt or a stop. The tree is read before the state is locked, since that may take a while.
pub(super) fn turn(occasion: &Occasion, workspace: &Workspace) -> Option<Ruling> {
    let (event, config) = (&occasion.event, workspace.config());
    let required = config.iter().flat_map(|config| config.stop.require.clone()).collect();
    let tree = may_require(workspace).then(|| workspace.snapshot());
    let verified = tree.as_ref().filter(|_| event.phase == Phase::Stop);
    let verified =
        verified.map(|tree| verification(workspace, config.clone()?, tree.as_ref().map_err(Failure::clone)?));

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
    let resumptions = if event.phase == Phase::Stop { event.resumptions } else { ended.resumptions };
    let tree = tree.as_ref().and_then(digest);
    let was_interrupted = ended.follows_unchecked || (ended.may_have_written && tree != ended.tree);
    let follows_unchecked = event.phase == Phase::Prompt && was_interrupted;
    let next = Turn { tree, required, began: visit.now, resumptions, follows_unchecked, ..Turn::default() };
    let remark = match verified {
        _ if event.phase != Phase::Stop => None,
        Some(verified) if !is_met(&verified) && visit.has_changed_tree(&ended, next.tree.as_deref()) => {
            let is_again = ended.sent_back.is_some() || event.is_resumed || resumptions > ended.resumptions;
            visit.conversation().turn.sent_back = Some(dialect);
            // Unless that is remembered, it could be sent back for ever.
            if !is_again && !event.was_cut_short && visit.state.keep(&mut visit.stored).is_ok() {
                return Some(ruling(Decision::Deny, Rule::Unverified, orders(&verified)));
            }
            Some(remark(&verified))
        }
        Some(verified) if !is_met(&verified) && ended.follows_unchecked => Some(remark(&verified)),
        _ => unasked(&ended, &config),
    };
    visit.conversation().turn = next;
    let _ = visit.state.keep(&mut visit.stored);
    remark.map(|message| ruling(Decision::Warn, Rule::Unverified, message))
}

fn is_met(verified: &Result<Verification, Failure>) -> bool {
    verified.as_ref().is_ok_and(|verified| verified.unmet().next().is_none())
}

impl Visit<'_> {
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

fn described(requirement: &Requirement) -> String {
    format!("`{}` is {} ({})", requirement.id, requirement.status.name(), requirement.because)
}

fn orders(verified: &Result<Verification, Failure>) -> String {
    match verified {
        Ok(verified) => {
            let steps = verified.unmet().map(|unmet| format!("{}: run `{}`.", described(unmet), unmet.command));
            format!(
                "{SENT_BACK} what is required has passed on it. {} Mend what fails, and run these last, from the \
                 workspace's root. If you cannot, tell the user that the work is unverified.",
                steps.collect::<Vec<_>>().join(" ")
            )
        }
        Err(failure) => format!(
            "{SENT_BACK} you have told the user that its evidence could not be checked: {failure}. To mend it, {}.",
            failure.hint().unwrap_or("ask them")
        ),
    }
}

fn remark(verified: &Result<Verification, Failure>) -> String {
    let cause = match verified {
        Ok(verified) => verified.unmet().map(described).collect::<Vec<_>>().join("; "),
        Err(failure) => failure.to_string(),
    };
    format!("The turn ended unverified: {cause}.")
}

/// What was required as the turn began, and was not asked of it at its end.
fn unasked(ended: &Turn, config: &Result<&Config, Failure>) -> Option<String> {
    let is_dropped = |id: &&String| !config.as_ref().is_ok_and(|config| config.stop.require.contains(id));
    let dropped: Vec<_> = ended.required.iter().filter(is_dropped).map(|id| format!("`{id}`")).collect();
    match config {
        _ if !dropped.is_empty() => {
            Some(format!("{} was not checked, since {CONFIG_FILE} changed during the turn.", dropped.join(", ")))
        }
        Err(failure) if ended.may_have_written => Some(format!("No required evidence was checked: {failure}.")),
        _ => None,
    }
}
