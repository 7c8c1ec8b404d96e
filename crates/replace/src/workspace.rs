//! Replacing under the rules of a workspace's `firsthand.toml`.

use std::io::{ErrorKind, Read};

use firsthand_record::{Failure, ReasonCode, Stage};
use firsthand_workspace::Workspace;

use crate::adapter::Native;
use crate::{Bar, Leftovers, Policy, Replacement, Request};

pub fn replace(workspace: &Workspace, request: &Request, content: impl Read) -> Result<Replacement, Failure> {
    let config = &workspace.config()?.replace;
    let policy = Policy {
        targets: config.targets.iter().map(|(id, target)| (id.clone(), target.path.clone())).collect(),
        allows: &|path| config.allow.iter().any(|pattern| pattern.matches(path)),
        max_bytes: config.max_bytes,
        guard: &|path| bar_to_writing(workspace, path),
    };
    Ok(crate::replace(&files(workspace)?, &policy, request, content))
}

fn bar_to_writing(workspace: &Workspace, path: &str) -> Result<Option<Bar>, Failure> {
    Ok(workspace.bar_to_writing(path)?.map(|bar| match bar {
        firsthand_workspace::Bar::Protected => Bar::Protected,
        firsthand_workspace::Bar::Leased { holder, expires } => Bar::Leased { holder, expires: expires.to_string() },
    }))
}

pub fn leftovers(workspace: &Workspace) -> Result<Leftovers, Failure> {
    crate::leftovers(&files(workspace)?, workspace.root(), workspace.config()?.replace.max_bytes)
}

fn files(workspace: &Workspace) -> Result<Native, Failure> {
    Native::beneath(workspace.root()).map_err(|error| match error.kind() {
        ErrorKind::Unsupported => Failure::not_evaluated(ReasonCode::Refused, Some(Stage::Prepare), error.to_string())
            .with_hint("edit the file another way, or replace it on Linux or Windows"),
        _ => Failure::unreadable(Stage::Prepare, format!("cannot open the workspace: {error}"))
            .with_hint("run it as a user who may enter the workspace's root"),
    })
}
