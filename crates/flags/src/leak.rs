//! The flags of `firsthand leak`.

use std::path::{Path, PathBuf};

use clap::Args;

use crate::heap::LibraryFlag;

#[derive(Debug, Args)]
#[command(after_help = "\
Examples:
  firsthand leak --get /work -- node app.js
  firsthand leak --example > scenario.yml
  firsthand leak scenario.yml --html leak.html

Exit codes:
  0  STEADY or SATURATING
  1  LEAKING
  2  The scenario is broken, or could not be played to its end")]
pub struct Flags {
    /// The scenario, in YAML, or its id under [leak.scenarios] in firsthand.toml
    #[arg(required_unless_present_any = ["example", "schema", "get", "program"])]
    pub scenario: Option<PathBuf>,
    /// In place of a scenario, make each round ask PROGRAM for this path or address. May be repeated
    #[arg(long, value_name = "PATH", requires = "program", conflicts_with = "scenario")]
    pub get: Vec<String>,
    /// With --get, the server to start and measure
    #[arg(last = true, value_name = "PROGRAM", conflicts_with = "scenario")]
    pub program: Vec<String>,
    /// Print a scenario with comments, to start from
    #[arg(long, exclusive = true)]
    pub example: bool,
    /// Print the JSON Schema of scenarios, for an editor
    #[arg(long, exclusive = true)]
    pub schema: bool,
    #[command(flatten)]
    pub library: LibraryFlag,
    /// Also write a self-contained page to FILE, with the growth curves and paths
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub html: Option<PathBuf>,
}

impl Flags {
    /// Without `--get`, one word after `--` is the scenario.
    pub fn scenario(&self) -> Option<&Path> {
        match (&self.get[..], &self.program[..]) {
            ([], [only]) => Some(Path::new(only)),
            _ => self.scenario.as_deref(),
        }
    }
}
