//! The flags of `firsthand report`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

#[derive(Debug, Args)]
#[command(after_help = "\
Examples:
  firsthand report roslyn.sarif leak.json --sarif report.sarif --html report.html
  firsthand report roslyn.sarif --fail-on never --out baseline.json
  firsthand report roslyn.sarif --baseline baseline.json --markdown comment.md

Exit codes:
  0  Every tool looked, and nothing new reaches --fail-on
  1  A cluster reaches --fail-on, and is not in the baseline
  2  Otherwise, if an input is unreadable or its tool did not finish")]
pub struct Flags {
    /// SARIF 2.1.0 or 1.0.0 logs, firsthand's records, or leak-harness results
    #[arg(required = true, value_name = "FILE")]
    pub inputs: Vec<PathBuf>,
    /// Exit 1 for a cluster that is at least this severe
    #[arg(long, value_name = "SEVERITY", default_value = "P1", ignore_case = true)]
    pub fail_on: FailOn,
    /// The record of an earlier report. What it has fails nothing
    #[arg(long, value_name = "RECORD")]
    pub baseline: Option<PathBuf>,
    /// The folder that paths are made relative to
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub root: PathBuf,
    /// Another prefix to remove from paths, such as a build machine's folder. May be repeated
    #[arg(long, value_name = "PREFIX")]
    pub strip: Vec<String>,
    /// How many lines from a cluster's first a finding may be
    #[arg(long, value_name = "N", default_value_t = 3)]
    pub line_tol: u32,
    /// A TOML file that maps more rules to categories
    #[arg(long, value_name = "FILE")]
    pub taxonomy: Option<PathBuf>,
    /// List at most N clusters in the text. Counts always cover all
    #[arg(long, value_name = "N", default_value_t = 20, help_heading = "Output")]
    pub top: usize,
    #[command(flatten)]
    pub renderings: RenderingFlags,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
#[value(rename_all = "verbatim")]
pub enum FailOn {
    P0,
    P1,
    P2,
    P3,
    #[value(name = "never")]
    Never,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Output")]
pub struct RenderingFlags {
    /// Also write SARIF 2.1.0 to FILE, for GitHub code scanning
    #[arg(long, value_name = "FILE")]
    pub sarif: Option<PathBuf>,
    /// Also write a self-contained page to FILE, with filters, paths and growth curves
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Also write Markdown to FILE, short enough for a pull request's comment
    #[arg(long, value_name = "FILE")]
    pub markdown: Option<PathBuf>,
}
