//! The flags of `firsthand hook`, which are all that `firsthand-hook` takes.

use std::ffi::OsString;

use clap::Parser;

use crate::NoRecord;

#[derive(Debug, Parser)]
#[command(after_help = "\
Example:
  firsthand hook pre --host gemini < event.json

It answers in the host's protocol, prints nothing to let a call pass, and exits 0.")]
pub struct Flags {
    #[arg(value_parser = ["pre", "post", "prompt", "stop", "end"])]
    pub phase: String,
    /// claude, codex, gemini, cursor or copilot
    #[arg(long, value_name = "NAME", default_value = "claude")]
    pub host: String,
    #[command(flatten)]
    pub no_record: NoRecord,
}

impl Flags {
    /// Parses the words after `hook`. It spares a hook the time that building every other command's flags takes.
    pub fn of(arguments: impl Iterator<Item = OsString>) -> Result<Self, clap::Error> {
        Self::try_parse_from(["firsthand hook".into()].into_iter().chain(arguments))
    }
}
