//! The `firsthand` command: flags in, a record or its text out.
#![forbid(unsafe_code)]

mod flags;
mod heap;
mod output;
mod progress;
mod render;

use std::env;
use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;
use firsthand_record::heap::Roots;
use firsthand_record::{Collector, Failure, NoCommand};
use firsthand_runtimes::dotnet;

use crate::flags::{Cli, Command};
use crate::output::Output;

#[global_allocator]
static ALLOCATOR: firsthand_sys::HugePageAllocator = firsthand_sys::HugePageAllocator;

fn main() -> ExitCode {
    let arguments: Vec<OsString> = env::args_os().collect();
    if matches!(&arguments[..], [_, only] if only == dotnet::HELPER_ARGUMENT) {
        return dotnet::serve();
    }
    match Cli::try_parse_from(&arguments) {
        Ok(Cli { output, command: Command::Heap(question) }) => heap::run(&question, Output::new(output, &arguments)),
        Err(error) if error.use_stderr() => refuse(&error, &arguments),
        Err(help) => ExitCode::from(if help.print().is_ok() { 0 } else { 2 }),
    }
}

/// A refused command line still gets its record.
fn refuse(error: &clap::Error, arguments: &[OsString]) -> ExitCode {
    let salvaged = flags::salvage(arguments);
    let output = Output::new(salvaged.output, arguments);
    let message = error.render().to_string();
    let failure = match message.strip_prefix("error: ") {
        Some(message) => {
            let (detail, hint) = message.split_once("\n\n").unwrap_or((message, ""));
            let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
            let tip = hint.lines().find_map(|line| line.trim().strip_prefix("tip: "));
            Failure::usage(words(detail))
                .with_hint(tip.map_or("add --help to see what the command takes".to_owned(), words))
        }
        None => {
            // It is the help of a command that needs a subcommand.
            let _ = error.print();
            Failure::usage("no command was given").with_hint("choose one of those above")
        }
    };
    match salvaged.is_heap {
        true => output.deliver::<Roots>(Collector::default(), || Err(failure)),
        false => output.deliver::<NoCommand>(Collector::default(), || Err(failure)),
    }
}
