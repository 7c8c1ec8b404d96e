//! Tying a replay to the tree that it ran on, so that a workspace can require it.

use std::path::{Path, PathBuf};

use firsthand_record::leak::Leaks;
use firsthand_record::{Classification, Failure};
use firsthand_runtimes::Options;
use firsthand_sys::paths;
use firsthand_workspace::{Attempt, Subject, TreeWatch, Workspace};

use crate::{Round, Scenario, replay};

/// Replays a scenario's file, or the one that the current workspace lists under that id.
pub fn replay_on_tree(named: &Path, options: &Options, report: impl FnMut(Round)) -> Result<Leaks, Failure> {
    let current = Workspace::current().ok();
    let path = current.as_ref().map_or(Ok(None), |workspace| by_id(workspace, named))?;
    let path = path.unwrap_or_else(|| named.to_owned());
    let listings = listings(current, &path)?;
    let scenario = Scenario::read(&path)?;
    let watch = TreeWatch::begin(listings.first().map_or(&scenario.folder, |(workspace, _)| workspace.root()));
    let outcome = replay(&scenario, options, report);
    let fault = match &outcome {
        Ok(leaks) => {
            leaks.findings.iter().find(|found| found.leaked).map(|found| format!("leaked {}", found.type_name))
        }
        Err(Failure::Error { error }) if error.classification == Classification::Interrupted => return outcome,
        Err(_) => Some("could not be played to its end".to_owned()),
    };
    let tree = watch.end();
    for (workspace, subject) in listings {
        // If it cannot be kept, `verify` goes on asking for it.
        let _ = Attempt::new(subject, &tree, fault.clone(), None).map(|attempt| workspace.keep_attempt(attempt));
    }
    outcome.map(|leaks| Leaks { tree: Some(tree), ..leaks })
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
