//! The record of `verify`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::gate::Findings;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Verification {
    /// The digest of the working tree as it is now.
    pub tree: String,
    /// How many files that covers.
    pub files: u64,
    /// In the order of `[stop] require`.
    pub requirements: Vec<Requirement>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Requirement {
    /// As `[stop] require` has it.
    pub id: String,
    pub kind: Kind,
    pub status: Standing,
    pub because: String,
    /// The command that settles it, from the workspace's root.
    pub command: String,
    /// When the run that `status` rests on ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ran_at: Option<String>,
    /// That run's report, for a command.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub report: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Run,
    Leak,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    /// Its last run on this tree was clean.
    Fresh,
    /// It ran, but not on this tree, or not as it is now defined.
    Stale,
    /// Its last run on this tree was not clean.
    Failed,
    NeverRun,
}

impl Standing {
    pub fn name(self) -> &'static str {
        ["fresh", "stale", "failed", "never run"][self as usize]
    }
}

impl Verification {
    pub fn unmet(&self) -> impl Iterator<Item = &Requirement> {
        self.requirements.iter().filter(|requirement| requirement.status != Standing::Fresh)
    }
}

impl Findings for Verification {
    const SCHEMA: &'static str = "firsthand-verify/1";

    fn is_observed(&self) -> bool {
        self.unmet().next().is_some()
    }
}
