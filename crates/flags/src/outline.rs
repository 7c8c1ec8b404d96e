//! What can be told of any command line, even of one that is refused or has unknown words.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command};
use clap_lex::RawArgs;

/// The command's name, and each word with the flag that it belongs to.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Outline {
    command: Vec<String>,
    /// Each flag by its long name, with its value unless it is a switch.
    flags: Vec<(String, Option<OsString>)>,
    /// The words that belong to no flag.
    pub operands: Vec<OsString>,
}

/// What an output flag writes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OutputKind {
    Record,
    Page,
    Sarif,
    Markdown,
}

impl OutputKind {
    pub const ALL: [Self; 4] = [Self::Record, Self::Page, Self::Sarif, Self::Markdown];

    /// The flag's long name.
    pub fn flag(self) -> &'static str {
        match self {
            Self::Record => "out",
            Self::Page => "html",
            Self::Sarif => "sarif",
            Self::Markdown => "markdown",
        }
    }
}

impl Outline {
    /// Such as `["heap", "roots"]`. It ends before the first word that names no command.
    pub fn command(&self) -> Vec<&str> {
        self.command.iter().map(String::as_str).collect()
    }

    pub fn has(&self, flag: &str) -> bool {
        self.flags.iter().any(|(name, _)| name == flag)
    }

    /// The last one, if the flag is repeated.
    pub fn value(&self, flag: &str) -> Option<&OsStr> {
        self.flags.iter().rfind(|(name, _)| name == flag)?.1.as_deref()
    }

    /// Each value with its flag, and each operand with none.
    pub fn words(&self) -> impl Iterator<Item = (Option<&str>, &OsStr)> {
        let values = self.flags.iter().filter_map(|(name, value)| Some((Some(name.as_str()), value.as_deref()?)));
        values.chain(self.operands.iter().map(|operand| (None, operand.as_os_str())))
    }

    /// The files that the output flags name.
    pub fn outputs(&self) -> impl Iterator<Item = (OutputKind, &Path)> {
        let named = OutputKind::ALL.into_iter().filter_map(|kind| Some((kind, self.value(kind.flag())?)));
        named.filter(|(_, file)| !file.is_empty()).map(|(kind, file)| (kind, Path::new(file)))
    }

    pub(crate) fn of_accepted(mut table: &Command, mut matches: &ArgMatches) -> Self {
        let mut outline = Self::default();
        while let Some((name, inner)) = matches.subcommand() {
            outline.command.push(name.to_owned());
            (table, matches) = (table.find_subcommand(name).expect("it was just matched"), inner);
        }
        // The innermost command has the global flags too.
        for flag in table.get_arguments() {
            let id = flag.get_id().as_str();
            if matches.value_source(id) == Some(ValueSource::CommandLine) {
                matches.get_raw(id).into_iter().flatten().for_each(|value| outline.add(flag, Some(value)));
            }
        }
        outline
    }

    /// clap stops at the first mistake. This reads on by the same table, so that a refused command line still gets
    /// its record where it asked for it.
    pub(crate) fn of_unaccepted(mut table: &Command, arguments: Vec<OsString>) -> Self {
        let (mut outline, words) = (Self::default(), RawArgs::new(arguments));
        let mut cursor = words.cursor();
        while let Some(word) = words.next(&mut cursor).filter(|word| !word.is_escape()) {
            let (flag, attached) = if let Some((name, attached)) = word.to_long() {
                (name.ok().and_then(|name| table.get_arguments().find(|flag| is_called(flag, name))), attached)
            } else if let Some(mut letters) = word.to_short() {
                let letter = letters.next_flag().and_then(Result::ok);
                let flag = table.get_arguments().find(|flag| letter.is_some() && flag.get_short() == letter);
                (flag, letters.next_value_os())
            } else {
                match table.find_subcommand(word.to_value_os()).filter(|_| outline.operands.is_empty()) {
                    Some(inner) => {
                        outline.command.push(inner.get_name().to_owned());
                        table = inner;
                    }
                    None => outline.operands.push(word.to_value_os().to_owned()),
                }
                continue;
            };
            let Some(flag) = flag else {
                outline.operands.extend(attached.map(OsStr::to_owned));
                continue;
            };
            let is_next_a_value = flag.get_action().takes_values()
                && words.peek(&cursor).is_some_and(|next| {
                    flag.is_allow_hyphen_values_set() || !(next.is_long() || next.is_short() || next.is_escape())
                });
            outline.add(flag, attached.or_else(|| is_next_a_value.then(|| words.next_os(&mut cursor))?));
        }
        outline.operands.extend(std::iter::from_fn(|| words.next_os(&mut cursor)).map(OsStr::to_owned));
        outline
    }

    fn add(&mut self, flag: &Arg, value: Option<&OsStr>) {
        let value = value.filter(|_| flag.get_action().takes_values()).map(OsStr::to_owned);
        match flag.get_long() {
            Some(name) => self.flags.push((name.to_owned(), value)),
            None => self.operands.extend(value),
        }
    }
}

fn is_called(flag: &Arg, name: &str) -> bool {
    flag.get_long() == Some(name) || flag.get_all_aliases().is_some_and(|aliases| aliases.contains(&name))
}
