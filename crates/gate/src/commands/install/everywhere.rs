//! Hooks for a host that starts in a subfolder or another worktree, where it does not read the project's settings.

use std::io;
use std::path::Path;

use firsthand_record::Failure;
use firsthand_record::gate::{HostSettings, Installation, Part};
use firsthand_workspace::Workspace;

use super::{Programs, edited, files, not_understood, read, unwritable};
use crate::commands::{Answered, found};
use crate::hosts::Host;

pub(super) fn is_checkouts_root(workspace: &Workspace) -> bool {
    workspace.checkout().is_some_and(|checkout| checkout.root() == workspace.root())
}

/// What a settings file is to become, if that is a change. The inner None removes it.
pub(super) fn edited_file(
    path: &Path,
    host: Host,
    programs: Option<&Programs>,
) -> Result<Option<Option<String>>, Failure> {
    let old = read(path).map_err(|error| not_understood(path.display(), error.to_string()))?;
    let new =
        edited(old.as_deref(), host, Part::Hooks, programs).map_err(|cause| not_understood(path.display(), cause))?;
    Ok((new != old).then_some(new))
}

/// The file is one person's. Git's own list of what to ignore has it for as long as it exists.
pub(super) fn keep_out_of_commits(workspace: &Workspace, file: &str) -> io::Result<()> {
    let Some(list) = workspace.checkout().map(|checkout| checkout.common_folder().join("info/exclude")) else {
        return Ok(());
    };
    let (old, entry) = (read(&list)?.unwrap_or_default(), format!("/{file}\n"));
    let is_needed = [workspace].into_iter().chain(workspace.siblings()).any(|place| place.root().join(file).exists());
    let new = match old.split_inclusive('\n').any(|line| line == entry) {
        is_listed if is_listed == is_needed => return Ok(()),
        true => old.split_inclusive('\n').filter(|line| *line != entry).collect(),
        false => format!("{old}{}{entry}", if old.is_empty() || old.ends_with('\n') { "" } else { "\n" }),
    };
    files::store(&list, Some(&new), workspace.root())
}

/// `firsthand init --user`: the hooks in the user's own settings, which apply in every repository.
pub fn set_users_hooks(hosts: &[Host], is_removal: bool) -> Answered<Installation> {
    let programs = (!is_removal).then(Programs::here).transpose()?;
    let homeless = || Failure::usage("there is no home folder").with_hint("set HOME, or leave out --user");
    let mut planned = Vec::new();
    for host in Host::ALL.into_iter().filter(|host| hosts.contains(host)) {
        let path = host.users_file().ok_or_else(homeless)?;
        planned.push((host, edited_file(&path, host, programs.as_ref())?, path));
    }
    let mut settings = Vec::new();
    for (host, change, path) in planned {
        let (file, changed) = (path.display().to_string(), change.is_some());
        if let Some(text) = change {
            files::store(&path, text.as_deref(), path.parent().unwrap_or(&path))
                .map_err(|error| unwritable(&file, error))?;
        }
        let next_step = host.next_step(Part::Hooks).filter(|_| host == Host::Codex && !is_removal).map(str::to_owned);
        let entry =
            HostSettings { host: host.name().to_owned(), part: Part::Hooks, file, also_in: None, changed, next_step };
        settings.extend((changed || !is_removal).then_some(entry));
    }
    let home = firsthand_sys::paths::home().unwrap_or_default();
    found(
        if is_removal { "init --user --remove" } else { "init --user" },
        &home,
        Installation { hosts: settings, ..Installation::default() },
    )
}
