//! What git prints, where a write may depend on it.

use super::changed;
use super::query::{self, Change, ask, commit, listed};
use crate::files::Node;
use crate::interpreter::{Shell, Status};
use crate::programs::effects::DONE;
use crate::programs::text::print_lines;
use crate::programs::{Call, archives, search};
use crate::syntax::ZERO;

fn may_ask(shell: &mut Shell, call: &Call, followed: &str) -> bool {
    call.options.has_only(followed) && !shell.git.has_moved && shell.git.steps.is_empty() && shell.is_thorough()
}

fn line_end(call: &Call) -> char {
    if call.options.has("-z") { ZERO } else { '\n' }
}

pub(crate) fn files(shell: &mut Shell, call: &Call) -> Status {
    const FOLLOWED: &str = "-z -m -o -c -d --modified --others --cached --deleted --exclude-standard";
    let options: Vec<_> = FOLLOWED.split(' ').filter(|option| call.options.has(option)).collect();
    let files = may_ask(shell, call, FOLLOWED).then(|| listed(shell, &options, &call.options.operands)).flatten();
    print_lines(shell, files, line_end(call))
}

pub(crate) fn changes(shell: &mut Shell, call: &Call) -> Status {
    let operands = call.options.operands.strip_prefix(&["HEAD".to_owned()]).unwrap_or(&call.options.operands);
    let is_wanted = match (call.options.has("--cached --staged"), operands.len() < call.options.operands.len()) {
        (true, _) => |change: &Change| change.is_staged,
        (_, true) => Change::is_dirty,
        _ => |change: &Change| change.is_unstaged,
    };
    let are_paths = call.options.after_dashes == Some(operands.len())
        || operands.iter().all(|name| shell.look(name, false) != Some(Node::Absent));
    let is_followed =
        are_paths && may_ask(shell, call, "--name-only --quiet -z --cached --staged -R --binary --no-color");
    let found = is_followed.then(|| changed(shell, operands, false, is_wanted)).flatten().zip(query::root(shell));
    if call.options.has("--quiet") {
        return found.map(|(paths, _)| paths.is_empty());
    }
    let from_root: Option<Vec<String>> =
        found.map(|(paths, root)| paths.iter().map(|path| path[root.len() + 1..].to_owned()).collect());
    if call.options.has("--name-only") {
        return print_lines(shell, from_root, line_end(call));
    }
    // Of a patch, only the headers are known.
    from_root.iter().flatten().for_each(|path| shell.print(&format!("diff --git a/{path} b/{path}\n")));
    shell.prints_something().or(DONE)
}

pub(crate) fn archive(shell: &mut Shell, call: &Call) -> Status {
    let (revision, paths) = call.options.operands.split_first()?;
    let target = may_ask(shell, call, "-o --output --format --prefix").then(|| commit(shell, revision)).flatten();
    let target = target.filter(|_| !shell.git.rests_on_moved_name);
    let files = target.and_then(|target| ask(shell, &["ls-tree", "-r", "-z", "--name-only", &target], paths, '\0'));
    let prefix = call.options.value("--prefix").unwrap_or_default();
    let text = archives::listing(files.map(|files| files.iter().map(|file| format!("{prefix}{file}")).collect()));
    match call.options.value("-o --output") {
        Some(archive) => shell.files.write(&shell.path(archive), &text),
        None => shell.print(&text),
    }
    DONE
}

pub(crate) fn root(shell: &mut Shell, call: &Call) -> Status {
    let root = query::root(shell).filter(|_| call.arguments == ["--show-toplevel"]);
    print_lines(shell, root.map(|root| vec![root]), '\n')
}

pub(crate) fn matches(shell: &mut Shell, call: &Call) -> Status {
    search::search(shell, call, |shell, paths| listed(shell, &[], paths).filter(|files| !files.is_empty()))
}
