//! Copies, moves and links.

use std::path::Path;

use super::Call;
use super::effects::{DONE, fill, present};
use crate::files::{Content, Files, Node};
use crate::interpreter::{Shell, Status};
use crate::wildcard::Wildcard;
use crate::{HOLE, Manner, is_known};

fn last_name(path: &str) -> &str {
    let name = path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    if name == ".." { "." } else { name }
}

/// Each source with the path that it goes to, both absolute, and the source as it was given.
fn pairs<'a>(shell: &mut Shell, call: &'a Call, needs_source: bool) -> Vec<(String, String, &'a String)> {
    let options = &call.options;
    let (target, sources) = match (options.value("-t --target-directory"), options.operands.split_last()) {
        (Some(folder), _) => (format!("{folder}/"), &options.operands[..]),
        (None, Some((_, []))) if call.name == "ln" => (".".to_owned(), &options.operands[..]),
        (None, Some((target, sources))) => (target.clone(), sources),
        (None, None) => return Vec::new(),
    };
    if sources.is_empty() && !is_known(&target) {
        shell.write(&target);
    }
    let target = shell.path(&target);
    let follows = !(call.name == "ln" && options.has("-n --no-dereference"));
    let is_folder =
        shell.files.look(&target, follows) == Some(Node::Folder) && !options.has("-T --no-target-directory");
    let is_named_inside = is_folder || sources.len() > 1 || call.name == "rsync" && target.ends_with('/');
    let sources = if needs_source { present(shell, sources) } else { sources.iter().collect() };
    let pair = |source: &'a String| {
        let path = shell.path(source);
        let is_tree = shell.files.is_folder(&path);
        let destination = match call.name {
            _ if options.has("--parents") => format!("{target}/{source}"),
            "rsync" if is_tree && source.ends_with('/') => target.clone(),
            "rsync" if is_tree => format!("{target}/{}", last_name(source)),
            _ if is_named_inside || (target.ends_with('/') && !is_tree) => format!("{target}/{}", last_name(source)),
            _ => target.clone(),
        };
        (path, destination, source)
    };
    sources.into_iter().map(pair).collect()
}

/// Puts one file in place, unless the options spare what is there. Says whether it did.
fn place(files: &mut Files, call: &Call, source: &str, destination: &str, node: Node) -> bool {
    let (options, existing) = (&call.options, files.look(destination, false).filter(|node| *node != Node::Absent));
    let times = || Some((files.metadata(source)?.modified().ok()?, files.metadata(destination)?.modified().ok()?));
    let is_spared = (call.name != "ln" && options.has("-n --no-clobber --ignore-existing"))
        || (options.has("-u --update") && times().is_some_and(|(new, old)| new <= old));
    if let Some(existing) = existing {
        if is_spared
            || files.resolve(source, true).is_some_and(|source| Some(source) == files.resolve(destination, false))
        {
            return false;
        } else if options.has("-b --backup") {
            let is_free = |name: &String| files.look(name, false) == Some(Node::Absent);
            let numbered = (1..100).map(|number| format!("{destination}.~{number}~")).find(is_free);
            let numbered = numbered.filter(|_| matches!(options.value("--backup"), Some("numbered" | "t")));
            let plain = format!("{destination}{}", options.value("-S --suffix").unwrap_or("~"));
            files.put(&numbered.unwrap_or(plain), existing, false);
        }
    }
    let node = if node == Node::Absent { Node::File(Content::Text(HOLE.to_owned())) } else { node };
    files.make_folder(&Path::new(destination).parent().unwrap_or(Path::new("/")).to_string_lossy());
    // A filter's output that takes the place of its input is an edit.
    let manner = if files.has_read(destination) && files.is_changed(source) { Manner::Edit } else { files.manner };
    files.in_manner(manner, |files| files.put(destination, node, call.name == "cp"));
    true
}

fn place_tree(files: &mut Files, call: &Call, source: &str, destination: &str, follows: bool) -> bool {
    let node = files.look(source, follows).unwrap_or(Node::Absent);
    if node != Node::Folder {
        return place(files, call, source, destination, node);
    }
    // A pattern that is too long to follow excludes nothing.
    let excluded: Vec<_> =
        call.options.values("--exclude").filter_map(|pattern| Wildcard::new(pattern.trim_matches('/'))).collect();
    files.each_below(source, destination, |files, name, node| match node {
        _ if name.split('/').chain([name]).any(|part| excluded.iter().any(|pattern| pattern.matches(part))) => {}
        Node::Folder => files.make_folder(&format!("{destination}/{name}")),
        _ => drop(place(files, call, &format!("{source}/{name}"), &format!("{destination}/{name}"), node)),
    });
    files.make_folder(destination);
    true
}

pub(super) fn copy(shell: &mut Shell, call: &Call) -> Status {
    let is_recursive = call.options.has("-r -R -a --recursive --archive");
    for (source, destination, _) in pairs(shell, call, true) {
        if is_recursive || !shell.files.is_folder(&source) {
            place_tree(&mut shell.files, call, &source, &destination, !is_recursive);
        }
        if call.name == "cp" && call.options.has("-l --link") {
            shell.files.aim(&source, true);
        }
    }
    DONE
}

pub(super) fn synchronise(shell: &mut Shell, call: &Call) -> Status {
    let (target, sources) = call.options.operands.split_last()?;
    if call.options.has("--remove-source-files") {
        sources.iter().for_each(|source| _ = fill(shell, call, source));
    }
    if target.contains(':') {
        return None;
    } else if sources.iter().any(|source| source.contains(':'))
        || call.options.has("--include -f --filter --files-from -R")
    {
        return fill(shell, call, target);
    } else if call.options.has("--delete --delete-after --delete-before") {
        fill(shell, call, target);
    }
    copy(shell, call)
}

pub(super) fn rename(shell: &mut Shell, call: &Call) -> Status {
    for (source, destination, _) in pairs(shell, call, true) {
        if place_tree(&mut shell.files, call, &source, &destination, false) {
            shell.files.remove(&source, false);
        }
    }
    DONE
}

pub(super) fn link(shell: &mut Shell, call: &Call) -> Status {
    for (source, destination, given) in pairs(shell, call, false) {
        let is_taken = shell.look(&destination, false).is_some_and(|node| node != Node::Absent);
        if is_taken && !call.options.has("-f --force -b --backup") && shell.expects_errors {
            return Some(false);
        }
        let is_symbolic = call.options.has("-s --symbolic");
        if !is_symbolic {
            // What is written to one name of a file is written to the other.
            shell.files.aim(&source, true);
        }
        let target = if is_symbolic && !call.options.has("-r --relative") { given } else { &source };
        shell.files.put(&destination, Node::Link(target.into()), false);
    }
    DONE
}
