//! The commands that change the shell itself, or that it answers without a program.

use std::path::{Component, Path, PathBuf};

use firsthand_sys::paths::in_bash;

use super::{Jump, Shell, Status};
use crate::files::Node;
use crate::programs::Options;
use crate::syntax::{ZERO, decode_escapes};
use crate::{HOLE, is_known};

/// Their arguments are assignments.
pub(super) const DECLARING: [&str; 5] = ["export", "local", "declare", "typeset", "readonly"];

/// None, if there is no such builtin.
pub(super) fn run(shell: &mut Shell, name: &str, arguments: &[String]) -> Option<Status> {
    let options = |taking_values| Options::leading(arguments, taking_values);
    match name {
        ":" | "true" | "wait" => {}
        "false" => return Some(Some(false)),
        "cd" | "pushd" | "popd" => return Some(change_folder(shell, name, options("").operands.first())),
        "pwd" => shell.print(&format!("{}\n", shell.scope.folder)),
        "echo" => echo(shell, arguments),
        "printf" => {
            let options = options("-v");
            let text =
                options.operands.split_first().map(|(format, values)| printf(format, values)).unwrap_or_default();
            match options.value("-v") {
                Some(variable) => shell.set(variable, &text),
                None => shell.print(&text),
            }
        }
        "test" => return Some(shell.test(arguments)),
        "[" => return Some(shell.test(&arguments[..arguments.len().saturating_sub(1)])),
        "read" => return Some(read(shell, &options("-a -d -i -n -N -p -t -u"))),
        "mapfile" | "readarray" => {
            let options = options("-d -n -O -s -u");
            let lines =
                std::mem::take(&mut shell.input).split_terminator(delimiter(&options)).map(str::to_owned).collect();
            shell.set_array(options.operands.first().map_or("MAPFILE", |name| name), lines);
        }
        "let" => {
            return Some(
                arguments.iter().fold(None, |_, expression| shell.calculate(expression)).map(|value| value != 0),
            );
        }
        "eval" => return Some(shell.run_text(&arguments.join(" "))),
        "trap" => {
            if let [action, _, ..] = &options("").operands[..]
                && action != "-"
            {
                shell.in_subshell(|shell| shell.run_text(action));
            }
        }
        "set" => {
            let after_dashes = arguments.iter().position(|argument| argument == "--").map(|at| &arguments[at + 1..]);
            if let Some(values) =
                after_dashes.or(arguments.first().filter(|first| !first.starts_with(['-', '+'])).map(|_| arguments))
            {
                shell.set_array("@", values.to_vec());
            }
        }
        "shift" => {
            let count = arguments.first().and_then(|count| count.parse().ok()).unwrap_or(1);
            shell.set_array("@", shell.arguments().into_iter().skip(count).collect());
        }
        "shopt" if options("").has("-s") => shell.scope.options.extend(options("").operands),
        "shopt" => shell.scope.options.retain(|option| !arguments.contains(option)),
        "unset" => options("").operands.iter().for_each(|name| shell.set_array(name, Vec::new())),
        "continue" => shell.jump = Some(Jump::Continue),
        "break" => shell.jump = Some(Jump::Break),
        "return" | "exit" => {
            shell.jump = Some(if name == "exit" { Jump::Exit } else { Jump::Return });
            return Some(arguments.first().map_or(shell.status, |code| is_known(code).then(|| code == "0")));
        }
        _ => return None,
    }
    Some(Some(true))
}

fn change_folder(shell: &mut Shell, verb: &str, name: Option<&String>) -> Status {
    let name = match name.map(String::as_str) {
        _ if verb == "popd" => shell.scope.folder_stack.pop().unwrap_or(HOLE.to_owned()),
        None => shell.variable("HOME"),
        Some("-") => shell.variable("OLDPWD"),
        Some(name) => name.to_owned(),
    };
    // Bash takes `..` off the path as it was spelled, and not off where a link led.
    let mut folder = PathBuf::new();
    for part in Path::new(&shell.path(&name)).components() {
        match part {
            Component::ParentDir if is_known(&folder.to_string_lossy()) => drop(folder.pop()),
            other => folder.push(other),
        }
    }
    let folder = in_bash(folder.to_string_lossy()).into_owned();
    if shell.look(&folder, true).is_some_and(|node| node != Node::Folder) {
        return Some(false);
    }
    let left = std::mem::replace(&mut shell.scope.folder, folder);
    shell.set("OLDPWD", &left);
    shell.scope.folder_stack.extend((verb == "pushd").then_some(left));
    Some(true)
}

fn echo(shell: &mut Shell, arguments: &[String]) {
    let is_option = |word: &&String| {
        word.strip_prefix('-').is_some_and(|rest| !rest.is_empty() && rest.chars().all(|c| "neE".contains(c)))
    };
    let (options, words) = arguments.split_at(arguments.iter().take_while(is_option).count());
    let (options, text) = (options.concat(), words.join(" "));
    shell.print(&if options.contains('e') { decode_escapes(&text) } else { text });
    shell.print(if options.contains('n') { "" } else { "\n" });
}

/// The format is used again for as long as there are values left.
fn printf(format: &str, values: &[String]) -> String {
    let (mut text, mut values) = (String::new(), values.iter());
    loop {
        let (mut rest, unused) = (format, values.len());
        while let Some((before, after)) = rest.split_once('%') {
            let end = after.find(|c: char| c.is_ascii_alphabetic() || c == '%').map_or(after.len(), |at| at + 1);
            let mut value = || values.next().map_or("", String::as_str);
            let width = after[..end].strip_prefix('0').and_then(|rest| rest.strip_suffix('d')?.parse::<u8>().ok());
            text += &decode_escapes(before);
            text += &match (&after[..end], width) {
                ("%", _) => "%".to_owned(),
                ("s" | "d" | "i", _) => value().to_owned(),
                ("b", _) => decode_escapes(value()),
                (_, Some(width)) => format!("{:0>1$}", value(), usize::from(width)),
                _ => [HOLE, &value()[..0]].concat(),
            };
            rest = &after[end..];
        }
        text += &decode_escapes(rest);
        if values.len() == 0 || values.len() == unused {
            return text;
        } else if text.len() > crate::files::MAX_TEXT_BYTES {
            return HOLE.to_owned();
        }
    }
}

fn delimiter(options: &Options) -> char {
    options.value("-d").map_or('\n', |delimiter| delimiter.chars().next().unwrap_or(ZERO))
}

fn read(shell: &mut Shell, options: &Options) -> Status {
    let input = if options.has("-u -n -N") { HOLE.to_owned() } else { std::mem::take(&mut shell.input) };
    let (line, rest) = input.split_once(delimiter(options)).map_or((&*input, None), |(line, rest)| (line, Some(rest)));
    shell.input = if is_known(line) { rest.unwrap_or_default() } else { HOLE }.to_owned();
    let separators = shell.separators();
    let is_separator = |character| separators.contains(character);
    let is_blank = |character: char| is_separator(character) && character.is_whitespace();
    if let Some(array) = options.value("-a") {
        shell.set_array(array, line.split(is_separator).filter(|field| !field.is_empty()).map(str::to_owned).collect());
    }
    let (reply, mut unread) = (["REPLY".to_owned()], line.trim_matches(is_blank));
    let mut names = if options.operands.is_empty() { &reply } else { &options.operands[..] }.iter().peekable();
    while let Some(name) = names.next() {
        let (field, rest) = unread.split_once(is_separator).filter(|_| names.peek().is_some()).unwrap_or((unread, ""));
        shell.set(name, if is_known(line) { field } else { HOLE });
        unread = rest.trim_start_matches(is_blank);
    }
    is_known(line).then_some(rest.is_some())
}
