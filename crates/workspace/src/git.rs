//! Questions to git about a checkout and its commits.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::process::{Command, Stdio};
use std::thread;

use firsthand_record::{Failure, ReasonCode, Stage};

use firsthand_sys::paths::from_bytes;

use crate::Checkout;

/// What a command prints, given that input. It fails with the first line of git's complaint.
pub fn output_of(mut git: Command, input: &[u8]) -> Result<Vec<u8>, Failure> {
    let run = |git: &mut Command| -> io::Result<_> {
        let mut child = git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let stdin = child.stdin.take().filter(|_| !input.is_empty());
        thread::scope(|scope| {
            if let Some(mut stdin) = stdin {
                scope.spawn(move || stdin.write_all(input));
            }
            child.wait_with_output()
        })
    };
    let cause = match run(&mut git) {
        Ok(output) if output.status.success() => return Ok(output.stdout),
        Ok(output) => String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or("it failed").to_owned(),
        Err(error) => error.to_string(),
    };
    Err(Failure::not_evaluated(ReasonCode::UnknownTree, Some(Stage::Prepare), format!("git: {cause}"))
        .with_hint("check that `git status` works here"))
}

/// The items of what git prints with `-z`.
pub fn items(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|item| !item.is_empty())
}

/// How a working tree differs from `HEAD`. Paths start at the repository's root.
#[derive(Debug, Clone)]
pub struct Uncommitted {
    pub head: Option<String>,
    /// Changed, removed or untracked.
    pub changed: Vec<Vec<u8>>,
    /// Git has been told not to look at these, so they may differ too.
    pub unwatched: Vec<Vec<u8>>,
}

impl Uncommitted {
    pub fn paths(&self) -> impl Iterator<Item = &[u8]> {
        self.changed.iter().chain(&self.unwatched).map(Vec::as_slice)
    }
}

impl Checkout {
    pub fn ask_git(&self, arguments: &[impl AsRef<OsStr>]) -> Result<Vec<u8>, Failure> {
        let mut git = self.git();
        git.args(arguments);
        output_of(git, &[])
    }

    /// None if git fails, or prints nothing.
    pub fn line_from_git(&self, arguments: &[&str]) -> Option<String> {
        String::from_utf8_lossy(&self.ask_git(arguments).ok()?).lines().next().map(str::to_owned)
    }

    /// The full id of the commit that a revision names.
    pub fn commit(&self, revision: &str) -> Option<String> {
        self.line_from_git(&["rev-parse", "-q", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")])
    }

    pub fn merge_base(&self, a: &str, b: &str) -> Option<String> {
        if a == b { Some(a.to_owned()) } else { self.line_from_git(&["merge-base", a, b]) }
    }

    /// The paths that differ between two commits. A missing one has no files.
    pub fn changed_between(&self, from: Option<&str>, to: Option<&str>) -> Result<Vec<Vec<u8>>, Failure> {
        let listed = match (from, to) {
            _ if from == to => return Ok(Vec::new()),
            (Some(from), Some(to)) => {
                self.ask_git(&["diff-tree", "-r", "-z", "--name-only", "--no-renames", from, to])?
            }
            _ => self.ask_git(&["ls-tree", "-r", "-z", "--name-only", from.or(to).unwrap_or_default()])?,
        };
        Ok(items(&listed).map(<[u8]>::to_vec).collect())
    }

    /// It asks `git status`, since `git diff` rewrites the index even when told to take no lock.
    pub(crate) fn uncommitted(&self) -> Result<Uncommitted, Failure> {
        let (status, tagged) = thread::scope(|scope| {
            let tagged = scope.spawn(|| self.ask_git(&["ls-files", "-z", "-v"]));
            let status =
                self.ask_git(&["status", "--porcelain", "-z", "--no-renames", "-uall", "--ignore-submodules=none"]);
            (status, tagged.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        let (status, tagged, worktrees) = (status?, tagged?, self.other_worktrees());
        let is_worktree =
            |path: &[u8]| worktrees.iter().any(|other| other.root() == self.root().join(from_bytes(path)));
        let changed: Vec<_> = items(&status)
            .filter_map(|item| item.get(3..))
            .filter(|path| !is_worktree(path))
            .map(<[u8]>::to_vec)
            .collect();
        // `H` marks a file that is tracked as usual.
        let unwatched =
            items(&tagged).filter(|item| item[0] != b'H').filter_map(|item| item.get(2..)).map(<[u8]>::to_vec);
        Ok(Uncommitted { head: self.commit("HEAD"), changed, unwatched: unwatched.collect() })
    }

    /// The bytes that a commit has at each path, as git stores them.
    pub fn files_at(&self, commit: &str, paths: &[&str]) -> Result<Vec<Option<Vec<u8>>>, Failure> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let mut git = self.git();
        git.args(["cat-file", "--batch"]);
        // A request is one line, so a name with a line break in it is asked for as one that no file has.
        let requests: String =
            paths.iter().map(|path| format!("{commit}:{}\n", path.replace(['\n', '\r'], "/"))).collect();
        let output = output_of(git, requests.as_bytes())?;
        let mut rest = &output[..];
        let mut next = || {
            let header = rest.split_off(..rest.iter().position(|&byte| byte == b'\n')? + 1)?;
            let [_, kind, size] = str::from_utf8(header).ok()?.split_whitespace().collect::<Vec<_>>()[..] else {
                return None;
            };
            let body = rest.split_off(..size.parse::<usize>().ok()? + 1)?;
            (kind == "blob").then(|| body[..body.len() - 1].to_vec())
        };
        Ok(paths.iter().map(|_| next()).collect())
    }
}
