//! What is known of one checkout: its uncommitted files, who wrote them, and the calls that are under way.

mod attribution;
mod authors;
mod calls;
mod entries;
mod look;
mod losses;
mod notices;
mod recording;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use firsthand_sys::files::{create_private_folders, open_for_locking};
use firsthand_workspace::sealed::{Condition, SealedFile, seal};
use firsthand_workspace::time::{Moment, Span};
use firsthand_workspace::{ProcessMark, Writer, digest, lock_folder};
use serde::{Deserialize, Serialize};

pub use self::authors::Author;
pub use self::calls::{Call, CallKey, Finding, Intent};
use self::entries::Entries;
pub use self::notices::News;
use crate::{History, Name, Version};

pub(crate) const LEDGERS: &str = "checkouts";
const HEAD: &str = "head";
/// A look that copies much can hold the lock for seconds.
const PATIENCE: Duration = Duration::from_secs(10);
/// A conversation whose host's process is not known is taken to have ended after this silence.
const FORGOTTEN: Span = Span::minutes(24 * 60);
const MAX_AGENTS: usize = 200;

/// A writer, and the conversation that its ownership ends with.
#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Party {
    pub writer: Writer,
    pub conversation: u64,
}

/// A conversation that has not ended.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Agent {
    conversation: u64,
    process: Option<ProcessMark>,
    last_call: Moment,
}

/// All but the entries. It is small, and every hook reads it.
#[derive(Debug, Default, Serialize, Deserialize)]
struct Head {
    root: String,
    /// When the last listing began, and the commit that it found. None until there has been one.
    listed: Option<(Moment, Option<String>)>,
    calls: Vec<calls::OpenCall>,
    agents: Vec<Agent>,
    news: Vec<News>,
    /// The files that agents wrote last, with their stamps. A look at these shows cheaply what a person has changed.
    recent: Vec<notices::Recent>,
    stashes: Vec<calls::Stash>,
    /// How much the store and the log have grown since they were last trimmed.
    stored_bytes: u64,
    logged_bytes: u64,
    /// The digest of the last trouble that was told, so that it is told once.
    told_trouble: u64,
}

/// It holds the checkout's lock, and keeps the store from being trimmed, until it is dropped.
pub struct Ledger<'a> {
    history: &'a History,
    head: Head,
    file: SealedFile,
    entries: Entries,
    has_changed: bool,
    /// Whether the last look had a listing, so that it is certain which entries are uncommitted.
    is_listed: bool,
    /// Why something was not kept.
    trouble: Option<String>,
    store_lock: File,
    _lock: File,
}

impl History {
    pub(crate) fn ledger_folder(&self) -> PathBuf {
        self.folder.join(LEDGERS).join(format!("{:016x}", digest(&[&self.worktree()])))
    }

    /// As [`Ledger::stashes`], without the lock, which a hook that holds another checkout's must not wait for.
    pub fn stashes(&self) -> Vec<(String, Writer)> {
        SealedFile::open(&self.ledger_folder().join(HEAD))
            .value()
            .map(|head: Head| head.live_stashes())
            .unwrap_or_default()
    }

    /// Creates it if there is none.
    pub fn ledger(&self) -> io::Result<Ledger<'_>> {
        self.existing_ledger().or_else(|error| {
            if error.kind() != io::ErrorKind::NotFound {
                return Err(error);
            }
            create_private_folders(&self.ledger_folder()).and_then(|()| self.existing_ledger())
        })
    }

    pub fn existing_ledger(&self) -> io::Result<Ledger<'_>> {
        // A project could ship a link in place of the state folder, and so choose where our files go.
        if self.checkout.is_none() && self.folder.is_symlink() {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        let folder = self.ledger_folder();
        let (lock, store_lock) = (lock_folder(&folder, PATIENCE)?, open_for_locking(&self.folder.join(LEDGERS))?);
        store_lock.lock_shared()?;
        let file = SealedFile::open(&folder.join(HEAD));
        if file.condition == Condition::Newer {
            return Err(io::Error::other("its history was written by a newer firsthand"));
        }
        let (head, root): (Head, _) = (file.value().unwrap_or_default(), self.root.to_string_lossy().into_owned());
        let (head, entries) = (Head { root, ..head }, Entries::in_folder(folder));
        Ok(Ledger {
            history: self,
            head,
            file,
            entries,
            has_changed: false,
            is_listed: false,
            trouble: None,
            store_lock,
            _lock: lock,
        })
    }
}

/// The ids that a ledger refers to, with their sizes. None if its checkout is gone, and it has no more use.
pub(crate) fn referenced(folder: &Path) -> Option<Vec<(String, u64)>> {
    let head: Head = SealedFile::open(&folder.join(HEAD)).value().unwrap_or_default();
    if !head.root.is_empty() && head.calls.is_empty() && !Path::new(&head.root).exists() {
        return None;
    }
    let mut entries = Entries::in_folder(folder.to_owned());
    let versions =
        entries.all().flat_map(|(_, entry)| entry.authors.iter().flat_map(Author::versions).chain([&entry.version]));
    Some(versions.filter_map(|version| Some((version.id()?.to_owned(), version.stored_bytes()))).collect())
}

impl Head {
    fn is_live(&self, conversation: u64) -> bool {
        let is_there = |agent: &Agent| match agent.process.map(|process| process.is_provably_gone()) {
            Some(is_gone) => !is_gone,
            None => Moment::now().since(agent.last_call) < FORGOTTEN,
        };
        self.agents.iter().any(|agent| agent.conversation == conversation && is_there(agent))
    }

    fn live_stashes(&self) -> Vec<(String, Writer)> {
        let live = self.stashes.iter().filter(|stash| self.is_live(stash.party.conversation));
        live.map(|stash| (stash.commit.clone(), stash.party.writer.clone())).collect()
    }
}

impl Ledger<'_> {
    pub fn history(&self) -> &History {
        self.history
    }

    /// What the last look found at a path.
    pub fn version(&mut self, name: &Name) -> Option<&Version> {
        self.entries.get(name).map(|entry| &entry.version)
    }

    /// Whether a file has changes that no commit has, as far as the last look knows.
    pub fn is_uncommitted(&mut self, name: &Name) -> bool {
        self.entries.get(name).is_some_and(|entry| entry.standing != entries::Standing::Committed)
    }

    /// Whether a conversation's uncommitted work is still its own.
    pub fn is_live(&self, conversation: u64) -> bool {
        self.head.is_live(conversation)
    }

    fn note_agent(&mut self, conversation: u64, process: Option<ProcessMark>) {
        let agents = &mut self.head.agents;
        agents.retain(|agent| agent.conversation != conversation);
        agents.drain(..agents.len().saturating_sub(MAX_AGENTS - 1));
        agents.push(Agent { conversation, process, last_call: Moment::now() });
        self.has_changed = true;
    }

    /// The stashes that live agents have made here, by their commits, the oldest first.
    pub fn stashes(&self) -> Vec<(String, Writer)> {
        self.head.live_stashes()
    }

    /// Stores what has changed. Returns why something was not kept, the first time that it is so.
    pub fn close(mut self) -> Option<String> {
        let is_due = self.head.stored_bytes > self.history.limits.max_bytes / 8
            || self.head.logged_bytes > crate::trim::MAX_LOG_BYTES / 8;
        let trouble = self.entries.save().err().map(|error| error.to_string()).or(self.trouble.take());
        // Trimming waits for a moment at which no other checkout's ledger is open.
        if is_due
            && self.store_lock.unlock().is_ok()
            && self.store_lock.try_lock().is_ok()
            && self.history.trim().is_ok()
        {
            (self.head.stored_bytes, self.head.logged_bytes, self.has_changed) = (0, 0, true);
        }
        let told = trouble.as_ref().map(|trouble| digest(&[trouble]));
        let is_new = told.is_some_and(|told| told != std::mem::replace(&mut self.head.told_trouble, told));
        let saved = if self.has_changed || is_new { self.file.write(&seal(&self.head, 0), false) } else { Ok(()) };
        saved.err().map(|error| error.to_string()).or(trouble.filter(|_| is_new))
    }
}
