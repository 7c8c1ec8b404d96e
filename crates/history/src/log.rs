//! The log of changes, a line of JSON each. Hooks only append to it.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use firsthand_sys::files::plain_file;
use firsthand_workspace::Writer;
use firsthand_workspace::time::Moment;
use serde::{Deserialize, Serialize};

use crate::{Author, History, Name, Version};

/// A changed layout gets another name.
pub(crate) const LOG: &str = "changes-1.jsonl";

/// What one call changed in one checkout.
#[derive(Debug, Default, Clone, Serialize, Deserialize)]
pub struct Change {
    pub id: String,
    /// When it was found.
    pub time: Moment,
    /// Where the checkout was then. [`History::root_of`] says where it is now.
    pub(crate) root: String,
    pub(crate) worktree: String,
    /// None if that is not known, or if no call was under way.
    pub writer: Option<Writer>,
    /// Those whose calls could have made it. It is empty if the writer is certain.
    pub candidates: Vec<Writer>,
    pub host: String,
    pub tool: String,
    /// The change that this one undid.
    pub undoes: Option<String>,
    pub files: Vec<FileChange>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FileChange {
    pub path: Name,
    pub before: Version,
    pub after: Version,
    /// Whose work `before` was. An undo gives it back to them.
    pub(crate) authors: Vec<Author>,
    /// Those whose work this discarded. None stands for a person.
    pub lost: Vec<Option<Writer>>,
}

/// Short enough to type, and long enough for the tens of thousands of changes that a log holds.
pub(crate) fn new_id() -> String {
    format!("{:010x}", RandomState::new().hash_one(Moment::now().0) >> 24)
}

impl Change {
    /// Whether no call was under way when it was made, as when a person runs `git checkout`.
    pub fn is_outside_any_call(&self) -> bool {
        self.writer.is_none() && self.candidates.is_empty()
    }

    /// Several looks may each find some of the files that a long call changes.
    fn absorb(&mut self, later: Self) {
        let mut files: BTreeMap<_, _> = self.files.drain(..).map(|file| (file.path.clone(), file)).collect();
        for file in later.files {
            files.entry(file.path.clone()).and_modify(|earlier| earlier.after = file.after.clone()).or_insert(file);
        }
        self.files = files.into_values().collect();
        self.candidates.extend(later.candidates);
        self.candidates.sort();
        self.candidates.dedup();
        self.time = later.time;
    }
}

/// A line starts with its own line break, so that one which a crash or a full disk cut short swallows no other.
pub(crate) fn as_lines(changes: &[Change]) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for change in changes {
        bytes.push(b'\n');
        serde_json::to_writer(&mut bytes, change)?;
    }
    Ok(bytes)
}

/// Returns how many bytes it added.
pub(crate) fn append(folder: &Path, changes: &[Change]) -> io::Result<u64> {
    let lines = as_lines(changes)?;
    plain_file().append(true).create(true).open(folder.join(LOG))?.write_all(&lines).map(|()| lines.len() as u64)
}

/// The lines that can be read, in order.
pub(crate) fn read(folder: &Path) -> io::Result<Vec<Change>> {
    let bytes = fs::read(folder.join(LOG))
        .or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(Vec::new()) } else { Err(error) })?;
    let is_sound = |change: &Change| change.files.iter().all(|file| Name::new(file.path.bytes()).is_some());
    Ok(bytes
        .split(|&byte| byte == b'\n')
        .filter_map(|line| serde_json::from_slice(line).ok())
        .filter(is_sound)
        .collect())
}

/// Joins the parts of each change, and orders the changes by their last part.
fn joined(parts: Vec<Change>) -> Vec<Change> {
    let (mut changes, mut places) = (Vec::<Option<Change>>::new(), HashMap::new());
    for mut part in parts {
        if let Some(mut earlier) =
            places.insert(part.id.clone(), changes.len()).and_then(|place: usize| changes[place].take())
        {
            earlier.absorb(part);
            part = earlier;
        }
        changes.push(Some(part));
    }
    changes.into_iter().flatten().collect()
}

impl History {
    /// Those of the whole repository, the oldest first.
    pub fn changes(&self) -> io::Result<Vec<Change>> {
        let mut parts = read(&self.folder)?;
        let sandboxed = if self.fallback == self.folder { Vec::new() } else { read(&self.fallback)? };
        // A repository could ship this file, so nothing in it may point to another place.
        for change in sandboxed.into_iter().filter(|change| change.undoes.is_some()) {
            let place = parts.iter().rposition(|earlier| earlier.time <= change.time).map_or(0, |place| place + 1);
            let is_known =
                parts.iter().any(|earlier| Some(&earlier.id) == change.undoes.as_ref() || earlier.root == change.root);
            if is_known && change.worktree == self.worktree() {
                parts.insert(place, change);
            }
        }
        Ok(joined(parts))
    }

    /// A change of this checkout, with no writer and no files yet.
    pub(crate) fn new_change(&self, id: String) -> Change {
        let root = self.root.to_string_lossy().into_owned();
        Change { id, time: Moment::now(), root, worktree: self.worktree(), ..Change::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each part is an id, a file, and its versions before and after, as one letter each.
    fn joining(parts: &str) -> String {
        let version = |id: &str| Version::Content { id: id.to_owned(), mode: 0, stored_bytes: 0 };
        let part = |text: &str| {
            let (path, before, after) =
                (Name::new(&text.as_bytes()[1..2]).unwrap(), version(&text[2..3]), version(&text[3..]));
            let files = vec![FileChange { path, before, after, authors: Vec::new(), lost: Vec::new() }];
            Change { id: text[..1].to_owned(), files, ..Change::default() }
        };
        let file =
            |file: &FileChange| format!(" {}{}{}", file.path, file.before.id().unwrap(), file.after.id().unwrap());
        let shown = |change: &Change| change.files.iter().map(file).fold(change.id.clone(), |all, file| all + &file);
        joined(parts.split(' ').map(part).collect()).iter().map(shown).collect::<Vec<_>>().join(", ")
    }

    #[test]
    fn the_parts_of_a_change_are_joined_at_the_place_of_the_last() {
        assert_eq!(joining("Ax01 By01 Az01"), "B y01, A x01 z01");
    }
}
