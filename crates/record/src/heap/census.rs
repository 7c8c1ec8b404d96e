//! The evidence of `heap census`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Retained, Source};
use crate::Evidence;

/// What is on a heap, type by type.
#[derive(Debug, Clone, PartialEq)]
pub struct Census {
    pub scope: CensusScope,
    pub rows: Vec<CensusRow>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CensusScope {
    pub verb: CensusVerb,
    #[serde(flatten)]
    pub source: Source,
    pub roots_enumerated: u64,
    /// Free blocks are not objects, and are in none of these figures.
    pub objects_on_heap: u64,
    pub objects_reachable: u64,
    pub bytes_on_heap: u64,
    pub bytes_reachable: u64,
    /// `bytes_reachable` as a percentage of `bytes_on_heap`, to one decimal.
    pub retained_share_pct: f64,
    /// The name or pattern that the list is limited to.
    #[serde(default, rename = "type", skip_serializing_if = "Option::is_none")]
    pub type_name: Option<String>,
    /// With this, each row is a group of types, and its `type` is the group's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grouped_by: Option<Grouping>,
    /// The rows that there are, listed or not.
    pub types_on_heap: u64,
    /// The reachable bytes of the rows that are not listed.
    #[serde(default)]
    pub bytes_unlisted: u64,
    pub types_reported: u64,
    /// The most types that are listed for their size. A type under a limit is always listed.
    pub top_budget: u64,
    pub limits: Vec<Limit>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum CensusVerb {
    Census,
}

/// What the types in a census can be grouped by.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Grouping {
    Namespace,
    /// An assembly, a jar, or a package or script.
    Module,
    /// A class loader or load context.
    Loader,
}

/// One `--max`, and the count that it was checked against.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Limit {
    /// The name as it was asked for.
    #[serde(rename = "type")]
    pub type_name: String,
    pub max: u64,
    /// The reachable instances of all types with that name.
    pub count: u64,
}

impl Limit {
    pub fn is_exceeded(&self) -> bool {
        self.count > self.max
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CensusRow {
    #[serde(flatten)]
    pub reachable: Retained,
    pub garbage_count: u64,
    pub garbage_bytes: u64,
    /// With `--type` or `--by`: the objects, and all that any one of them alone keeps alive.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retained_bytes: Option<u64>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct CensusFindings {
    retained: Vec<CensusRow>,
}

impl Evidence for Census {
    const SCHEMA: &'static str = super::SCHEMA;
    type Scope = CensusScope;
    type Findings = CensusFindings;

    fn is_observed(&self) -> bool {
        self.scope.limits.iter().any(Limit::is_exceeded)
    }

    fn to_parts(&self) -> (CensusScope, CensusFindings) {
        (self.scope.clone(), CensusFindings { retained: self.rows.clone() })
    }

    fn from_parts(scope: CensusScope, findings: CensusFindings) -> Result<Self, &'static str> {
        Ok(Self { scope, rows: findings.retained })
    }
}
