//! `firsthand report`.

mod markdown;

use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::path::{self, Path};
use std::process::ExitCode;

use firsthand_flags::OutputKind;
use firsthand_flags::report::Flags;
use firsthand_record::Failure;
use firsthand_record::report::{Report, ReportRecord, Severity};
use firsthand_report::{Baseline, Context, Policy, Reading, Root, Taxonomy, assess, write_sarif};
use firsthand_sys::paths;
use serde::{Serialize, Serializer};

pub(crate) use self::markdown::is_report_markdown;
use self::markdown::markdown;
use crate::output::{Delivery, Journalling, Output};
use crate::page::report_page;
use crate::render::{self, Style};

/// Nobody reads a longer record by eye, and indentation would double it.
const MAX_INDENTED_FINDINGS: u64 = 10_000;

pub(crate) fn run(flags: &Flags, output: Output) -> ExitCode {
    let last_words = output.prepare_last_words(|failure| {
        let failed = Delivered { report: ManuallyDrop::new(failure.into()), top: 0 };
        [failed.json(), report_page(&failed.report)]
    });
    let report = output.attempt(|| evaluate(flags));
    drop(last_words);
    deliver(report.unwrap_or_else(Report::from), Some(flags), output)
}

pub(crate) fn refuse(failure: Failure, output: Output) -> ExitCode {
    deliver(failure.into(), None, output)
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
    Ok(assess(Reading::of_files(&flags.inputs, &context), &policy))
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

fn deliver(mut report: Report, flags: Option<&Flags>, output: Output) -> ExitCode {
    let (top, root) = flags.map_or((0, None), |flags| (flags.top, Some(&*flags.root)));
    // The renderings come first, so that the record can say that one failed.
    let written = [
        output.write(OutputKind::Sarif, |file| write_sarif(&report, root, file).map(tell_of_cut)),
        output.write(OutputKind::Page, |file| file.write_all(report_page(&report).as_bytes())),
        output.write(OutputKind::Markdown, |file| file.write_all(markdown(&report).as_bytes())),
    ];
    if let Some(failure) = written.into_iter().find_map(Result::err) {
        report.outcome = Err(failure);
    }
    output.journalling(Journalling::WithoutFindings).emit(Delivered { report: ManuallyDrop::new(report), top })
}

fn tell_of_cut(left_out: usize) {
    if left_out > 0 {
        let _ = writeln!(
            io::stderr(),
            "note: the SARIF leaves out the {left_out} lowest-ranked results, to fit GitHub's limits"
        );
    }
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
