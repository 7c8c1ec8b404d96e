//! The workspaces, worktrees and branches that a turn answers to.

use std::env;

use firsthand_shell::Footprint;
use firsthand_workspace::time::Moment;
use firsthand_workspace::{Checkout, Workspace};

use crate::hook::{Occasion, PROJECT_VARIABLES};

const MAX_BRANCHES: usize = 8;

/// Those with state, besides `own`, that the call's folder or the conversation's project is in.
pub(in crate::hook) fn related(occasion: &Occasion, own: Option<&Workspace>) -> Vec<Workspace> {
    let start = own.map_or(&*occasion.folder, Workspace::root);
    let project = PROJECT_VARIABLES.iter().find_map(env::var_os).filter(|project| !start.starts_with(project));
    let project = project.and_then(|project| firsthand_sys::paths::real(project).ok());
    let elsewhere = project.iter().flat_map(|project| project.ancestors()).filter(|folder| !start.starts_with(folder));
    elsewhere.chain(start.ancestors().skip(own.iter().len())).filter_map(Workspace::with_state_at).collect()
}

/// Those of them that a turn answers to, so that moving to another folder drops no requirement.
pub(in crate::hook) fn requiring(mut found: Vec<Workspace>, own: Option<&Workspace>) -> Vec<Workspace> {
    found.retain(may_require);
    // A linked worktree has the requirements of its own copy of the config.
    let is_apart = |own: &Workspace| own.root().join(".git").is_file() && may_require(own);
    if !found.is_empty() && own.is_some_and(is_apart) { Vec::new() } else { found }
}

/// A config that cannot be read may require anything.
pub(super) fn may_require(workspace: &Workspace) -> bool {
    !workspace.config().is_ok_and(|config| config.stop.require.is_empty())
}

/// The repository's other worktrees in which a call may change something.
pub(in crate::hook) fn reached_by(footprint: &Footprint, own: Option<&Workspace>) -> Vec<Workspace> {
    let Some(own) = own else { return Vec::new() };
    let trees = footprint.trees.iter().map(|tree| &tree.path);
    let places = || {
        footprint
            .writes
            .iter()
            .chain(&footprint.folders)
            .chain(trees.clone())
            .chain(footprint.git.iter().map(|(root, _)| root))
    };
    if places().next().is_none() {
        return Vec::new();
    }
    // One worktree can be inside another, so a path belongs to the deepest.
    let home = |path: &std::path::Path| {
        own.siblings()
            .iter()
            .chain([own])
            .filter(|workspace| path.starts_with(workspace.root()))
            .max_by_key(|workspace| workspace.root().as_os_str().len())
    };
    let is_reached = |sibling: &&Workspace| places().any(|path| home(path) == Some(sibling)) && may_require(sibling);
    own.siblings().iter().filter(is_reached).cloned().collect()
}

/// The repository's other worktrees in which this conversation has work that no stop has checked.
pub(in crate::hook) fn worked_in(occasion: &Occasion, own: Option<&Workspace>) -> Vec<Workspace> {
    let has_work = |sibling: &&Workspace| {
        let turn = sibling.read_state().conversation(&occasion.conversation, &occasion.writer.holder).conversation.turn;
        (turn.may_have_written || turn.has_committed || turn.follows_unchecked) && may_require(sibling)
    };
    own.iter().flat_map(|own| own.siblings()).filter(has_work).cloned().collect()
}

/// By name and commit: those with a commit since that moment, which are neither checked out nor part of `HEAD`.
pub(super) fn branches_committed_to(workspace: &Workspace, since: Moment) -> Option<Vec<(String, String)>> {
    let checkout = workspace.checkout()?;
    let format = "--format=%(committerdate:unix) %(objectname) %(refname:short)";
    let listed =
        checkout.ask_git(&["for-each-ref", "--no-merged=HEAD", "--sort=-committerdate", format, "refs/heads"]).ok()?;
    let checked_out: Vec<_> = checkout.other_worktrees().iter().filter_map(Checkout::branch).collect();
    let branch = |line: &str| {
        let [time, commit, name] = line.split(' ').collect::<Vec<_>>()[..] else { return None };
        let is_new = time.parse::<u64>().ok()? >= since.0 / 1000 && !checked_out.iter().any(|other| other == name);
        is_new.then(|| (name.to_owned(), commit.to_owned()))
    };
    Some(String::from_utf8_lossy(&listed).lines().filter_map(branch).take(MAX_BRANCHES).collect())
}
