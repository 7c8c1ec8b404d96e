//! The flags of `firsthand mcp`.

use std::path::PathBuf;

use clap::Args;

use crate::NoRecord;
use crate::heap::LibraryFlag;

#[derive(Debug, Args)]
#[command(after_help = "\
Example:
  firsthand mcp --attach

A host starts it, once `firsthand init --mcp` has told it to, and speaks to it on standard input and output.
It runs commands and scenarios only by the ids that firsthand.toml lists, and replaces only the files that it allows.")]
pub struct Flags {
    /// Let the heap tools pause and read running processes
    #[arg(long)]
    pub attach: bool,
    /// Let the heap tools show strings, numbers and keys, which may be secret
    #[arg(long)]
    pub show_values: bool,
    /// The workspace to serve [default: that of the current directory]
    #[arg(long, value_name = "FOLDER")]
    pub root: Option<PathBuf>,
    #[command(flatten)]
    pub library: LibraryFlag,
    #[command(flatten)]
    no_record: NoRecord,
}
