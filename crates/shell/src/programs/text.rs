//! What the plainest filters print, as far as lists of files go through them.

use std::collections::BTreeMap;
use std::path::Path;

use firsthand_sys::paths::in_bash;

use super::Call;
use super::effects::DONE;
use crate::files::Node;
use crate::interpreter::{Shell, Status};
use crate::is_known;
use crate::syntax::decode_escapes;

const MAX_COUNTED: i64 = 10_000;

pub(super) fn print_lines(shell: &mut Shell, lines: Option<Vec<String>>, end: char) -> Status {
    let Some(lines) = lines else { return shell.prints_something() };
    lines.iter().for_each(|line| shell.print(&format!("{line}{end}")));
    DONE
}

fn read_all(shell: &mut Shell, names: &[String]) -> String {
    match names {
        [] => shell.read("-"),
        _ if shell.is_thorough() => names.iter().map(|name| shell.read(name)).collect(),
        _ => crate::HOLE.to_owned(),
    }
}

/// Prints what `change` makes of the lines of the files, or of the input.
pub(super) fn filter(
    shell: &mut Shell,
    names: &[String],
    change: impl FnOnce(Vec<String>) -> Option<Vec<String>>,
) -> Status {
    let text = read_all(shell, names);
    let lines = is_known(&text).then(|| text.lines().map(str::to_owned).collect()).and_then(change);
    print_lines(shell, lines, '\n')
}

fn all_exist(shell: &Shell, names: &[String]) -> Status {
    names
        .iter()
        .filter(|name| *name != "-")
        .try_fold(true, |all, name| Some(all & (shell.look(name, true)? != Node::Absent)))
}

pub(super) fn concatenate(shell: &mut Shell, call: &Call) -> Status {
    let text = read_all(shell, &call.options.operands);
    shell.print(if call.options.has_only("") { &text } else { crate::HOLE });
    all_exist(shell, &call.options.operands)
}

pub(super) fn list(shell: &mut Shell, call: &Call) -> Status {
    let (options, mut lines) = (&call.options, None);
    if options.has_only("-1 -A -d") && shell.is_thorough() {
        let mut names = options.operands.clone();
        names.retain(|name| shell.look(name, false) != Some(Node::Absent));
        let is_opened = |name: &String| !options.has("-d") && shell.files.is_folder(&shell.path(name));
        lines = match &options.operands[..] {
            [_, ..] if !names.iter().any(is_opened) => Some(names),
            [] | [_] => shell.files.list(&shell.path(names.first().map_or(".", |name| name))).map(|mut names| {
                names.retain(|name| !name.starts_with('.') || options.has("-A"));
                names
            }),
            _ => None,
        };
    }
    print_lines(shell, lines, '\n');
    all_exist(shell, &options.operands)
}

pub(super) fn ends(shell: &mut Shell, call: &Call) -> Status {
    let bare = call
        .arguments
        .iter()
        .find_map(|argument| argument.strip_prefix('-').filter(|count| count.parse::<usize>().is_ok()));
    let count = call.options.value("-n --lines").or(bare).unwrap_or("10");
    filter(shell, &call.options.operands, |lines| {
        let is_plain = !call.options.has("-c --bytes -f") && call.options.operands.len() < 2;
        let number = count.parse::<usize>().ok().filter(|_| is_plain)?;
        let skipped =
            if count.starts_with('+') { number.saturating_sub(1) } else { lines.len().saturating_sub(number) };
        Some(if call.name == "head" {
            lines.into_iter().take(number).collect()
        } else {
            lines.into_iter().skip(skipped).collect()
        })
    })
}

pub(super) fn sort(shell: &mut Shell, call: &Call) -> Status {
    filter(shell, &call.options.operands, |mut lines| {
        lines.sort();
        lines.dedup_by(|a, b| a == b && call.options.has("-u"));
        if call.options.has("-r") {
            lines.reverse();
        }
        call.options.has_only("-u -r").then_some(lines)
    })
    .or(call.options.has("-o --output").then_some(true))
}

pub(super) fn unique(shell: &mut Shell, call: &Call) -> Status {
    let (input, output) = call.options.operands.split_at(call.options.operands.len().min(1));
    output.iter().for_each(|name| shell.write(name));
    filter(shell, input, |mut lines| {
        lines.dedup();
        call.options.has_only("").then_some(lines)
    })
}

pub(super) fn cut(shell: &mut Shell, call: &Call) -> Status {
    filter(shell, &call.options.operands, |lines| {
        let (delimiter, field) =
            (call.options.value("-d").unwrap_or("\t"), call.options.value("-f")?.parse::<usize>().ok()?);
        let pick = |line: &String| {
            if line.contains(delimiter) {
                line.split(delimiter).nth(field.wrapping_sub(1)).unwrap_or("").to_owned()
            } else {
                line.clone()
            }
        };
        Some(lines.iter().map(pick).collect())
    })
}

pub(super) fn translate(shell: &mut Shell, call: &Call) -> Status {
    let members = |set: &String| match set.as_str() {
        "a-z" | "[:lower:]" => Some(('a'..='z').collect()),
        "A-Z" | "[:upper:]" => Some(('A'..='Z').collect()),
        _ => (set.len() < 3 || !set.contains(['-', '['])).then(|| decode_escapes(set).chars().collect::<Vec<_>>()),
    };
    let sets =
        call.options.operands.iter().map(members).collect::<Option<Vec<_>>>().filter(|_| call.options.has_only("-d"));
    let Some([from, to @ ..]) = sets.as_deref() else { return shell.prints_something() };
    let places: BTreeMap<_, _> = from.iter().enumerate().rev().map(|(at, member)| (*member, at)).collect();
    let replace = |character: char| match places.get(&character) {
        Some(&at) => to.first().and_then(|to| to.get(at).or(to.last()).copied()),
        None => Some(character),
    };
    let text: String = shell.read("-").chars().filter_map(replace).collect();
    shell.print(&text);
    DONE
}

pub(super) fn count(shell: &mut Shell, call: &Call) -> Status {
    let numbers: Option<Vec<i64>> = call.arguments.iter().map(|number| number.parse().ok()).collect();
    let range = match numbers.as_deref() {
        Some(&[last]) => Some((1, 1, last)),
        Some(&[first, last]) => Some((first, 1, last)),
        Some(&[first, step @ (1..), last]) => Some((first, step as usize, last)),
        _ => None,
    };
    let range = range.filter(|&(first, _, last)| last.saturating_sub(first) < MAX_COUNTED);
    print_lines(
        shell,
        range.map(|(first, step, last)| (first..=last).step_by(step).map(|n| n.to_string()).collect()),
        '\n',
    )
}

pub(super) fn path_part(shell: &mut Shell, call: &Call) -> Status {
    let part =
        call.options.operands.first().filter(|name| is_known(name) && call.options.has_only("-f -e -m")).and_then(
            |name| {
                let text = |path: &Path| path.display().to_string();
                Some(match call.name {
                    "basename" => {
                        let name = text(Path::new(name).file_name()?.as_ref());
                        call.options
                            .operands
                            .get(1)
                            .and_then(|suffix| name.strip_suffix(suffix))
                            .unwrap_or(&name)
                            .to_owned()
                    }
                    "dirname" => Some(text(Path::new(name).parent()?))
                        .filter(|folder| !folder.is_empty())
                        .unwrap_or(".".to_owned()),
                    "readlink" if call.options.has_only("") => return None,
                    _ => in_bash(text(&shell.files.resolve(&shell.path(name), true)?)).into_owned(),
                })
            },
        );
    print_lines(shell, part.map(|part| vec![part]), '\n')
}

pub(super) fn compare(shell: &mut Shell, call: &Call) -> Status {
    let [left, right] = &call.options.operands[..] else { return shell.prints_something() };
    let are_files = [left, right].iter().all(|name| !shell.files.is_folder(&shell.path(name)));
    if call.options.has("-u") && call.options.has_only("-u") && are_files {
        shell.print(&format!("--- {left}\n+++ {right}\n@@"));
    }
    shell.prints_something();
    if all_exist(shell, &call.options.operands) == Some(false) {
        return Some(false);
    }
    let texts =
        (call.options.has_only("-s -q -u") && shell.is_thorough()).then(|| [shell.read(left), shell.read(right)])?;
    texts.iter().all(|text| is_known(text)).then(|| texts[0] == texts[1])
}
