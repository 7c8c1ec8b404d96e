//! The plain effects, which many programs share.

use super::{Call, may_write};
use crate::files::Node;
use crate::interpreter::{Shell, Status};
use crate::{HOLE, Manner, is_known};

pub(super) const DONE: Status = Some(true);

pub(super) fn reads(shell: &mut Shell, _: &Call) -> Status {
    shell.prints_something()
}

pub(super) fn unknown(shell: &mut Shell, call: &Call) -> Status {
    shell.give_up(may_write(call.name))
}

/// The operands that a program which needs its files to exist is taken to act on.
pub(super) fn present<'a>(shell: &mut Shell, names: &'a [String]) -> Vec<&'a String> {
    let is_dropped = |shell: &mut Shell, name: &String| {
        let is_dropped = (shell.expects_errors || name.contains('*')) && shell.look(name, false) == Some(Node::Absent);
        is_dropped && shell.files.aim(&shell.path(name), false).is_some()
    };
    names.iter().filter(|name| !name.is_empty() && !is_dropped(shell, name)).collect()
}

pub(super) fn writes_all(shell: &mut Shell, call: &Call) -> Status {
    call.options.operands.iter().for_each(|name| shell.write(name));
    DONE
}

/// The operand at the place that the detail gives.
pub(super) fn writes_nth(shell: &mut Shell, call: &Call) -> Status {
    let written = call.options.operands.get(call.detail.parse().unwrap_or(0));
    written.filter(|name| *name != "-").inspect(|name| shell.write(name));
    shell.prints_something()
}

pub(super) fn writes_assigned(shell: &mut Shell, call: &Call) -> Status {
    call.arguments.iter().filter_map(|argument| argument.strip_prefix(call.detail)).for_each(|name| shell.write(name));
    shell.prints_something().or(DONE)
}

pub(super) fn writes_input(shell: &mut Shell, call: &Call) -> Status {
    let input = shell.read("-");
    for name in &call.options.operands {
        let is_edit = call.options.has("-a --append") || shell.files.has_read(&shell.path(name));
        shell.files.manner = if is_edit { Manner::Edit } else { Manner::Replace };
        let is_appended = call.options.has("-a --append") && shell.look(name, true) != Some(Node::Absent);
        shell.files.write(&shell.path(name), if is_appended { HOLE } else { &input });
    }
    shell.print(&input);
    DONE
}

/// A package manager that is given packages changes the nearest manifest, and its lock file.
pub(super) fn writes_listed(shell: &mut Shell, call: &Call) -> Status {
    let is_elsewhere =
        call.options.has("--prefix -C --dir --cwd -w --workspace --filter -p --package --manifest-path --directory");
    let (manifest, lock) = call.detail.split_once(' ').unwrap_or_default();
    let folder = shell.scope.folder.clone();
    let has = |shell: &Shell, path: &str| matches!(shell.look(path, true), Some(Node::File(_)));
    let mut folders = std::path::Path::new(&folder).ancestors().map(|folder| folder.display().to_string());
    if !call.options.operands.is_empty() && !is_elsewhere {
        let nearest = folders.find(|folder| has(shell, &format!("{folder}/{manifest}"))).unwrap_or(folder.clone());
        shell.write(&format!("{nearest}/{manifest}"));
        if has(shell, &format!("{nearest}/{lock}")) {
            shell.write(&format!("{nearest}/{lock}"));
        }
    }
    unknown(shell, call)
}

pub(super) fn fill(shell: &mut Shell, call: &Call, folder: &str) -> Status {
    let cause = format!("`{}` does not name the files that it writes", call.name.replacen("git-", "git ", 1));
    shell.files.unknown(cause, Some(&shell.path(folder)));
    shell.prints_something()
}

/// It writes in the folder that the detail's option gives, or else in the current one.
pub(super) fn fills_folder(shell: &mut Shell, call: &Call) -> Status {
    fill(shell, call, call.options.value(call.detail).unwrap_or("."))
}

pub(super) fn fills_operand(shell: &mut Shell, call: &Call) -> Status {
    fill(shell, call, call.options.operands.get(call.detail.parse().unwrap_or(0)).map_or(".", |folder| folder))
}

/// It rewrites the files that it is given. Which of a folder's files it would change is not known.
pub(super) fn formats(shell: &mut Shell, call: &Call) -> Status {
    let is_verb = |name: &&String| call.name == "biome" && ["check", "format", "lint"].contains(&name.as_str());
    let names: Vec<_> = call.options.operands.iter().filter(|name| !is_verb(name)).collect();
    for name in &names {
        match shell.look(name, true) {
            _ if *name == "-" => {}
            Some(Node::Folder) => drop(fill(shell, call, name)),
            Some(Node::File(_)) => shell.write(name),
            // A pattern that it expands itself, or the value of an option that the table lacks.
            _ if name.contains(['*', '{']) || name.ends_with("...") || !name.contains('/') => {
                fill(shell, call, &format!("{}{HOLE}", name.split(['*', '{']).next().unwrap_or_default()));
            }
            _ => shell.write(name),
        }
    }
    if names.is_empty() { unknown(shell, call) } else { shell.prints_something() }
}

pub(super) fn removes(shell: &mut Shell, call: &Call) -> Status {
    let (is_forced, mut is_done) = (call.options.has("-f --force"), true);
    let names = present(shell, &call.options.operands);
    for name in &names {
        let node = shell.look(name, false);
        let is_refused = node == Some(Node::Folder) && !call.options.has("-r -R --recursive");
        is_done &= !is_refused;
        if !is_refused {
            shell.files.remove(&shell.path(name), is_forced);
        }
    }
    Some(is_done && (is_forced || names.len() == call.options.operands.len()))
}

pub(super) fn removes_folder(shell: &mut Shell, call: &Call) -> Status {
    for path in call.options.operands.iter().map(|name| shell.path(name)).collect::<Vec<_>>() {
        if shell.files.is_folder(&path) && shell.files.list(&path).is_some_and(|names| names.is_empty()) {
            shell.files.remove(&path, true);
        }
    }
    None
}

pub(super) fn makes_folder(shell: &mut Shell, call: &Call) -> Status {
    call.options.operands.iter().for_each(|name| shell.files.make_folder(&shell.path(name)));
    DONE
}

pub(super) fn makes_temporary(shell: &mut Shell, call: &Call) -> Status {
    let template = call.options.operands.first().filter(|_| !call.options.has("-t --tmpdir"));
    let folder = call.options.value("-p --tmpdir").unwrap_or(if template.is_some() { "." } else { "/tmp" });
    let name = format!("{}{}", template.map_or("tmp.XXXXXXXX", |name| name), shell.files.change_count);
    let path = shell.path(&std::path::Path::new(folder).join(name).to_string_lossy());
    match call.options.has("-d --directory") {
        true => shell.files.make_folder(&path),
        false if call.options.has("-u --dry-run") => {}
        false => shell.files.write(&path, ""),
    }
    shell.print(&format!("{path}\n"));
    DONE
}

pub(super) fn touches(shell: &mut Shell, call: &Call) -> Status {
    for name in &call.options.operands {
        if !call.options.has("-c --no-create") || shell.look(name, true) != Some(Node::Absent) {
            shell.files.touch(&shell.path(name));
        }
    }
    DONE
}

/// Touches the files that `would_change` picks, with those in folders if it is recursive.
fn change_each(shell: &mut Shell, call: &Call, names: &[String], would_change: impl Fn(Option<u32>) -> bool) -> Status {
    for name in present(shell, names) {
        let path = shell.path(name);
        let change = |files: &mut crate::files::Files, path: &str| match would_change(files.mode(path)) {
            true => files.touch(path),
            false => drop(files.aim(path, true)),
        };
        change(&mut shell.files, &path);
        if call.options.has("-R --recursive") && shell.files.is_folder(&path) {
            shell.files.each_below(&path, &path, |files, name, node| {
                let below = format!("{path}/{name}");
                if matches!(node, Node::File(_)) && would_change(files.mode(&below)) {
                    files.touch(&below);
                }
            });
        }
    }
    DONE
}

pub(super) fn changes_owner(shell: &mut Shell, call: &Call) -> Status {
    let names = call.options.operands.get(usize::from(!call.options.has("--reference"))..);
    change_each(shell, call, names.unwrap_or_default(), |_| true)
}

pub(super) fn changes_mode(shell: &mut Shell, call: &Call) -> Status {
    // A mode such as `-x` looks like an option.
    let dashed = call
        .arguments
        .iter()
        .find(|argument| argument.strip_prefix('-').is_some_and(|rest| rest.starts_with(['r', 'w', 'x'])));
    let (mode, names) = match (dashed, call.options.operands.split_first()) {
        (None, Some((mode, names))) if !call.options.has("--reference") => (mode.as_str(), names),
        _ => (dashed.map_or(HOLE, |mode| mode), &call.options.operands[..]),
    };
    if call.options.has("-R --recursive") && mode.starts_with("u+") && !mode.contains(',') {
        shell.files.manner = Manner::Tidy;
    }
    change_each(shell, call, names, |old| old.is_none_or(|old| changed_mode(old, mode) != Some(old)))
}

fn changed_mode(old: u32, change: &str) -> Option<u32> {
    let bits = |text: &str, letters: &str, values: [u32; 4]| {
        text.chars().try_fold(0, |bits, letter| Some(bits | values[letters.find(letter)?]))
    };
    let apply = |mode: u32, clause: &str| {
        let (who, what) = clause.split_at(clause.find(['+', '-', '='])?);
        let who = if who.is_empty() { 0o755 } else { bits(who, "ugoa", [0o700, 0o070, 0o007, 0o777])? };
        let named = who & bits(&what[1..], "rwxX", [0o444, 0o222, 0o111, if old & 0o111 == 0 { 0 } else { 0o111 }])?;
        Some(match &what[..1] {
            "+" => mode | named,
            "-" => mode & !named,
            _ => mode & !who | named,
        })
    };
    u32::from_str_radix(change, 8)
        .ok()
        .filter(|_| !change.starts_with('+'))
        .or_else(|| change.split(',').try_fold(old, apply))
}

/// It adds the detail to each name, or takes it off.
pub(super) fn packs(shell: &mut Shell, call: &Call) -> Status {
    let unpacks = call.name.contains("un") || call.options.has("-d --decompress");
    for name in present(shell, &call.options.operands).into_iter().filter(|name| *name != "-") {
        if shell.files.is_folder(&shell.path(name)) {
            fill(shell, call, name);
            continue;
        }
        shell.write(&if unpacks {
            name.trim_end_matches(call.detail).to_owned()
        } else {
            format!("{name}{}", call.detail)
        });
        if !call.options.has("-k --keep") {
            shell.files.remove(&shell.path(name), false);
        }
    }
    shell.prints_something().or(DONE)
}

pub(super) fn splits(shell: &mut Shell, call: &Call) -> Status {
    let (options, operand) = (&call.options, |at: usize| call.options.operands.get(at).map(String::as_str));
    let (text, prefix) = (shell.read(operand(0).unwrap_or("-")), operand(1).unwrap_or("x"));
    let size = options.value("-l --lines -b --bytes").unwrap_or("1000").parse::<usize>().ok().filter(|size| *size > 0);
    let length = if options.has("-b --bytes") { text.len() } else { text.lines().count() };
    let is_followed = is_known(&text) && options.has_only("-l --lines -b --bytes -d --additional-suffix");
    let Some(count) = size.map(|size| length.div_ceil(size)).filter(|count| is_followed && *count <= 90) else {
        return fill(shell, call, &format!("{}{HOLE}", shell.path(prefix)));
    };
    for part in 0..count as u8 {
        let letters = || String::from_iter([part / 26, part % 26].map(|place| char::from(b'a' + place)));
        let number = if options.has("-d") { format!("{part:02}") } else { letters() };
        shell.write(&format!("{prefix}{number}{}", options.value("--additional-suffix").unwrap_or_default()));
    }
    DONE
}

/// It starts a project here, by creating the detail.
pub(super) fn starts_project(shell: &mut Shell, call: &Call) -> Status {
    if call.options.operands.is_empty() || call.name == "go" {
        shell.write(call.detail);
    }
    unknown(shell, call)
}
