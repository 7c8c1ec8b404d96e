//! Replacing under the rules of a workspace's `firsthand.toml`.

use std::fs;
use std::io::Read;
use std::path::Path;

use firsthand_record::{Failure, Stage};
use firsthand_workspace::{CONFIG_FILE, Workspace};

use crate::adapter::Native;
use crate::{Bar, Leftovers, Policy, Replacement, Request};

pub fn replace(workspace: &Workspace, request: &Request, content: impl Read) -> Result<Replacement, Failure> {
    let config = workspace.config()?.replace;
    let policy = Policy {
        targets: config.targets.into_iter().map(|(id, target)| (id, target.path)).collect(),
        allows: &|path| config.allow.iter().any(|pattern| pattern.matches(path)),
        max_bytes: config.max_bytes,
        guard: &|path| bar_to_writing(workspace, path),
    };
    Ok(crate::replace(&files(workspace)?, &policy, request, content))
}

/// The config says what may be replaced, so it cannot be.
fn bar_to_writing(_workspace: &Workspace, path: &str) -> Result<Option<Bar>, Failure> {
    Ok((path == CONFIG_FILE).then_some(Bar::Protected))
}

pub fn leftovers(workspace: &Workspace) -> Result<Leftovers, Failure> {
    crate::leftovers(&files(workspace)?, workspace.root(), workspace.config()?.replace.max_bytes)
}

/// The paths, from the root, of the config and of the targets that it lists. Of a config that cannot be
/// understood, every quoted text counts.
pub fn listed_files(workspace: &Workspace) -> Vec<String> {
    let mut paths: Vec<_> = match workspace.config() {
        Ok(config) => config.replace.targets.into_values().map(|target| target.path).collect(),
        Err(_) => quoted_texts(&workspace.root().join(CONFIG_FILE)),
    };
    paths.push(CONFIG_FILE.to_owned());
    paths
}

fn quoted_texts(file: &Path) -> Vec<String> {
    const MAX_BYTES: u64 = 1 << 20;
    let mut bytes = Vec::new();
    if file.is_file() {
        let _ = fs::File::open(file).and_then(|file| file.take(MAX_BYTES).read_to_end(&mut bytes));
    }
    // Without its zeros, UTF-16 reads as ASCII.
    String::from_utf8_lossy(&bytes).replace('\0', "").split(['"', '\'']).map(str::to_owned).collect()
}

fn files(workspace: &Workspace) -> Result<Native, Failure> {
    Native::beneath(workspace.root()).map_err(|error| {
        Failure::unreadable(Stage::Prepare, format!("cannot open the workspace: {error}"))
            .with_hint("run it as a user who may enter the workspace's root")
    })
}
