//! Whether a run checked less than an earlier one, by the runner's own reports.

use std::collections::BTreeSet;

use firsthand_record::verify::{Weakening, WeakeningKind};
use firsthand_workspace::TestReport;

use crate::named;

/// A new test that is skipped takes nothing away, so the number of skipped ones does not count by itself.
pub(crate) fn shortfall(id: &str, earlier: &TestReport, now: Option<&TestReport>) -> Option<Weakening> {
    let before = earlier.counts.ran();
    let detail = match now {
        None if before == 0 => return None,
        None => format!("`{id}` ended without its runner's report, where {} ran before", tests(before)),
        Some(now) => {
            let ran: BTreeSet<_> = now.ran.iter().collect();
            let gone: BTreeSet<_> = earlier.ran.iter().filter(|name| !ran.contains(name)).collect();
            let quoted =
                |names: Vec<&String>| named(&names.iter().map(|name| format!("`{name:.100}`")).collect::<Vec<_>>());
            let skipped: Vec<_> = now.skipped.iter().filter(|name| gone.contains(name)).collect();
            match now.counts.ran() {
                _ if !skipped.is_empty() => format!("`{id}` now skips {}", quoted(skipped)),
                _ if now.counts.failed > earlier.counts.failed => {
                    format!("`{id}` exited with 0, though its runner says that {} failed", tests(now.counts.failed))
                }
                count if count >= before => return None,
                // Some runners name only the tests that fail, and some names differ from run to run.
                count if gone.len() as u64 != before - count || (now.ran.len() as u64) < count => {
                    format!("`{id}` ran {}, and {before} before", tests(count))
                }
                count => format!(
                    "`{id}` ran {}, and {before} before: not {}",
                    tests(count),
                    quoted(gone.into_iter().collect())
                ),
            }
        }
    };
    Some(Weakening { kind: WeakeningKind::FewerTestsRan, path: None, requirement: Some(id.to_owned()), detail })
}

fn tests(count: u64) -> String {
    format!("{count} test{}", if count == 1 { "" } else { "s" })
}
