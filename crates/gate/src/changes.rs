//! When the files of a lease last changed, by what the file system says of them.

use std::fs;
use std::path::Path;

use firsthand_sys::files::{stamp_at, stamp_of_entry};
use firsthand_workspace::time::Moment;
use firsthand_workspace::{Pattern, STATE_FOLDER};

/// Tools fill these as they run, and no one edits them.
const SKIPPED: [&str; 5] = [".git", STATE_FOLDER, "node_modules", "__pycache__", ".venv"];

/// When the last file changed, or folder gained or lost a name. Each name that it looks at is taken from `budget`.
pub(crate) fn last_change(root: &Path, pattern: &Pattern, budget: &mut usize) -> Option<Moment> {
    let (base, mut spend) = (pattern.base(), || budget.checked_sub(1).map(|left| *budget = left).is_some());
    let place = root.join(base);
    let start = fs::symlink_metadata(&place).ok().filter(|_| spend())?;
    let mut newest = stamp_at(&place, &start).ok().filter(|_| pattern.matches(base)).map(|stamp| stamp.changed);
    let mut unvisited = Vec::from_iter(start.is_dir().then(|| base.to_owned()));
    while let Some(folder) = unvisited.pop() {
        for entry in fs::read_dir(root.join(&folder)).into_iter().flatten().flatten().take_while(|_| spend()) {
            let name = entry.file_name().to_string_lossy().into_owned();
            let path = if folder.is_empty() { name.clone() } else { format!("{folder}/{name}") };
            if SKIPPED.contains(&name.as_str()) {
                continue;
            } else if pattern.matches(&path) {
                newest = newest.max(
                    entry.metadata().and_then(|file| stamp_of_entry(&entry, &file)).ok().map(|stamp| stamp.changed),
                );
            }
            let is_entered =
                entry.file_type().is_ok_and(|kind| kind.is_dir()) && pattern.overlaps(&Pattern::tree(&path));
            unvisited.extend(is_entered.then_some(path));
        }
    }
    newest.map(Moment::from)
}
