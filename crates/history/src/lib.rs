//! What each tool call really changed, kept so that it can be undone.
//!
//! A repository has one [`History`]: a store of file contents, and a log of [`Change`]s. Each of its checkouts has a
//! [`Ledger`], with the last known version of every uncommitted file and the calls that are under way.
//!
//! Everything follows from one step, the *look*. It compares the disk with the ledger, keeps what is new, and puts each
//! difference down to the calls that were under way and could have made it. Every call begins and ends with a look, so
//! a call that has ended can never be the cause of what a later look finds.
//!
//! ```no_run
//! let workspace = firsthand_workspace::Workspace::current().unwrap();
//! for change in firsthand_history::History::of(&workspace).changes()? {
//!     println!("{} changed {} files", change.id, change.files.len());
//! }
//! # Ok::<(), std::io::Error>(())
//! ```
#![forbid(unsafe_code)]

mod generated;
mod git;
mod ledger;
mod log;
mod objects;
mod overlap;
mod reach;
mod trim;
mod undo;
mod version;
mod words;

use std::path::{Path, PathBuf};

use firsthand_workspace::{Checkout, Workspace, config};

pub use self::ledger::{Author, Call, CallKey, Finding, Intent, Ledger, News, Party};
pub use self::log::{Change, FileChange};
pub use self::overlap::Overlap;
pub use self::reach::{Listing, Reach};
pub use self::undo::{Plan, Step};
pub use self::version::{Name, Version, blob_id};

/// The history of a repository, as seen from one of its checkouts.
#[derive(Debug, Clone)]
pub struct History {
    /// That of the checkout or, outside git, of the workspace.
    root: PathBuf,
    checkout: Option<Checkout>,
    /// Inside `.git`, where `git clean` cannot reach it. Outside git, it is `fallback`.
    folder: PathBuf,
    /// The workspace's state folder. A sandbox that makes `.git` read-only lets an undo be recorded here.
    fallback: PathBuf,
    limits: config::History,
}

impl History {
    /// It touches no file of the history yet.
    pub fn of(workspace: &Workspace) -> Self {
        let (checkout, fallback) = (workspace.checkout().cloned(), workspace.state_folder());
        // A broken config stops no undo. It may have allowed any size, so nothing is forgotten meanwhile.
        let unlimited = config::History { max_bytes: u64::MAX, ..config::History::default() };
        Self {
            root: checkout.as_ref().map_or(workspace.root(), Checkout::root).to_owned(),
            folder: checkout.as_ref().map_or_else(|| fallback.clone(), Checkout::shared_folder),
            limits: workspace.config().map_or(unlimited, |config| config.history),
            checkout,
            fallback,
        }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn checkout(&self) -> Option<&Checkout> {
        self.checkout.as_ref()
    }

    /// Whether a hook has ever run here.
    pub fn exists(&self) -> bool {
        self.folder.is_dir()
    }

    /// A resolved path as the history names it. None for one outside the checkout, or in git's or the gate's state.
    pub fn name_of(&self, path: &Path) -> Option<Name> {
        Name::within(&self.root, path)
    }

    /// The same history, as seen from the checkout in which a change was made. That may have been removed since.
    pub fn at(&self, change: &Change) -> Self {
        let root = self.root_of(change);
        Self { checkout: Checkout::at(&root).or(self.checkout.clone()), root, ..self.clone() }
    }

    /// Where a change's checkout is now. The repository may have been moved, or copied.
    pub fn root_of(&self, change: &Change) -> PathBuf {
        if change.worktree == self.worktree() {
            return self.root.clone();
        }
        let others = self.checkout.iter().flat_map(Checkout::other_worktrees);
        let found = others.into_iter().find(|other| other.worktree_name() == change.worktree);
        found.map_or_else(|| change.root.clone().into(), |found| found.root().to_owned())
    }

    /// Git's name for this checkout, which is empty for the main one.
    fn worktree(&self) -> String {
        self.checkout.as_ref().map(Checkout::worktree_name).unwrap_or_default()
    }
}
