//! What agents and the user are told of changes that have been made.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::path::Path;

use firsthand_history::{Call, Finding, Ledger, News, Overlap};
use firsthand_record::gate::{Decision, Rule, Ruling};
use firsthand_workspace::Writer;

use crate::ruling;

const MAX_NAMED: usize = 5;
const MAX_NOTICES: usize = 4;

pub(crate) fn some_of(items: &[impl Display]) -> String {
    let named: Vec<_> = items.iter().take(MAX_NAMED).map(ToString::to_string).collect();
    if items.len() > MAX_NAMED {
        format!("{} and {} more", named.join(", "), items.len() - MAX_NAMED)
    } else {
        named.join(", ")
    }
}

pub(crate) fn owner_name(owner: Option<&Writer>) -> String {
    owner.map_or("the user".to_owned(), Writer::name)
}

/// Such as " in /work/other", unless that is where the agent is.
fn place(root: &Path, folder: &Path) -> String {
    if folder.starts_with(root) { String::new() } else { format!(" in {}", root.display()) }
}

/// What a call has discarded of others' work. `folder` is where the agent is.
pub(crate) fn discarded(call: &Call, ledger: &Ledger, folder: &Path) -> Vec<Ruling> {
    let (history, mut by_change) = (ledger.history(), BTreeMap::<_, Vec<&Finding>>::new());
    call.findings
        .iter()
        .filter(|finding| !finding.lost.is_empty())
        .for_each(|finding| by_change.entry(&finding.change).or_default().push(finding));
    let described = |(change, findings): (&String, Vec<&Finding>)| {
        let owners: BTreeSet<_> =
            findings.iter().flat_map(|finding| &finding.lost).map(|owner| owner_name(owner.as_ref())).collect();
        let (kept, unkept): (Vec<&Finding>, Vec<_>) = findings.iter().partition(|finding| finding.before.is_kept());
        let paths = |findings: &[&Finding]| some_of(&Vec::from_iter(findings.iter().map(|finding| &finding.path)));
        let subject = if findings.iter().all(|finding| finding.is_own) {
            "This call"
        } else {
            "This call, or something that ran beside it,"
        };
        let (owners, place) = (some_of(&Vec::from_iter(owners)), place(history.root(), folder));
        let mut message = format!("{subject} discarded uncommitted work of {owners}{place}: {}.", paths(&findings));
        message.extend((!kept.is_empty()).then(|| format!(" `firsthand undo {change}` restores it.")));
        message.extend((!unkept.is_empty()).then(|| format!(" No copy could be kept of {}.", paths(&unkept))));
        if let Some(staged) = findings.iter().find_map(|finding| finding.staged_in.as_ref()) {
            message +=
                &format!(" Another version was staged, and `firsthand undo {staged} --force` restores that one.");
        }
        if !history.root().exists() {
            message += " Its files come back in a plain folder, which is no worktree any more.";
        }
        message + " Tell the user, unless they asked for this."
    };
    let dropped = ledger.dropped_stashes(call).into_iter();
    let dropped = dropped.map(|commit| {
        format!("This call dropped a stash with work that it did not write. `git stash store {commit}` restores it.")
    });
    let messages = by_change.into_iter().map(described).take(MAX_NOTICES).chain(dropped.take(MAX_NOTICES));
    messages.map(|message| ruling(Decision::Warn, Rule::DiscardedWork, message)).collect()
}

/// What others have done to an agent's uncommitted work.
pub(crate) fn news(news: &[News], root: &Path, folder: &Path) -> Vec<Ruling> {
    let mut grouped = BTreeMap::<_, BTreeSet<_>>::new();
    for item in news {
        grouped
            .entry((!item.is_lost, item.change.as_ref().filter(|_| item.is_lost), &item.by))
            .or_default()
            .insert(&item.path);
    }
    let described = |((is_intact, change, by), paths): ((bool, Option<&String>, &Vec<Writer>), BTreeSet<_>)| {
        let (paths, place) = (some_of(&Vec::from_iter(paths)), place(root, folder));
        let who = match &by[..] {
            [] => "Someone other than an agent".to_owned(),
            [only] => format!("Another agent, {only},"),
            _ => format!("One of the calls of {}, which overlapped,", some_of(by)),
        };
        let (rule, message) = match change {
            Some(change) => (
                Rule::DiscardedWork,
                format!(
                    "{who} discarded your uncommitted work{place}: {paths}. `firsthand undo {change}` restores it."
                ),
            ),
            None if is_intact => (
                Rule::OwnWorkChanged,
                format!(
                    "{who} changed {paths}{place}, which has your uncommitted work. Read it again before you rely on it."
                ),
            ),
            None => (
                Rule::OwnWorkChanged,
                format!(
                    "{who} replaced your uncommitted work{place}: {paths}. Read it again; `firsthand history --diff` has what you wrote."
                ),
            ),
        };
        ruling(Decision::Warn, rule, message)
    };
    grouped.into_iter().take(MAX_NOTICES).map(described).collect()
}

pub(crate) fn overlap(Overlap { worktree, paths, owners }: &Overlap) -> Ruling {
    let branch = worktree.branch().map(|branch| format!(", on the branch {branch}")).unwrap_or_default();
    let by = if owners.is_empty() { String::new() } else { format!(" by {}", some_of(owners)) };
    let message = format!(
        "{} has also been changed{by} in the worktree {}{branch}. The two may conflict when they are merged, so look at that change now.",
        some_of(paths),
        worktree.root().display()
    );
    ruling(Decision::Warn, Rule::WorktreeOverlap, message)
}

pub(crate) fn not_kept(cause: impl Display) -> Ruling {
    let message = format!(
        "Some uncommitted work could not be kept ({cause}), so `firsthand undo` may not restore it. Tell the user."
    );
    ruling(Decision::Warn, Rule::NotKept, message)
}
