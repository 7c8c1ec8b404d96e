//! The verdict on a working tree or a commit.

use std::path::Path;

use firsthand_record::verify::{Commit, Kind, Standing, Verification, Weakening, WeakeningKind};
use firsthand_record::{Failure, ReasonCode, Stage};
use firsthand_run::Request;
use firsthand_workspace::{Attempting, CONFIG_FILE, Checkout, Snapshot, Workspace};

use crate::accepted::{Accepted, Hands, advance, checkout_of};
use crate::apart::Apart;
use crate::compare::compare;
use crate::definition::Definition;
use crate::reports::shortfall;
use crate::requirements::{Judged, judged};
use crate::version::Version;
use crate::{named, review};

const ACCEPTED: &str = "the last accepted state";

/// The flags of `verify`.
#[derive(Debug, Default)]
pub struct Question<'a> {
    /// A revision to ask about, in place of the working tree.
    pub commit: Option<&'a str>,
    /// A revision to compare the checks with, in place of the accepted state.
    pub base: Option<&'a str>,
}

/// Runs what is not fresh. An error ends the verification, and a run that fails is no error.
pub trait Runner {
    /// `commit` is there for a run in a separate checkout.
    fn command(&mut self, id: &str, commit: Option<&str>, request: &Request) -> Result<(), Failure>;
    fn scenario(&mut self, id: &str, commit: Option<&str>, file: &Path, attempting: Attempting) -> Result<(), Failure>;
}

/// What the stop hook asks.
pub fn of_tree(workspace: &Workspace, tree: &Snapshot) -> Result<Verification, Failure> {
    let (judged, checkout) = (judged(workspace, tree)?, checkout_of(workspace)?);
    let weakenings = Accepted::of(workspace, checkout, tree)?.drift(workspace, checkout, tree)?.weakenings(&judged);
    Ok(verdict(tree, judged, weakenings, ACCEPTED.to_owned()))
}

/// `tree` is the working tree, and `commit` a full id.
pub fn of_commit(workspace: &Workspace, tree: &Snapshot, commit: &str) -> Result<Verification, Failure> {
    let checkout = checkout_of(workspace)?;
    let content = tree.of_commit(checkout, commit)?;
    if content.digest() == tree.digest() {
        return of_tree(workspace, tree);
    }
    let weakenings = Accepted::of(workspace, checkout, tree)?.weakened_in_commit(workspace, checkout, commit)?;
    let mut runs = judged(workspace, &content)?;
    // A branch is mostly checked in the worktree that has it.
    for elsewhere in workspace
        .siblings()
        .iter()
        .filter_map(|sibling| judged(sibling, &content).ok())
        .flatten()
        .filter(Judged::is_of_this_tree)
    {
        if let Some(own) = runs.iter_mut().find(|own| own.subject == elsewhere.subject && !own.is_of_this_tree()) {
            *own = elsewhere;
        }
    }
    let mut verified = verdict(&content, runs, weakenings, ACCEPTED.to_owned());
    for unmet in verified
        .requirements
        .iter_mut()
        .filter(|required| matches!(required.status, Standing::Stale | Standing::NeverRun))
    {
        let differing: Vec<_> = tree.changed_since(&content).collect();
        unmet.because =
            format!("it has not run on this commit, which differs from the working tree in {}", named(&differing));
        unmet.command = format!("firsthand verify --commit {commit:.12} --run");
    }
    Ok(verified)
}

pub fn verify(
    workspace: &Workspace,
    question: &Question,
    mut runner: Option<&mut dyn Runner>,
) -> Result<Verification, Failure> {
    let (config, mut tree, checkout) = (workspace.config()?, workspace.snapshot()?, checkout_of(workspace)?);
    if config.stop.require.is_empty() {
        let detail = "nothing is required, so nothing was verified";
        return Err(Failure::not_evaluated(ReasonCode::InvalidConfig, Some(Stage::Prepare), detail)
            .with_hint(format!("run `firsthand init`, or put `require = [\"ID\"]` under `[stop]` in {CONFIG_FILE}")));
    }
    let asked = question.commit.map(|revision| resolve(checkout, "--commit", revision)).transpose()?;
    let tip = asked.clone().or_else(|| checkout.commit("HEAD"));
    let base = question.base.map(|revision| fork_from(checkout, revision, tip.as_deref())).transpose()?;
    if let Some(runner) = runner.as_deref_mut() {
        run_unmet(workspace, &tree, asked.as_deref(), runner)?;
        tree = workspace.snapshot()?;
        advance(workspace, &tree, Hands::Agent)?;
    }

    let (now, changed) = match &asked {
        Some(_) => (Version::of_commit(asked.clone()), &[][..]),
        None => {
            let now = Version::of_working_tree(&tree, checkout, &Definition::current(workspace, checkout)?)?;
            (now, &tree.uncommitted(checkout)?.changed[..])
        }
    };
    let mut verified = match (&base, &asked) {
        (Some(base), _) => {
            let content = asked.as_ref().map(|commit| tree.of_commit(checkout, commit)).transpose()?;
            let subject = content.as_ref().unwrap_or(&tree);
            let judged = judged(workspace, subject)?;
            let against = Base { workspace, checkout, tree: &tree, commit: base };
            let weakenings = against.weakenings(&now, subject, &judged, runner)?;
            verdict(subject, judged, weakenings, format!("commit {base:.12}"))
        }
        (None, Some(commit)) => of_commit(workspace, &tree, commit)?,
        (None, None) => of_tree(workspace, &tree)?,
    };
    let is_the_tree = match &tip {
        _ if asked.is_some() => true,
        Some(head) if changed.is_empty() => {
            tree.uncommitted(checkout)?.unwatched.is_empty()
                || tree.of_commit(checkout, head)?.digest() == tree.digest()
        }
        _ => false,
    };
    verified.commit = tip.map(|id| Commit {
        title: checkout.line_from_git(&["show", "-s", "--no-show-signature", "--format=%s", &id]).unwrap_or_default(),
        is_the_tree,
        id,
    });
    let start = base.or_else(|| review::start_of_work(checkout, &now, !changed.is_empty()));
    review::add_to(&mut verified, workspace, checkout, start, &now, changed).map(|()| verified)
}

fn resolve(checkout: &Checkout, flag: &str, revision: &str) -> Result<String, Failure> {
    checkout.commit(revision).ok_or_else(|| {
        Failure::usage(format!("{flag} {revision}: this repository has no such commit"))
            .with_hint("name a commit, branch or tag; a shallow clone needs `git fetch --unshallow` first")
    })
}

/// What the base has gained since the branch left it is no loss of the branch's.
fn fork_from(checkout: &Checkout, revision: &str, tip: Option<&str>) -> Result<String, Failure> {
    let base = resolve(checkout, "--base", revision)?;
    tip.and_then(|tip| checkout.merge_base(&base, tip)).ok_or_else(|| {
        Failure::usage(format!("--base {revision} shares no history with what is verified"))
            .with_hint("a shallow clone needs `git fetch --unshallow`, or `fetch-depth: 0` in actions/checkout")
    })
}

/// In the working tree, or else in a separate checkout of the commit.
fn run_unmet(
    workspace: &Workspace,
    tree: &Snapshot,
    commit: Option<&str>,
    runner: &mut dyn Runner,
) -> Result<(), Failure> {
    let checkout = checkout_of(workspace)?;
    let content = commit.map(|commit| tree.of_commit(checkout, commit)).transpose()?;
    let mut unmet = judged(workspace, content.as_ref().unwrap_or(tree))?;
    unmet.retain(|judged| judged.requirement.status != Standing::Fresh);
    let apart =
        commit.filter(|_| !unmet.is_empty()).map(|commit| Apart::check_out(workspace, checkout, commit)).transpose()?;
    let folder = apart.as_ref().map_or(workspace.root(), |apart| &apart.workspace);
    for Judged { requirement, subject, .. } in unmet {
        if subject.kind == Kind::Run {
            let request = Request::in_workspace(workspace.clone(), &subject.name, None)?;
            let request = content.iter().fold(request, |request, content| request.apart(folder, content));
            runner.command(&requirement.id, commit, &request)?;
        } else {
            let file = folder.join(&subject.name);
            let attempting = Attempting::begin(folder, vec![(workspace.clone(), subject)], content.clone())?;
            runner.scenario(&requirement.id, commit, &file, attempting)?;
        }
    }
    Ok(())
}

struct Base<'a> {
    workspace: &'a Workspace,
    checkout: &'a Checkout,
    /// The working tree.
    tree: &'a Snapshot,
    commit: &'a str,
}

impl Base<'_> {
    fn weakenings(
        &self,
        now: &Version,
        subject: &Snapshot,
        runs: &[Judged],
        runner: Option<&mut (dyn Runner + '_)>,
    ) -> Result<Vec<Weakening>, Failure> {
        let Self { workspace, checkout, commit, .. } = *self;
        let base = Version::of_commit(Some(commit.to_owned()));
        let mut found = compare(workspace, checkout, &base, now)?.weakenings;
        let is_on_branch = |version: &Version| {
            version.commit.as_ref().is_some_and(|own| checkout.merge_base(commit, own).as_deref() == Some(commit))
        };
        if let Some((settled, tree)) =
            Accepted::of(workspace, checkout, self.tree)?.settled.filter(|(version, _)| is_on_branch(version))
        {
            if tree == subject.digest() {
                return Ok(Vec::new());
            }
            let excused = compare(workspace, checkout, &base, &settled)?.weakenings;
            found.retain(|weakening| !excused.contains(weakening));
            if !excused.is_empty() {
                return Ok(found);
            }
        }
        let passed: Vec<_> = runs
            .iter()
            .filter(|run| run.subject.kind == Kind::Run && run.requirement.status == Standing::Fresh)
            .collect();
        let content = self.tree.of_commit(checkout, commit)?;
        let mut earlier = judged(workspace, &content)?;
        let is_unknown = |run: &&Judged| !earlier.iter().any(|old| old.subject == run.subject && old.is_of_this_tree());
        let unknown: Vec<_> = passed.iter().copied().filter(is_unknown).collect();
        // Once the files show a weakening, running the base would not change the verdict.
        if let Some(runner) = runner.filter(|_| found.is_empty() && !unknown.is_empty()) {
            let apart = Apart::check_out(workspace, checkout, commit)?;
            for run in unknown.iter().filter(|_| apart.workspace.is_dir()) {
                let request = Request::in_workspace(workspace.clone(), &run.subject.name, None)?
                    .apart(&apart.workspace, &content);
                runner.command(&run.requirement.id, Some(commit), &request)?;
            }
            earlier = judged(workspace, &content)?;
        }
        let short = |run: &&Judged| {
            let old = earlier.iter().find(|old| old.subject == run.subject && old.is_of_this_tree())?;
            shortfall(&run.requirement.id, &old.standard()??, run.standard()?.as_ref())
        };
        found.extend(passed.iter().filter_map(short));
        Ok(found)
    }
}

fn verdict(
    tree: &Snapshot,
    judged: Vec<Judged>,
    mut weakenings: Vec<Weakening>,
    compared_with: String,
) -> Verification {
    // Where no run has a report, any of the commands may be the one that runs the tests.
    let is_any_reported = judged.iter().any(|run| run.requirement.tests.is_some());
    let mut requirements: Vec<_> = judged.into_iter().map(|run| run.requirement).collect();
    let concerns =
        |weakening: &Weakening, required: &firsthand_record::verify::Requirement| match &weakening.requirement {
            Some(id) => *id == required.id,
            None if weakening.kind == WeakeningKind::ProtectedFileChanged => true,
            None => required.kind == Kind::Run && (required.tests.is_some() || !is_any_reported),
        };
    weakenings.retain(|weakening| requirements.iter().any(|required| concerns(weakening, required)));
    for required in requirements.iter_mut().filter(|required| required.status == Standing::Fresh) {
        let own: Vec<_> =
            weakenings.iter().filter(|weakening| concerns(weakening, required)).map(Weakening::to_string).collect();
        if !own.is_empty() {
            required.status = Standing::Weakened;
            required.because = format!("it passed, but checks less: {}", named(&own));
            required.command = "firsthand accept".to_owned();
        }
    }
    Verification {
        tree: tree.digest().to_owned(),
        files: tree.file_count(),
        commit: None,
        requirements,
        compared_with: Some(compared_with),
        weakenings,
        changed_tests: Vec::new(),
        authors: Vec::new(),
    }
}
