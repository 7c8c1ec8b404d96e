//! `firsthand report`.

mod files;
mod markdown;

use std::ffi::OsString;
use std::io;
use std::mem::ManuallyDrop;
use std::path::{self, Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, ValueEnum};
use firsthand_record::Failure;
use firsthand_record::report::{Report, ReportRecord, Severity};
use firsthand_report::{Baseline, Context, Policy, Reading, Root, Taxonomy, assess};
use firsthand_sys::paths;
use serde::{Serialize, Serializer};

use self::files::Files;
use crate::flags::OutputFlags;
use crate::output::{Delivery, Journalling, Output};
use crate::render::{self, Style};

/// Nobody reads a longer record by eye, and indentation would double it.
const MAX_INDENTED_FINDINGS: u64 = 10_000;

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
pub(crate) struct Flags {
    /// SARIF 2.1.0 or 1.0.0 logs, firsthand's records, or leak-harness results
    #[arg(required = true, value_name = "FILE")]
    inputs: Vec<PathBuf>,
    /// Exit 1 for a cluster that is at least this severe
    #[arg(long, value_name = "SEVERITY", default_value = "P1", ignore_case = true)]
    fail_on: FailOn,
    /// The record of an earlier report. What it has fails nothing
    #[arg(long, value_name = "RECORD")]
    baseline: Option<PathBuf>,
    /// The folder that paths are made relative to
    #[arg(long, value_name = "DIR", default_value = ".")]
    root: PathBuf,
    /// Another prefix to remove from paths, such as a build machine's folder. May be repeated
    #[arg(long, value_name = "PREFIX")]
    strip: Vec<String>,
    /// How many lines from a cluster's first a finding may be
    #[arg(long, value_name = "N", default_value_t = 3)]
    line_tol: u32,
    /// A TOML file that maps more rules to categories
    #[arg(long, value_name = "FILE")]
    taxonomy: Option<PathBuf>,
    /// List at most N clusters in the text. Counts always cover all
    #[arg(long, value_name = "N", default_value_t = 20, help_heading = "Output")]
    top: usize,
    #[command(flatten)]
    renderings: files::RenderingFlags,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
#[value(rename_all = "verbatim")]
enum FailOn {
    P0,
    P1,
    P2,
    P3,
    #[value(name = "never")]
    Never,
}

pub(crate) fn run(flags: Flags, output: OutputFlags, arguments: &[OsString]) -> ExitCode {
    let (files, output) = Files::claim(&flags.renderings, output, arguments);
    let report = files.refusal().and_then(|()| output.attempt(|| evaluate(&flags)));
    deliver(report.unwrap_or_else(Report::from), flags.top, &files, output)
}

pub(crate) fn refuse(failure: Failure, output: Output, arguments: &[OsString]) -> ExitCode {
    deliver(failure.into(), 0, &Files::salvage(arguments), output)
}

fn evaluate(flags: &Flags) -> Result<Report, Failure> {
    let taxonomy = flags.taxonomy.as_deref().map_or_else(|| Ok(Taxonomy::built_in()), Taxonomy::read)?;
    let spellings = spellings(&flags.root).map_err(|error| {
        Failure::usage(format!("--root {}: {error}", flags.root.display()))
            .with_hint("name a folder, or the absolute path that it has in the inputs")
    })?;
    let root = Root::new(spellings.iter().map(String::as_str), flags.strip.iter().map(String::as_str));
    let policy = Policy {
        fail_on: Severity::ALL.get(flags.fail_on as usize).copied(),
        line_tol: flags.line_tol,
        baseline: flags.baseline.as_deref().map(Baseline::read).transpose()?,
    };
    let context = Context { root, taxonomy };
    Ok(assess(flags.inputs.iter().map(|input| Reading::of_file(input, &context)).collect(), &policy))
}

/// Tools name the root as their shell did, or with its links resolved. An absolute one may be another machine's.
fn spellings(root: &Path) -> io::Result<Vec<String>> {
    let (real, is_absolute) = (paths::real(root), Root::is_absolute(&root.to_string_lossy()));
    if root.is_file() {
        return Err(io::ErrorKind::NotADirectory.into());
    }
    let spellings = if is_absolute {
        [Some(root.to_owned()), real.ok(), None]
    } else {
        let real = real?;
        let in_shell = std::env::var_os("PWD").map(|here| Path::new(&here).join(root));
        let in_shell = in_shell.filter(|path| paths::real(path).is_ok_and(|path| path == real));
        [Some(path::absolute(root)?), Some(real), in_shell]
    };
    Ok(spellings.into_iter().flatten().map(|path| path.to_string_lossy().into_owned()).collect())
}

fn deliver(mut report: Report, top: usize, files: &Files, output: Output) -> ExitCode {
    // The renderings come first, so that the record can say that one failed.
    if let Err(failure) = files.write(&report) {
        report.outcome = Err(failure);
    }
    output.journalling(Journalling::WithoutFindings).emit(Delivered { report: ManuallyDrop::new(report), top })
}

struct Delivered {
    /// The process is about to end, and freeing its findings one by one would add a tenth to the time.
    report: ManuallyDrop<Report>,
    top: usize,
}

/// This form goes to the journal, which keeps no findings.
impl Serialize for Delivered {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        ReportRecord { clusters: None, ..self.report.record() }.serialize(serializer)
    }
}

impl Delivery for Delivered {
    fn text(&self, style: Style) -> String {
        render::report::text(&self.report, self.top, style)
    }

    fn exit_code(&self) -> u8 {
        self.report.execution().state().exit_code()
    }

    fn complaint(&self, style: Style) -> String {
        self.report.execution().failure().map(|failure| render::failure(failure, style)).unwrap_or_default()
    }

    fn fail(&mut self, failure: Failure) {
        self.report.outcome = Err(failure);
    }

    fn json(&self) -> String {
        let is_short = self.report.coverage.tally.kept <= MAX_INDENTED_FINDINGS;
        let write = if is_short { serde_json::to_string_pretty } else { serde_json::to_string };
        write(&self.report.record()).expect("a record has only text keys") + "\n"
    }
}
