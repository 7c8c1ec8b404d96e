//! Whether the files of a lease have changed, by what the file system says of them.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use firsthand_workspace::time::Moment;
use firsthand_workspace::{Pattern, STATE_FOLDER, digest, relative_to};
use walkdir::{DirEntry, WalkDir};

/// Tools fill these as they run, and no one edits them.
const SKIPPED: [&str; 4] = [".git", STATE_FOLDER, "node_modules", "__pycache__"];

#[derive(Default)]
pub(crate) struct Survey {
    /// It differs once a file has appeared, changed or vanished.
    pub(crate) fingerprint: u64,
    /// When the last file changed, or folder gained or lost a name.
    pub(crate) newest: Option<Moment>,
    pub(crate) is_complete: bool,
}

fn changed(file: &Metadata) -> Moment {
    Moment((file.ctime() as u64).saturating_mul(1000).saturating_add(file.ctime_nsec() as u64 / 1_000_000))
}

/// Each name that it looks at is taken from `budget`.
pub(crate) fn survey(root: &Path, pattern: &Pattern, budget: &mut usize) -> Survey {
    let mut survey = Survey::default();
    if *budget == 0 {
        return survey;
    }
    let is_entered = |entry: &DirEntry| entry.depth() == 0 || !SKIPPED.iter().any(|name| entry.file_name() == *name);
    for entry in WalkDir::new(root.join(pattern.base())).follow_root_links(false).into_iter().filter_entry(is_entered) {
        let Some(left) = budget.checked_sub(1) else { return survey };
        *budget = left;
        let found = entry.ok().and_then(|entry| {
            let path = relative_to(root, entry.path()).filter(|path| pattern.matches(path))?.into_owned();
            Some((path, entry.metadata().ok()?))
        });
        let Some((path, file)) = found else { continue };
        if !file.is_dir() {
            let stamp = format!("{} {} {} {}", file.ino(), file.len(), file.ctime(), file.ctime_nsec());
            survey.fingerprint ^= digest(&[&path, &stamp]);
        }
        survey.newest = survey.newest.max(Some(changed(&file)));
    }
    Survey { is_complete: true, ..survey }
}
