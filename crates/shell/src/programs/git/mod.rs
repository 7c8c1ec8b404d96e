//! Git. A command over the whole tree is judged by the files that it would really change.

pub(super) mod printing;
mod query;
pub(super) mod stash;

use self::query::{Change, Step, ask, ask_paths, between, changes, checkout, commit};
pub(crate) use self::query::{GitState, listed};
use super::Call;
use super::effects::{DONE, unknown};
use crate::files::Node;
use crate::interpreter::{Shell, Status};
use crate::{GitAct, Manner};

/// Git takes any start of a long option that fits only one. These are the ones that change what a command writes.
const LONG_OPTIONS: [(&str, &str); 7] = [
    ("restore", "--staged --worktree --source --patch"),
    ("reset", "--hard --soft --mixed --merge --keep"),
    ("checkout", "--force --orphan --patch"),
    ("clean", "--force --dry-run --exclude"),
    ("stash", "--include-untracked --all --staged --patch"),
    ("add", "--all --update --dry-run"),
    ("rm", "--cached --dry-run"),
];

fn spelled_out(subcommand: &str, arguments: &[String]) -> Vec<String> {
    let known = LONG_OPTIONS.iter().find(|(name, _)| *name == subcommand).map_or("", |(_, options)| options);
    let options = arguments.iter().take_while(|argument| *argument != "--").count();
    let spell_out = |(place, argument): (usize, &String)| {
        let (start, value) = argument.split_at(argument.find('=').unwrap_or(argument.len()));
        let mut fitting =
            known.split(' ').filter(|option| place < options && start.len() > 2 && option.starts_with(start));
        fitting
            .next()
            .filter(|_| fitting.next().is_none())
            .map_or(argument.clone(), |option| format!("{option}{value}"))
    };
    arguments.iter().enumerate().map(spell_out).collect()
}

fn act(shell: &mut Shell, act: GitAct) {
    let root = checkout(shell).map(|checkout| checkout.root().to_owned());
    shell.files.footprint.git.extend(root.map(|root| (root, act)));
}

fn note_staged(shell: &mut Shell, paths: Option<Vec<String>>) {
    let paths = paths.iter().flatten().filter_map(|path| shell.files.native(path).map(Into::into)).collect();
    act(shell, GitAct::Stage(paths));
}

/// The table has each subcommand as a program named `git-...`.
pub(super) fn git(shell: &mut Shell, call: &Call) -> Status {
    let Some((subcommand, arguments)) = call.options.operands.split_first() else { return shell.prints_something() };
    let folder =
        call.options.values("-C").fold(std::path::PathBuf::from(&shell.scope.folder), |folder, next| folder.join(next));
    let folder = if call.options.has("--git-dir --work-tree") { crate::HOLE.into() } else { folder.to_string_lossy() };
    shell.in_folder(&folder, |shell| {
        super::run(shell, &format!("git-{subcommand}"), &spelled_out(subcommand, arguments))
    })
}

/// Writes the files that were found. If none could be, the plain files among `named` still count.
fn rewrite(shell: &mut Shell, call: &Call, found: Option<Vec<String>>, named: &[String]) -> Status {
    let is_plain = |name: &&String| !name.contains(['*', '?', ':']);
    act(shell, GitAct::Rewrite);
    // Whatever else has happened, uncommitted changes that are there now are still there to be thrown away.
    let is_discarding = matches!(shell.files.manner, Manner::Revert | Manner::Stash);
    let is_exact = !shell.git.has_moved && !shell.git.rests_on_moved_name;
    named.iter().filter(is_plain).for_each(|name| shell.files.single_out(&shell.path(name)));
    match found.filter(|_| !shell.git.has_moved || is_discarding) {
        Some(paths) => {
            paths.iter().for_each(|path| shell.write(path));
            if is_exact { DONE } else { unknown(shell, call) }
        }
        None => {
            named.iter().filter(is_plain).for_each(|name| shell.write(name));
            unknown(shell, call)
        }
    }
}

fn changed(
    shell: &mut Shell,
    paths: &[String],
    with_untracked: bool,
    is_wanted: fn(&Change) -> bool,
) -> Option<Vec<String>> {
    Some(changes(shell, paths, with_untracked)?.into_iter().filter(is_wanted).map(|change| change.path).collect())
}

/// The files that differ between the current commit and a revision.
fn committed_apart(shell: &mut Shell, revision: &str, paths: &[String]) -> Option<Vec<String>> {
    let is_relative = revision.starts_with(['H', '@']);
    match (revision, shell.git.commit_count()) {
        ("HEAD", _) => Some(Vec::new()),
        (_, 0) => commit(shell, revision).and_then(|target| between(shell, "HEAD", &target, paths)),
        ("HEAD~1" | "HEAD~" | "HEAD^", 1) => changed(shell, paths, false, |change| change.is_committed),
        _ if is_relative => None,
        _ => {
            let target = commit(shell, revision)?;
            Some(
                [between(shell, "HEAD", &target, paths)?, changed(shell, paths, false, |change| change.is_committed)?]
                    .concat(),
            )
        }
    }
}

/// The files that differ from a revision, or without one from the index.
fn differing(shell: &mut Shell, revision: Option<&str>, paths: &[String]) -> Option<Vec<String>> {
    let Some(revision) = revision else { return changed(shell, paths, false, |change| change.is_unstaged) };
    Some([committed_apart(shell, revision, paths)?, changed(shell, paths, false, Change::is_dirty)?].concat())
}

fn note(shell: &mut Shell, step: Step, paths: &[String]) -> Status {
    shell.git.steps.push((step, shell.scope.folder.clone(), paths.to_vec()));
    DONE
}

pub(super) fn stages(shell: &mut Shell, call: &Call) -> Status {
    shell.git.has_moved |= call.options.has("-p --patch -N --intent-to-add");
    if call.options.operands.is_empty() && !call.options.has("-A --all -u --update") {
        return DONE;
    }
    let (paths, with_untracked) = (&call.options.operands, !call.options.has("-u --update"));
    let staged = changed(shell, paths, with_untracked, |change| change.is_unstaged || change.is_untracked);
    note_staged(shell, staged);
    note(shell, Step::Stage { with_untracked }, paths)
}

pub(super) fn untracks(shell: &mut Shell, _: &Call) -> Status {
    shell.git.has_moved = true;
    DONE
}

pub(super) fn moves_names(shell: &mut Shell, call: &Call) -> Status {
    let has_refspec = call.name == "git-fetch" && call.options.operands.iter().any(|operand| operand.contains(':'));
    shell.git.has_moved_branches |= call.name == "git-branch" || has_refspec;
    shell.git.has_moved_names = true;
    shell.prints_something()
}

pub(super) fn pushes(shell: &mut Shell, call: &Call) -> Status {
    let refspecs = call.options.operands.get(1..).unwrap_or_default();
    let mut sources: Vec<_> =
        refspecs.iter().filter_map(|refspec| refspec.trim_start_matches('+').split(':').next()).collect();
    sources.extend((refspecs.is_empty() && !call.options.has("--tags")).then_some("HEAD"));
    // A refspec with no source deletes a branch.
    sources.retain(|source| !source.is_empty() && !call.options.has("-d --delete -n --dry-run"));
    if let Some(root) = checkout(shell).map(|checkout| checkout.root().to_owned()) {
        shell.files.footprint.pushes.extend(sources.into_iter().map(|source| (root.clone(), source.to_owned())));
    }
    moves_names(shell, call)
}

/// Only a file that it is given counts. The repository's own config is no part of the tree.
pub(super) fn configures(shell: &mut Shell, call: &Call) -> Status {
    let (options, verb) = (&call.options, call.options.operands.first().map_or("", |verb| verb));
    let only_reads = options.has("--get --get-all --get-regexp --get-urlmatch") || ["get", "list"].contains(&verb);
    let changes = options.operands.len() > 1 || options.has("--unset --unset-all --remove-section -e --edit");
    options.value("-f --file").filter(|_| changes && !only_reads).inspect(|file| shell.write(file));
    shell.prints_something()
}

pub(super) fn commits(shell: &mut Shell, call: &Call) -> Status {
    let paths = &call.options.operands;
    let with_unstaged = call.options.has("-a --all") || !paths.is_empty();
    let committed =
        changed(shell, paths, false, if with_unstaged { Change::is_dirty } else { |change| change.is_staged });
    note_staged(shell, committed);
    note(shell, Step::Commit { with_unstaged }, paths);
    shell.git.has_moved |= call.options.has("--amend");
    shell.files.footprint.makes_commit = true;
    shell.prints_something()
}

pub(super) fn removes(shell: &mut Shell, call: &Call) -> Status {
    // With no path it does nothing, where our question would list everything.
    call.options.operands.first()?;
    match listed(shell, &[], &call.options.operands).filter(|tracked| !tracked.is_empty()) {
        Some(tracked) => tracked.iter().for_each(|name| shell.files.remove(&shell.path(name), true)),
        None => call
            .options
            .operands
            .iter()
            .for_each(|name| shell.files.remove(&shell.path(name), call.options.has("--ignore-unmatch"))),
    }
    DONE
}

pub(super) fn cleans(shell: &mut Shell, call: &Call) -> Status {
    act(shell, GitAct::Rewrite);
    let mut arguments = vec!["clean", "-n"];
    arguments.extend(["-d", "-x", "-X"].into_iter().filter(|option| call.options.has(option)));
    arguments.extend(call.options.values("-e --exclude").flat_map(|pattern| ["-e", pattern]));
    // With `-f` twice, it also removes the repositories and worktrees inside this one.
    arguments.extend(call.options.are_repeated("-f --force").then_some("-ff"));
    let lines = ask(shell, &arguments, &call.options.operands, '\n').filter(|_| !shell.git.has_moved);
    let is_added = |change: &Change| change.is_new && !change.is_untracked;
    let added = if shell.git.steps.is_empty() { Some(Vec::new()) } else { changed(shell, &[], false, is_added) };
    let Some((lines, added)) = lines.filter(|lines| !lines.iter().any(|line| line.ends_with('"'))).zip(added) else {
        return unknown(shell, call);
    };
    call.options.operands.iter().for_each(|name| shell.files.single_out(&shell.path(name)));
    for name in lines.iter().filter_map(|line| line.strip_prefix("Would remove ")) {
        let path = shell.files.resolve(&shell.path(name), false).unwrap_or_default();
        match added.iter().find(|added| shell.files.native(added).is_some_and(|added| added.starts_with(&path))) {
            Some(_) if name.ends_with('/') => _ = unknown(shell, call),
            Some(_) => {}
            None => shell.files.remove(&shell.path(name), true),
        }
    }
    DONE
}

pub(super) fn checks_out(shell: &mut Shell, call: &Call) -> Status {
    let (options, operands) = (&call.options, &call.options.operands[..]);
    let names_revision = match (options.after_dashes, operands.first()) {
        (Some(paths), _) => operands.len() > paths,
        (None, Some(first)) => {
            call.name == "git-switch"
                || shell.look(first, false).is_none_or(|node| node == Node::Absent) && commit(shell, first).is_some()
        }
        (None, None) => false,
    };
    let (revision, paths) = operands.split_at(usize::from(names_revision));
    let revision = revision.first().map(String::as_str);
    if !paths.is_empty() {
        let mut found = differing(shell, revision, paths);
        // A name that is neither a file nor a revision yet may be a branch that is fetched first.
        if options.after_dashes.is_none()
            && shell.look(&paths[0], false) == Some(Node::Absent)
            && found == Some(Vec::new())
        {
            return unknown(shell, call);
        }
        found.take_if(|_| options.has("-p --patch"));
        return restore(shell, call, revision, found, paths);
    }
    let is_forced = options.has("-f --force --discard-changes");
    let stays =
        |revision| revision == "HEAD" || checkout(shell).and_then(|here| here.branch()).as_deref() == Some(revision);
    if options.has("-b -B -c -C --orphan --create --detach") || !revision.is_none_or(stays) {
        act(shell, GitAct::SwitchBranch);
    }
    shell.files.manner = if is_forced { Manner::Revert } else { Manner::Switch };
    let found = match revision {
        _ if call.name == "git-switch" && options.has("--orphan") => {
            ask_paths(shell, &["ls-files", "-z", "--full-name", ":/"], &[])
        }
        _ if is_forced => differing(shell, revision.or(Some("HEAD")), &[]),
        // Going back to where the command was before is a move that git does not know of yet.
        Some("-") if shell.git.has_branched => changed(shell, &[], false, |change| change.is_committed),
        Some(revision) => committed_apart(shell, revision, &[]),
        None => {
            shell.git.has_branched = true;
            return DONE;
        }
    };
    move_head(shell, call, found)
}

fn move_head(shell: &mut Shell, call: &Call, found: Option<Vec<String>>) -> Status {
    let status = rewrite(shell, call, found, &[]);
    shell.git.has_moved = true;
    status
}

pub(super) fn restores(shell: &mut Shell, call: &Call) -> Status {
    let (options, is_staged) = (&call.options, call.options.has("-S --staged"));
    if options.operands.is_empty() {
        return if options.has_only("-S --staged") { Some(false) } else { unknown(shell, call) };
    }
    if is_staged && !options.has("-W --worktree") {
        return note(shell, Step::Unstage, &options.operands);
    }
    let revision = options.value("-s --source").or(is_staged.then_some("HEAD"));
    let found = differing(shell, revision, &options.operands);
    restore(shell, call, revision, found, &options.operands)
}

/// Taking files from another commit is a choice of their content, which a mere revert is not.
fn restore(
    shell: &mut Shell,
    call: &Call,
    revision: Option<&str>,
    found: Option<Vec<String>>,
    named: &[String],
) -> Status {
    if revision.is_some_and(|revision| revision != "HEAD") {
        found.iter().flatten().for_each(|path| shell.files.single_out(path));
    }
    rewrite(shell, call, found, named)
}

/// Without `--force`, git refuses a worktree that has uncommitted changes.
pub(super) fn removes_worktree(shell: &mut Shell, call: &Call) -> Status {
    let name = call.options.operands.first()?;
    let by_its_end = || checkout(shell)?.other_worktrees().into_iter().find(|other| other.root().ends_with(name));
    let path = match by_its_end().filter(|_| !shell.files.is_folder(&shell.path(name))) {
        Some(worktree) => shell.path(&worktree.root().to_string_lossy()),
        None => shell.path(name),
    };
    if matches!(shell.files.look(&format!("{path}/.git"), false), Some(Node::File(_)) | None) {
        shell.files.manner = if call.options.has("-f --force") { Manner::Remove } else { Manner::Switch };
        shell.files.remove(&path, true);
    }
    DONE
}

pub(super) fn resets(shell: &mut Shell, call: &Call) -> Status {
    let revision = call.options.operands.first().map_or("HEAD", |revision| revision);
    if call.options.has("--hard") {
        let found = differing(shell, Some(revision), &[]);
        let status = rewrite(shell, call, found, &[]);
        shell.git.has_moved |= revision != "HEAD";
        return status;
    } else if call.options.has("--merge --keep") {
        return move_head(shell, call, None);
    }
    let paths = call.options.operands.strip_prefix(&["HEAD".to_owned()]).unwrap_or(&call.options.operands);
    shell.git.has_moved |= revision != "HEAD" && shell.look(revision, false) == Some(Node::Absent);
    if call.options.has("--soft") { DONE } else { note(shell, Step::Unstage, paths) }
}

/// What comes in from one other commit. A rebase also rewrites the branch's own files, to the same text.
pub(super) fn merges(shell: &mut Shell, call: &Call) -> Status {
    let incoming = |shell: &mut Shell| {
        let ([revision], false) = (&call.options.operands[..], call.options.has("--onto -s --strategy")) else {
            return None;
        };
        if revision == "HEAD" && call.name == "git-revert" {
            return committed_apart(shell, "HEAD^", &[]);
        }
        let theirs =
            commit(shell, revision).filter(|_| shell.git.commit_count() == 0 || !revision.starts_with(['H', '@']))?;
        let base = match call.name {
            "git-merge" | "git-rebase" => ask(shell, &["merge-base", "HEAD", &theirs], &[], '\n')?.pop()?,
            _ => format!("{theirs}^"),
        };
        between(shell, &base, &theirs, &[])
    };
    let found = incoming(shell);
    if call.name == "git-rebase" {
        unknown(shell, call);
    }
    move_head(shell, call, found)
}
