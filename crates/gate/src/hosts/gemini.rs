//! Which file Gemini's tools mean by a path. They correct what a model often gets wrong.

use std::collections::VecDeque;
use std::fs;
use std::path::Path;

use firsthand_sys::paths::with_slashes;

/// Gemini searches 50 folders, and leaves out the ignored ones. Ours are not left out, so we search more.
const MAX_FOLDERS: usize = 1000;
const NEVER_SEARCHED: [&str; 2] = [".git", "node_modules"];

/// The files that could be meant. With `is_searched`, as for `replace`, a missing file is sought by its path's end.
pub(super) fn files_meant(given: &str, folder: &Path, is_searched: bool) -> Vec<String> {
    let first_name = given.split(['/', '\\']).next().unwrap_or_default();
    let path = match given.strip_prefix('@').map(|rest| rest.trim_start_matches(['/', '\\'])) {
        Some(rest)
            if !rest.is_empty()
                && !folder.join(given).exists()
                && (first_name == "@" || !folder.join(first_name).exists()) =>
        {
            rest
        }
        _ => given,
    };
    let is_sought = is_searched && Path::new(path).is_relative() && !folder.join(path).exists();
    let found = if is_sought { ending_in(&path.replace('\\', "/"), folder) } else { Vec::new() };
    if found.is_empty() { vec![path.to_owned()] } else { found }
}

fn ending_in(end: &str, start: &Path) -> Vec<String> {
    let (name, mut found, mut unvisited) = (end.rsplit('/').next(), Vec::new(), VecDeque::from([start.to_owned()]));
    for _ in 0..MAX_FOLDERS {
        let Some(folder) = unvisited.pop_front() else { break };
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let (own_name, path) = (entry.file_name(), entry.path());
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                unvisited.extend((!NEVER_SEARCHED.iter().any(|name| own_name == *name)).then_some(path));
            } else if own_name.to_str() == name {
                found
                    .extend(Some(with_slashes(path.to_string_lossy()).into_owned()).filter(|path| path.ends_with(end)));
            }
        }
    }
    found
}
