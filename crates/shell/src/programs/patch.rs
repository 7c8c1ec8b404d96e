//! The files that a patch changes.

use super::Call;
use super::effects::DONE;
use crate::files::Node;
use crate::interpreter::{Shell, Status};
use crate::syntax::decode_escapes;
use crate::{HOLE, Manner, is_known};

/// The format of the `apply_patch` tool.
pub(crate) fn apply_envelope(shell: &mut Shell, patch: &str) {
    let mut updated: Option<&str> = None;
    for line in patch.lines() {
        // In the hunks of an update, an indented header is context.
        let header = if updated.is_some() { line.trim_end() } else { line.trim() };
        let Some((verb, name)) = header.strip_prefix("*** ").and_then(|header| header.split_once(": ")) else {
            continue;
        };
        match (verb, name.trim()) {
            ("Add File", name) => replace(shell, name),
            ("Update File", name) => shell.write(name),
            ("Delete File", name) => shell.files.remove(&shell.path(name), false),
            ("Move to", name) => {
                updated.inspect(|old| shell.files.remove(&shell.path(old), false));
                replace(shell, name);
            }
            _ => continue,
        }
        updated = ["Update File", "Move to"].contains(&verb).then_some(name.trim());
    }
}

fn replace(shell: &mut Shell, name: &str) {
    let path = shell.path(name);
    shell.files.in_manner(Manner::Replace, |files| files.write(&path, HOLE));
}

pub(super) fn envelope(shell: &mut Shell, call: &Call) -> Status {
    let patch = call.arguments.first().cloned().unwrap_or_else(|| shell.read("-"));
    apply_envelope(shell, &patch);
    if is_known(&patch) { DONE } else { unread(shell) }
}

fn unread(shell: &mut Shell) -> Status {
    shell.files.has_met_hole = true;
    shell.give_up("its patch could not be read")
}

/// `patch`, `git apply` and `git am`.
pub(super) fn patch(shell: &mut Shell, call: &Call) -> Status {
    let (options, is_git) = (&call.options, call.name != "patch");
    if options.has("-o --output") {
        return DONE;
    } else if let Some(name) = options.operands.first().filter(|_| !is_git) {
        write(shell, call, name);
        return DONE;
    }
    let mut sources: Vec<_> =
        options.operands.iter().map(String::as_str).chain(options.values("-i --input").filter(|_| !is_git)).collect();
    sources.extend(sources.is_empty().then_some("-"));
    let text: String = sources.into_iter().map(|source| shell.read(source)).collect();
    let changes = changes(&text);
    if changes.is_empty() || options.has("--exclude --include") {
        return unread(shell);
    }
    let strip = options.value("-p --strip").and_then(|count| count.parse().ok()).or(is_git.then_some(1));
    // Git's own headers are from the repository's root.
    let root = shell.repository.as_ref().filter(|_| is_git && text.contains("diff --git "));
    let base = root.map_or(".".into(), |root| root.display().to_string());
    let folder = std::path::Path::new(&base).join(options.value("-d --directory").unwrap_or(""));
    let place = |name: &String| {
        let kept = name.splitn(strip.map_or(usize::MAX, |count: usize| count.saturating_add(1)), '/').last();
        (name != "/dev/null").then(|| folder.join(kept.unwrap_or_default()).display().to_string())
    };
    for (old, new) in changes.iter().map(|(old, new)| (place(old), place(new))) {
        let (old, new) = if options.has("-R --reverse") { (new, old) } else { (old, new) };
        let is_there = |shell: &Shell, name: &str| shell.look(name, true) != Some(Node::Absent);
        match (old, new) {
            (Some(old), None) => shell.files.remove(&shell.path(&old), false),
            (Some(old), Some(new)) if !is_there(shell, &new) && is_there(shell, &old) && !is_git => {
                write(shell, call, &old)
            }
            (_, new) => new.iter().for_each(|new| write(shell, call, new)),
        }
    }
    if is_known(&text) { DONE } else { unread(shell) }
}

fn write(shell: &mut Shell, call: &Call, name: &str) {
    shell.write(name);
    if call.options.has("-b --backup") {
        shell.write(&format!("{name}{}", call.options.value("-z").unwrap_or(".orig")));
    }
}

/// The old and new name of each file in a unified diff. A rename is a removal and an addition.
fn changes(text: &str) -> Vec<(String, String)> {
    let name = |text: &str| {
        let text = text.split('\t').next().unwrap_or_default().trim_end();
        text.strip_prefix('"').map_or(text.to_owned(), |quoted| {
            let bytes: Option<Vec<u8>> =
                decode_escapes(quoted.trim_end_matches('"')).chars().map(|c| c.try_into().ok()).collect();
            bytes.and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or(HOLE.to_owned())
        })
    };
    let (lines, nothing): (Vec<_>, _) = (text.lines().collect(), || "/dev/null".to_owned());
    let mut changes = Vec::new();
    for (at, line) in lines.iter().enumerate() {
        let following = |offset: usize, start| lines.get(at + offset).and_then(|line| line.strip_prefix(start));
        if let (Some(old), Some(new), Some(_)) = (following(0, "--- "), following(1, "+++ "), following(2, "@@")) {
            changes.push((name(old), name(new)));
        } else if let Some((old, new)) = following(0, "rename from ").zip(following(1, "rename to ")) {
            changes.extend([(format!("a/{}", name(old)), nothing()), (nothing(), format!("b/{}", name(new)))]);
        } else if let Some((old, new)) = line.strip_prefix("diff --git ").and_then(|names| names.split_once(" b/")) {
            // A change of mode, an empty file and a binary one have no hunks.
            let is_deleted = following(1, "deleted file").is_some();
            changes.push((name(old), if is_deleted { nothing() } else { format!("b/{}", name(new)) }));
        }
    }
    changes
}
