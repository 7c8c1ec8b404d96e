//! The command line of firsthand, and its one parser.
//!
//! Parsing reads no file and changes nothing. So the gate can ask what a command line would do, and gets
//! the answer that the program itself acts on.
//!
//! ```
//! use firsthand_flags::{CommandLine, Parsed};
//!
//! let line = CommandLine::parse(["run", "tests", "--claim", "--help"]);
//! assert!(matches!(line.parsed, Parsed::Accepted(_)));
//! assert_eq!(line.outline.value("claim"), Some("--help".as_ref()));
//! ```
#![forbid(unsafe_code)]

pub mod gate;
pub mod heap;
pub mod hook;
pub mod leak;
mod line;
pub mod manuals;
pub mod mcp;
mod outline;
pub mod replace;
pub mod report;
pub mod run;
pub mod verify;

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

pub use crate::line::{CommandLine, Parsed};
pub use crate::outline::{Outline, OutputKind};

const AFTER_HELP: &str = "\
Example:
  firsthand heap roots --pid 4213 --type CartView

Exit codes:
  0  It looked, and what you asked about is not there
  1  It looked, and it is there
  2  It did not look, or broke while looking";

/// Replaces claims with evidence.
#[derive(Debug, Parser)]
#[command(name = "firsthand", version, after_help = AFTER_HELP)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub output: OutputFlags,
    /// Marks a call that the MCP server makes, and ties it to the tool call that the hook saw.
    #[arg(long, hide = true, value_name = "TICKET")]
    pub for_server: Option<String>,
    /// After a heap question, the heap stays open for further ones. Each is a line of input: a JSON list of arguments.
    #[arg(long, hide = true, requires = "for_server")]
    pub keep_open: bool,
}

#[derive(Debug, Default, Args)]
#[command(next_help_heading = "Output")]
pub struct OutputFlags {
    /// Print the record as JSON instead of text
    #[arg(long, global = true)]
    pub json: bool,
    /// Also write the record to FILE, whatever the outcome
    #[arg(long, global = true, value_name = "FILE")]
    pub out: Option<PathBuf>,
}

/// Keeps [`OutputFlags`] out of the help of a command that has no record.
#[derive(Debug, Args)]
pub struct NoRecord {
    #[arg(long, hide = true)]
    json: bool,
    #[arg(long, hide = true)]
    out: Option<PathBuf>,
}

impl NoRecord {
    pub fn is_asked_for_one(&self) -> bool {
        self.json || self.out.is_some()
    }
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Ask about the heap of a .NET, Node or JVM process or dump
    #[command(after_help = "Example:\n  firsthand heap suspects --pid 4213")]
    Heap {
        #[command(subcommand)]
        question: heap::HeapQuestion,
        /// Also write a self-contained page to FILE, with a zoomable picture of retained size
        #[arg(long, global = true, value_name = "FILE", help_heading = "Output")]
        html: Option<PathBuf>,
    },
    /// Replay a scenario, and say what leaks
    Leak(leak::Flags),
    /// Replace one file only if it is what was expected, and prove the result
    Replace(replace::Flags),
    /// Join static and runtime findings into one report, with the confirmed leaks first
    Report(report::Flags),
    /// Run a reviewed command, chosen by id, and keep what it did as evidence
    Run(run::Flags),
    #[command(flatten)]
    Gate(gate::Command),
    /// Answer one event of an agent host, read from standard input
    Hook(hook::Flags),
    /// Serve these commands to an agent over MCP
    Mcp(mcp::Flags),
    /// Check the runtimes, attaching, the config and each host's hooks, with a fix for each problem
    #[command(after_help = "\
Example:
  firsthand doctor

Exit codes:
  0  No problem was found
  1  One was")]
    Doctor,
    #[command(flatten)]
    Manual(manuals::Command),
}
