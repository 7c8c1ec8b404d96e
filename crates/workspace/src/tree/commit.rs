//! The digest that a working tree with exactly a commit's content would have.

use std::collections::HashSet;

use firsthand_record::Failure;
use firsthand_sys::paths;

use super::files::{self, Seen};
use super::{Snapshot, cannot_tell};
use crate::Checkout;
use crate::git::{items, output_of};

impl Snapshot {
    /// This is the working tree's. Only the files that differ from it are checked out to be read, so
    /// line endings and other filters count as they do there.
    pub fn of_commit(&self, checkout: &Checkout, commit: &str) -> Result<Self, Failure> {
        let (listed, uncommitted) = (checkout.ask_git(&["ls-tree", "-r", "-z", commit])?, self.uncommitted(checkout)?);
        let committed = checkout.changed_between(Some(commit), uncommitted.head.as_deref())?;
        let changed: HashSet<_> = uncommitted.paths().chain(committed.iter().map(Vec::as_slice)).collect();
        let (mut files, mut differing) = (Vec::new(), Vec::new());
        for entry in items(&listed) {
            let Some(tab) = entry.iter().position(|&byte| byte == b'\t') else { continue };
            let (about, path) = (String::from_utf8_lossy(&entry[..tab]), &entry[tab + 1..]);
            let is_changed = changed.contains(path);
            match (about.strip_prefix("160000 commit "), self.file_at(path)) {
                (Some(id), _) if is_changed => files.push(Seen::of_submodule(path, id)),
                // Of a submodule that is not initialised, the commit has none of the files in its folder.
                (_, Some(same)) if !is_changed => files.push(same.clone()),
                (Some(_), None) => files.extend(self.files_below(path).cloned()),
                _ => differing.push(path),
            }
        }
        if !differing.is_empty() {
            differing.sort();
            files.extend(checked_out(checkout, commit, &differing)?);
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(Self::of(&self.repository, files))
    }

    fn files_below(&self, folder: &[u8]) -> impl Iterator<Item = &Seen> {
        let prefix = [folder, b"/"].concat();
        let first = self.files.partition_point(|file| file.path < prefix);
        self.files[first..].iter().take_while(move |file| file.path.starts_with(&prefix))
    }
}

/// In a temporary folder, through an index of its own.
fn checked_out(checkout: &Checkout, commit: &str, names: &[&[u8]]) -> Result<Vec<Seen>, Failure> {
    let folder = tempfile::tempdir().map_err(|error| cannot_tell(error, "check that the temporary folder has room"))?;
    let place = folder.path().join("files");
    let git = |arguments: &[&str], input: &[u8]| {
        let mut git = checkout.git();
        git.env("GIT_INDEX_FILE", folder.path().join("index"));
        git.args(["-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false"]).args(arguments);
        output_of(git, input)
    };
    git(&["read-tree", commit], &[])?;
    let prefix = format!("--prefix={}/", paths::with_slashes(place.to_string_lossy()));
    git(&["checkout-index", &prefix, "-z", "--stdin"], &names.join(&0))?;
    files::scan(&place, &place, names, &[])
}
