//! The flags of `firsthand verify`.

use std::path::PathBuf;

use clap::Args;

#[derive(Debug, Args)]
#[command(after_help = "\
Example:
  firsthand verify --run
  firsthand verify --run --base origin/main --markdown checks.md

firsthand.toml lists what is required, by the id of a command or the path of a scenario:
  [run.commands]
  tests = [\"npm\", \"test\"]
  [stop]
  require = [\"tests\", \"leaks/cart.yml\"]
  paths.tests = [\"!docs\", \"!*.md\"]    # optional: what it depends on

Exit codes:
  0  Each is fresh
  1  One is stale, failed, weakened or never run
  2  It cannot be told, or nothing is required")]
pub struct Flags {
    /// First run whatever is not fresh
    #[arg(long)]
    pub run: bool,
    /// Ask about exactly this commit's content. With --run, it is checked out apart from the working tree
    #[arg(long, value_name = "REV")]
    pub commit: Option<String>,
    /// Compare the checks with those of this branch or commit, and not with the last accepted ones
    #[arg(long, value_name = "REV")]
    pub base: Option<String>,
    /// Also write Markdown for a pull request to FILE
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub markdown: Option<PathBuf>,
}
