//! Programs that edit in place on request, and whose scripts may write on their own.

use super::effects::{DONE, present, unknown};
use super::{Call, text};
use crate::files::{Content, Node};
use crate::interpreter::{Shell, Status};
use crate::syntax::take_delimited;
use crate::{HOLE, is_known, is_small_product, wildcard};

/// The script, which is the first operand unless one of these options gives it, and the files.
fn script_and_files<'a>(shell: &mut Shell, call: &'a Call, inline: &str, stored: &str) -> (String, &'a [String]) {
    let mut parts: Vec<_> = call.options.values(inline).map(str::to_owned).collect();
    parts.extend(call.options.values(stored).map(|file| shell.read(file)));
    // On macOS, `-i ''` asks for no backup.
    let operands = call.options.operands.strip_prefix(&[String::new()]).unwrap_or(&call.options.operands);
    match operands.split_first() {
        Some((script, files)) if parts.is_empty() => (script.clone(), files),
        _ => (parts.join("\n"), operands),
    }
}

fn edit_in_place(shell: &mut Shell, names: &[String], backup: Option<&str>, follows: bool) -> Status {
    for name in present(shell, names) {
        let path = shell.path(name);
        if let Some((suffix, old @ Node::File(_))) =
            backup.filter(|suffix| !suffix.is_empty()).zip(shell.look(name, true))
        {
            shell.files.put(&format!("{path}{suffix}"), old, false);
        }
        shell.files.put(&path, Node::File(Content::Text(HOLE.to_owned())), follows);
    }
    DONE
}

/// The pattern, replacement and flags of a script that is one plain substitution.
fn substitution(script: &str) -> Option<(&str, &str, &str)> {
    let mut letters = script.strip_prefix('s')?.chars();
    let (delimiter, mut rest) = (letters.next()?, letters.as_str());
    let (pattern, replacement) = (take_delimited(&mut rest, delimiter), take_delimited(&mut rest, delimiter));
    ["", "g"].contains(&rest).then_some((pattern, replacement, rest))
}

pub(super) fn sed(shell: &mut Shell, call: &Call) -> Status {
    let (script, files) = script_and_files(shell, call, "-e --expression", "-f --file");
    let mut rest = script.as_str();
    while let Some(command) = rest.chars().next() {
        rest = &rest[command.len_utf8()..];
        match command {
            '/' => _ = take_delimited(&mut rest, '/'),
            's' | 'y' | '\\' => {
                let Some(delimiter) = rest.chars().next() else { break };
                (0..if command == '\\' { 2 } else { 3 }).for_each(|_| _ = take_delimited(&mut rest, delimiter));
                rest = rest.trim_start_matches(['g', 'p', 'i', 'I', 'm', 'M']);
            }
            'a' | 'i' | 'c' | 'r' | 'R' | '#' => _ = take_delimited(&mut rest, '\n'),
            ':' | 'b' | 't' | 'T' => rest = rest.trim_start_matches(|next| !";\n}".contains(next)),
            'w' | 'W' => shell.write(take_delimited(&mut rest, '\n').trim()),
            'e' => _ = unknown(shell, call),
            _ => {}
        }
    }
    if call.options.has("-i --in-place") {
        return edit_in_place(shell, files, call.options.value("-i --in-place"), call.options.has("--follow-symlinks"));
    }
    let edit = substitution(&script).filter(|_| call.options.has_only("-e -E -r") && is_known(&script));
    let Some((pattern, replacement, flags)) = edit else { return shell.prints_something().or(DONE) };
    let pattern = if call.options.has("-E -r") { pattern.to_owned() } else { wildcard::extended(pattern) };
    text::filter(shell, files, |lines| {
        let (regex, mut template, mut rest) = (wildcard::regex(&pattern, false)?, String::new(), replacement.chars());
        while let Some(character) = rest.next() {
            match (character, if character == '\\' { rest.next() } else { None }) {
                (_, Some(group @ '0'..='9')) => template += &format!("${{{group}}}"),
                (_, Some(letter)) if letter.is_alphabetic() => return None,
                ('&', _) => template += "${0}",
                ('$', _) | (_, Some('$')) => template += "$$",
                (plain, escaped) => template.push(escaped.unwrap_or(plain)),
            }
        }
        // Each character can be a match, and each match can be a search of the rest of its line.
        let (bytes, longest) = (lines.iter().map(|line| line.len() + 1).sum(), lines.iter().map(String::len).max());
        is_small_product(bytes, template.len() + longest.unwrap_or(0)).then(|| {
            lines
                .iter()
                .map(|line| regex.replacen(line, usize::from(flags.is_empty()), &template).into_owned())
                .collect()
        })
    })
}

pub(super) fn awk(shell: &mut Shell, call: &Call) -> Status {
    let (script, files) = script_and_files(shell, call, "", "-f");
    let (mut rest, mut is_printing, mut depth) = (script.as_str(), false, 0);
    while let Some(character) = rest.chars().next() {
        let before = rest;
        rest = &rest[character.len_utf8()..];
        match character {
            '"' => _ = take_delimited(&mut rest, '"'),
            'p' if before.starts_with("print") => (is_printing, depth) = (true, 0),
            's' if before.starts_with("system") && rest[5..].trim_start().starts_with('(') => _ = unknown(shell, call),
            '(' | ')' => depth += if character == '(' { 1 } else { -1 },
            ';' | '}' | '\n' => is_printing = false,
            '|' if rest.starts_with('|') => rest = &rest[1..],
            '|' if is_printing || rest.trim_start().starts_with("getline") => _ = unknown(shell, call),
            '>' if is_printing && depth == 0 => {
                rest = rest.trim_start_matches(['>', ' ', '(']);
                let name = rest.strip_prefix('"').map(|quoted| rest = quoted).map(|()| take_delimited(&mut rest, '"'));
                let is_whole =
                    rest.trim_start_matches([' ', ')']).chars().next().is_none_or(|next| ";}\n".contains(next));
                shell.write(&format!(
                    "{}{}",
                    name.unwrap_or_default(),
                    if name.is_some() && is_whole { "" } else { HOLE }
                ));
                is_printing = false;
            }
            _ => {}
        }
    }
    if call.options.value("-i --include").is_some_and(|library| library.starts_with("inplace")) {
        let files: Vec<_> = files.iter().filter(|name| !name.contains('=')).cloned().collect();
        return edit_in_place(shell, &files, None, false);
    }
    shell.prints_something()
}

/// A one-line filter that has none of these words only prints.
const ACTING_WORDS: &str = "open unlink rename system exec qx truncate chmod utime symlink link File FileUtils IO Dir require use eval do sysopen spawn";

pub(super) fn perl(shell: &mut Shell, call: &Call) -> Status {
    let (script, files) = script_and_files(shell, call, "-e -E", "");
    let is_in_place = call.options.has("-i");
    let code = if is_in_place && script.starts_with("s") && !script.contains([';', '\n']) { "" } else { &script };
    let mut words = code.split(|character: char| !character.is_alphanumeric() && character != '_');
    let may_act = words.any(|word| ACTING_WORDS.split(' ').any(|acting| acting == word)) || code.contains(['`', '\0']);
    if (may_act || !call.options.has("-e -E") || call.options.has("-M -m -r")) && !call.options.has("-c -v") {
        unknown(shell, call);
    }
    if is_in_place { edit_in_place(shell, files, call.options.value("-i"), false) } else { shell.prints_something() }
}

/// It writes its files if one of its commands says so.
pub(super) fn line_editor(shell: &mut Shell, call: &Call) -> Status {
    let (commands, files): (Vec<_>, Vec<_>) =
        call.options.operands.iter().cloned().partition(|operand| operand.starts_with('+'));
    let given =
        commands.iter().map(|command| &command[1..]).chain(call.options.values("-c")).collect::<Vec<_>>().join("\n");
    let script = given + "\n" + &shell.read("-");
    let saves =
        |line: &str| ["w", "wq", "x", "wa", "wqa", "xa", "update"].contains(&line.trim_matches([':', '!', ' ']));
    if script.split(['\n', '|']).any(saves) {
        return edit_in_place(shell, &files, None, true);
    }
    shell.files.has_met_hole |= !is_known(&script);
    unknown(shell, call)
}

/// After its expressions come the files that it rewrites.
pub(super) fn replaces(shell: &mut Shell, call: &Call) -> Status {
    let is_verb = |word: &&String| ["e", "eval"].contains(&word.as_str());
    let skipped = if call.name == "sd" { 2 } else { 1 + call.options.operands.iter().take_while(is_verb).count() };
    let files = call.options.operands.get(skipped..).filter(|_| !call.options.has("-p --preview"));
    edit_in_place(shell, files.unwrap_or_default(), None, true);
    shell.prints_something()
}
