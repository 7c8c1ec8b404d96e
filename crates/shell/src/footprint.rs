//! What a call writes.

use std::path::{Path, PathBuf};

use firsthand_flags::Outline;

/// Every path is absolute, with its links and `..` resolved.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Footprint {
    /// The files and links that would appear, change or vanish.
    pub writes: Vec<PathBuf>,
    /// Folders with too many files to list in `writes`.
    pub trees: Vec<Tree>,
    /// What it aims at and leaves no changed file at: folders, files that are not there, and the like.
    pub attempts: Vec<PathBuf>,
    pub unknown: Vec<Unknown>,
    pub own_calls: Vec<OwnCall>,
    pub makes_commit: bool,
    /// The revisions that it pushes, each with the root of its checkout.
    pub pushes: Vec<(PathBuf, String)>,
    /// How each path is changed, sorted. A path that is changed in several ways is here once for each.
    pub manners: Vec<(PathBuf, Manner)>,
    /// The files that it prints for the agent to read.
    pub reads: Vec<PathBuf>,
    /// The folders in which it runs a program whose writes are unknown.
    pub folders: Vec<PathBuf>,
    /// What it does to git's own state, each with the root of its checkout.
    pub git: Vec<(PathBuf, GitAct)>,
    pub remote_calls: Vec<RemoteCall>,
    /// Whether a part of it goes on after the call has returned.
    pub is_background: bool,
}

/// What a change does with the content that was there.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Manner {
    /// It builds on that content.
    #[default]
    Edit,
    /// It changes only the layout, or lets the owner do more with the file.
    Tidy,
    /// It writes the whole file anew.
    Replace,
    Remove,
    /// Git brings in other commits, and refuses to overwrite uncommitted changes.
    Switch,
    Stash,
    /// Git throws uncommitted changes away.
    Revert,
    /// `git clean` removes it.
    Clean,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum GitAct {
    /// These files go into the index, or into a commit.
    Stage(Vec<PathBuf>),
    /// It changes whichever files git picks when it runs.
    Rewrite,
    SwitchBranch,
    Stash,
    /// It drops a stash that it has pushed itself.
    DropOwnStash,
    /// It brings a stash's changes back.
    Unstash,
    /// It applies, pops or drops the stashes that are these commits.
    TakeStashes(Vec<String>),
}

/// A call of a program that acts on another system, such as `gh issue close`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RemoteCall {
    /// The program and its subcommands.
    pub name: String,
    pub is_change: bool,
    /// The arguments that could say what it acts on, each with its option, or with none for an operand.
    pub arguments: Vec<(Option<String>, String)>,
}

impl Manner {
    /// Whether git picks the files, and the command does not name them.
    pub fn is_by_git(self) -> bool {
        matches!(self, Self::Switch | Self::Stash | Self::Revert | Self::Clean)
    }
}

/// Each file that is below `listing` would be written at the same place below `path`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tree {
    pub path: PathBuf,
    pub listing: PathBuf,
}

/// Writes that cannot be listed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unknown {
    /// It names at most a program, and has none of the command's other text.
    pub cause: String,
    /// The folder that they are all in, if that much is known.
    pub within: Option<PathBuf>,
    /// Whether they are in a fallback or a branch, and so may not happen at all.
    pub is_tentative: bool,
}

/// A call of firsthand itself.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OwnCall {
    pub arguments: Vec<String>,
    /// What firsthand would make of them. It is empty for a call that only prints help.
    pub outline: Outline,
    /// `FIRSTHAND_HOLDER`, if the command sets it.
    pub holder: Option<String>,
    /// The names of the variables that the command puts into its environment, or changes there.
    pub exported: Vec<String>,
    pub folder: PathBuf,
}

impl Footprint {
    pub fn of_unknown(cause: impl Into<String>) -> Self {
        Self { unknown: vec![Unknown { cause: cause.into(), within: None, is_tentative: false }], ..Self::default() }
    }

    pub fn manners_of(&self, path: &Path) -> impl Iterator<Item = Manner> {
        let from = self.manners.partition_point(|(other, _)| **other < *path);
        self.manners[from..].iter().take_while(move |(other, _)| other == path).map(|(_, manner)| *manner)
    }

    /// Whether the path is changed, and in no way that `is_fitting` refuses.
    pub fn changes_only(&self, path: &Path, is_fitting: impl Fn(Manner) -> bool) -> bool {
        self.manners_of(path).next().is_some() && self.manners_of(path).all(is_fitting)
    }

    /// Whether it removes the whole of a folder, or of one above it.
    pub fn removes(&self, folder: &Path) -> bool {
        // Git switches files and never folders, but for a worktree that it removes without force.
        let is_removal = |manner| matches!(manner, Manner::Remove | Manner::Clean | Manner::Switch);
        folder.ancestors().any(|folder| self.manners_of(folder).any(is_removal))
    }

    pub fn has_known_writes(&self) -> bool {
        !self.writes.is_empty() || !self.trees.is_empty()
    }
}
