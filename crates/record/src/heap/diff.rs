//! The evidence of `heap diff`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Retention, Source};
use crate::Evidence;

/// How the reachable objects changed between two heaps. Two samples cannot tell a leak from a cache
/// that is filling, so there is no verdict.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Diff {
    pub scope: DiffScope,
    pub types: Vec<TypeGrowth>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "verb", rename = "diff")]
pub struct DiffScope {
    pub before: Sample,
    pub after: Sample,
    pub types_changed: u64,
    /// The most types that are listed.
    pub top_budget: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Sample {
    #[serde(flatten)]
    pub source: Source,
    pub objects_reachable: u64,
    pub bytes_reachable: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TypeGrowth {
    #[serde(rename = "type")]
    pub type_name: String,
    pub count_before: u64,
    pub count_after: u64,
    pub count_growth: i64,
    pub bytes_growth: i64,
    /// The path shapes that gained the most instances.
    pub shapes: Vec<ShapeGrowth>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ShapeGrowth {
    /// As it is in the later heap.
    #[serde(flatten)]
    pub shape: Retention,
    pub instances_before: u64,
    pub growth: u64,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct DiffFindings {
    /// In order of growth in bytes, so those that shrank come last.
    types: Vec<TypeGrowth>,
}

impl Evidence for Diff {
    const SCHEMA: &'static str = "firsthand-diff/1";
    type Scope = DiffScope;
    type Findings = DiffFindings;

    fn is_observed(&self) -> bool {
        false
    }

    fn to_parts(&self) -> (DiffScope, DiffFindings) {
        (self.scope.clone(), DiffFindings { types: self.types.clone() })
    }

    fn from_parts(scope: DiffScope, findings: DiffFindings) -> Result<Self, &'static str> {
        Ok(Self { scope, types: findings.types })
    }
}
