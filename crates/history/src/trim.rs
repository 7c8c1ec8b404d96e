//! Keeping the store within its limits, by forgetting the oldest changes.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io::{self, Write};
use std::slice;

use crate::ledger::{LEDGERS, referenced};
use crate::log::{self, LOG};
use crate::objects::OBJECTS;
use crate::{Change, History};

pub(crate) const MAX_LOG_BYTES: u64 = 32 << 20;

impl History {
    /// The caller has the store to itself. An eighth of each limit is left free, since that much comes before the next trim.
    pub(crate) fn trim(&self) -> io::Result<()> {
        let mut kept = HashMap::new();
        for folder in fs::read_dir(self.folder.join(LEDGERS))?.flatten().map(|entry| entry.path()) {
            match referenced(&folder) {
                Some(ids) => kept.extend(ids),
                None => _ = fs::remove_dir_all(folder),
            }
        }
        let (mut stored, mut logged): (u64, u64) = (kept.values().sum(), 0);
        let mut parts = log::read(&self.folder)?;
        let mut fits = |part: &Change| {
            let versions = part.files.iter().flat_map(|file| [&file.before, &file.after]);
            let new: HashMap<_, _> =
                versions.filter_map(|version| Some((version.id()?.to_owned(), version.stored_bytes()))).collect();
            let is_newest = logged == 0;
            stored += new.iter().filter(|(id, _)| !kept.contains_key(*id)).map(|(_, bytes)| bytes).sum::<u64>();
            logged += log::as_lines(slice::from_ref(part)).map_or(0, |line| line.len() as u64);
            let fits = is_newest || (stored <= self.limits.max_bytes / 8 * 7 && logged <= MAX_LOG_BYTES / 8 * 7);
            kept.extend(new.into_iter().filter(|_| fits));
            fits
        };
        let forgotten = parts.iter().rposition(|part| !fits(part)).map_or(0, |last| last + 1);
        if parts.drain(..forgotten).count() > 0 {
            // The log is replaced whole before any content goes, so a crash leaves no change without its bytes.
            let mut draft = tempfile::NamedTempFile::new_in(self.folder.join(OBJECTS))?;
            draft.write_all(&log::as_lines(&parts)?).and_then(|()| draft.as_file().sync_data())?;
            draft.persist(self.folder.join(LOG))?;
        }
        let sandboxed = if self.fallback == self.folder { Vec::new() } else { log::read(&self.fallback)? };
        let undone: HashSet<_> =
            sandboxed.iter().flat_map(|change| &change.files).filter_map(|file| file.before.id()).collect();
        for entry in fs::read_dir(self.folder.join(OBJECTS))?.flatten() {
            if !entry.file_name().to_str().is_some_and(|id| kept.contains_key(id) || undone.contains(id)) {
                let _ = fs::remove_file(entry.path());
            }
        }
        Ok(())
    }
}
