//! `firsthand history` and `firsthand undo`.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use firsthand_history::{Change, FileChange, History, Name, Plan, Step, Version};
use firsthand_record::history::{self as record, ChangeKind, Changes, Undoing};
use firsthand_record::{Classification, Failure, ReasonCode, Stage};
use firsthand_sys::paths::{self, below};
use firsthand_workspace::time::Moment;
use firsthand_workspace::{Workspace, Writer, readable_name};
use similar::TextDiff;

use super::{Answered, PATIENCE, found};
use crate::notices::owner_name;

/// After this, a diff is still right, and longer than it need be.
const DIFF_TIME: Duration = Duration::from_secs(2);
const SHORTEST_ID: usize = 4;

/// Which changes to list.
#[derive(Debug, Clone, Default)]
pub struct Selection {
    pub path: Option<PathBuf>,
    pub last: usize,
    pub holder: Option<String>,
    pub id: Option<String>,
    pub with_diff: bool,
}

fn refuse(detail: String, hint: &str) -> Failure {
    Failure::not_evaluated(ReasonCode::Refused, Some(Stage::Prepare), detail).with_hint(hint)
}

fn unreadable(error: io::Error) -> Failure {
    Failure::not_evaluated(
        ReasonCode::UnreadableState,
        Some(Stage::Prepare),
        format!("cannot read the history: {error}"),
    )
    .with_hint("check that .git/firsthand and the changed files are yours to read")
}

/// With what calls that have not ended have changed so far.
fn read_history(workspace: &Workspace) -> Result<(History, Vec<Change>), Failure> {
    let history = History::of(workspace);
    if !history.exists() && !workspace.has_state() {
        let detail = "no call has been watched here, so there is no history";
        return Err(Failure::not_evaluated(ReasonCode::UnreadableState, Some(Stage::Prepare), detail)
            .with_hint("run `firsthand init` to start one"));
    }
    [workspace].into_iter().chain(workspace.siblings()).for_each(|place| History::of(place).catch_up());
    let changes = history.changes().map_err(unreadable)?;
    Ok((history, changes))
}

/// A path as it was typed, from the root of the checkout that it is in. The file may be gone.
fn from_root(typed: &Path, history: &History) -> Result<PathBuf, Failure> {
    let whole = paths::current_folder().unwrap_or_default().join(typed);
    // A link is a file of its own here, so only the folders above it are followed.
    let resolved = |start: &Path| Some(paths::real(start).ok()?.join(whole.strip_prefix(start).ok()?));
    let whole = whole.ancestors().skip(usize::from(whole.is_symlink())).find_map(resolved).unwrap_or_default();
    let others = history.checkout().map(|checkout| checkout.other_worktrees()).unwrap_or_default();
    let roots = others.iter().map(|other| other.root()).chain([history.root()]);
    let inside = roots.filter_map(|root| below(root, &whole)).min_by_key(|rest| rest.as_os_str().len());
    inside.map(Path::to_owned).ok_or_else(|| {
        Failure::usage(format!("{} is outside this repository", typed.display()))
            .with_hint("name a file or folder in it")
    })
}

fn is_within(name: &Name, folder: &Path) -> bool {
    below(folder, &name.under("".as_ref())).is_some()
}

fn with_id<'a>(changes: &'a [Change], id: &str) -> Result<&'a Change, Failure> {
    let id = id.trim().to_ascii_lowercase();
    let starts_so = |change: &&Change| id.len() >= SHORTEST_ID && change.id.starts_with(&id);
    let fitting: Vec<_> = changes.iter().filter(starts_so).collect();
    match (changes.iter().find(|change| change.id == id), &fitting[..]) {
        (Some(change), _) | (None, &[change]) => Ok(change),
        (None, []) => Err(refuse(format!("the history has no change `{id}`"), "`firsthand history` lists the ids")),
        (None, _) => Err(refuse(format!("{} changes start with `{id}`", fitting.len()), "give more of the id")),
    }
}

pub fn history(selection: &Selection) -> Answered<Changes> {
    let (history, changes) = read_history(&Workspace::current()?)?;
    let folder = selection.path.as_deref().map(|path| from_root(path, &history)).transpose()?.unwrap_or_default();
    let id = selection.id.as_deref().map(|id| with_id(&changes, id)).transpose()?.map(|change| &change.id);
    let is_named = |name: &String, writer: &Writer| {
        [&writer.holder, &readable_name(&writer.holder), &writer.name()].contains(&name)
    };
    let is_wanted = |change: &&Change| {
        let mut writers = change.writer.iter().chain(&change.candidates);
        id.is_none_or(|id| *id == change.id)
            && selection.holder.as_ref().is_none_or(|name| writers.any(|writer| is_named(name, writer)))
            && change.files.iter().any(|file| is_within(&file.path, &folder))
    };
    let wanted: Vec<_> = changes.iter().rev().filter(is_wanted).collect();
    let listed =
        wanted.iter().take(selection.last).map(|change| described(&history, change, &folder, selection.with_diff));
    let unlisted = wanted.len().saturating_sub(selection.last) as u64;
    found("history", history.root(), Changes { changes: listed.collect(), unlisted })
}

fn described(history: &History, change: &Change, folder: &Path, with_diff: bool) -> record::Change {
    let history = history.at(change);
    let file = |file: &FileChange| record::ChangedFile {
        path: file.path.to_string(),
        kind: match (&file.before, &file.after) {
            (Version::Absent, _) => ChangeKind::Added,
            (_, Version::Absent) => ChangeKind::Deleted,
            _ => ChangeKind::Modified,
        },
        kept: file.before.is_kept(),
        discarded: file.lost.iter().map(|owner| owner_name(owner.as_ref())).collect(),
        diff: (with_diff && is_within(&file.path, folder)).then(|| diff(&history, file)),
    };
    let mut candidates: Vec<_> = change.candidates.iter().map(|writer| writer.holder.clone()).collect();
    candidates.dedup();
    let given = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
    record::Change {
        id: change.id.clone(),
        time: change.time.to_string(),
        holder: change.writer.as_ref().map(|writer| writer.holder.clone()),
        name: change.writer.as_ref().map(Writer::name),
        uncertain: change.writer.is_none() || !candidates.is_empty(),
        candidates,
        host: given(&change.host),
        tool: given(&change.tool),
        undoes: change.undoes.clone(),
        worktree: history.root().display().to_string(),
        paths: change.files.iter().map(|file| file.path.to_string()).collect(),
        files: change.files.iter().map(file).collect(),
    }
}

fn diff(history: &History, FileChange { path, before, after, .. }: &FileChange) -> String {
    let [Some(old), Some(new)] = [before, after].map(|version| history.content(path, version)) else {
        return "Its bytes were not kept.\n".to_owned();
    };
    if old.contains(&0) || new.contains(&0) {
        return format!("A binary file went from {} to {} bytes.\n", old.len(), new.len());
    }
    let [old, new] = [&old, &new].map(|bytes| String::from_utf8_lossy(bytes));
    let side = |version: &Version, side| {
        if *version == Version::Absent { "/dev/null".to_owned() } else { format!("{side}/{path}") }
    };
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(&*old, &*new);
    diff.unified_diff().header(&side(before, "a"), &side(after, "b")).to_string()
}

/// With no id, it is the latest call's change to those paths, in whichever worktree that was.
pub fn undo(id: Option<&str>, paths: &[PathBuf], is_forced: bool) -> Answered<Undoing> {
    let workspace = Workspace::current()?;
    let (history, changes) = read_history(&workspace)?;
    let folders = paths.iter().map(|path| from_root(path, &history)).collect::<Result<Vec<_>, _>>()?;
    let is_wanted = |name: &Name| folders.is_empty() || folders.iter().any(|folder| is_within(name, folder));
    let has_wanted = |change: &&Change| change.files.iter().any(|file| is_wanted(&file.path));
    let mut calls = changes.iter().rev().filter(|change| !change.is_outside_any_call()).filter(has_wanted);
    let change = match id {
        Some(id) => Some(with_id(&changes, id)?).filter(has_wanted),
        None => calls.next(),
    };
    let change = change.ok_or_else(|| {
        refuse("there is no such change to undo".to_owned(), "`firsthand history` lists what there is")
    })?;

    let mut plan = history.plan_undo(change, is_wanted).map_err(unreadable)?;
    if is_forced {
        plan.force();
    }
    let caller = workspace.lock_state(PATIENCE).caller(None);
    let barred =
        if caller.agent.is_some() { barred_to(&caller.writer(), change, &plan, is_forced)? } else { Vec::new() };
    let listed = |step| plan.paths(step).map(Name::to_string).collect::<Vec<_>>();
    let [restored, unchanged, conflicts, not_kept] =
        [Step::Restore, Step::Nothing, Step::Conflict, Step::NotKept].map(listed);
    let (worktree, refused) =
        (plan.history().root().display().to_string(), !conflicts.is_empty() || !barred.is_empty());
    let restored = if refused { Vec::new() } else { restored };
    let id = (!restored.is_empty()).then(|| plan.carry_out(caller.writer())).transpose().map_err(|error| {
        Failure::error(Classification::OutputFailed, Stage::Perform, format!("cannot finish the undo: {error}"))
            .with_hint(format!("nothing is lost; make room or mend that, and run `firsthand undo {}` again", change.id))
    })?;
    found(
        "undo",
        history.root(),
        Undoing { undone: change.id.clone(), id, worktree, restored, unchanged, conflicts, barred, not_kept, refused },
    )
}

/// An agent may take back its own call, and one that discarded its work. Any other undo is a write like any other.
fn barred_to(agent: &Writer, change: &Change, plan: &Plan, is_forced: bool) -> Result<Vec<String>, Failure> {
    let victims = change.files.iter().flat_map(|file| file.lost.iter().flatten());
    let is_concerned =
        change.writer.iter().chain(&change.candidates).chain(victims).any(|writer| writer.is_one_with(agent));
    let history = plan.history();
    let Some(workspace) = Workspace::find(history.root()).filter(|_| !is_concerned || is_forced) else {
        return Ok(Vec::new());
    };
    let is_overridden = workspace.read_state().lease_table()?.leases.is_overridden(Moment::now());
    let mut ledger = history.existing_ledger().ok().filter(|_| !is_overridden);
    ledger.iter_mut().for_each(|ledger| ledger.confirm());
    let mut barred = Vec::new();
    for name in plan.paths(Step::Restore) {
        let path = name.under(history.root());
        let nearest = Workspace::find(&path).unwrap_or(workspace.clone());
        let is_owned = ledger.as_mut().is_some_and(|ledger| !ledger.other_owners(name, agent).is_empty());
        if is_owned || nearest.bar_to_writing(&nearest.relative(&path).unwrap_or_default())?.is_some() {
            barred.push(name.to_string());
        }
    }
    ledger.map(|ledger| ledger.close());
    Ok(barred)
}
