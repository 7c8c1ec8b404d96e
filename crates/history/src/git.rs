//! Our questions to git. None of them writes to the index, a ref or the stash.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::io::{self, Write};
use std::process::{Command, Stdio};
use std::thread;

use firsthand_sys::paths::{self, from_bytes};
use firsthand_workspace::Checkout;

use crate::reach::Listed;
use crate::{History, Name, Version};

/// A command line has room for this many paths on every system.
const MAX_PATHS: usize = 100;
const MAX_SUBMODULE_DEPTH: usize = 8;

fn output(git: &mut Command) -> io::Result<Vec<u8>> {
    let output = git.output()?;
    let complaint = || String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or("it failed").to_owned();
    if output.status.success() { Ok(output.stdout) } else { Err(io::Error::other(format!("git: {}", complaint()))) }
}

fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|record| !record.is_empty())
}

fn fields(record: &[u8], count: usize) -> Vec<&[u8]> {
    record.splitn(count, |&byte| byte == b' ').collect()
}

/// The records that a command prints about these paths.
fn about(checkout: &Checkout, arguments: &[&str], names: &[&Name]) -> Vec<u8> {
    let ask = |names: &[&Name]| {
        let files = names.iter().map(|name| from_bytes(name.bytes()).into_owned());
        output(checkout.git().arg("--literal-pathspecs").args(arguments).arg("--").args(files)).unwrap_or_default()
    };
    names.chunks(MAX_PATHS).flat_map(ask).collect()
}

/// What `git status` says of a checkout and its submodules.
#[derive(Default)]
pub(crate) struct Status {
    pub(crate) files: BTreeMap<Name, Listed>,
    /// The untracked folders that are repositories of their own, which git does not look into.
    pub(crate) repositories: Vec<Name>,
    /// The files and folders that an ignore rule matches. Git is asked for them only if this is Some.
    pub(crate) ignored: Option<Vec<Name>>,
}

/// Adds to `found`, and returns the commit of `HEAD`. `prefix` leads to a submodule.
pub(crate) fn status(
    checkout: &Checkout,
    prefix: &[u8],
    depth: usize,
    found: &mut Status,
) -> io::Result<Option<String>> {
    // Where the home folder is a repository of dotfiles, all else that the user has is untracked.
    let is_home = paths::home().is_some_and(|home| home == checkout.root());
    found.ignored.take_if(|_| is_home);
    let mut arguments = vec!["status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"];
    arguments.push(if is_home { "--untracked-files=no" } else { "--untracked-files=all" });
    arguments.extend(found.ignored.is_some().then_some("--ignored=matching"));
    let (output, mut commit) = (output(checkout.git().args(arguments))?, None);
    for record in records(&output) {
        let count = match record[0] {
            b'1' => 9,
            b'u' => 11,
            b'#' => 3,
            _ => 2,
        };
        let (path, committed, staged) = match fields(record, count)[..] {
            [b"#", b"branch.oid", id] => {
                commit = Some(String::from_utf8_lossy(id).into_owned()).filter(|id| id != "(initial)");
                continue;
            }
            [b"1", _, [b'S', _, changes @ ..], .., path] if changes != b".." && depth < MAX_SUBMODULE_DEPTH => {
                if let Some(submodule) = Checkout::at(&checkout.root().join(from_bytes(path))) {
                    status(&submodule, &[prefix, path, b"/"].concat(), depth + 1, found)?;
                }
                continue;
            }
            [b"1", state, _, mode, staged_mode, _, id, staged_id, path] => (
                path,
                Version::in_git(mode, id),
                Version::in_git(staged_mode, staged_id).filter(|_| !state.starts_with(b".")),
            ),
            // In a conflict, the second of the three sides is ours.
            [b"u", _, _, _, mode, _, _, _, id, _, path] => (path, Version::in_git(mode, id), None),
            [b"?", [folder @ .., b'/']] => {
                found.repositories.extend(Name::new(&[prefix, folder].concat()));
                continue;
            }
            [b"!", path] => {
                let name = Name::new(&[prefix, path.strip_suffix(b"/").unwrap_or(path)].concat());
                found.ignored.get_or_insert_default().extend(name);
                continue;
            }
            [b"?", path] => (path, Some(Version::Absent), None),
            _ => continue,
        };
        // A file that is removed from the index only is listed twice, first with what the commit has.
        if let Some((name, committed)) = Name::new(&[prefix, path].concat()).zip(committed) {
            found.files.entry(name).or_insert(Listed { committed, staged });
        }
    }
    Ok(commit)
}

/// Each file that differs between two commits, with its version in both. No commit stands for an empty tree.
pub(crate) fn between(
    checkout: &Checkout,
    old: Option<&str>,
    new: Option<&str>,
) -> io::Result<BTreeMap<Name, (Version, Version)>> {
    let whole = |commit| output(checkout.git().args(["ls-tree", "-r", "-z", commit])).map(|listed| in_tree(&listed));
    let (old, new) = match (old, new) {
        (Some(old), Some(new)) => (old, new),
        (None, Some(new)) => {
            return Ok(whole(new)?.into_iter().map(|(name, new)| (name, (Version::Absent, new))).collect());
        }
        (Some(old), None) => {
            return Ok(whole(old)?.into_iter().map(|(name, old)| (name, (old, Version::Absent))).collect());
        }
        (None, None) => return Ok(BTreeMap::new()),
    };
    let output = output(checkout.git().args(["diff-tree", "-r", "-z", "--no-renames", "--end-of-options", old, new]))?;
    let file = |pair: &[&[u8]]| {
        let [old_mode, new_mode, old_id, new_id, _] = fields(pair[0].strip_prefix(b":")?, 5)[..] else { return None };
        Some((Name::new(pair[1])?, (Version::in_git(old_mode, old_id)?, Version::in_git(new_mode, new_id)?)))
    };
    Ok(records(&output).collect::<Vec<_>>().chunks_exact(2).filter_map(file).collect())
}

fn in_tree(listed: &[u8]) -> BTreeMap<Name, Version> {
    let file = |record: &[u8]| {
        let (about, path) = record.split_at(record.iter().position(|&byte| byte == b'\t')?);
        let [mode, _, id] = fields(about, 3)[..] else { return None };
        Some((Name::new(&path[1..])?, Version::in_git(mode, id)?))
    };
    records(listed).filter_map(file).collect()
}

/// What `HEAD` has of these files.
pub(crate) fn committed(checkout: &Checkout, names: &[&Name]) -> BTreeMap<Name, Version> {
    in_tree(&about(checkout, &["ls-tree", "-z", "HEAD"], names))
}

/// Those of the files that have uncommitted changes.
pub(crate) fn uncommitted(checkout: &Checkout, names: &[&Name]) -> BTreeSet<Name> {
    let output = about(checkout, &["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"], names);
    records(&output).filter_map(|record| Name::new(record.get(3..)?)).collect()
}

/// Those of the files that `theirs` has changed in commits that `ours` does not have.
pub(crate) fn committed_apart(ours: &Checkout, theirs: &Checkout, names: &[&Name]) -> BTreeSet<Name> {
    let head = if theirs.is_linked() {
        format!("worktrees/{}/HEAD", theirs.worktree_name())
    } else {
        "main-worktree/HEAD".to_owned()
    };
    let output =
        about(ours, &["diff", "--name-only", "-z", "--no-renames", "--no-ext-diff", &format!("HEAD...{head}")], names);
    records(&output).filter_map(Name::new).collect()
}

/// The ignored files and folders in a folder, as paths from the root.
pub(crate) fn ignored_in(checkout: &Checkout, folder: &std::path::Path) -> io::Result<Vec<Vec<u8>>> {
    let arguments =
        ["--literal-pathspecs", "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory", "--"];
    Ok(records(&output(checkout.git().args(arguments).arg(folder))?).map(<[u8]>::to_vec).collect())
}

/// The tracked files whose changes `git status` has been told not to look for.
pub(crate) fn unwatched(checkout: &Checkout) -> io::Result<Vec<Name>> {
    let output = output(checkout.git().args(["ls-files", "-z", "-v"]))?;
    let is_unwatched = |record: &&[u8]| record[0] == b'S' || record[0].is_ascii_lowercase();
    Ok(records(&output).filter(is_unwatched).filter_map(|record| Name::new(record.get(2..)?)).collect())
}

fn answers(checkout: &Checkout, arguments: &[&str], input: &[u8]) -> Vec<u8> {
    let Ok(mut git) = checkout.git().args(arguments).stdin(Stdio::piped()).stderr(Stdio::null()).spawn() else {
        return Vec::new();
    };
    let pipe = git.stdin.take();
    thread::scope(|scope| {
        scope.spawn(|| pipe.map(|mut pipe| pipe.write_all(input)));
        git.wait_with_output().map(|output| output.stdout).unwrap_or_default()
    })
}

pub(crate) fn ignored(checkout: &Checkout, names: &[&Name]) -> BTreeSet<Name> {
    // With `./`, a name that starts with a colon is no pattern.
    let input: Vec<u8> = names.iter().flat_map(|name| [b"./", name.bytes(), b"\0"].concat()).collect();
    let output =
        if names.is_empty() { Vec::new() } else { answers(checkout, &["check-ignore", "-z", "--stdin"], &input) };
    records(&output).filter_map(|path| Name::new(path.strip_prefix(b"./")?)).collect()
}

/// Those of the ids that git has an object for.
pub(crate) fn known_objects(checkout: &Checkout, ids: &[&str]) -> BTreeSet<String> {
    let output = answers(checkout, &["cat-file", "--batch-check=%(objectname)"], (ids.join("\n") + "\n").as_bytes());
    String::from_utf8_lossy(&output).lines().filter(|line| !line.contains(' ')).map(str::to_owned).collect()
}

/// With `is_filtered`, as a checkout would write it: with its line ends, or its content from LFS.
pub(crate) fn blob(history: &History, name: &Name, id: &str, is_filtered: bool) -> Option<Vec<u8>> {
    let path = name.under(&history.root);
    let submodule = path.parent().and_then(Checkout::around).filter(|inner| inner.root().starts_with(&history.root));
    let read = |checkout: &Checkout| {
        let mut at = OsString::from("--path=");
        at.push(path.strip_prefix(checkout.root()).unwrap_or(&from_bytes(name.bytes())));
        let how = if is_filtered { vec!["--filters".into(), at] } else { vec!["blob".into()] };
        output(checkout.git().arg("cat-file").args(how).arg(id)).ok()
    };
    submodule.iter().chain(&history.checkout).find_map(read)
}

/// The commits of the repository's stashes, the newest first.
pub(crate) fn stashes(checkout: &Checkout) -> Vec<String> {
    let output = output(checkout.git().args(["stash", "list", "--format=%H"])).unwrap_or_default();
    String::from_utf8_lossy(&output).lines().map(str::to_owned).collect()
}
