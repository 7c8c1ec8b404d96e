//! Tying a replay to the tree that it ran on, so that a workspace can require it.

use std::path::{Path, PathBuf};

use firsthand_record::leak::Leaks;
use firsthand_record::{Classification, Failure};
use firsthand_runtimes::Options;
use firsthand_sys::paths;
use firsthand_workspace::{Attempting, Subject, Workspace};

use crate::{Round, Scenario, replay};

/// Replays a scenario's file, or the one that the current workspace lists under that id.
pub fn replay_on_tree(named: &Path, options: &Options, report: impl FnMut(Round)) -> Result<Leaks, Failure> {
    let current = Workspace::current().ok();
    let path = current.as_ref().map_or(Ok(None), |workspace| by_id(workspace, named))?;
    let path = path.unwrap_or_else(|| named.to_owned());
    let listings = listings(current, &path)?;
    let scenario = Scenario::read(&path)?;
    let folder = listings.first().map_or(&*scenario.folder, |(workspace, _)| workspace.root()).to_owned();
    let attempting = Attempting::begin(&folder, listings, None)?;
    kept(attempting, replay(&scenario, options, report))
}

/// Replays a scenario's file as an attempt that has begun.
pub fn replay_as(
    path: &Path,
    attempting: Attempting,
    options: &Options,
    report: impl FnMut(Round),
) -> Result<Leaks, Failure> {
    kept(attempting, Scenario::read(path).and_then(|scenario| replay(&scenario, options, report)))
}

/// Stores what came of a replay.
fn kept(attempting: Attempting, outcome: Result<Leaks, Failure>) -> Result<Leaks, Failure> {
    let fault = match &outcome {
        Ok(leaks) => {
            leaks.findings.iter().find(|found| found.leaked).map(|found| format!("leaked {}", found.type_name))
        }
        Err(Failure::Error { error }) if error.classification == Classification::Interrupted => {
            attempting.withdraw();
            return outcome;
        }
        Err(_) => Some("could not be played to its end".to_owned()),
    };
    let attempted = attempting.end();
    let (tree, stored) = (Some(attempted.tree()), attempted.keep(fault, None, None));
    outcome.and_then(|leaks| stored.map(|()| Leaks { tree, ..leaks }))
}

fn by_id(workspace: &Workspace, id: &Path) -> Result<Option<PathBuf>, Failure> {
    let scenarios = &workspace.config()?.leak.scenarios;
    Ok(id.to_str().and_then(|id| scenarios.get(id)).map(|path| workspace.root().join(path)))
}

/// Under each name that the current workspace, or else the file's own, lists it by.
/// A broken config is an error, since a leak that went unrecorded would leave an earlier pass standing.
fn listings(current: Option<Workspace>, path: &Path) -> Result<Vec<(Workspace, Subject)>, Failure> {
    // Commands run in a scenario's folder, so a link to it from another folder is another scenario.
    let place = |path: &Path| {
        let path = std::path::absolute(path).ok()?;
        Some(paths::real(path.parent()?).ok()?.join(path.file_name()?))
    };
    let Some(file) = place(path) else { return Ok(Vec::new()) };
    for workspace in [current, Workspace::find(&file)].into_iter().flatten() {
        let is_this_file = |listed: &&Path| place(&workspace.root().join(listed)).as_ref() == Some(&file);
        let listed = workspace.config()?.scenarios().map(|(_, listed)| listed).filter(is_this_file);
        let subjects: Vec<_> = listed.filter_map(|listed| workspace.scenario(listed).ok()).collect();
        if !subjects.is_empty() {
            return Ok(subjects.into_iter().map(|subject| (workspace.clone(), subject)).collect());
        }
    }
    Ok(Vec::new())
}
