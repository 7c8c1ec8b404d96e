//! The `firsthand` command: flags in, a record or its text out.
#![forbid(unsafe_code)]

mod doctor;
mod gate;
mod heap;
mod leak;
mod manuals;
mod markdown;
mod mcp;
mod output;
mod page;
mod progress;
mod render;
mod replace;
mod report;
mod run;
mod verify;

use std::env;
use std::ffi::OsString;
use std::process::ExitCode;

use firsthand_flags::{Cli, Command, CommandLine, Outline, Parsed};
use firsthand_record::heap::{Diff, Dups, Holders, Roots, Show, Suspects, Threads, Waste};
use firsthand_record::{Collector, Failure, NoCommand};

use crate::output::{Journalling, Output};

#[global_allocator]
static ALLOCATOR: firsthand_sys::last_words::Allocator = firsthand_sys::last_words::Allocator;

fn main() -> ExitCode {
    let arguments: Vec<OsString> = env::args_os().skip(1).collect();
    if let Some(code) = firsthand_runtimes::run_as_helper(&arguments) {
        return code;
    }
    // The hook is in a hurry, and for wrong arguments must not exit 2, which a host takes for a denial.
    if arguments.first().is_some_and(|command| command == "hook") {
        return firsthand_gate::serve_hook(arguments.into_iter().skip(1)).into();
    }
    let CommandLine { parsed, outline } = CommandLine::parse(arguments);
    match parsed {
        Parsed::Accepted(cli) => run(*cli, &outline),
        Parsed::Help(help) => manuals::exit_code(help.print()),
        Parsed::Refused(error) => refuse(usage_failure(&error), &outline),
    }
}

fn run(Cli { command, output: flags, for_server, keep_open }: Cli, outline: &Outline) -> ExitCode {
    // `replace` reads its content from the server, and is never interrupted.
    if for_server.is_some() && !keep_open && !matches!(command, Command::Replace(_)) {
        mcp::end_with_input();
    }
    let output = || Output::claim(outline);
    match command {
        Command::Heap { question, .. } if keep_open => heap::serve(question, output()),
        Command::Heap { question, .. } => heap::run(question, output(), None),
        Command::Leak(flags) => leak::run(flags, output()),
        Command::Replace(flags) => replace::run(flags, output()),
        Command::Report(flags) => report::run(&flags, output()),
        Command::Run(flags) => run::run(flags, output()),
        // Only `--json` or `--out` can have come before the word `hook`.
        Command::Hook(_) => firsthand_gate::serve_hook([].into_iter()).into(),
        Command::Manual(_) | Command::Mcp(_) if flags.json || flags.out.is_some() => {
            let failure = Failure::usage("this command has no record").with_hint("leave out --json and --out");
            Output::without_files(outline)
                .journalling(Journalling::Nothing)
                .deliver::<NoCommand>(Collector::default(), || Err(failure))
        }
        Command::Manual(command) => manuals::run(&command),
        Command::Mcp(flags) => mcp::run(flags),
        Command::Doctor => doctor::run(output()),
        Command::Gate(command) => gate::run(command, output()),
    }
}

fn usage_failure(error: &clap::Error) -> Failure {
    let message = error.render().to_string();
    match message.strip_prefix("error: ") {
        Some(message) => {
            let (detail, hint) = message.split_once("\n\n").unwrap_or((message, ""));
            let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
            let tip = hint.lines().find_map(|line| line.trim().strip_prefix("tip: "));
            // Passing a mistyped flag as a value would not help.
            let tip = tip.filter(|tip| !tip.starts_with("to pass"));
            Failure::usage(words(detail))
                .with_hint(tip.map_or("add --help to see what the command takes".to_owned(), words))
        }
        None => {
            // It is the help of a command that needs a subcommand.
            let _ = error.print();
            Failure::usage("no command was given").with_hint("choose one of those above")
        }
    }
}

/// A refused command line still gets the record of the command that it names.
fn refuse(failure: Failure, outline: &Outline) -> ExitCode {
    let (output, command) = (Output::claim(outline).journalling(Journalling::Nothing), outline.command());
    if let Some(refuse) = command.first().and_then(|command| gate::refuser(command)) {
        return refuse(failure, output);
    }
    let collector = Collector::default();
    match command[..] {
        ["heap", "suspects", ..] => output.deliver::<Suspects>(collector, || Err(failure)),
        ["heap", "dups", ..] => output.deliver::<Dups>(collector, || Err(failure)),
        ["heap", "show", ..] => output.deliver::<Show>(collector, || Err(failure)),
        ["heap", "holders", ..] => output.deliver::<Holders>(collector, || Err(failure)),
        ["heap", "threads", ..] => output.deliver::<Threads>(collector, || Err(failure)),
        ["heap", "waste", ..] => output.deliver::<Waste>(collector, || Err(failure)),
        ["heap", "diff", ..] => output.deliver::<Diff>(collector, || Err(failure)),
        ["heap", ..] => output.deliver::<Roots>(collector, || Err(failure)),
        ["leak", ..] => leak::refuse(failure, output),
        ["replace", ..] => replace::refuse(failure, output),
        ["report", ..] => report::refuse(failure, output),
        ["run", ..] => run::refuse(failure, output),
        _ => output.deliver::<NoCommand>(collector, || Err(failure)),
    }
}
