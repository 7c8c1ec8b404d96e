//! What programs do to files. [`table`] says which effect each has.

mod archives;
mod copying;
mod editors;
mod effects;
mod find;
mod git;
mod inline;
mod options;
mod own_call;
mod patch;
mod remote;
mod search;
mod table;
mod text;
mod wrappers;

use firsthand_sys::paths::{program_name, with_slashes};

pub(crate) use self::git::GitState;
pub(crate) use self::options::Options;
pub(crate) use self::patch::apply_envelope;
pub use self::remote::may_call_remote;
use crate::interpreter::{Shell, Status};
use crate::{Manner, is_known};

/// A program in one of these is the one that the table means by its name.
const PROGRAM_FOLDERS: [&str; 5] = ["/bin", "/usr/bin", "/usr/local/bin", "/usr/sbin", "/opt/homebrew/bin"];
const TOOL_FOLDERS: [&str; 3] = ["node_modules/.bin", "venv/bin", ".cargo/bin"];
/// Agents read files with these.
const VIEWERS: [&str; 10] = ["cat", "head", "tail", "nl", "sed", "less", "more", "bat", "jq", "yq"];
/// These take in a whole file too, and show the agent little of it.
const FILTERS: [&str; 5] = ["awk", "grep", "rg", "sort", "uniq"];
const MAX_NAMED_CHARS: usize = 40;

type Effect = fn(&mut Shell, &Call) -> Status;

/// A row of the table. Each text is a list with spaces between, and `names` one with commas.
struct Program {
    /// Each may have subcommands after it.
    names: &'static str,
    effect: Effect,
    /// The options that take a value. With `?`, only one that is attached.
    values: &'static str,
    /// The options whose value is a file that it writes.
    outputs: &'static str,
    /// The row applies only with one of these options.
    when: &'static str,
    /// What the effect needs to know of this program.
    detail: &'static str,
    /// Whether its options end at its first operand.
    is_wrapper: bool,
    manner: Manner,
}

pub(crate) struct Call<'a> {
    name: &'a str,
    arguments: &'a [String],
    /// Without the subcommands.
    options: Options,
    detail: &'static str,
}

pub(crate) fn run(shell: &mut Shell, command: &str, arguments: &[String]) -> Status {
    let spelled = with_slashes(command);
    let (folder, name) = spelled.rsplit_once('/').unwrap_or(("/bin", command));
    let name = &*program_name(name);
    let is_installed = PROGRAM_FOLDERS.contains(&folder) || TOOL_FOLDERS.iter().any(|tools| folder.ends_with(tools));
    if !is_known(name) {
        return shell.give_up_on_hole();
    } else if !is_installed && !["firsthand", "firsthand-hook"].contains(&name) {
        return wrappers::executable(shell, command, arguments);
    } else if matches!(arguments, [only] if only == "--version" || only == "--help") {
        return shell.prints_something();
    }
    let name = if name.starts_with("python") { "python" } else { name };
    shell.files.footprint.remote_calls.extend(remote::call(name, arguments));
    for program in table::PROGRAMS {
        if let Some(call) = program.call(name, arguments) {
            if (VIEWERS.contains(&name) || FILTERS.contains(&name)) && !call.options.has("-i --in-place --inplace") {
                for operand in &call.options.operands {
                    shell.files.note_read(&shell.path(operand), VIEWERS.contains(&name));
                }
            }
            let outer = std::mem::replace(&mut shell.files.manner, Manner::Replace);
            for output in call.options.values(program.outputs).filter(|output| *output != "-") {
                shell.write(output);
            }
            shell.files.manner = program.manner;
            let status = (program.effect)(shell, &call);
            shell.files.manner = outer;
            return status;
        }
    }
    shell.give_up(may_write(name))
}

fn may_write(program: &str) -> String {
    let name = program.rsplit('/').next().unwrap_or_default().replace(crate::HOLE, "").replacen("git-", "git ", 1);
    format!("`{}` may write anything", name.chars().take(MAX_NAMED_CHARS).collect::<String>())
}

impl Program {
    fn call<'a>(&self, name: &'a str, arguments: &'a [String]) -> Option<Call<'a>> {
        let spellings = self.names.split(',').filter_map(|spelling| spelling.trim_ascii_start().strip_prefix(name));
        spellings.filter(|rest| rest.is_empty() || rest.starts_with(' ')).find_map(|subcommands| {
            let subcommands: Vec<_> = subcommands.split_ascii_whitespace().collect();
            let taking_values = format!("{} {}", self.values, self.outputs);
            let mut options = Options::parse(arguments, &taking_values, self.is_wrapper.then_some(subcommands.len()));
            let applies = options.operands.iter().take(subcommands.len()).eq(&subcommands)
                && (self.when.is_empty() || options.has(self.when));
            applies.then(|| {
                options.operands.drain(..subcommands.len());
                Call { name, arguments, options, detail: self.detail }
            })
        })
    }
}
