//! What a call writes.

use std::path::PathBuf;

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

    pub fn has_known_writes(&self) -> bool {
        !self.writes.is_empty() || !self.trees.is_empty()
    }
}
