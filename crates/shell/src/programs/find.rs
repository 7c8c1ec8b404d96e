//! `find`: which files it would pick, and what it would do to them.

use std::iter::Peekable;
use std::slice;
use std::time::SystemTime;

use super::Call;
use super::effects::{DONE, unknown};
use crate::files::Node;
use crate::interpreter::{Shell, Status};
use crate::syntax::ZERO;
use crate::wildcard;
use crate::{HOLE, is_known};

const MAX_WORDS: usize = 256;
const WITHOUT_VALUE: &str = "-print -print0 -delete -prune -empty -true -false -depth -xdev -mount -ls -quit -executable -readable -writable -daystart -noleaf";

enum Expression<'a> {
    Not(Box<Self>),
    /// It is decided by the first part that has the value `decisive`.
    Joined {
        parts: Vec<Self>,
        decisive: bool,
    },
    Primary(&'a str, &'a str),
    Run {
        command: Vec<String>,
        is_in_folder: bool,
        is_batched: bool,
    },
}

type Words<'a> = Peekable<slice::Iter<'a, String>>;

struct Entry {
    name: String,
    node: Option<Node>,
    is_pruned: bool,
}

pub(super) fn find(shell: &mut Shell, call: &Call) -> Status {
    let arguments =
        &call.arguments[call.arguments.iter().take_while(|word| ["-H", "-L", "-P"].contains(&word.as_str())).count()..];
    let (starts, words) =
        arguments.split_at(arguments.iter().take_while(|word| !word.starts_with(['-', '(', '!'])).count());
    let mut rest = words.iter().peekable();
    let parsed = (words.len() <= MAX_WORDS).then(|| joined(&mut rest, true)).flatten();
    let Some(expression) = parsed.filter(|_| rest.peek().is_none()) else { return unknown(shell, call) };
    let limit =
        |name: &str| words.iter().skip_while(|word| *word != name).nth(1).and_then(|depth| depth.parse::<usize>().ok());
    let acts = words.iter().any(|word| {
        ["-exec", "-print", "-fprint", "-delete", "-ok", "-ls"].iter().any(|action| word.starts_with(action))
    });
    let print = (!acts).then_some(Expression::Primary("-print", ""));
    let expression = Expression::Joined { parts: [expression].into_iter().chain(print).collect(), decisive: false };

    let here = [".".to_owned()];
    let starts = if starts.is_empty() { &here } else { starts };
    let (mut unvisited, mut batches): (Vec<_>, _) =
        (starts.iter().rev().map(|start| (start.clone(), 0)).collect(), Vec::new());
    let is_thorough = shell.is_thorough();
    while let Some((name, depth)) = unvisited.pop() {
        let (path, slash) = (shell.path(&name), if name.ends_with('/') { "" } else { "/" });
        let node = shell.look(&name, false).filter(|_| is_thorough);
        let mut entry = Entry {
            name: if node.is_some() { name.clone() } else { format!("{name}/{HOLE}") },
            node,
            is_pruned: false,
        };
        if entry.node.is_none() || (entry.node != Some(Node::Absent) && depth >= limit("-mindepth").unwrap_or(0)) {
            evaluate(shell, &expression, &mut entry, &mut batches);
        }
        if entry.node == Some(Node::Folder)
            && !entry.is_pruned
            && limit("-maxdepth").is_none_or(|deepest| depth < deepest)
        {
            let Some(names) = shell.files.list(&path) else {
                // There are too many to visit, so one hole stands for the rest.
                unvisited = vec![(HOLE.to_owned(), 0)];
                continue;
            };
            unvisited.extend(names.into_iter().rev().map(|child| (format!("{name}{slash}{child}"), depth + 1)));
        }
    }
    for (command, names) in batches {
        shell.in_subshell(|shell| shell.run_program(&[command, &names].concat()));
    }
    DONE
}

fn joined<'a>(rest: &mut Words<'a>, decisive: bool) -> Option<Expression<'a>> {
    let mut parts = Vec::new();
    loop {
        if decisive {
            parts.push(joined(rest, false)?);
            if rest.next_if(|word| ["-o", "-or"].contains(&word.as_str())).is_none() {
                break;
            }
        } else if rest.peek().is_none_or(|word| ["-o", "-or", ")"].contains(&word.as_str())) {
            break;
        } else if rest.next_if(|word| ["-a", "-and"].contains(&word.as_str())).is_none() {
            parts.push(primary(rest)?);
        }
    }
    Some(Expression::Joined { parts, decisive })
}

fn primary<'a>(rest: &mut Words<'a>) -> Option<Expression<'a>> {
    Some(match rest.next()?.as_str() {
        "!" | "-not" => Expression::Not(Box::new(primary(rest)?)),
        "(" => joined(rest, true).filter(|_| rest.next().is_some())?,
        action @ ("-exec" | "-execdir" | "-ok" | "-okdir") => {
            let (mut command, is_in_folder) = (Vec::new(), action.ends_with("dir"));
            loop {
                match rest.next()?.as_str() {
                    ";" => break Expression::Run { command, is_in_folder, is_batched: false },
                    "+" if command.last().is_some_and(|last| last == "{}") => {
                        break Expression::Run { command, is_in_folder, is_batched: !is_in_folder };
                    }
                    word => command.push(word.to_owned()),
                }
            }
        }
        name if WITHOUT_VALUE.split(' ').any(|listed| listed == name) => Expression::Primary(name, ""),
        name if name.starts_with('-') => Expression::Primary(name, rest.next()?),
        _ => return None,
    })
}

/// A command, and the names that it will be given all at once.
type Batch<'a> = (&'a [String], Vec<String>);

fn evaluate<'a>(
    shell: &mut Shell,
    expression: &'a Expression,
    entry: &mut Entry,
    batches: &mut Vec<Batch<'a>>,
) -> Status {
    match expression {
        Expression::Not(inner) => evaluate(shell, inner, entry, batches).map(|holds| !holds),
        Expression::Joined { parts, decisive } => {
            let mut status = Some(!decisive);
            for part in parts {
                let value = match status {
                    None => shell.tentatively(|shell| evaluate(shell, part, entry, batches)),
                    Some(_) => evaluate(shell, part, entry, batches),
                };
                if value == Some(*decisive) {
                    return value;
                }
                status = status.and(value);
            }
            status
        }
        Expression::Run { command, is_batched: true, .. } if !shell.files.is_tentative => {
            let command = &command[..command.len() - 1];
            match batches.iter_mut().find(|(listed, _)| std::ptr::eq(*listed, command)) {
                Some((_, names)) => names.push(entry.name.clone()),
                None => batches.push((command, vec![entry.name.clone()])),
            }
            DONE
        }
        Expression::Run { command, is_in_folder, .. } => {
            let (folder, name) = entry.name.rsplit_once('/').filter(|_| *is_in_folder).unwrap_or((".", &entry.name));
            let command = shell.filled_in(command, "{}", name);
            shell.in_folder(&shell.path(folder), |shell| shell.run_program(&command))
        }
        Expression::Primary(name, value) => act(shell, name, value, entry).or_else(|| test(shell, name, value, entry)),
    }
}

/// None, unless it is an action or an option.
fn act(shell: &mut Shell, action: &str, value: &str, entry: &mut Entry) -> Status {
    match action {
        "-print" | "-print0" => shell.print(&format!("{}{}", entry.name, if action == "-print" { '\n' } else { ZERO })),
        "-printf" | "-ls" => shell.print(HOLE),
        "-fprint" | "-fprint0" | "-fls" => shell.write(value),
        "-prune" => entry.is_pruned = true,
        "-delete" if entry.node == Some(Node::Folder) => {}
        "-delete" => shell.files.remove(&shell.path(&entry.name), true),
        "-true" | "-depth" | "-xdev" | "-mount" | "-noleaf" | "-maxdepth" | "-mindepth" | "-regextype"
        | "-readable" | "-writable" => {}
        _ => return None,
    }
    DONE
}

fn test(shell: &mut Shell, test: &str, value: &str, entry: &Entry) -> Status {
    let (node, path) = (entry.node.as_ref().filter(|_| is_known(value))?, shell.path(&entry.name));
    let last_name = entry.name.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    let compare = |actual: u64, wanted: &str| {
        let order = actual.cmp(&wanted.trim_start_matches(['+', '-']).parse().ok()?);
        Some(if wanted.starts_with('+') {
            order.is_gt()
        } else if wanted.starts_with('-') {
            order.is_lt()
        } else {
            order.is_eq()
        })
    };
    let modified = |path: &str| shell.files.metadata(path)?.modified().ok();
    let age = || Some(SystemTime::now().duration_since(modified(&path)?).unwrap_or_default().as_secs());
    Some(match test {
        "-false" => false,
        "-name" => wildcard::matches(value, last_name)?,
        "-iname" => wildcard::matches(&value.to_lowercase(), &last_name.to_lowercase())?,
        "-path" | "-wholename" => wildcard::matches(value, &entry.name)?,
        "-ipath" => wildcard::matches(&value.to_lowercase(), &entry.name.to_lowercase())?,
        // Which syntax it is in depends on an option, and both agree on plain expressions.
        "-regex" => {
            let expression = if value.contains("\\(") || value.contains("\\|") {
                wildcard::extended(value)
            } else {
                value.to_owned()
            };
            wildcard::regex(&format!("^(?:{expression})$"), false)?.is_match(&entry.name)
        }
        "-type" => value.contains(match node {
            Node::Folder => 'd',
            Node::Link(_) => 'l',
            _ => 'f',
        }),
        "-empty" if *node == Node::Folder => shell.files.list(&path)?.is_empty(),
        "-empty" => shell.files.metadata(&path)?.len() == 0,
        "-executable" => shell.files.mode(&path)? & 0o111 != 0,
        "-newer" => modified(&path)? > modified(&shell.path(value))?,
        "-mtime" => compare(age()? / 86_400, value)?,
        "-mmin" => compare(age()?.div_ceil(60), value)?,
        "-size" => {
            let units = [('c', 1), ('k', 1 << 10), ('M', 1 << 20), ('G', 1 << 30)];
            let (letter, unit) = units.into_iter().find(|(letter, _)| value.ends_with(*letter)).unwrap_or(('b', 512));
            compare(shell.files.metadata(&path)?.len().div_ceil(unit), value.trim_end_matches(letter))?
        }
        _ => return None,
    })
}
