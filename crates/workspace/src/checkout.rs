//! A checkout of a git repository, and the other worktrees of that repository.
//!
//! The layout is read from the disk and not asked of git, since every hook needs it and starting git takes a millisecond.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use firsthand_sys::paths;

use crate::Workspace;
use crate::root::has_git_mark;

/// Our folder inside a git folder. `git clean` cannot reach it.
const OWN_FOLDER: &str = "firsthand";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Checkout {
    root: PathBuf,
    /// It has this checkout's `HEAD` and index.
    git_folder: PathBuf,
    /// It has the objects and refs that all worktrees share, and so identifies the repository.
    common_folder: PathBuf,
}

/// The path that a one-line file of git's holds after `prefix`. A relative one starts at that file's folder.
fn path_in(file: &Path, prefix: &str) -> Option<PathBuf> {
    let bytes = fs::read(file).ok()?;
    let named = paths::from_bytes(bytes.strip_prefix(prefix.as_bytes())?.trim_ascii_end());
    paths::real(file.parent()?.join(named)).ok()
}

impl Checkout {
    /// The checkout whose root this is. `root` is absolute and has no links in it.
    pub fn at(root: &Path) -> Option<Self> {
        let mark = root.join(".git");
        let (git_folder, common_folder) = if fs::metadata(&mark).ok()?.is_file() {
            let git_folder = path_in(&mark, "gitdir: ")?;
            (git_folder.clone(), path_in(&git_folder.join("commondir"), "").unwrap_or(git_folder))
        } else {
            (mark.clone(), mark)
        };
        git_folder.join("HEAD").exists().then(|| Self { root: root.to_owned(), git_folder, common_folder })
    }

    /// The checkout that a folder is in. A broken one hides those above it, as it does for git.
    pub fn around(folder: &Path) -> Option<Self> {
        Self::at(folder.ancestors().find(|folder| has_git_mark(folder))?)
    }

    /// Whether the other is this checkout, or a worktree that git has registered in the same repository.
    pub fn shares_repository_with(&self, other: &Self) -> bool {
        let is_registered = other.git_folder.parent() == Some(&self.common_folder.join("worktrees"));
        other.common_folder == self.common_folder && (is_registered || !other.is_linked())
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn git_folder(&self) -> &Path {
        &self.git_folder
    }

    pub fn common_folder(&self) -> &Path {
        &self.common_folder
    }

    /// Whether `git worktree add` made it.
    pub fn is_linked(&self) -> bool {
        self.git_folder != self.common_folder
    }

    /// Git's name for a linked worktree, which stays when it is moved. That of the main checkout is empty.
    pub fn worktree_name(&self) -> String {
        let name = self.git_folder.file_name().filter(|_| self.is_linked());
        name.unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Where we keep what belongs to the whole repository.
    pub fn shared_folder(&self) -> PathBuf {
        self.common_folder.join(OWN_FOLDER)
    }

    /// Where we keep what belongs to this checkout. Git removes it with a linked worktree.
    pub(crate) fn own_folder(&self) -> PathBuf {
        self.git_folder.join(OWN_FOLDER)
    }

    /// The repository's other checkouts that are on disk.
    pub fn other_worktrees(&self) -> Vec<Self> {
        let common_folder = &self.common_folder;
        let linked = |entry: fs::DirEntry| {
            let git_folder = entry.path();
            let root = path_in(&git_folder.join("gitdir"), "")?.parent()?.to_owned();
            Some(Self { root, git_folder, common_folder: common_folder.clone() })
        };
        let main = common_folder.parent().filter(|_| self.is_linked() && common_folder.ends_with(".git"));
        let listed = fs::read_dir(common_folder.join("worktrees")).into_iter().flatten().flatten();
        let mut others: Vec<_> = main.and_then(Self::at).into_iter().chain(listed.filter_map(linked)).collect();
        others.retain(|other| other.root != self.root);
        others.sort_by(|a, b| a.root.cmp(&b.root));
        others
    }

    /// None while `HEAD` is detached.
    pub fn branch(&self) -> Option<String> {
        let head = fs::read_to_string(self.git_folder.join("HEAD")).ok()?;
        let name = head.trim_end().strip_prefix("ref: refs/heads/")?;
        if name != ".invalid" {
            return Some(name.to_owned());
        }
        // With the reftable format, the file is only a placeholder.
        let output = self.git().args(["symbolic-ref", "-q", "--short", "HEAD"]).output().ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim_end().to_owned())
    }

    /// Git at this checkout's root, set so that a question writes nothing and reaches no network.
    pub fn git(&self) -> Command {
        let mut git = Command::new("git");
        git.args(["--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "protocol.allow=never"]);
        // Inside one of git's own hooks, these are set for that hook's repository and commit.
        git.env("GIT_DIR", &self.git_folder).env("GIT_WORK_TREE", &self.root);
        git.env_remove("GIT_INDEX_FILE").env_remove("GIT_COMMON_DIR");
        git.current_dir(&self.root).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        git
    }
}

impl Workspace {
    /// The checkout that this workspace is in, if any.
    pub fn checkout(&self) -> Option<&Checkout> {
        self.found.checkout.get_or_init(|| Checkout::around(self.root())).as_ref()
    }

    /// The workspace at a root that a call has reached from this one. A worktree may have been removed since.
    pub fn near(&self, root: &Path, worktree: &str) -> Option<Self> {
        match (self.checkout(), root.is_dir()) {
            _ if root == self.root() => Some(self.clone()),
            (_, true) => Some(Self::at(root)),
            (own, false) => own.map(|own| {
                let removed = Self::at(root);
                let git_folder = own.common_folder.join("worktrees").join(worktree);
                let _ = removed.found.checkout.set(Some(Checkout { root: root.to_owned(), git_folder, ..own.clone() }));
                removed
            }),
        }
    }

    /// The same workspace in each of the repository's other worktrees.
    pub fn siblings(&self) -> &[Self] {
        self.found.siblings.get_or_init(|| {
            let Some(own) = self.checkout() else { return Vec::new() };
            let inside = paths::below(own.root(), self.root()).unwrap_or("".as_ref());
            let sibling = |checkout: Checkout| {
                let sibling = Self::at(&checkout.root().join(inside).components().collect::<PathBuf>());
                let _ = sibling.found.checkout.set(Some(checkout));
                sibling
            };
            own.other_worktrees().into_iter().map(sibling).collect()
        })
    }
}
