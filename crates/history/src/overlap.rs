//! Whether another worktree has changed a file too, so that the two will conflict when they are merged.

use firsthand_workspace::{Checkout, Writer};

use crate::objects::OnDisk;
use crate::{History, Name, Version, git};

#[derive(Debug)]
pub struct Overlap {
    pub worktree: Checkout,
    pub paths: Vec<Name>,
    /// The agents whose uncommitted work those have there.
    pub owners: Vec<Writer>,
}

impl History {
    /// Each file comes with its version here before the change. Git is asked only where another worktree's differs.
    pub fn overlaps(&self, files: &[(Name, Version)]) -> Vec<Overlap> {
        let Some(ours) = self.checkout().filter(|_| !files.is_empty() && self.root.exists()) else { return Vec::new() };
        let overlap = |theirs: Checkout| {
            let differs = |(name, version): &&(Name, Version)| !self.has_version(&name.under(theirs.root()), version);
            let differing: Vec<_> = files.iter().filter(differs).map(|(name, _)| name).collect();
            let mut paths = git::uncommitted(&theirs, &differing);
            let others: Vec<_> = differing.into_iter().filter(|name| !paths.contains(name)).collect();
            paths.extend(git::committed_apart(ours, &theirs, &others));
            paths.first()?;
            let there = Self { root: theirs.root().to_owned(), checkout: Some(theirs.clone()), ..self.clone() };
            let mut owners = Vec::new();
            if let Ok(mut ledger) = there.existing_ledger() {
                owners.extend(
                    paths
                        .iter()
                        .flat_map(|name| ledger.other_owners(name, &Writer::default()))
                        .map(|party| party.writer),
                );
            }
            owners.sort();
            owners.dedup();
            Some(Overlap { worktree: theirs, paths: paths.into_iter().collect(), owners })
        };
        ours.other_worktrees().into_iter().filter_map(overlap).collect()
    }

    pub(crate) fn has_version(&self, path: &std::path::Path, version: &Version) -> bool {
        match OnDisk::at(path) {
            Ok(None) => *version == Version::Absent,
            Ok(Some(file)) if file.metadata.len() <= self.limits.max_file_bytes => {
                file.read(path).is_ok_and(|(theirs, _)| theirs.is_same_as(version))
            }
            _ => false,
        }
    }
}
