//! The gate without its standard input and git, for the crate in `fuzz`.

use firsthand_workspace::{Snapshot, Workspace};

use crate::hosts::{Host, Phase};

/// `selector` picks the host and the phase. Says whether there was an answer.
pub fn respond(selector: u8, event: &str) -> bool {
    let (host, phase) = (usize::from(selector) / Phase::ALL.len(), usize::from(selector) % Phase::ALL.len());
    super::respond(Host::ALL[host % Host::ALL.len()], Phase::ALL[phase], event).is_some()
}

pub fn verify(workspace: &Workspace, tree: &Snapshot) -> bool {
    firsthand_verify::of_tree(workspace, tree).is_ok()
}
