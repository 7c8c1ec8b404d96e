//! What a reviewer wants beside the verdict: the tests that changed, and who changed what.

use std::collections::{BTreeMap, BTreeSet};

use firsthand_history::History;
use firsthand_record::Failure;
use firsthand_record::time::Moment;
use firsthand_record::verify::{Author, Verification};
use firsthand_workspace::{Checkout, Workspace};

use crate::accepted::UPSTREAMS;
use crate::compare::compare;
use crate::version::Version;

/// Without `--base`: where the branch left the main one, or else the last commit before this work.
pub(crate) fn start_of_work(checkout: &Checkout, now: &Version, is_dirty: bool) -> Option<String> {
    let tip = now.commit.as_deref()?;
    let main = UPSTREAMS[..3].iter().chain(&["main", "master"]).find_map(|name| checkout.commit(name));
    let fork = main.and_then(|main| checkout.merge_base(&main, tip)).filter(|fork| fork != tip);
    fork.or_else(|| if is_dirty { None } else { checkout.commit(&format!("{tip}^")) }).or_else(|| Some(tip.to_owned()))
}

pub(crate) fn add_to(
    verified: &mut Verification,
    workspace: &Workspace,
    checkout: &Checkout,
    start: Option<String>,
    now: &Version,
    uncommitted: &[Vec<u8>],
) -> Result<(), Failure> {
    let began = start.as_ref().and_then(|start| {
        checkout.line_from_git(&["show", "-s", "--no-show-signature", "--format=%ct", start])?.parse::<u64>().ok()
    });
    let committed = checkout.changed_between(start.as_deref(), now.commit.as_deref())?;
    let paths = committed.iter().chain(uncommitted).map(|path| String::from_utf8_lossy(path).into_owned()).collect();
    verified.authors = authors(workspace, paths, Moment(began.unwrap_or(0) * 1000));
    verified.changed_tests = compare(workspace, checkout, &Version::of_commit(start), now)?.tests;
    Ok(())
}

/// By the history, which stays with the clone that the agents worked in. A file can have several.
fn authors(workspace: &Workspace, paths: BTreeSet<String>, since: Moment) -> Vec<Author> {
    let mut by_agent: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for change in History::of(workspace).changes().unwrap_or_default().iter().filter(|change| change.time >= since) {
        let agents: Vec<_> = change.writer.iter().chain(&change.candidates).map(|writer| writer.name()).collect();
        for path in change
            .files
            .iter()
            .map(|file| file.path.to_string())
            .filter(|path| !agents.is_empty() && paths.contains(path))
        {
            by_agent.entry(agents.join(" or ")).or_default().insert(path);
        }
    }
    let others: Vec<_> =
        paths.iter().filter(|path| !by_agent.values().any(|own| own.contains(*path))).cloned().collect();
    let rest = (!others.is_empty()).then_some(Author { holder: None, paths: others });
    by_agent
        .into_iter()
        .map(|(agent, paths)| Author { holder: Some(agent), paths: paths.into_iter().collect() })
        .chain(rest)
        .collect()
}
