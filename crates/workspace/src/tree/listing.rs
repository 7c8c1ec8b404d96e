//! Asking git which files count. It is never let write, or start a program that the repository names.

use std::path::Path;
use std::process::{Child, Command, Stdio};

use firsthand_record::Failure;

use super::cannot_tell;

/// A `git ls-files` that is under way.
pub(super) struct Listing(Child);

pub(super) fn is_repository(folder: &Path) -> bool {
    crate::root::has_git_mark(folder)
}

impl Listing {
    pub(super) fn begin(repository: &Path) -> Result<Self, Failure> {
        start_git(repository, &["ls-files", "-z", "--cached", "--others", "--exclude-standard"]).map(Self)
    }

    pub(super) fn finish(self) -> Result<Vec<u8>, Failure> {
        output_of(self.0)
    }
}

/// Sorted, from the repository's root. A submodule, or another repository inside it, is one path.
pub(super) fn paths_in(listed: &[u8]) -> Vec<&[u8]> {
    let paths = listed.split(|&byte| byte == 0).filter(|path| !path.is_empty());
    let mut paths: Vec<_> = paths.map(|path| path.strip_suffix(b"/").unwrap_or(path)).collect();
    paths.sort();
    // A file with a merge conflict is listed once for each side.
    paths.dedup();
    paths
}

/// The path of each submodule, and the commit that the index has for it.
pub(super) fn submodule_commits(repository: &Path) -> Result<Vec<(Vec<u8>, String)>, Failure> {
    let listed = output_of(start_git(repository, &["ls-files", "-z", "--stage"])?)?;
    let link = |entry: &[u8]| {
        let (commit, rest) =
            entry.strip_prefix(b"160000 ")?.split_at(entry[7..].iter().position(|&byte| byte == b' ')?);
        // The stage and a tab come before the path.
        Some((rest.get(3..)?.to_owned(), String::from_utf8_lossy(commit).into_owned()))
    };
    Ok(listed.split(|&byte| byte == 0).filter_map(link).collect())
}

pub(super) fn is_dirty(repository: &Path) -> Result<bool, Failure> {
    Ok(!output_of(start_git(repository, &["status", "--porcelain", "--untracked-files=normal"])?)?.is_empty())
}

fn start_git(repository: &Path, arguments: &[&str]) -> Result<Child, Failure> {
    let mut git = Command::new("git");
    git.args(["--no-optional-locks", "-c", "core.fsmonitor=false"]).args(arguments).current_dir(repository);
    // Inside one of git's own hooks, these are set for that hook's repository and commit.
    git.env("GIT_DIR", ".git").env("GIT_WORK_TREE", ".").env_remove("GIT_INDEX_FILE").env_remove("GIT_COMMON_DIR");
    git.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map_err(|error| failed(&error))
}

fn output_of(git: Child) -> Result<Vec<u8>, Failure> {
    let output = git.wait_with_output().map_err(|error| failed(&error))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    output
        .status
        .success()
        .then_some(output.stdout)
        .ok_or_else(|| failed(&complaint.lines().next().unwrap_or("it failed")))
}

fn failed(cause: &dyn std::fmt::Display) -> Failure {
    cannot_tell(format!("git: {cause}"), "check that `git status` works here")
}
