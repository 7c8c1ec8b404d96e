//! Ways past the checksum and git, for the crate in `fuzz`.

use serde::ser::{Serialize, SerializeTuple, Serializer};

use super::{HASHES_FILE, SealedFile, Seen, Snapshot, files, paths_in, seal};
use crate::time::Moment;
use crate::{Attempt, Details, Subject, Workspace};

struct Verbatim<'a>(&'a [u8]);

impl Serialize for Verbatim<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // Postcard writes no length for a tuple.
        let mut tuple = serializer.serialize_tuple(self.0.len())?;
        self.0.iter().try_for_each(|byte| tuple.serialize_element(byte))?;
        tuple.end()
    }
}

pub fn sealed(payload: &[u8]) -> Vec<u8> {
    seal(&Verbatim(payload), 1)
}

/// The tree, had git listed these paths, and the file of hashes that would be stored for it.
pub fn snapshot(workspace: &Workspace, listed: &[u8]) -> Option<(Snapshot, Vec<u8>)> {
    let stored: Vec<Seen> = SealedFile::open(&workspace.state_folder().join(HASHES_FILE)).value().unwrap_or_default();
    let files = files::scan(
        workspace.root(),
        workspace.root(),
        &paths_in(listed),
        &files::unchanged(workspace.root(), &stored),
    )
    .ok()?;
    let hashes = seal(&files, 0);
    Some((Snapshot::of(workspace.root(), files), hashes))
}

/// Stores a failed run on the tree with that digest.
pub fn keep_failure(workspace: &Workspace, subject: Subject, tree: &str) {
    let (before, after, fault) = (tree.to_owned(), tree.to_owned(), Some("failed".to_owned()));
    let attempt = Attempt { subject, before, after, changed: Vec::new(), ended: Moment::now(), fault, report: None };
    let _ = workspace.keep_attempt(attempt, &Details::default());
}
