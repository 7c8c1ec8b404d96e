//! The lines in which test runners name a test, and those in which they sum up.

use firsthand_record::verify::TestCounts;
use firsthand_workspace::TestReport;

use super::Outcome::{self, Failed, Passed, Skipped};
use super::{MAX_LINE_BYTES, count, note, without_colours};

/// The words that follow or precede a number in a summary. pytest's errors are not among them, since it counts one beside its test.
const COUNTED: [(&str, Outcome); 17] = [
    ("passed", Passed),
    ("passing", Passed),
    ("pass", Passed),
    ("succeeded", Passed),
    ("xpassed", Passed),
    ("failed", Failed),
    ("failing", Failed),
    ("fail", Failed),
    ("failures", Failed),
    ("cancelled", Failed),
    ("skipped", Skipped),
    ("skip", Skipped),
    ("pending", Skipped),
    ("ignored", Skipped),
    ("todo", Skipped),
    ("xfailed", Skipped),
    ("deselected", Skipped),
];

/// How a line that names a test begins: Go, pytest's `-rA`, and the ticks of Mocha, Jest, Vitest, AVA and Node.
const NAMING: [(&str, Outcome); 13] = [
    ("--- PASS: ", Passed),
    ("--- FAIL: ", Failed),
    ("--- SKIP: ", Skipped),
    ("PASSED ", Passed),
    ("FAILED ", Failed),
    ("XFAIL ", Skipped),
    ("✔ ", Passed),
    ("✓ ", Passed),
    ("√ ", Passed),
    ("✕ ", Failed),
    ("✖ ", Failed),
    ("○ skipped ", Skipped),
    ("﹣ ", Skipped),
];

#[derive(Default)]
pub(super) struct Reader {
    named: TestReport,
    /// The sum of the summaries, since a command can start several runners.
    summed: Option<TestCounts>,
    /// Go has no summary. Other programs print ticks too, so those alone are no report.
    is_go: bool,
    /// Of unittest's `Ran N tests`, whose next line says how they went.
    ran: Option<u64>,
}

impl Reader {
    pub(super) fn read(&mut self, line: &[u8]) {
        if line.len() > MAX_LINE_BYTES || !may_matter(line) {
            return;
        }
        let line = String::from_utf8_lossy(line);
        let line = without_colours(&line);
        let line = line.trim();
        if let Some(counts) = self.summary(line) {
            let sum = self.summed.get_or_insert_default();
            let parts = [(Passed, counts.passed), (Failed, counts.failed), (Skipped, counts.skipped)];
            parts.into_iter().for_each(|(outcome, more)| count(sum, outcome, more));
        } else if let Some((name, outcome)) = named(line) {
            self.is_go |= line.starts_with("--- ");
            note(&mut self.named, name, outcome);
        }
    }

    pub(super) fn finish(self) -> Option<TestReport> {
        let counts = self.summed.or(self.is_go.then_some(self.named.counts))?;
        Some(TestReport { counts, ..self.named })
    }

    fn summary(&mut self, line: &str) -> Option<TestCounts> {
        let words: Vec<_> =
            line.split([' ', ',', ';', ':', '=', '|', '(', ')']).filter(|word| !word.is_empty()).collect();
        let is_number = |word: &str| word.parse::<u64>().is_ok();
        let is_time = |word: &str| word.ends_with('s') && word.starts_with(|first: char| first.is_ascii_digit());
        match words[..] {
            // cargo, nextest, Jest and Vitest.
            ["test", "result", ..] | ["Summary", "[", ..] => numbers_first(&words),
            ["Tests", number, ..] if is_number(number) => numbers_first(&words),
            // pytest.
            [number, _, ..]
                if is_number(number) && words.windows(2).any(|pair| pair[0] == "in" && is_time(pair[1])) =>
            {
                numbers_first(&words)
            }
            ["no", "tests", "ran", "in", _] => Some(TestCounts::default()),
            // Mocha and Bun, and AVA.
            [number, _] | [number, "passing", _] if is_number(number) => numbers_first(&words),
            [number, "test" | "tests", outcome] => numbers_first(&[number, outcome]),
            // Node's runner, and TAP.
            ["#" | "ℹ", outcome, number] => numbers_first(&[number, outcome]),
            // .NET.
            ["Passed!" | "Failed!" | "Skipped!", "-", ..] | ["Test", "summary", ..] => numbers_last(&words),
            // Maven prints the same line for each class, with the time.
            [_, "Tests", "run", total, "Failures", _, "Errors", _, "Skipped", _] => {
                of_total(total.parse().ok()?, &words)
            }
            // Python's unittest.
            ["Ran", total, "test" | "tests", "in", _] => {
                self.ran = total.parse().ok();
                None
            }
            ["OK" | "FAILED", ..] => of_total(self.ran.take()?, &words),
            _ => None,
        }
    }
}

/// A quick look, since most of a long log is no report.
fn may_matter(line: &[u8]) -> bool {
    let has = |byte| memchr::memchr(byte, line).is_some();
    let is_a_start = |first: &u8| first.is_ascii_digit() || !first.is_ascii() || b"-=#[tonTSPFXRO".contains(first);
    line.trim_ascii().len() > 1 && (line.trim_ascii_start().first().is_some_and(is_a_start) || has(0x1b) || has(b'%'))
}

fn tally<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)>) -> Option<TestCounts> {
    let mut counts = None;
    for (number, word) in pairs {
        let outcome = COUNTED.iter().find(|(known, _)| word.eq_ignore_ascii_case(known));
        if let (Ok(number), Some((_, outcome))) = (number.parse(), outcome) {
            count(counts.get_or_insert_default(), *outcome, number);
        }
    }
    counts
}

fn numbers_first(words: &[&str]) -> Option<TestCounts> {
    tally(words.windows(2).map(|pair| (pair[0], pair[1])))
}

fn numbers_last(words: &[&str]) -> Option<TestCounts> {
    tally(words.windows(2).map(|pair| (pair[1], pair[0])))
}

/// For a runner that counts all of its tests, and those that did not pass.
fn of_total(total: u64, words: &[&str]) -> Option<TestCounts> {
    // An expected failure is a test that has been let off.
    let line = words.join(" ").replace("expected failures", "skipped").to_lowercase().replace("errors", "failures");
    let others = numbers_last(&line.split(' ').collect::<Vec<_>>()).unwrap_or_default();
    Some(TestCounts { passed: total.saturating_sub(others.failed).saturating_sub(others.skipped), ..others })
}

fn named(line: &str) -> Option<(&str, Outcome)> {
    if let Some((name, outcome)) =
        NAMING.iter().find_map(|(start, outcome)| Some((line.strip_prefix(start)?, *outcome)))
    {
        // pytest's reason, and a time, are no part of the name.
        let name = name.split_once(" - ").filter(|(id, _)| id.contains("::")).map_or(name, |(id, _)| id);
        let name = name.split_once(" # ").map_or(name, |(name, _)| name);
        let timed = name
            .rsplit_once(" (")
            .filter(|(_, time)| time.ends_with("s)") && time.starts_with(|first: char| first.is_ascii_digit()));
        return Some((timed.map_or(name, |(name, _)| name), outcome));
    }
    // cargo.
    if let Some((name, outcome)) = line.strip_prefix("test ").and_then(|rest| rest.split_once(" ... ")) {
        let name = name.split_once(" (line ").map_or(name, |(name, _)| name);
        return Some((
            name,
            if outcome.starts_with("ignored") {
                Skipped
            } else if outcome == "ok" {
                Passed
            } else {
                Failed
            },
        ));
    }
    // TAP.
    if let Some((head, rest)) =
        line.split_once(" - ").filter(|(head, _)| head.starts_with("ok ") || head.starts_with("not ok "))
    {
        let directive = [" # SKIP", " # TODO"].into_iter().find_map(|mark| rest.split_once(mark));
        return Some(
            directive.map_or((rest, if head.starts_with("ok") { Passed } else { Failed }), |(name, _)| (name, Skipped)),
        );
    }
    // pytest's `-v`.
    let outcomes = [(" PASSED ", Passed), (" FAILED ", Failed), (" SKIPPED ", Skipped), (" XFAIL ", Skipped)];
    outcomes
        .into_iter()
        .find_map(|(word, outcome)| Some((line.split_once(word).filter(|(id, _)| id.contains("::"))?.0, outcome)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Option<TestReport> {
        let mut reader = Reader::default();
        text.lines().for_each(|line| reader.read(line.as_bytes()));
        reader.finish()
    }

    #[test]
    fn each_runners_summary_is_read() {
        for text in [
            "test result: FAILED. 2 passed; 1 failed; 0 ignored; 0 measured; 9 filtered out; finished in 0.00s\ntest result: ok. 1 passed; 0 failed; 2 ignored;",
            "     Summary [   0.021s] 4 tests run: 3 passed, 1 failed, 2 skipped",
            "\x1b[31m===== 1 failed, 3 passed, 1 skipped, 1 xfailed, 4 warnings in 0.12s =====\x1b[0m",
            "1 failed, 3 passed, 2 deselected in 62.10s (0:01:02)",
            "Ran 6 tests in 0.001s\n\nFAILED (failures=1, skipped=1, expected failures=1)",
            "Test Suites: 1 failed, 1 total\nTests:       1 failed, 1 skipped, 1 todo, 3 passed, 6 total",
            " Test Files  1 failed (1)\n      Tests  1 failed | 3 passed | 2 skipped (6)",
            "  3 passing (12ms)\r\n  2 pending\r\n  1 failing\r\n",
            "  3 tests passed\n  1 test failed\n  2 tests skipped",
            "# tests 6\n# suites 0\n# pass 3\n# fail 1\n# cancelled 0\n# skipped 1\n# todo 1",
            "ℹ tests 6\nℹ pass 3\nℹ fail 1\nℹ skipped 2",
            "Failed!  - Failed:     1, Passed:     3, Skipped:     2, Total:     6, Duration: 5 ms - Shop.dll (net10.0)",
            "Test summary: total: 6, failed: 1, succeeded: 3, skipped: 2, duration: 0.9s",
            "[INFO] Tests run: 6, Failures: 1, Errors: 0, Skipped: 2, Time elapsed: 0.1 s -- in CartTest\n[ERROR] Tests run: 6, Failures: 1, Errors: 0, Skipped: 2",
            "--- PASS: TestA (0.00s)\n    --- PASS: TestA/b (0.00s)\n--- PASS: TestC (0.00s)\n--- FAIL: TestD (0.00s)\n--- SKIP: TestE (0.00s)\n--- SKIP: TestF (0.00s)",
        ] {
            assert_eq!(
                read(text).map(|report| report.counts),
                Some(TestCounts { passed: 3, failed: 1, skipped: 2 }),
                "{text}"
            );
        }
        assert_eq!(read("✔ built in 3s\n12 files in 0.3s\n3 errors\nOK\n"), None);
    }

    #[test]
    fn a_name_is_the_same_however_long_its_test_took() {
        let text = "  ✔ adds (12ms)\nok 2 - sums\nok 3 - later # SKIP\ntest cart::empty ... ignored, slow\n\
                    a.py::test_b[1] PASSED   [ 50%]\nFAILED a.py::test_c - assert 1 == 2\n# pass 3";
        let report = read(text).unwrap();
        assert_eq!(report.ran, ["adds", "sums", "a.py::test_b[1]", "a.py::test_c"]);
        assert_eq!(report.skipped, ["later", "cart::empty"]);
    }
}
