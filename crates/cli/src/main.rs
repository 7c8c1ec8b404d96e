//! The `firsthand` command: flags in, a record or its text out.
#![forbid(unsafe_code)]

mod doctor;
mod flags;
mod gate;
mod heap;
mod leak;
mod manuals;
mod mcp;
mod output;
mod output_file;
mod page;
mod progress;
mod render;
mod replace;
mod report;
mod run;

use std::env;
use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;
use firsthand_record::heap::{Diff, Dups, Roots, Suspects};
use firsthand_record::{Collector, Failure, NoCommand};
use firsthand_workspace::SERVER_FLAG;

use crate::flags::{Cli, Command, OutputFlags};
use crate::output::{Journalling, Output};

#[global_allocator]
static ALLOCATOR: firsthand_sys::HugePageAllocator = firsthand_sys::HugePageAllocator;

fn main() -> ExitCode {
    let mut arguments: Vec<OsString> = env::args_os().collect();
    if let Some(code) = firsthand_runtimes::run_as_helper(arguments.get(1..).unwrap_or_default()) {
        return code;
    }
    if arguments.get(1).and_then(|first| first.to_str()).is_some_and(|first| first.starts_with(SERVER_FLAG)) {
        arguments.remove(1);
        if arguments.get(2).is_none_or(|command| command != "replace") {
            mcp::end_with_input();
        }
    }
    // The hook reads its own arguments, and for wrong ones does not exit 2, which a host takes for a denial.
    if flags::salvage(&arguments).words.first().is_some_and(|command| command == "hook")
        && !arguments.iter().any(|word| word == "-h" || word == "--help")
    {
        return firsthand_gate::serve_hook(arguments.into_iter().skip(2)).into();
    }
    match Cli::try_parse_from(&arguments) {
        Ok(Cli { output, command }) => match command {
            Command::Heap { question, html } => heap::run(question, Output::new(output, html, &arguments)),
            Command::Leak(flags) => leak::run(flags, output, &arguments),
            Command::Replace(flags) => replace::run(flags, Output::new(output, None, &arguments)),
            Command::Report(flags) => report::run(flags, output, &arguments),
            Command::Run(flags) => run::run(flags, Output::new(output, None, &arguments)),
            Command::Hook { .. } => unreachable!("it is defined only for its help"),
            Command::Manual(_) | Command::Mcp(_) if output.json || output.out.is_some() => {
                let failure = Failure::usage("this command has no record").with_hint("leave out --json and --out");
                Output::new(OutputFlags { out: None, ..output }, None, &arguments)
                    .journalling(Journalling::Nothing)
                    .deliver::<NoCommand>(Collector::default(), || Err(failure))
            }
            Command::Manual(command) => manuals::run(&command),
            Command::Mcp(flags) => mcp::run(flags),
            Command::Doctor => doctor::run(Output::new(output, None, &arguments)),
            Command::Gate(command) => gate::run(command, Output::new(output, None, &arguments)),
        },
        Err(error) if error.use_stderr() => refuse(&error, &arguments),
        Err(help) => manuals::exit_code(help.print()),
    }
}

/// A refused command line still gets its record.
fn refuse(error: &clap::Error, arguments: &[OsString]) -> ExitCode {
    let salvaged = flags::salvage(arguments);
    let output = Output::new(salvaged.output, salvaged.html, arguments).journalling(Journalling::Nothing);
    let message = error.render().to_string();
    let failure = match message.strip_prefix("error: ") {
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
    };
    if let Some(refuse) = salvaged.words.first().and_then(|command| gate::refuser(command)) {
        return refuse(failure, output);
    }
    let collector = Collector::default();
    match salvaged.words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["heap", "suspects", ..] => output.deliver::<Suspects>(collector, || Err(failure)),
        ["heap", "dups", ..] => output.deliver::<Dups>(collector, || Err(failure)),
        ["heap", "diff", ..] => output.deliver::<Diff>(collector, || Err(failure)),
        ["heap", ..] => output.deliver::<Roots>(collector, || Err(failure)),
        ["leak", ..] => leak::refuse(failure, output),
        ["replace", ..] => replace::refuse(failure, output),
        ["report", ..] => report::refuse(failure, output, arguments),
        ["run", ..] => run::refuse(failure, output),
        _ => output.deliver::<NoCommand>(collector, || Err(failure)),
    }
}
