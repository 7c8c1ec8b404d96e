//! The disk as it would be at each point of a command: the real one, under the changes so far.

mod listing;
mod resolving;

use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use crate::{Footprint, HOLE, Manner, Tree, Unknown, is_known};

/// A folder with more is kept as a [`Tree`].
const MAX_LISTED: usize = 512;
const MAX_READS: usize = 64;
const PIPES: &str = "/dev/fd/pipe-";
/// How many names, or 128 bytes of text, one command may have us read.
const BUDGET: usize = 100_000;
pub(crate) const MAX_TEXT_BYTES: usize = 1 << 20;
/// Past this much, the content of what is written is a hole.
const MAX_KEPT_BYTES: usize = 64 << 20;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Node {
    Absent,
    Folder,
    Link(PathBuf),
    File(Content),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Content {
    /// That of this file on the real disk.
    Stored(PathBuf),
    Text(String),
}

/// Paths come in as absolute text, which may have holes.
#[derive(Default)]
pub(crate) struct Files {
    changed: BTreeMap<PathBuf, Node>,
    /// Files that a command means to remove although they are not there.
    missed: Vec<PathBuf>,
    /// The files that it has read so far.
    inputs: Vec<PathBuf>,
    /// What each `<(...)` would give. Its path is its place here.
    pipes: Vec<String>,
    /// Paths that are known to have no link in them, which spares a look at each name.
    plain_folders: RefCell<HashSet<String>>,
    /// The network share that the call is made on.
    own_share: Option<OsString>,
    spent: usize,
    kept_bytes: usize,
    pub(crate) change_count: usize,
    /// Whether a hole has stood where a path or a program was needed.
    pub(crate) has_met_hole: bool,
    /// Whether what runs now is only a fallback, or one of several branches.
    pub(crate) is_tentative: bool,
    /// That of the program which runs now.
    pub(crate) manner: Manner,
    pub(crate) footprint: Footprint,
}

fn on_disk(path: &Path) -> Node {
    match fs::symlink_metadata(path) {
        Ok(file) if file.is_dir() => Node::Folder,
        Ok(file) if file.is_symlink() => fs::read_link(path).map_or(Node::Absent, Node::Link),
        Ok(_) => Node::File(Content::Stored(path.to_owned())),
        Err(_) => Node::Absent,
    }
}

fn is_device(path: &str) -> bool {
    (path.starts_with("/dev/") && !path.starts_with("/dev/shm/")) && !path.contains("..")
}

impl Files {
    pub(crate) fn node(&self, resolved: &Path) -> Node {
        self.changed.get(resolved).cloned().unwrap_or_else(|| on_disk(resolved))
    }

    pub(crate) fn look(&self, path: &str, follows: bool) -> Option<Node> {
        self.resolve(path, follows).map(|resolved| self.node(&resolved))
    }

    pub(crate) fn is_changed(&self, path: &str) -> bool {
        self.resolve(path, true).is_some_and(|resolved| self.changed.contains_key(&resolved))
    }

    pub(crate) fn is_folder(&self, path: &str) -> bool {
        self.look(path, true) == Some(Node::Folder)
    }

    /// Whether something that could not be followed may have changed the disk.
    pub(crate) fn is_unsure(&self) -> bool {
        !self.footprint.unknown.is_empty()
    }

    pub(crate) fn spend(&mut self, amount: usize) -> Option<()> {
        self.spent = self.spent.saturating_add(amount);
        (self.spent <= BUDGET).then_some(())
    }

    /// A hole, if it cannot be read or is large.
    pub(crate) fn text(&mut self, path: &str) -> String {
        let pipe = path.strip_prefix(PIPES).and_then(|number| self.pipes.get(number.parse::<usize>().ok()?));
        let text = match self.look(path, true) {
            _ if path == "/dev/null" => Some(String::new()),
            _ if is_device(path) => pipe.cloned(),
            Some(Node::File(Content::Text(text))) => Some(text),
            Some(Node::File(Content::Stored(stored))) => self.read(&stored),
            _ => None,
        };
        text.filter(|text| self.spend(text.len() / 128).is_some()).unwrap_or_else(|| HOLE.to_owned())
    }

    fn read(&mut self, stored: &Path) -> Option<String> {
        self.spend(1)?;
        fs::metadata(stored).ok().filter(|file| file.is_file() && file.len() <= MAX_TEXT_BYTES as u64)?;
        Some(String::from_utf8_lossy(&fs::read(stored).ok()?).replace(HOLE, "\n"))
    }

    pub(crate) fn pipe(&mut self, text: String) -> String {
        self.pipes.push(text);
        format!("{PIPES}{}", self.pipes.len() - 1)
    }

    /// Of a file that the command has not changed, or of a folder.
    pub(crate) fn metadata(&self, path: &str) -> Option<fs::Metadata> {
        match self.look(path, true)? {
            Node::File(Content::Stored(stored)) => fs::metadata(stored).ok(),
            Node::Folder => fs::metadata(self.native(path)?).ok(),
            _ => None,
        }
    }

    pub(crate) fn mode(&self, path: &str) -> Option<u32> {
        firsthand_sys::files::mode(&self.metadata(path)?).map(|mode| mode & 0o7777)
    }

    pub(crate) fn unknown(&mut self, cause: impl Into<String>, within: Option<&str>) {
        // What is known of a path with a hole is the folder before it.
        let folder = within
            .and_then(|path| path.split_once(HOLE).map_or(Some(path), |(known, _)| Some(known.rsplit_once('/')?.0)));
        let unknown = Unknown {
            cause: cause.into(),
            within: folder.and_then(|folder| self.resolve(&format!("{folder}/"), true)),
            is_tentative: self.is_tentative,
        };
        self.has_met_hole |= within.is_some_and(|path| !is_known(path));
        if !self.footprint.unknown.contains(&unknown) && self.footprint.unknown.len() < MAX_LISTED {
            self.footprint.unknown.push(unknown);
        }
    }

    /// Resolves a path that is about to be changed.
    pub(crate) fn aim(&mut self, path: &str, follows: bool) -> Option<PathBuf> {
        if is_device(path) {
            return None;
        }
        let resolved = self.resolve(path, follows).filter(|_| self.spend(1).is_some());
        match &resolved {
            Some(resolved) => self.footprint.attempts.push(resolved.clone()),
            None => self.unknown("a path is known only when it runs", Some(path)),
        }
        resolved
    }

    fn set(&mut self, resolved: PathBuf, mut node: Node) {
        self.change_count += 1;
        if let Node::File(Content::Text(text)) = &mut node {
            self.kept_bytes += text.len();
            if self.kept_bytes > MAX_KEPT_BYTES {
                *text = HOLE.to_owned();
            }
        }
        if let Node::Link(_) = node {
            self.plain_folders.take();
        }
        if self.is_tentative {
            self.unknown("it may write on a condition", Some(&resolved.to_string_lossy()));
            self.footprint.attempts.push(resolved);
        } else {
            let is_removal = node == Node::Absent && !self.manner.is_by_git();
            self.footprint.manners.push((resolved.clone(), if is_removal { Manner::Remove } else { self.manner }));
            self.changed.insert(resolved, node);
        }
    }

    pub(crate) fn in_manner<T>(&mut self, manner: Manner, change: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.manner, manner);
        let result = change(self);
        self.manner = outer;
        result
    }

    /// Notes a file that git is told to change by name, and so does not merely come across.
    pub(crate) fn single_out(&mut self, path: &str) {
        if let Some(resolved) = self.aim(path, false) {
            self.footprint.manners.push((resolved, Manner::Edit));
        }
    }

    pub(crate) fn note_read(&mut self, path: &str, is_shown: bool) {
        if self.inputs.len() < MAX_READS
            && let Some(Node::File(Content::Stored(stored))) = self.look(path, true).filter(|_| !is_device(path))
        {
            self.footprint.reads.extend(is_shown.then(|| stored.clone()));
            self.inputs.push(stored);
        }
    }

    pub(crate) fn has_read(&self, path: &str) -> bool {
        self.resolve(path, true).is_some_and(|resolved| self.inputs.contains(&resolved))
    }

    /// Puts a file or link in place of whatever file is there.
    pub(crate) fn put(&mut self, path: &str, node: Node, follows: bool) {
        if let Some(resolved) = self.aim(path, follows).filter(|resolved| self.node(resolved) != Node::Folder) {
            self.set(resolved, node);
        }
    }

    pub(crate) fn write(&mut self, path: &str, text: &str) {
        let text = if text.len() > MAX_TEXT_BYTES { HOLE } else { text };
        self.put(path, Node::File(Content::Text(text.to_owned())), true);
    }

    /// Changes a file and not its content.
    pub(crate) fn touch(&mut self, path: &str) {
        match self.look(path, true) {
            Some(node @ Node::File(_)) => self.put(path, node, true),
            _ => self.write(path, ""),
        }
    }

    pub(crate) fn make_folder(&mut self, path: &str) {
        // No file is written, wherever it is.
        let Some(resolved) = is_known(path).then(|| self.aim(path, true)).flatten() else { return };
        let missing: Vec<_> = resolved.ancestors().take_while(|folder| self.node(folder) == Node::Absent).collect();
        self.changed.extend(missing.into_iter().map(|folder| (folder.to_owned(), Node::Folder)));
    }

    /// Removes a file or a whole folder. Unless `is_optional`, a missing file counts as removed.
    pub(crate) fn remove(&mut self, path: &str, is_optional: bool) {
        let Some(resolved) = self.aim(path, false) else { return };
        match self.node(&resolved) {
            Node::Absent if is_optional && !self.is_unsure() => return,
            Node::Absent => self.missed.push(resolved.clone()),
            Node::Folder => self.each_below(path, path, |files, name, _| files.set(resolved.join(name), Node::Absent)),
            _ => {}
        }
        self.set(resolved, Node::Absent);
    }

    /// Visits what is below `listing`, or notes that all of it would be written below `path`.
    pub(crate) fn each_below(&mut self, listing: &str, path: &str, mut visit: impl FnMut(&mut Self, &str, Node)) {
        match (self.below(listing, MAX_LISTED), self.resolve(listing, true), self.resolve(path, true)) {
            (Some(found), ..) => found.into_iter().for_each(|(name, node)| visit(self, &name, node)),
            (None, Some(listing), Some(path)) if !self.is_tentative => {
                self.footprint.manners.push((path.clone(), self.manner));
                self.footprint.trees.push(Tree { path, listing });
            }
            _ => self.unknown("a path is known only when it runs", Some(path)),
        }
    }

    pub(crate) fn finish(mut self) -> Footprint {
        self.missed.sort();
        for (path, node) in self.changed {
            let was_a_file = || match on_disk(&path) {
                Node::Absent => self.missed.binary_search(&path).is_ok(),
                node => node != Node::Folder,
            };
            if matches!(node, Node::File(_) | Node::Link(_)) || was_a_file() {
                self.footprint.writes.push(path);
            }
        }
        let Footprint { attempts, writes, manners, .. } = &mut self.footprint;
        manners.sort();
        manners.dedup();
        attempts.sort();
        attempts.dedup();
        attempts.retain(|path| writes.binary_search(path).is_err());
        self.footprint
    }
}
