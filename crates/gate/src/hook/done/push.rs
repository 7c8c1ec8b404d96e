//! A push of a commit that has no evidence is held back, once.

use std::path::Path;

use firsthand_record::gate::{Decision, Rule, Ruling};
use firsthand_shell::{Footprint, GitAct};
use firsthand_sys::paths::from_bytes;
use firsthand_verify::{of_commit, of_tree};
use firsthand_workspace::{Checkout, Workspace, digest};

use super::places::may_require;
use super::words::steps;
use crate::hook::Visit;
use crate::ruling;

/// Why a push is not to go ahead.
pub(in crate::hook) struct HeldPush {
    /// The same for a second try at the same content.
    key: u64,
    cause: String,
}

/// It reads the tree, and so is called before the state is locked.
pub(in crate::hook) fn held_push(footprint: &Footprint, own: Option<&Workspace>) -> Option<HeldPush> {
    footprint.pushes.iter().find_map(|(root, revision)| {
        let is_there = |workspace: &&Workspace| workspace.checkout().is_some_and(|checkout| checkout.root() == root);
        let workspace = own.into_iter().flat_map(|own| [own].into_iter().chain(own.siblings())).find(is_there)?;
        judge(footprint, Some(workspace).filter(|workspace| may_require(workspace))?, revision)
    })
}

fn judge(footprint: &Footprint, workspace: &Workspace, revision: &str) -> Option<HeldPush> {
    let (checkout, tree) = (workspace.checkout()?, workspace.snapshot().ok()?);
    let runs_first =
        footprint.own_calls.iter().any(|call| call.outline.command() == ["run"] || call.outline.has("run"));
    // A branch that the same command makes starts at `HEAD`.
    let commit = checkout.commit(revision).or_else(|| checkout.commit("HEAD"));
    let held = |key: &str, cause| Some(HeldPush { key: digest(&[key]), cause });
    if footprint.makes_commit
        && let Some(left) = left_out(footprint, checkout, &tree.uncommitted(checkout).ok()?.changed)
    {
        let cause = format!(
            "It leaves out {left}, so it is not the working tree that evidence is of. Commit in one call, run \
             `firsthand verify --commit HEAD --run`, and then push."
        );
        return held(tree.digest(), cause);
    }
    let (verified, key) = match commit.filter(|_| !footprint.makes_commit) {
        _ if runs_first => return None,
        Some(commit)
            if checkout
                .line_from_git(&["for-each-ref", "--count=1", "--contains", &commit, "refs/remotes"])
                .is_some() =>
        {
            return None;
        }
        Some(commit) => (of_commit(workspace, &tree, &commit), commit),
        None => (of_tree(workspace, &tree), tree.digest().to_owned()),
    };
    match verified {
        Ok(verified) => verified.unmet().next().and_then(|_| held(&verified.tree, steps(&verified))),
        Err(failure) => held(&key, format!("Its evidence could not be checked: {failure}.")),
    }
}

/// A changed file that the command's commit would not have.
fn left_out(footprint: &Footprint, checkout: &Checkout, changed: &[Vec<u8>]) -> Option<String> {
    let is_staged = |path: &Path| {
        footprint
            .git
            .iter()
            .any(|(_, act)| matches!(act, GitAct::Stage(paths) if paths.iter().any(|staged| staged == path)))
    };
    let left = changed.iter().find(|path| !is_staged(&checkout.root().join(from_bytes(path))))?;
    Some(String::from_utf8_lossy(left).into_owned())
}

impl Visit<'_> {
    /// The second try goes ahead, and the journal has both.
    pub(in crate::hook) fn rule_on_push(&mut self, HeldPush { key, cause }: HeldPush) -> Ruling {
        let held = &mut self.stored.conversation.turn.held_pushes;
        let is_first = !held.contains(&key);
        held.extend(is_first.then_some(key));
        // Unless that is remembered, it could be held back for ever.
        if is_first && self.state.keep(&mut self.stored).is_ok() {
            let message = format!(
                "This would push a commit that has no evidence. {cause} If it has to go as it is, push again, and tell the user."
            );
            return ruling(Decision::Deny, Rule::Unverified, message);
        }
        ruling(
            Decision::Warn,
            Rule::Unverified,
            "This pushes a commit that has no evidence. Tell the user that it is unverified.",
        )
    }
}
