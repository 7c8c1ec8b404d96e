//! Parsing a command line.

use std::ffi::OsString;

use clap::{CommandFactory, FromArgMatches};

use crate::{Cli, Outline};

#[derive(Debug)]
pub struct CommandLine {
    pub parsed: Parsed,
    pub outline: Outline,
}

#[derive(Debug)]
pub enum Parsed {
    Accepted(Box<Cli>),
    /// The help or the version, ready to print.
    Help(clap::Error),
    Refused(clap::Error),
}

impl CommandLine {
    /// `arguments` follow the program's name.
    pub fn parse(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        let arguments: Vec<OsString> = arguments.into_iter().map(Into::into).collect();
        let mut table = Cli::command().no_binary_name(true).bin_name("firsthand");
        let matches = table.try_get_matches_from_mut(&arguments);
        match matches.and_then(|matches| Ok((Cli::from_arg_matches(&matches)?, matches))) {
            Ok((cli, matches)) => {
                Self { parsed: Parsed::Accepted(cli.into()), outline: Outline::of_accepted(&table, &matches) }
            }
            Err(error) => {
                // Only a built table has the global flags in each command.
                table.build();
                let parsed = if error.use_stderr() { Parsed::Refused(error) } else { Parsed::Help(error) };
                Self { parsed, outline: Outline::of_unaccepted(&table, arguments) }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::OutputKind;

    fn parse(line: &str) -> CommandLine {
        CommandLine::parse(line.split_whitespace())
    }

    fn outputs(line: &str) -> Vec<(OutputKind, String)> {
        parse(line).outline.outputs().map(|(kind, path)| (kind, path.display().to_string())).collect()
    }

    #[test]
    fn a_mistake_at_the_end_changes_nothing_else_in_the_outline() {
        for line in [
            "--out a heap --html=b roots --top 3 --type C --pid 1 --json",
            "run tests --claim --help --out a",
            "run tests --claim --out",
            "log -n 5 --holder alice",
            "log -n5",
            "lease release --holder=alice api web",
            "report a.sarif --sarif b --markdown c d.json",
        ] {
            let [accepted, refused] = [parse(line), parse(&format!("{line} --mistake"))];
            assert!(matches!((accepted.parsed, refused.parsed), (Parsed::Accepted(_), Parsed::Refused(_))), "{line}");
            let [accepted, refused] = [accepted.outline, refused.outline].map(|outline| {
                let mut words: Vec<_> = outline.words().map(|word| format!("{word:?}")).collect();
                words.sort();
                (outline.command().join(" "), outline.has("json"), words)
            });
            assert_eq!(accepted, refused, "{line}");
        }
    }

    #[test]
    fn only_a_flag_that_the_command_has_names_an_output() {
        assert_eq!(outputs("leak --mistake --html a"), [(OutputKind::Page, "a".to_owned())]);
        assert_eq!(outputs("run tests --ou a"), [(OutputKind::Record, "a".to_owned())]);
        for line in ["verify --html a", "reprot --html a", "leak --html --json", "report -- --out a", "leak --out="] {
            assert_eq!(outputs(line), [], "{line}");
        }
    }

    #[test]
    fn help_is_asked_for_only_where_it_is_no_value() {
        let is_help = |line| matches!(parse(line).parsed, Parsed::Help(_));
        let lines = ["run tests --help", "run --he", "help run", "run tests --claim --help", "report -- --help"];
        assert_eq!(lines.map(is_help), [true, true, true, false, false]);
    }
}
