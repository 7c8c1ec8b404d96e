//! Putting back what a change took away. It writes files in the working tree, and nothing of git's.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use firsthand_sys::files::{plain_file, set_mode, symbolic_link};
use firsthand_sys::paths::from_bytes;
use firsthand_workspace::Writer;

use crate::log::{self, LOG, new_id};
use crate::objects::OnDisk;
use crate::version::is_link;
use crate::{Change, FileChange, History, Name, Reach, Version};

/// What an undo would do with one file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Restore,
    /// It is already as it was before the change.
    Nothing,
    /// It has been changed since.
    Conflict,
    /// Its earlier bytes were not kept, or its present ones cannot be.
    NotKept,
}

/// An undo that has been worked out, and not yet made.
pub struct Plan {
    /// As seen from the change's own checkout.
    history: History,
    undone: String,
    files: Vec<Planned>,
}

struct Planned {
    name: Name,
    step: Step,
    present: Version,
    restored: Version,
}

impl History {
    /// Whether `.git` takes writes. In Codex's sandbox it does not.
    pub(crate) fn is_writable(&self) -> bool {
        plain_file().append(true).create(true).open(self.folder.join(LOG)).is_ok()
    }

    /// What is at a path now, with its bytes.
    fn present(&self, name: &Name) -> io::Result<(Version, Vec<u8>)> {
        let path = name.under(&self.root);
        match OnDisk::at(&path)? {
            None => Ok((Version::Absent, Vec::new())),
            Some(file) if file.metadata.len() > self.limits.max_file_bytes => Ok((file.unkept(), Vec::new())),
            Some(file) => file.read(&path),
        }
    }

    /// Works out the undo of those of a change's files that `is_wanted` picks.
    pub fn plan_undo(&self, change: &Change, is_wanted: impl Fn(&Name) -> bool) -> io::Result<Plan> {
        let history = self.at(change);
        let wanted: Vec<_> = change.files.iter().filter(|file| is_wanted(&file.path)).collect();
        let goes = |path: &Path| {
            wanted.iter().any(|file| file.before == Version::Absent && file.path.under(&history.root) == path)
        };
        let plan = |file: &&FileChange| {
            let path = file.path.under(&history.root);
            // A link or a file where a folder was would send the bytes to another place, or nowhere.
            let mut above = path.ancestors().skip(1).take_while(|folder| *folder != history.root);
            let blocker = above.find(|folder| folder.symlink_metadata().is_ok_and(|found| !found.is_dir()));
            let (present, bytes) =
                if blocker.is_some() { (Version::Absent, Vec::new()) } else { history.present(&file.path)? };
            // Where git converts line ends, the file on disk has another id than the commit's.
            let is_present = |version: &Version| {
                let is_gits = version.id().is_some()
                    && version.stored_bytes() == 0
                    && present.id().is_some_and(|id| Some(id) != version.id());
                present.is_same_as(version)
                    || (is_gits && history.content(&file.path, version).as_ref() == Some(&bytes))
            };
            let mut inside = walkdir::WalkDir::new(&path).min_depth(1).follow_root_links(false).into_iter().flatten();
            let is_in_the_way = blocker.is_some_and(|blocker| !goes(blocker))
                || inside.any(|entry| !entry.file_type().is_dir() && !goes(entry.path()));
            let step = match () {
                () if is_present(&file.before) => Step::Nothing,
                () if !present.is_kept() || history.content(&file.path, &file.before).is_none() => Step::NotKept,
                () if is_present(&file.after) && !is_in_the_way => Step::Restore,
                () => Step::Conflict,
            };
            Ok(Planned { name: file.path.clone(), step, present, restored: file.before.clone() })
        };
        let files = wanted.iter().map(plan).collect::<io::Result<_>>()?;
        Ok(Plan { history, undone: change.id.clone(), files })
    }

    /// Writes one version to its place, whole or not at all.
    pub fn put(&self, name: &Name, version: &Version) -> io::Result<()> {
        let path = name.under(&self.root);
        let folder = path.parent().unwrap_or(&self.root);
        let mut above = folder.ancestors().take_while(|folder| *folder != self.root);
        if above.clone().any(Path::is_symlink) {
            return Err(io::Error::other("a folder above it has become a link"));
        }
        let Version::Content { mode, stored_bytes, .. } = version else {
            fs::remove_file(&path)?;
            let _ = above.try_for_each(fs::remove_dir);
            return Ok(());
        };
        let bytes = self.content(name, version).ok_or_else(|| io::Error::other("its bytes were not kept"))?;
        fs::create_dir_all(folder)?;
        if path.is_dir() && !path.is_symlink() {
            fs::remove_dir(&path)?;
        }
        let mut builder = tempfile::Builder::new();
        builder.prefix(".firsthand-undo-");
        if is_link(*mode) {
            let draft = builder.make_in(folder, |draft| symbolic_link(&from_bytes(&bytes), draft))?;
            return draft.persist(path).map_err(|failed| failed.error);
        }
        let mut draft = builder.tempfile_in(folder)?;
        draft.write_all(&bytes)?;
        // Git keeps only whether a file is executable, so a file that is private now stays so.
        let present =
            fs::symlink_metadata(&path).ok().filter(|file| file.is_file() && *stored_bytes == 0 && !bytes.is_empty());
        let is_private =
            present.and_then(|file| firsthand_sys::files::mode(&file)).is_some_and(|mode| mode & 0o077 == 0);
        set_mode(draft.as_file(), mode & if is_private { 0o700 } else { 0o777 })?;
        draft.persist(path).map(drop).map_err(|failed| failed.error)
    }
}

impl Plan {
    pub fn history(&self) -> &History {
        &self.history
    }

    pub fn paths(&self, step: Step) -> impl Iterator<Item = &Name> {
        self.files.iter().filter(move |file| file.step == step).map(|file| &file.name)
    }

    /// Has it overwrite later work too. That work is kept, like all that an undo replaces.
    pub fn force(&mut self) {
        self.files.iter_mut().filter(|file| file.step == Step::Conflict).for_each(|file| file.step = Step::Restore);
    }

    /// Restores the files, and returns the id of the change that this is itself.
    ///
    /// What it replaces is stored and logged first, so that even half an undo can be undone.
    pub fn carry_out(self, writer: Writer) -> io::Result<String> {
        let (history, is_writable) = (&self.history, self.history.is_writable());
        let mut files: Vec<_> = self.files.iter().filter(|file| file.step == Step::Restore).collect();
        // A file must go before a folder can take its place, and the other way round.
        files.sort_by_key(|file| file.restored != Version::Absent);
        let reach = Reach { named: files.iter().map(|file| file.name.clone()).collect(), ..Reach::default() };
        let is_own_checkout = history.checkout().is_none_or(|checkout| checkout.root() == history.root);
        let mut ledger = history.existing_ledger().ok().filter(|_| is_own_checkout);
        ledger.iter_mut().filter(|_| is_writable).for_each(|ledger| ledger.look(&reach, None));

        let (id, tool, undoes) = (new_id(), "firsthand undo".to_owned(), Some(self.undone.clone()));
        let mut change = Change { writer: Some(writer), tool, undoes, ..history.new_change(id.clone()) };
        if !is_own_checkout {
            change.worktree = format!("removed:{}", change.root);
        }
        for Planned { name, present, restored, .. } in &files {
            let (now, bytes) =
                if *present == Version::Absent { (Version::Absent, Vec::new()) } else { history.present(name)? };
            if !now.is_same_as(present) {
                return Err(io::Error::other(format!("{name} changed just now")));
            }
            history.store_anywhere(&now, &bytes)?;
            let authors = ledger.as_mut().map(|ledger| ledger.authors_of(name)).unwrap_or_default();
            change.files.push(FileChange {
                path: name.clone(),
                before: now,
                after: restored.clone(),
                authors,
                lost: Vec::new(),
            });
        }
        change.files.sort_by(|a, b| a.path.cmp(&b.path));
        log::append(if is_writable { &history.folder } else { &history.fallback }, &[change])?;
        let put = |file: &&Planned| {
            history.put(&file.name, &file.restored).map_err(|error| io::Error::other(format!("{}: {error}", file.name)))
        };
        let outcome = files.iter().try_for_each(put);
        if let Some(mut ledger) = ledger.filter(|_| is_writable) {
            ledger.look_for(&reach, None, None, true);
            ledger.close();
        }
        outcome.map(|()| id)
    }
}
