//! Whether the files of a lease have changed, by what the file system says of them.

use std::fs::{self, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::Path;

use firsthand_sys::files::{Stamp, stamp_at, stamp_of_entry};
use firsthand_workspace::time::Moment;
use firsthand_workspace::{Pattern, STATE_FOLDER};

/// Tools fill these as they run, and no one edits them.
const SKIPPED: [&str; 5] = [".git", STATE_FOLDER, "node_modules", "__pycache__", ".venv"];

#[derive(Default)]
pub(crate) struct Survey {
    /// It differs once a file has appeared, changed or vanished.
    pub(crate) fingerprint: u64,
    /// When the last file changed, or folder gained or lost a name.
    pub(crate) newest: Option<Moment>,
    pub(crate) is_complete: bool,
}

impl Survey {
    fn note(&mut self, path: &str, file: &Metadata, stamp: io::Result<Stamp>) {
        // It has just vanished.
        let Ok(stamp) = stamp else { return };
        if !file.is_dir() {
            let mut hasher = DefaultHasher::new();
            (path, file.len(), stamp).hash(&mut hasher);
            self.fingerprint ^= hasher.finish();
        }
        self.newest = self.newest.max(Some(stamp.changed.into()));
    }
}

/// Each name that it looks at is taken from `budget`. Names are looked up in their open folder, which is quickest.
pub(crate) fn survey(root: &Path, pattern: &Pattern, budget: &mut usize) -> Survey {
    let (mut survey, base) = (Survey::default(), pattern.base());
    let mut spend = || budget.checked_sub(1).map(|left| *budget = left);
    let mut walk = || {
        spend()?;
        let place = root.join(base);
        let Ok(start) = fs::symlink_metadata(&place) else { return Some(()) };
        if pattern.matches(base) {
            survey.note(base, &start, stamp_at(&place, &start));
        }
        let mut unvisited = Vec::from_iter(start.is_dir().then(|| base.to_owned()));
        while let Some(folder) = unvisited.pop() {
            for entry in fs::read_dir(root.join(&folder)).into_iter().flatten().flatten() {
                spend()?;
                let name = entry.file_name().to_string_lossy().into_owned();
                let path = if folder.is_empty() { name.clone() } else { format!("{folder}/{name}") };
                if SKIPPED.contains(&name.as_str()) {
                    continue;
                } else if let Some(file) = pattern.matches(&path).then(|| entry.metadata().ok()).flatten() {
                    survey.note(&path, &file, stamp_of_entry(&entry, &file));
                }
                let is_entered =
                    entry.file_type().is_ok_and(|kind| kind.is_dir()) && pattern.overlaps(&Pattern::tree(&path));
                unvisited.extend(is_entered.then_some(path));
            }
        }
        Some(())
    };
    let is_complete = walk().is_some();
    Survey { is_complete, ..survey }
}
