//! Python's editable installs name the checkout that they were made in.
//!
//! Tests in any other checkout of the repository would import that one's code, and pass for it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use firsthand_sys::supervise::Launch;
use firsthand_workspace::{Checkout, Workspace};

const VARIABLE: &str = "PYTHONPATH";

/// Puts this checkout's own copy of each such folder first on Python's path.
pub(crate) fn redirect(workspace: &Workspace, launch: &mut Launch) {
    let (Some(own), Some(here)) = (workspace.checkout(), Checkout::around(launch.folder)) else { return };
    let mut checkouts = [own.other_worktrees(), vec![own.clone()]].concat();
    if checkouts.iter().all(|checkout| *checkout == here) {
        return;
    }
    // A worktree can be inside another.
    checkouts.sort_by_key(|checkout| std::cmp::Reverse(checkout.root().components().count()));
    let counterpart = |folder: PathBuf| {
        let (other, rest) =
            checkouts.iter().find_map(|other| Some((other, folder.strip_prefix(other.root()).ok()?)))?;
        (*other != here).then(|| here.root().join(rest))
    };
    let mut folders: Vec<_> =
        site_folders(launch).flat_map(|site| installed_from(&site)).filter_map(counterpart).collect();
    if folders.is_empty() {
        return;
    }
    folders.dedup();
    let earlier = launch.environment.extract_if(.., |(name, _)| name == VARIABLE).next();
    folders.extend(earlier.iter().flat_map(|(_, paths)| env::split_paths(paths)));
    launch.environment.extend(env::join_paths(folders).map(|paths| (OsString::from(VARIABLE), paths)));
}

/// Those of each Python that the command may start.
fn site_folders(launch: &Launch) -> impl Iterator<Item = PathBuf> {
    let on_path =
        ["python", "python3"].into_iter().filter_map(|name| Some(Launch::new(&[name], launch.folder).ok()?.program));
    let programs = [launch.program.clone()].into_iter().chain(on_path).map(|program| launch.folder.join(program));
    let mut prefixes: Vec<_> = programs.filter_map(|program| Some(program.parent()?.parent()?.to_owned())).collect();
    prefixes.extend([".venv", "venv"].map(|name| launch.folder.join(name)));
    prefixes.extend(env::home_dir().map(|home| home.join(".local")));
    prefixes.dedup();
    prefixes.into_iter().flat_map(|prefix| {
        let versions = entries(&prefix.join("lib")).filter(|path| name_of(path).starts_with("python"));
        let libraries = versions.chain([prefix.join("Lib")]);
        libraries
            .flat_map(|library| ["site-packages", "dist-packages"].map(|name| library.join(name)))
            .collect::<Vec<_>>()
    })
}

/// A `.pth` file lists folders for the path. setuptools' finder maps each package to its own folder.
fn installed_from(site: &Path) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for file in entries(site) {
        let (name, text) = (name_of(&file), || fs::read_to_string(&file).unwrap_or_default());
        if name.ends_with(".pth") {
            folders.extend(text().lines().map(|line| PathBuf::from(line.trim())).filter(|path| path.is_absolute()));
        } else if name.starts_with("__editable__") && name.ends_with(".py") {
            let text = text();
            let quoted = text.lines().filter(|line| line.starts_with("MAPPING")).flat_map(|line| line.split('\''));
            folders.extend(
                quoted
                    .map(Path::new)
                    .filter(|path| path.is_absolute())
                    .filter_map(|path| Some(path.parent()?.to_owned())),
            );
        }
    }
    folders
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
