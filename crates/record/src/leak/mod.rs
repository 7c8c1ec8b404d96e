//! The record of `leak`.

mod coverage;
mod finding;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::coverage::{Coverage, Ignored, Metric, Omission};
pub use self::finding::{Deed, Finding, Growth, Site};
use crate::heap::Source;
use crate::{Evidence, Record, Tree};

pub(crate) fn schema() -> schemars::Schema {
    Record::<Leaks>::schema()
}

/// What grew while a scenario was replayed.
#[derive(Debug, Clone, PartialEq)]
pub struct Leaks {
    pub scope: LeakScope,
    pub scenario: String,
    pub iterations: u32,
    pub findings: Vec<Finding>,
    pub saturated: Vec<Finding>,
    pub ignored: Vec<Ignored>,
    pub tree: Option<Tree>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "verb", rename = "leak")]
pub struct LeakScope {
    /// The last heap, with the pauses and limitations of all.
    #[serde(flatten)]
    pub source: Source,
    /// Rounds that were run before the baseline.
    pub warmup: u32,
    /// Rounds that were run after it, up to the verdict.
    pub rounds: u32,
    /// The rounds after which it was measured, from the baseline's 0. A record without them has every round.
    #[serde(default)]
    pub measured_after: Vec<u32>,
    /// A cache that takes more rounds than this to fill is taken for a leak.
    #[serde(default)]
    pub rounds_for_caches: u32,
    /// Rounds that were run after the verdict, to see who allocates or what happens without collections.
    #[serde(default)]
    pub further_rounds: u32,
    #[serde(default)]
    pub coverage: Vec<Coverage>,
    /// The types that were judged. With none, every path shape was.
    pub suspects: Vec<String>,
    /// After each of `measured_after`.
    pub objects_reachable: Vec<u64>,
    pub bytes_reachable: Vec<u64>,
}

impl LeakScope {
    /// The round of each value in a series.
    pub fn looks(&self) -> Vec<u32> {
        if self.measured_after.is_empty() {
            (0..=self.rounds).take(self.bytes_reachable.len()).collect()
        } else {
            self.measured_after.clone()
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Verdict {
    /// It did not grow by more than the threshold.
    Steady,
    /// It grew, and then stayed flat.
    Saturating,
    /// It grew by more than the threshold, and growth goes on.
    Leaking,
}

impl Leaks {
    pub fn verdict(&self) -> Verdict {
        self.all().map(|finding| finding.verdict).max().unwrap_or(Verdict::Steady)
    }

    /// The findings, and then what saturated.
    pub fn all(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().chain(&self.saturated)
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
enum Tool {
    #[serde(rename = "leak-harness")]
    LeakHarness,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct LeakFindings {
    tool: Tool,
    /// The scenario's name.
    scenario: String,
    /// As the scenario gives it, or else the rounds that were measured.
    iterations: u32,
    verdict: Verdict,
    /// One for each suspect or, with no suspects, for each cause of growth that goes on.
    findings: Vec<Finding>,
    /// With no suspects, what of the application's grew and then stayed flat.
    saturated: Vec<Finding>,
    /// The growth that was left out of the verdict, and why.
    #[serde(default)]
    ignored: Vec<Ignored>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    tree: Option<Tree>,
}

impl Evidence for Leaks {
    const SCHEMA: &'static str = "firsthand-leak/1";
    type Scope = LeakScope;
    type Findings = LeakFindings;

    fn is_observed(&self) -> bool {
        self.verdict() == Verdict::Leaking
    }

    fn to_parts(&self) -> (LeakScope, LeakFindings) {
        let Self { scope, scenario, iterations, findings, saturated, ignored, tree } = self.clone();
        let (tool, verdict) = (Tool::LeakHarness, self.verdict());
        (scope, LeakFindings { tool, scenario, iterations, verdict, findings, saturated, ignored, tree })
    }

    fn from_parts(scope: LeakScope, parts: LeakFindings) -> Result<Self, &'static str> {
        let LeakFindings { scenario, iterations, verdict, findings, saturated, ignored, tree, .. } = parts;
        let leaks = Self { scope, scenario, iterations, findings, saturated, ignored, tree };
        let agrees = |finding: &Finding| finding.leaked == (finding.verdict == Verdict::Leaking);
        let is_sound = leaks.verdict() == verdict && leaks.all().all(agrees);
        is_sound.then_some(leaks).ok_or("the verdict does not follow from the findings")
    }
}
