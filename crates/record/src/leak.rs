//! The record of `leak`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::heap::{Cut, Hop, RootKind, Source};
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
    /// Rounds that were run after it: `iterations`, and as many more as it took to see whether growth goes on.
    pub rounds: u32,
    /// The types that were judged. With none, every path shape was.
    pub suspects: Vec<String>,
    /// At the baseline, and after each round.
    pub objects_reachable: Vec<u64>,
    pub bytes_reachable: Vec<u64>,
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

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    pub rule: String,
    #[serde(rename = "type")]
    pub type_name: String,
    pub message: String,
    /// A source file, or empty where none is known.
    pub location: String,
    /// 0 for the whole file.
    pub line: u32,
    /// The location comes from debug data, and is that of a type rather than of the faulty statement.
    pub location_derived: bool,
    pub baseline: u64,
    #[serde(rename = "final")]
    pub last: u64,
    pub growth_per_iteration: f64,
    pub threshold: f64,
    pub leaked: bool,
    pub verdict: Verdict,
    /// The reachable instances at the baseline, and after each round.
    pub series: Vec<u64>,
    /// The path that gained most. A suspect that did not grow has none.
    pub path: Vec<Hop>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<RootKind>,
    /// The field or variable in which the instances pile up.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub held_by: Option<String>,
    /// The reference that most likely should not be there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cut: Option<Cut>,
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
    /// As the scenario gives it.
    iterations: u32,
    verdict: Verdict,
    /// One for each suspect or, with no suspects, for each cause of growth that goes on.
    findings: Vec<Finding>,
    /// With no suspects, what of the application's grew and then stayed flat.
    saturated: Vec<Finding>,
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
        let Self { scope, scenario, iterations, findings, saturated, tree } = self.clone();
        let (tool, verdict) = (Tool::LeakHarness, self.verdict());
        (scope, LeakFindings { tool, scenario, iterations, verdict, findings, saturated, tree })
    }

    fn from_parts(scope: LeakScope, parts: LeakFindings) -> Result<Self, &'static str> {
        let LeakFindings { scenario, iterations, verdict, findings, saturated, tree, .. } = parts;
        let leaks = Self { scope, scenario, iterations, findings, saturated, tree };
        let agrees = |finding: &Finding| finding.leaked == (finding.verdict == Verdict::Leaking);
        let is_sound = leaks.verdict() == verdict && leaks.all().all(agrees);
        is_sound.then_some(leaks).ok_or("the verdict does not follow from the findings")
    }
}
