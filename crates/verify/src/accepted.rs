//! The last accepted state of the checks, which a pass is compared with.
//!
//! It follows the work by itself for as long as nothing is weakened. After that, only a person moves it on.

use std::collections::BTreeMap;

use firsthand_record::verify::{Acceptance, Standing, TestChange, Weakening};
use firsthand_record::{Classification, Failure, Stage};
use firsthand_workspace::{Checkout, STATE_FOLDER, Snapshot, TestReport, Workspace};
use serde::{Deserialize, Serialize};

use crate::compare::{Comparison, compare};
use crate::definition::Definition;
use crate::reports::shortfall;
use crate::requirements::{Judged, judged};
use crate::version::Version;

/// Where other people's reviewed commits come from.
pub(crate) const UPSTREAMS: [&str; 4] = ["origin/HEAD", "origin/main", "origin/master", "@{upstream}"];

#[derive(Default, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Accepted {
    version: Version,
    /// The digest of its tree, if it was a working tree.
    tree: Option<String>,
    /// By requirement.
    reports: BTreeMap<String, TestReport>,
    has_failing_tests: bool,
    /// What a person last accepted, with its tree's digest.
    pub(crate) settled: Option<(Version, String)>,
}

/// How the working tree stands to the accepted state.
pub(crate) struct Drift {
    earlier: Accepted,
    /// None while the tree is the accepted one.
    now: Option<Version>,
    in_files: Vec<Weakening>,
    has_new_uncommitted_tests: bool,
}

pub(crate) fn checkout_of(workspace: &Workspace) -> Result<&Checkout, Failure> {
    workspace
        .checkout()
        .ok_or_else(|| workspace.snapshot().err().unwrap_or_else(|| Failure::usage("its .git is not a repository")))
}

/// The newest commit in the history of `head` that is taken as it is: one that was accepted, or that was fetched.
fn trusted_commit(checkout: &Checkout, accepted: Option<&str>, head: &str) -> Option<String> {
    let mut newest = accepted.and_then(|accepted| checkout.merge_base(accepted, head));
    for upstream in UPSTREAMS.into_iter().filter_map(|name| last_fetched(checkout, name)) {
        let Some(shared) = checkout.merge_base(&upstream, head) else { continue };
        if newest.as_ref().is_none_or(|newest| checkout.merge_base(newest, &shared).as_ref() == Some(newest)) {
            newest = Some(shared);
        }
    }
    newest
}

/// A push of our own moves a remote's branch too, and has been reviewed by nobody.
fn last_fetched(checkout: &Checkout, name: &str) -> Option<String> {
    let branch = checkout.line_from_git(&["rev-parse", "-q", "--verify", "--symbolic-full-name", name])?;
    let log = checkout
        .ask_git(&["reflog", "show", "--format=%H %gs", branch.strip_prefix("refs/remotes/").and(Some(&branch))?, "--"])
        .ok()?;
    let log = String::from_utf8_lossy(&log);
    let fetched = log.lines().filter_map(|line| line.split_once(' ')).find(|(_, cause)| *cause != "update by push");
    if log.is_empty() { checkout.commit(&branch) } else { fetched.map(|(commit, _)| commit.to_owned()) }
}

impl Accepted {
    /// A checkout without one starts from what its repository's other checkouts, or its upstream, have accepted.
    pub(crate) fn of(workspace: &Workspace, checkout: &Checkout, tree: &Snapshot) -> Result<Self, Failure> {
        let stored = workspace.accepted::<Self>()?;
        let is_there =
            |stored: &Self| stored.version.commit.as_ref().is_none_or(|commit| checkout.commit(commit).is_some());
        if let Some(stored) = stored.filter(is_there) {
            return Ok(stored);
        }
        let elsewhere =
            workspace.siblings().iter().find_map(|sibling| sibling.accepted::<Self>().ok()??.version.commit);
        let head = checkout.commit("HEAD");
        let trusted = head.as_ref().and_then(|head| trusted_commit(checkout, elsewhere.as_deref(), head));
        let mut version = Version::of_commit(trusted.or(head));
        // Where firsthand is new, the config is a person's: no agent has been held to it yet.
        if elsewhere.is_none() {
            let definition = Definition::current(workspace, checkout)?;
            version.uncommitted = Version::of_working_tree(tree, checkout, &definition)?.uncommitted;
            version.uncommitted.retain(|path, _| definition.is_config(path));
        }
        Ok(Self { version, ..Self::default() })
    }

    pub(crate) fn drift(
        mut self,
        workspace: &Workspace,
        checkout: &Checkout,
        tree: &Snapshot,
    ) -> Result<Drift, Failure> {
        let definition = Definition::current(workspace, checkout)?;
        if self.tree.as_deref() == Some(tree.digest()) && definition.files_outside().next().is_none() {
            return Ok(Drift { earlier: self, now: None, in_files: Vec::new(), has_new_uncommitted_tests: false });
        }
        let now = Version::of_working_tree(tree, checkout, &definition)?;
        let is_dirty = !tree.uncommitted(checkout)?.changed.is_empty();
        let weakened_since = |old: &Version| compare(workspace, checkout, old, &now).map(|found| found.weakenings);
        let Comparison { weakenings: mut in_files, tests } = compare(workspace, checkout, &self.version, &now)?;
        let has_new_uncommitted_tests =
            tests.iter().any(|test| test.change == TestChange::Added && now.uncommitted.contains_key(&test.path));
        let has_moved = now.commit != self.version.commit;
        let trusted = now
            .commit
            .as_ref()
            .filter(|_| has_moved)
            .and_then(|head| trusted_commit(checkout, self.version.commit.as_deref(), head));
        // After a pull or a switch of branch, or when uncommitted work that passed has been dropped whole,
        // what is missing from that commit too was not taken away to get a pass.
        let is_back_at_commit =
            !has_moved && !is_dirty && !self.has_failing_tests && !self.version.uncommitted.is_empty();
        if is_back_at_commit || (has_moved && trusted.is_some() && trusted != self.version.commit) {
            let since_trusted =
                weakened_since(&Version::of_commit(if has_moved { trusted } else { now.commit.clone() }))?;
            in_files.retain(|weakening| since_trusted.contains(weakening));
            self.reports.clear();
        }
        if has_moved {
            // What has been committed since is not to be weakened either.
            let committed = checkout.changed_between(self.version.commit.as_deref(), now.commit.as_deref())?;
            let is_new = |weakening: &Weakening| {
                weakening.path.as_ref().is_some_and(|path| {
                    committed.iter().any(|other| other == path.as_bytes())
                        && !self.version.uncommitted.contains_key(path)
                })
            };
            in_files.extend(weakened_since(&Version::of_commit(now.commit.clone()))?.into_iter().filter(is_new));
        }
        in_files.sort();
        in_files.dedup();
        Ok(Drift { earlier: self, now: Some(now), in_files, has_new_uncommitted_tests })
    }

    /// For a commit that is not the working tree. What was accepted and never committed does not count against it.
    pub(crate) fn weakened_in_commit(
        &self,
        workspace: &Workspace,
        checkout: &Checkout,
        commit: &str,
    ) -> Result<Vec<Weakening>, Failure> {
        let now = Version::of_commit(Some(commit.to_owned()));
        let mut found = compare(workspace, checkout, &self.version, &now)?.weakenings;
        if !found.is_empty() {
            let trusted = Version::of_commit(trusted_commit(checkout, self.version.commit.as_deref(), commit));
            let since_trusted = compare(workspace, checkout, &trusted, &now)?.weakenings;
            found.retain(|weakening| since_trusted.contains(weakening));
        }
        Ok(found)
    }

    fn keep(&self, workspace: &Workspace) -> Result<(), Failure> {
        workspace.keep_accepted(self).map_err(|error| {
            Failure::error(
                Classification::OutputFailed,
                Stage::Perform,
                format!("cannot write to {STATE_FOLDER}: {error}"),
            )
            .with_hint(format!("check that {STATE_FOLDER} is a folder of yours, and that its disk has room"))
        })
    }
}

impl Drift {
    fn shortfall_of(&self, judged: &Judged) -> Option<Weakening> {
        shortfall(
            &judged.requirement.id,
            self.earlier.reports.get(&judged.requirement.id)?,
            judged.standard()?.as_ref(),
        )
    }

    pub(crate) fn weakenings(&self, judged: &[Judged]) -> Vec<Weakening> {
        let passed = judged.iter().filter(|judged| judged.requirement.status == Standing::Fresh);
        self.in_files.iter().cloned().chain(passed.filter_map(|judged| self.shortfall_of(judged))).collect()
    }

    /// With this tree as the accepted one, and each of its reports that does not fall short.
    fn advanced(self, tree: &Snapshot, judged: &[Judged]) -> Accepted {
        let mut next = self.earlier.clone();
        for run in judged.iter().filter(|run| run.is_of_this_tree() && self.shortfall_of(run).is_none()) {
            next.reports.extend(run.standard().flatten().map(|report| (run.requirement.id.clone(), report)));
        }
        if judged.iter().any(Judged::is_of_this_tree) {
            next.has_failing_tests = judged.iter().any(|run| run.requirement.status == Standing::Failed);
        }
        Accepted { version: self.now.unwrap_or(next.version), tree: Some(tree.digest().to_owned()), ..next }
    }
}

/// Who has had the tree last.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Hands {
    /// As at `init` or a prompt. All of its tests are to be kept.
    Person,
    /// A test that it has added may be a scratch one, so that is kept only once it is committed or a run fails.
    Agent,
}

/// Takes the tree as the accepted state, unless it weakens that.
pub fn advance(workspace: &Workspace, tree: &Snapshot, hands: Hands) -> Result<(), Failure> {
    let checkout = checkout_of(workspace)?;
    let (drift, judged) =
        (Accepted::of(workspace, checkout, tree)?.drift(workspace, checkout, tree)?, judged(workspace, tree)?);
    let has_failed = judged.iter().any(|run| run.requirement.status == Standing::Failed);
    let may_be_scratch = hands == Hands::Agent && drift.has_new_uncommitted_tests && !has_failed;
    let next = if drift.in_files.is_empty() && !may_be_scratch { drift.advanced(tree, &judged) } else { drift.earlier };
    if workspace.accepted()?.as_ref() == Some(&next) { Ok(()) } else { next.keep(workspace) }
}

/// It does not read the tree where nothing is required.
pub fn advance_after_run(workspace: &Workspace) -> Result<(), Failure> {
    if workspace.config()?.stop.require.is_empty() {
        Ok(())
    } else {
        advance(workspace, &workspace.snapshot()?, Hands::Agent)
    }
}

/// A person's word that the checks are right as they now are.
pub fn accept(workspace: &Workspace) -> Result<Acceptance, Failure> {
    let (tree, checkout) = (workspace.snapshot()?, checkout_of(workspace)?);
    let judged = judged(workspace, &tree)?;
    // It also mends a state that is damaged.
    let drift = Accepted::of(workspace, checkout, &tree).and_then(|earlier| earlier.drift(workspace, checkout, &tree));
    let accepted = drift.map(|drift| drift.weakenings(&judged)).unwrap_or_default();
    let now = Version::of_working_tree(&tree, checkout, &Definition::current(workspace, checkout)?)?;
    let earlier = Accepted { settled: Some((now.clone(), tree.digest().to_owned())), ..Accepted::default() };
    Drift { earlier, now: Some(now), in_files: Vec::new(), has_new_uncommitted_tests: false }
        .advanced(&tree, &judged)
        .keep(workspace)?;
    Ok(Acceptance { tree: tree.digest().to_owned(), accepted })
}
