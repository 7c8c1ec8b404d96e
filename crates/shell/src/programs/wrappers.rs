//! Programs that run other programs.

use super::effects::{DONE, unknown};
use super::{Call, may_write};
use crate::files::Node;
use crate::interpreter::{Shell, Status};
use crate::syntax::{ZERO, assigned_name, decode_escapes};
use crate::{HOLE, is_known};

/// A longer one is a program of its own, such as `configure`.
const MAX_SCRIPT_BYTES: usize = 32 << 10;

pub(super) fn runs(shell: &mut Shell, call: &Call) -> Status {
    let mut command = call.options.operands.get(call.detail.parse().unwrap_or(0)..).unwrap_or_default().to_vec();
    // A package runner takes `prettier@3` for `prettier`.
    command
        .iter_mut()
        .take(1)
        .for_each(|name| name.truncate(name.rfind('@').filter(|&at| at > 0).unwrap_or(name.len())));
    shell.run_program(&command)
}

pub(super) fn with_variables(shell: &mut Shell, call: &Call) -> Status {
    if call.options.has("-S --split-string -s") {
        return unknown(shell, call);
    }
    shell.in_subshell(|shell| {
        let operands = &call.options.operands;
        let count = operands.iter().map_while(|operand| assigned_name(operand)).count();
        operands[..count].iter().filter_map(|operand| operand.split_once('=')).for_each(|(name, value)| {
            shell.set(name, value);
            shell.scope.exported.insert(name.to_owned());
        });
        if let Some(folder) = call.options.value("-C --chdir") {
            shell.scope.folder = shell.path(folder);
        }
        if count == operands.len() { shell.prints_something() } else { shell.run_program(&operands[count..]) }
    })
}

pub(super) fn locks(shell: &mut Shell, call: &Call) -> Status {
    let Some((lock, command)) = call.options.operands.split_first().filter(|(_, command)| !command.is_empty()) else {
        return DONE;
    };
    if shell.look(lock, true) == Some(Node::Absent) {
        shell.write(lock);
    }
    match command {
        [option, script] if option == "-c" => shell.in_subshell(|shell| shell.run_text(script)),
        _ => shell.run_program(command),
    }
}

/// The agent's own `PATH` may be longer than ours, so only finding a program is certain.
pub(super) fn finds_program(shell: &mut Shell, call: &Call) -> Status {
    let path = shell.variable("PATH");
    let is_found = |name: &String| {
        path.split(':').any(|folder| matches!(shell.look(&format!("{folder}/{name}"), true), Some(Node::File(_))))
    };
    let status = call.options.operands.iter().all(is_found).then_some(true);
    shell.prints_something().or(status)
}

pub(super) fn shell(shell: &mut Shell, call: &Call) -> Status {
    let operands = &call.options.operands[..];
    let run = |shell: &mut Shell, script: &str, zeroth: &[String], arguments: &[String]| {
        shell.in_subshell(|shell| {
            zeroth.iter().for_each(|name| shell.set("0", name));
            shell.with_arguments(arguments, |shell| shell.run_text(script))
        })
    };
    match operands {
        _ if call.options.has("-n") => None,
        [script, rest @ ..] if call.options.has("-c") => {
            let (zeroth, arguments) = rest.split_at(rest.len().min(1));
            run(shell, script, zeroth, arguments)
        }
        [file, arguments @ ..] if !call.options.has("-s") && file != "-" => {
            shell.in_subshell(|shell| run_file(shell, file, arguments))
        }
        _ => {
            let script = shell.read("-");
            run(shell, &script, &[], operands)
        }
    }
}

pub(super) fn source(shell: &mut Shell, call: &Call) -> Status {
    match call.options.operands.split_first() {
        // That of a virtual environment only sets variables.
        Some((file, _)) if file.ends_with("/bin/activate") => DONE,
        Some((file, arguments)) => run_file(shell, file, arguments),
        None => Some(false),
    }
}

/// A program that is given by its path. Only a shell script can be followed.
pub(super) fn executable(shell: &mut Shell, file: &str, arguments: &[String]) -> Status {
    let is_small = shell.files.metadata(&shell.path(file)).is_none_or(|stored| stored.len() <= MAX_SCRIPT_BYTES as u64);
    let text = if is_small { shell.read(file) } else { String::new() };
    let mut words = text.lines().next().and_then(|line| line.strip_prefix("#!")).unwrap_or_default().split(['/', ' ']);
    match words.any(|word| ["sh", "bash"].contains(&word)) {
        true => shell.in_subshell(|shell| run_file(shell, file, arguments)),
        false => shell.give_up(may_write(file)),
    }
}

fn run_file(shell: &mut Shell, file: &str, arguments: &[String]) -> Status {
    let text = shell.read(file);
    if !is_known(&text) || text.len() > MAX_SCRIPT_BYTES {
        shell.files.has_met_hole = true;
        return shell.give_up(may_write(file));
    }
    ["0", "BASH_SOURCE"].iter().for_each(|name| shell.set(name, file));
    let was_in_file = std::mem::replace(&mut shell.is_in_file, true);
    let status = shell.with_arguments(arguments, |shell| shell.run_text(&text));
    shell.is_in_file = was_in_file;
    status
}

pub(super) fn xargs(shell: &mut Shell, call: &Call) -> Status {
    let options = &call.options;
    let input = shell.read(options.value("-a --arg-file").unwrap_or("-"));
    let placeholder = options
        .has("-I -i --replace")
        .then(|| options.value("-I -i --replace").filter(|text| !text.is_empty()).unwrap_or("{}"));
    let delimiter = options.value("-d --delimiter").and_then(|delimiter| decode_escapes(delimiter).chars().next());
    let items: Vec<_> = match delimiter.or(options.has("-0 --null").then_some(ZERO)).or(placeholder.map(|_| '\n')) {
        Some(delimiter) => input.split(delimiter).filter(|item| !item.is_empty()).map(str::to_owned).collect(),
        None if input.contains(['"', '\'', '\\']) => vec![HOLE.to_owned()],
        None => input.split_whitespace().map(str::to_owned).collect(),
    };
    let command = if options.operands.is_empty() { &["echo".to_owned()] } else { &options.operands[..] };
    let size = options.value("-n --max-args -L").and_then(|count| count.parse().ok()).filter(|&count| count > 0);
    let batches = items.chunks(if placeholder.is_some() { 1 } else { size.unwrap_or(usize::MAX) });
    let runs_once_anyway = items.is_empty() && placeholder.is_none() && !options.has("-r --no-run-if-empty");
    batches.chain(runs_once_anyway.then_some(&[][..])).fold(DONE, |status, batch| {
        if !shell.spend(0) {
            return shell.prints_something();
        }
        let arguments = match placeholder {
            Some(placeholder) => shell.filled_in(command, placeholder, &batch[0]),
            None => [command, batch].concat(),
        };
        shell.in_subshell(|shell| shell.run_program(&arguments)).and(status)
    })
}
