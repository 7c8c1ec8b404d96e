//! Asking the real `git` what a command would change. Nothing here writes, or takes an agent's options.

use std::collections::BTreeSet;
use std::io::Read;
use std::process::Stdio;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use firsthand_sys::paths::in_bash;
use firsthand_workspace::Checkout;

use crate::interpreter::Shell;
use crate::is_known;

const PATIENCE: Duration = Duration::from_secs(5);
const MAX_QUESTIONS: usize = 32;
const MAX_OUTPUT_BYTES: u64 = 16 << 20;

/// What the command has done so far that `git` cannot tell us of.
#[derive(Default)]
pub(crate) struct GitState {
    /// Each has the folder that it ran in, and its paths.
    pub(super) steps: Vec<(Step, String, Vec<String>)>,
    /// Whether `HEAD` or the tree has moved in a way that is not followed.
    pub(super) has_moved: bool,
    /// Whether it has started a branch at the commit that it was on.
    pub(super) has_branched: bool,
    /// Whether a name may by now stand for another commit, as after a fetch.
    pub(super) has_moved_names: bool,
    /// Whether that may be so even of a local branch.
    pub(super) has_moved_branches: bool,
    /// Whether such a name has been looked up since.
    pub(super) rests_on_moved_name: bool,
    /// How many stashes it has pushed and not taken again.
    pub(super) pushed_stashes: usize,
    questions: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Step {
    Stage { with_untracked: bool },
    Unstage,
    Commit { with_unstaged: bool },
}

/// A file that differs from the real `HEAD`, by its absolute path.
pub(super) struct Change {
    pub(super) path: String,
    pub(super) is_staged: bool,
    pub(super) is_unstaged: bool,
    pub(super) is_untracked: bool,
    /// By the command itself.
    pub(super) is_committed: bool,
    pub(super) is_new: bool,
}

impl GitState {
    pub(super) fn commit_count(&self) -> usize {
        self.steps.iter().filter(|(step, ..)| matches!(step, Step::Commit { .. })).count()
    }
}

impl Change {
    pub(super) fn is_dirty(&self) -> bool {
        self.is_staged || self.is_unstaged
    }

    fn take(&mut self, step: Step) {
        let flags = (self.is_staged, self.is_unstaged, self.is_untracked);
        (self.is_staged, self.is_unstaged, self.is_untracked) = match step {
            Step::Stage { with_untracked } if self.is_dirty() || (self.is_untracked && with_untracked) => {
                (true, false, false)
            }
            Step::Unstage if self.is_staged => (false, !self.is_new, self.is_new),
            Step::Commit { with_unstaged } if self.is_staged || (self.is_unstaged && with_unstaged) => {
                self.is_committed = true;
                (false, self.is_unstaged && !with_unstaged, false)
            }
            _ => flags,
        };
    }
}

/// The checkout of the current folder, if it is one of the repository that we may ask about.
pub(super) fn checkout(shell: &Shell) -> Option<Checkout> {
    let (here, own) = (Checkout::around(&shell.files.resolve(&shell.scope.folder, true)?)?, shell.repository.as_ref()?);
    (here.root() == own || Checkout::around(own)?.shares_repository_with(&here)).then_some(here)
}

pub(super) fn root(shell: &Shell) -> Option<String> {
    Some(in_bash(checkout(shell)?.root().to_string_lossy()).into_owned())
}

/// What it prints, cut at each `separator`. None if it cannot be asked, or fails.
pub(super) fn ask(shell: &mut Shell, arguments: &[&str], paths: &[String], separator: char) -> Option<Vec<String>> {
    shell.git.questions += 1;
    shell.files.has_met_hole |= !paths.iter().all(|path| is_known(path));
    let mut command = checkout(shell).filter(|_| shell.git.questions <= MAX_QUESTIONS)?.git();
    command.args(["-c", "core.quotePath=false"]).env("LC_ALL", "C");
    command
        .args(arguments)
        .args(paths.first().map(|_| "--"))
        .args(paths)
        .current_dir(shell.files.native(&shell.scope.folder)?);
    let mut child = command.stderr(Stdio::null()).spawn().ok()?;
    let (mut pipe, (sender, output)) = (child.stdout.take()?.take(MAX_OUTPUT_BYTES), mpsc::channel());
    let reader = thread::Builder::new().spawn(move || {
        let mut bytes = Vec::new();
        sender.send(pipe.read_to_end(&mut bytes).map(|_| bytes))
    });
    let bytes = reader.ok().and_then(|_| output.recv_timeout(PATIENCE).ok()?.ok());
    if bytes.is_none() {
        child.kill().ok()?;
    }
    let text =
        String::from_utf8_lossy(&bytes.filter(|_| child.wait().is_ok_and(|status| status.success()))?).into_owned();
    Some(text.split_terminator(separator).map(str::to_owned).collect())
}

/// Files as paths from the current folder.
pub(crate) fn listed(shell: &mut Shell, options: &[&str], paths: &[String]) -> Option<Vec<String>> {
    ask(shell, &[&["ls-files", "-z"], options].concat(), paths, '\0')
}

/// For a question whose answer is paths from the root.
pub(super) fn ask_paths(shell: &mut Shell, arguments: &[&str], paths: &[String]) -> Option<Vec<String>> {
    let root = root(shell)?;
    Some(ask(shell, arguments, paths, '\0')?.iter().map(|path| format!("{root}/{path}")).collect())
}

/// As they would be after the command's steps so far.
pub(super) fn changes(shell: &mut Shell, paths: &[String], with_untracked: bool) -> Option<Vec<Change>> {
    let (mut steps, here) = (shell.git.steps.clone(), root(shell));
    steps.retain(|(_, folder, _)| shell.in_folder(folder, |shell| root(shell)) == here);
    let mut changes = status(shell, paths, with_untracked || !steps.is_empty())?;
    for (step, folder, paths) in steps {
        let named =
            if paths.is_empty() { None } else { Some(shell.in_folder(&folder, |shell| status(shell, &paths, true))?) };
        let named: Option<BTreeSet<_>> = named.map(|named| named.into_iter().map(|change| change.path).collect());
        changes
            .iter_mut()
            .filter(|change| named.as_ref().is_none_or(|named| named.contains(&change.path)))
            .for_each(|change| change.take(step));
    }
    changes.retain(|change| with_untracked || !change.is_untracked);
    Some(changes)
}

fn status(shell: &mut Shell, paths: &[String], with_untracked: bool) -> Option<Vec<Change>> {
    let (root, untracked) = (root(shell)?, if with_untracked { "-uall" } else { "-uno" });
    let lines = ask(
        shell,
        &["status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=all", untracked],
        paths,
        '\0',
    )?;
    let change = |line: &String| {
        let [index, tree, ..] = *line.as_bytes() else { return None };
        let differs = |code| !b" ?".contains(&code);
        let path = format!("{root}/{}", line.get(3..)?);
        Some(Change {
            path,
            is_staged: differs(index),
            is_unstaged: differs(tree),
            is_untracked: index == b'?',
            is_committed: false,
            is_new: b"?A".contains(&index),
        })
    };
    lines.iter().map(change).collect()
}

/// The commit that a revision names, as `checkout` would guess it.
pub(super) fn commit(shell: &mut Shell, revision: &str) -> Option<String> {
    let revision = if revision == "-" { "@{-1}" } else { revision };
    let find = |shell: &mut Shell, name: &str| {
        ask(shell, &["rev-parse", "--verify", "-q", "--end-of-options", &format!("{name}^{{commit}}")], &[], '\n')?
            .pop()
    };
    if shell.git.has_moved_names && !revision.starts_with("HEAD") {
        shell.git.rests_on_moved_name |=
            shell.git.has_moved_branches || find(shell, &format!("refs/heads/{revision}")).is_none();
    }
    find(shell, revision).or_else(|| find(shell, &format!("origin/{revision}")))
}

/// The files that differ between two commits.
pub(super) fn between(shell: &mut Shell, from: &str, to: &str, paths: &[String]) -> Option<Vec<String>> {
    if from == to {
        return Some(Vec::new());
    }
    ask_paths(
        shell,
        &["diff-tree", "-r", "-z", "--name-only", "--no-renames", "--ignore-submodules=all", from, to],
        paths,
    )
}
