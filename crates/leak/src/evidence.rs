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
    let path = by_id(named).unwrap_or_else(|| named.to_owned());
    let listings = listings(&path);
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

fn by_id(id: &Path) -> Option<PathBuf> {
    let workspace = Workspace::current().ok()?;
    Some(workspace.root().join(workspace.config().ok()?.leak.scenarios.get(id.to_str()?)?))
}

/// Under each name that the current workspace, or else the file's own, lists it by.
fn listings(path: &Path) -> Vec<(Workspace, Subject)> {
    // Commands run in a scenario's folder, so a link to it from another folder is another scenario.
    let place = |path: &Path| {
        let path = std::path::absolute(path).ok()?;
        Some(paths::real(path.parent()?).ok()?.join(path.file_name()?))
    };
    let Some(file) = place(path) else { return Vec::new() };
    let in_workspace = |workspace: Workspace| {
        let config = workspace.config().unwrap_or_default();
        let listed =
            config.scenarios().filter(|(_, listed)| place(&workspace.root().join(listed)).as_ref() == Some(&file));
        listed.filter_map(|(_, listed)| Some((workspace.clone(), workspace.scenario(listed).ok()?))).collect::<Vec<_>>()
    };
    let workspaces = [Workspace::current().ok(), Workspace::find(&file)].into_iter().flatten();
    workspaces.map(in_workspace).find(|listings| !listings.is_empty()).unwrap_or_default()
}
