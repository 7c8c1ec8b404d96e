//! The evidence of `heap dups`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Source;
use crate::Evidence;

/// Equal strings that are stored more than once.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Dups {
    pub scope: DupsScope,
    pub findings: Vec<Duplicate>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "verb", rename = "dups")]
pub struct DupsScope {
    #[serde(flatten)]
    pub source: Source,
    pub objects_on_heap: u64,
    pub strings_compared: u64,
    /// By all duplicates, in a finding or not.
    pub wasted_bytes: u64,
    /// The least that makes a finding.
    pub min_wasted_bytes: u64,
    pub findings_found: u64,
    /// The most findings that are listed.
    pub top_budget: u64,
}

/// The copies of one value, or of all the lesser values that one field holds.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "rule", rename = "RUNTIME-DUP-IMMUTABLE", rename_all = "camelCase")]
pub struct Duplicate {
    #[serde(rename = "type")]
    pub type_name: String,
    /// The strings, with the first of each value.
    pub count: u64,
    pub distinct_values: u64,
    /// What all but the first of each value take.
    pub wasted_bytes: u64,
    /// The field that holds the most of them, directly or in a collection.
    pub holder: String,
    /// Only with `--show-values`. Of several, the one that wastes most.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct DupsFindings {
    findings: Vec<Duplicate>,
}

impl Evidence for Dups {
    const SCHEMA: &'static str = "firsthand-dups/1";
    type Scope = DupsScope;
    type Findings = DupsFindings;

    fn is_observed(&self) -> bool {
        self.scope.findings_found > 0
    }

    fn to_parts(&self) -> (DupsScope, DupsFindings) {
        (self.scope.clone(), DupsFindings { findings: self.findings.clone() })
    }

    fn from_parts(scope: DupsScope, DupsFindings { findings }: DupsFindings) -> Result<Self, &'static str> {
        let is_counted = findings.len() as u64 <= scope.findings_found;
        is_counted.then_some(Self { scope, findings }).ok_or("there are more findings than the scope counts")
    }
}
