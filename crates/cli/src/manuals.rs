//! Shell completions and the man page, made from the flags' own definitions.

use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use clap::CommandFactory;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};
use firsthand_flags::Cli;
use firsthand_flags::manuals::Command;

pub(crate) fn run(command: &Command) -> ExitCode {
    let (mut cli, mut text) = (Cli::command().disable_help_subcommand(true), Vec::new());
    match *command {
        Command::Completions { shell, .. } => clap_complete::generate(shell, &mut cli, "firsthand", &mut text),
        Command::Man(_) => man_page(cli, &mut text).expect("a vector takes every write"),
    }
    print(&text)
}

/// For what is no record. A reader such as `head` has seen all that it wanted.
pub(crate) fn print(text: &[u8]) -> ExitCode {
    exit_code(io::stdout().write_all(text))
}

pub(crate) fn exit_code(printed: io::Result<()>) -> ExitCode {
    let has_failed = printed.is_err_and(|error| error.kind() != ErrorKind::BrokenPipe);
    ExitCode::from(if has_failed { 2 } else { 0 })
}

/// One page, with the help of every command.
fn man_page(mut cli: clap::Command, page: &mut Vec<u8>) -> io::Result<()> {
    cli.build();
    let (man, mut commands) = (Man::new(cli.clone()), Roff::new());
    man.render_title(page)?;
    man.render_name_section(page)?;
    man.render_synopsis_section(page)?;
    describe(&mut cli, commands.control("SH", ["COMMANDS"]));
    commands.to_writer(page)
}

fn describe(command: &mut clap::Command, page: &mut Roff) {
    let name = command.get_bin_name().unwrap_or(command.get_name()).to_owned();
    page.control("SS", [&*name]).control("nf", []);
    let help = command.clone().term_width(72).render_help().to_string();
    help.lines().for_each(|line| _ = page.text([roman(line)]));
    page.control("fi", []);
    command.get_subcommands_mut().for_each(|inner| describe(inner, page));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check_examples(command: &clap::Command, name: &str) {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let mut example = help.lines().skip_while(|line| !line.starts_with("Example"));
        assert!(example.any(|line| line.contains(name)), "`{name}` has no example");
        command.get_subcommands().for_each(|inner| check_examples(inner, &format!("{name} {}", inner.get_name())));
    }

    #[test]
    fn every_command_has_an_example() {
        check_examples(&Cli::command(), "firsthand");
    }
}
