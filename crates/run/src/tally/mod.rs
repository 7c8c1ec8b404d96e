//! Which tests ran, by the test runner's own account. The command is not changed to get one.

mod junit;
mod lines;

use std::borrow::Cow;
use std::sync::LazyLock;

use firsthand_record::verify::TestCounts;
use firsthand_sys::supervise::Stream;
use firsthand_workspace::TestReport;
use regex_lite::Regex;

pub(crate) use self::junit::from_junit;
use self::lines::Reader;

/// A longer line is no part of a report.
const MAX_LINE_BYTES: usize = 2000;
/// Past this, tests are only counted.
const MAX_NAMES: usize = 200_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Passed,
    Failed,
    Skipped,
}

/// Reads a command's output as it comes.
#[derive(Default)]
pub(crate) struct Tally {
    /// Each stream's last line, which has not ended yet.
    unfinished: [Vec<u8>; 2],
    reader: Reader,
}

impl Tally {
    pub(crate) fn read(&mut self, stream: Stream, bytes: &[u8]) {
        let (held, mut start) = (&mut self.unfinished[stream as usize], 0);
        for end in memchr::memchr_iter(b'\n', bytes) {
            if held.is_empty() {
                self.reader.read(&bytes[start..end]);
            } else {
                held.extend(&bytes[start..end]);
                self.reader.read(&std::mem::take(held));
            }
            start = end + 1;
        }
        held.extend(bytes[start..].iter().take((MAX_LINE_BYTES + 1).saturating_sub(held.len())));
    }

    pub(crate) fn finish(mut self) -> Option<TestReport> {
        self.unfinished.iter().for_each(|line| self.reader.read(line));
        self.reader.finish()
    }
}

fn count(counts: &mut TestCounts, outcome: Outcome, more: u64) {
    let count = match outcome {
        Outcome::Passed => &mut counts.passed,
        Outcome::Failed => &mut counts.failed,
        Outcome::Skipped => &mut counts.skipped,
    };
    *count = count.saturating_add(more);
}

fn note(report: &mut TestReport, name: &str, outcome: Outcome) {
    count(&mut report.counts, outcome, 1);
    let names = if outcome == Outcome::Skipped { &mut report.skipped } else { &mut report.ran };
    if names.len() < MAX_NAMES {
        names.push(name.trim().to_owned());
    }
}

/// The text without the sequences that colour it, or that redraw a line of progress.
pub fn without_colours(text: &str) -> Cow<'_, str> {
    static SEQUENCE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("\x1b(\\[[0-9;:?]*[A-Za-z]|\\(B)").expect("it is valid"));
    if text.contains('\x1b') { SEQUENCE.replace_all(text, "") } else { text.into() }
}
