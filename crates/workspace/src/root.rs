//! Where a workspace is, and its state folder.

use std::borrow::Cow;
use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use firsthand_record::{Failure, ReasonCode};
use firsthand_sys::{files, paths};

use crate::{Checkout, Config};

pub const CONFIG_FILE: &str = "firsthand.toml";
pub const STATE_FOLDER: &str = ".firsthand";

#[derive(Debug, Clone)]
pub struct Workspace {
    root: PathBuf,
    pub(crate) found: Arc<Found>,
}

/// Each is read on first use and shared by every clone, so that all of a command's decisions rest on the same facts.
#[derive(Debug, Default)]
pub(crate) struct Found {
    pub(crate) config: OnceLock<Result<Config, Failure>>,
    pub(crate) checkout: OnceLock<Option<Checkout>>,
    pub(crate) siblings: OnceLock<Vec<Workspace>>,
}

impl PartialEq for Workspace {
    fn eq(&self, other: &Self) -> bool {
        self.root == other.root
    }
}

impl Eq for Workspace {}

impl Workspace {
    /// The nearest folder at or above `start` that has `firsthand.toml` or `.git`.
    /// `start` is absolute and has no links in it.
    pub fn find(start: &Path) -> Option<Self> {
        let is_root = |folder: &&Path| has_git_mark(folder) || folder.join(CONFIG_FILE).symlink_metadata().is_ok();
        start.ancestors().find(is_root).map(Self::at)
    }

    pub(crate) fn at(root: &Path) -> Self {
        Self { root: root.to_owned(), found: Arc::default() }
    }

    /// The workspace whose root this is, if it has state.
    pub fn with_state_at(root: &Path) -> Option<Self> {
        let is_there = |name| root.join(name).symlink_metadata().is_ok();
        // Most folders are no workspace, and looking for a backup takes longer than this.
        (is_there(STATE_FOLDER) || is_there(".git")).then(|| Self::at(root)).filter(Self::has_state)
    }

    /// The workspace of the current directory.
    pub fn current() -> Result<Self, Failure> {
        let refuse = |detail| {
            Failure::not_evaluated(ReasonCode::NoWorkspace, None, detail)
                .with_hint("run it inside a git repository, or create an empty firsthand.toml at the project's root")
        };
        let here = paths::current_folder().map_err(|error| refuse(format!("no current directory: {error}")))?;
        Self::find(&here).ok_or_else(|| refuse("no folder at or above this one has firsthand.toml or .git".to_owned()))
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// A resolved path as patterns see it, if it is inside the workspace. The root itself is empty.
    pub fn relative(&self, path: &Path) -> Option<String> {
        relative_to(&self.root, path).map(Cow::into_owned)
    }

    pub fn state_folder(&self) -> PathBuf {
        self.root.join(STATE_FOLDER)
    }

    /// It puts back a state folder that `git clean` has removed.
    pub fn has_state(&self) -> bool {
        self.state_folder().symlink_metadata().is_ok() || self.restore_state()
    }

    /// Creates the state folder if there is none: private to the user, and ignoring itself in git.
    pub fn create_state(&self) -> io::Result<PathBuf> {
        let folder = self.state_folder();
        let ignore = folder.join(".gitignore");
        match fs::symlink_metadata(&folder) {
            Err(_) if self.restore_state() => return Ok(folder),
            Err(_) => create_private_folder(&folder)?,
            // A repository could ship a link here, and so choose where our files go.
            Ok(found) if !found.is_dir() => return Err(io::Error::other("it is not a folder")),
            Ok(_) if fs::metadata(&ignore).is_ok_and(|file| file.len() == 2) => return Ok(folder),
            Ok(_) => {}
        }
        ignore_in_git(&folder).map(|()| folder)
    }
}

/// Codex's sandbox leaves an empty `.git` and `.agents` in each folder that it may write to, such as `/tmp`. Those mark nothing.
pub(crate) fn has_git_mark(folder: &Path) -> bool {
    let is_empty = |name| fs::read_dir(folder.join(name)).is_ok_and(|mut entries| entries.next().is_none());
    folder.join(".git").symlink_metadata().is_ok() && !(is_empty(".agents") && is_empty(".git"))
}

pub(crate) fn ignore_in_git(folder: &Path) -> io::Result<()> {
    let mut file = private_file().create(true).open(folder.join(".gitignore"))?;
    file.write_all(b"*\n").and_then(|()| file.set_len(2))
}

/// The rest of `path`, with `/` between its names. Both are absolute and resolved.
pub fn relative_to<'a>(root: &Path, path: &'a Path) -> Option<Cow<'a, str>> {
    if paths::IGNORES_CASE {
        return paths::below(root, path).map(|rest| paths::with_slashes(rest.to_string_lossy()));
    }
    let rest = path.as_os_str().as_encoded_bytes().strip_prefix(root.as_os_str().as_encoded_bytes())?;
    let is_below = rest.is_empty() || root.as_os_str().as_encoded_bytes().ends_with(b"/");
    rest.strip_prefix(b"/").or(is_below.then_some(rest)).map(String::from_utf8_lossy)
}

pub(crate) fn create_private_folder(path: &Path) -> io::Result<()> {
    match files::create_private_folder(path) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

/// Options that open a file of the state for reading and writing, and never through a link.
pub(crate) fn private_file() -> OpenOptions {
    let mut options = files::plain_file();
    options.read(true).write(true);
    options
}
