//! Finding what earlier replacements left behind.

use std::path::Path;
use std::{fs, io};

use firsthand_record::replace::Search;
use firsthand_record::{Failure, Stage};

use crate::adapter::Adapter;
use crate::place::Place;
use crate::{Leftover, Leftovers, Reason, digest, names};

/// Searches every folder beneath `root`, since the config may have changed since, and changes nothing.
/// `files` is beneath the same root. A leftover of up to `max_bytes` is hashed.
pub fn leftovers(files: &impl Adapter, root: &Path, max_bytes: u64) -> Result<Leftovers, Failure> {
    let (mut scope, mut leftovers, mut waiting) = (Search::default(), Vec::new(), vec![String::new()]);
    while let Some(folder) = waiting.pop() {
        match list(root, &folder, &mut waiting) {
            Ok(spares) => {
                scope.folders_searched += 1;
                leftovers.extend(describe(files, &folder, &spares, max_bytes));
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound && !folder.is_empty() => {}
            Err(_) => scope.folders_unreadable.push(if folder.is_empty() { ".".to_owned() } else { folder }),
        }
    }
    leftovers.sort_by(|a, b| a.relpath.cmp(&b.relpath));
    scope.folders_unreadable.sort();
    if let (Some(folder), true) = (scope.folders_unreadable.first(), leftovers.is_empty()) {
        let detail = format!("found no leftover, but could not search the folder {folder}");
        return Err(Failure::unreadable(Stage::Walk, detail).with_hint("run it as a user who may read every folder"));
    }
    Ok(Leftovers { scope, leftovers })
}

/// Gives the spare names in a folder, and adds its subfolders to `waiting`.
fn list(root: &Path, folder: &str, waiting: &mut Vec<String>) -> io::Result<Vec<String>> {
    let mut spares = Vec::new();
    for entry in fs::read_dir(root.join(folder))? {
        let entry = entry?;
        // A target's path is UTF-8.
        let Ok(name) = entry.file_name().into_string() else { continue };
        if names::is_spare(&name) {
            spares.push(name);
        } else if entry.file_type()?.is_dir() {
            waiting.push(names::join(folder, &name));
        }
    }
    Ok(spares)
}

fn describe(files: &impl Adapter, folder: &str, spares: &[String], max_bytes: u64) -> Vec<Leftover> {
    if spares.is_empty() {
        return Vec::new();
    }
    // The sibling of a replacement that is still running is gone by the time its lock is free.
    let place = Place::open(files, folder).ok();
    let _lock = place.as_ref().map(Place::lock);
    let leftover = |name: &String| {
        let found = match place.as_ref().map(|place| place.find(name)) {
            Some(Err(stop)) if stop.reason == Reason::TargetMissing => return None,
            found => found.and_then(Result::ok),
        };
        let size_bytes = found.as_ref().map(|found| found.status.size);
        let bytes = found.filter(|found| found.status.size <= max_bytes).and_then(|found| found.read().ok());
        Some(Leftover { relpath: names::join(folder, name), size_bytes, digest: bytes.as_deref().map(digest) })
    };
    spares.iter().filter_map(leftover).collect()
}
