//! The record of `doctor`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Failure;
use crate::gate::Findings;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Examination {
    pub checks: Vec<Check>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Check {
    /// Such as `dotnet`, `attach`, `config` or a host's name.
    pub subject: String,
    pub status: Health,
    pub detail: String,
    /// What to do, unless it is `ok`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    Ok,
    /// It is not installed or set up, which matters only to those who need it.
    Absent,
    /// It is there, and does not work.
    Problem,
}

impl Check {
    pub fn ok(subject: &str, detail: impl Into<String>) -> Self {
        Self { subject: subject.to_owned(), status: Health::Ok, detail: detail.into(), fix: None }
    }

    pub fn absent(subject: &str, detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { status: Health::Absent, fix: Some(fix.into()), ..Self::ok(subject, detail) }
    }

    pub fn problem(subject: &str, detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { status: Health::Problem, ..Self::absent(subject, detail, fix) }
    }

    /// What was found, or else the failure and its hint.
    pub fn of(subject: &str, outcome: Result<String, Failure>) -> Self {
        let problem = |failure: Failure| Self::problem(subject, failure.detail(), failure.hint().unwrap_or_default());
        outcome.map_or_else(problem, |detail| Self::ok(subject, detail))
    }
}

impl Examination {
    pub fn problems(&self) -> usize {
        self.checks.iter().filter(|check| check.status == Health::Problem).count()
    }
}

impl Findings for Examination {
    const SCHEMA: &'static str = "firsthand-doctor/1";

    fn is_observed(&self) -> bool {
        self.problems() > 0
    }
}
