//! `git stash`. All of a repository's worktrees share one list of stashes.

use super::query::{Change, ask, ask_paths, listed};
use super::{act, changed, move_head};
use crate::interpreter::{Shell, Status};
use crate::programs::Call;
use crate::{GitAct, Manner};

pub(in crate::programs) fn pushes(shell: &mut Shell, call: &Call) -> Status {
    let options = &call.options;
    let has_message = call.arguments.first().is_some_and(|verb| verb == "save");
    let paths = if has_message { &[] } else { &options.operands[..] };
    let is_wanted = match options.has("-S --staged") {
        true => |change: &Change| change.is_staged,
        false => |change: &Change| change.is_dirty() || change.is_untracked,
    };
    let found = changed(shell, paths, options.has("-u --include-untracked -a --all"), is_wanted);
    // With nothing to stash it pushes nothing, and a later pop takes whatever is on top.
    let is_empty =
        found.as_ref().is_some_and(Vec::is_empty) && shell.files.change_count == 0 && !shell.files.is_unsure();
    shell.git.pushed_stashes += usize::from(!is_empty);
    if options.has("-a --all") {
        let ignored = listed(shell, &["--others", "--ignored", "--exclude-standard", "--directory"], paths);
        let ignored: Vec<_> = ignored.iter().flatten().map(|name| shell.path(name)).collect();
        // The gate's state would come back at once, and then stand in the way of the pop.
        shell.files.in_manner(Manner::Remove, |files| ignored.iter().for_each(|path| files.remove(path, true)));
    }
    paths.iter().for_each(|name| shell.files.single_out(&shell.path(name)));
    act(shell, GitAct::Stash);
    move_head(shell, call, found.filter(|_| !options.has("-p --patch")))
}

/// Notes the stash that the command takes, and returns it unless the command has pushed it itself.
fn take(shell: &mut Shell, name: Option<&String>, is_removed: bool) -> Option<String> {
    let name = name.map_or("0", String::as_str);
    let place = name.strip_prefix("stash@{").and_then(|rest| rest.strip_suffix('}')).unwrap_or(name).parse::<usize>();
    let name = match place.map(|place| place.checked_sub(shell.git.pushed_stashes)) {
        Ok(Some(place)) => format!("stash@{{{place}}}"),
        Ok(None) => {
            shell.git.pushed_stashes -= usize::from(is_removed);
            return None;
        }
        Err(_) => name.to_owned(),
    };
    let commits = ask(shell, &["rev-parse", "--verify", "-q", "--end-of-options", &name], &[], '\n')?;
    act(shell, GitAct::TakeStashes(commits.clone()));
    commits.into_iter().next()
}

pub(in crate::programs) fn applies(shell: &mut Shell, call: &Call) -> Status {
    let verb = call.arguments.first().map_or("", String::as_str);
    let stash = take(shell, call.options.operands.get(usize::from(verb == "branch")), verb != "apply");
    act(shell, GitAct::Unstash);
    if verb == "branch" {
        act(shell, GitAct::SwitchBranch);
        return move_head(shell, call, None);
    }
    let question = ["stash", "show", "-z", "--name-only", "--no-renames", "--no-ext-diff", "--include-untracked"];
    let found = stash.and_then(|stash| ask_paths(shell, &[&question[..], &[&stash]].concat(), &[]));
    move_head(shell, call, found)
}

pub(in crate::programs) fn drops(shell: &mut Shell, call: &Call) -> Status {
    let is_applied = shell.files.footprint.git.iter().any(|(_, act)| *act == GitAct::Unstash);
    if shell.git.pushed_stashes > 0 && !is_applied {
        act(shell, GitAct::DropOwnStash);
    }
    if call.arguments.first().is_some_and(|verb| verb == "clear") {
        let all = ask(shell, &["stash", "list", "--format=%H"], &[], '\n');
        act(shell, GitAct::TakeStashes(all.unwrap_or_default()));
    } else {
        take(shell, call.options.operands.first(), true);
    }
    shell.prints_something()
}
