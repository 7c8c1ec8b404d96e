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
    pub holders: Vec<GrownHolder>,
    pub types: Vec<TypeGrowth>,
}

/// A field under which the heap grew.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct GrownHolder {
    /// The type of its entries, or of the object that grew.
    #[serde(rename = "type")]
    pub type_name: String,
    /// As it is in the later heap.
    #[serde(flatten)]
    pub shape: Retention,
    /// The growth of what it retains, less that of any other holder below it.
    pub bytes_growth: u64,
    /// An object with several holders counts for the one on its shortest path.
    pub retained_bytes_before: u64,
    pub retained_bytes_after: u64,
    pub entries_before: u64,
    pub entries_after: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "verb", rename = "diff")]
pub struct DiffScope {
    pub before: Sample,
    pub after: Sample,
    pub types_changed: u64,
    #[serde(default)]
    pub holders_grown: u64,
    /// The most holders that are listed, and the most types.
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
    /// The path shapes that gained the most bytes.
    pub shapes: Vec<ShapeGrowth>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ShapeGrowth {
    /// As it is in the later heap.
    #[serde(flatten)]
    pub shape: Retention,
    pub instances_before: u64,
    /// In instances.
    pub growth: u64,
    /// In the bytes of the instances themselves.
    #[serde(default)]
    pub bytes_growth: u64,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct DiffFindings {
    /// In order of growth.
    #[serde(default)]
    holders: Vec<GrownHolder>,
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
        (self.scope.clone(), DiffFindings { holders: self.holders.clone(), types: self.types.clone() })
    }

    fn from_parts(scope: DiffScope, findings: DiffFindings) -> Result<Self, &'static str> {
        Ok(Self { scope, holders: findings.holders, types: findings.types })
    }
}
