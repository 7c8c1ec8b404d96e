//! The record of `report`.

mod cluster;
mod coverage;

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::cluster::{
    Check, Cluster, Confidence, Finding, Fingerprint, LeakStatus, Particulars, Severity, Standing,
};
pub use self::coverage::{Coverage, Input, InputState, Tally};
use crate::{Collector, Execution, Failure, Stage};

pub const SCHEMA: &str = "firsthand-report/1";

/// Findings joined and ranked, and an account of what they came from. Its state follows from the two.
#[derive(Debug, Clone, PartialEq)]
pub struct Report {
    pub coverage: Coverage,
    pub outcome: Result<Ranking, Failure>,
}

/// What was found in the inputs that could be read.
#[derive(Debug, Clone, PartialEq)]
pub struct Ranking {
    pub scope: Scope,
    pub clusters: Vec<Cluster>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "verb", rename = "report")]
pub struct Scope {
    /// Null for `never`.
    pub fail_on: Option<Severity>,
    pub line_tol: u32,
    /// The clusters that reach `fail_on` and are not in the baseline.
    pub failing: u64,
    pub leaks: LeakCounts,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<BaselineCounts>,
}

/// The clusters that are leaks, by who reported them.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct LeakCounts {
    pub confirmed: u64,
    pub static_only: u64,
    pub runtime_only: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct BaselineCounts {
    /// Clusters with a finding that the baseline lacks.
    pub new: u64,
    pub known: u64,
    /// The baseline's findings that no input reported. They are fixed only if their tool looked again.
    pub unseen: u64,
}

/// A report as JSON.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReportRecord<'a> {
    pub schema: Cow<'a, str>,
    pub execution: Execution<Scope>,
    pub collector: Collector,
    pub coverage: Cow<'a, Coverage>,
    /// Highest rank first. Absent unless the state is `clean` or `observed`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clusters: Option<Cow<'a, [Cluster]>>,
}

impl Report {
    /// A failing cluster is there whatever else was missed, but none may be called absent across a gap.
    pub fn execution(&self) -> Execution<Scope> {
        match (&self.outcome, self.gap()) {
            (Err(failure), _) => Execution::Failed(failure.clone()),
            (Ok(Ranking { scope, .. }), _) if scope.failing > 0 => Execution::Observed { scope: scope.clone() },
            (Ok(_), Some(gap)) => Execution::Failed(gap),
            (Ok(Ranking { scope, .. }), None) => Execution::Clean { scope: scope.clone() },
        }
    }

    /// What the inputs that could be read have, even if others could not be.
    pub fn clusters(&self) -> &[Cluster] {
        self.outcome.as_ref().map_or(&[], |ranking| &ranking.clusters)
    }

    /// The first input that leaves a gap, and how many more do.
    pub fn gap(&self) -> Option<Failure> {
        let mut gaps = self.coverage.gaps();
        let first = gaps.next()?;
        let more = match gaps.count() {
            0 => String::new(),
            1 => " (and 1 more input leaves a gap)".to_owned(),
            more => format!(" (and {more} more inputs leave gaps)"),
        };
        let detail = format!("{}: {}{more}", first.path, first.detail.as_deref().unwrap_or_default());
        Some(Failure::unreadable(Stage::OpenTarget, detail).with_hint(first.hint.clone().unwrap_or_default()))
    }

    pub fn record(&self) -> ReportRecord<'_> {
        let execution = self.execution();
        ReportRecord {
            schema: SCHEMA.into(),
            clusters: execution.failure().is_none().then(|| self.clusters().into()),
            execution,
            collector: Collector::default(),
            coverage: Cow::Borrowed(&self.coverage),
        }
    }
}

impl From<Failure> for Report {
    fn from(failure: Failure) -> Self {
        Self { coverage: Coverage::default(), outcome: Err(failure) }
    }
}

pub(crate) fn schema() -> schemars::Schema {
    let mut schema = schemars::schema_for!(ReportRecord);
    schema.insert("title".into(), SCHEMA.into());
    *schema.pointer_mut("/properties/schema").expect("a record has a schema") = serde_json::json!({ "const": SCHEMA });
    schema
}
