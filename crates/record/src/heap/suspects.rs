//! The evidence of `heap suspects`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Hop, RootKind, Source};
use crate::Evidence;

/// Where memory accumulates. Big is not leaking, so there is no verdict.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Suspects {
    pub scope: SuspectsScope,
    pub suspects: Vec<Suspect>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "verb", rename = "suspects")]
pub struct SuspectsScope {
    #[serde(flatten)]
    pub source: Source,
    pub objects_on_heap: u64,
    pub objects_reachable: u64,
    pub bytes_reachable: u64,
    pub suspects_found: u64,
    /// The most suspects that are listed.
    pub top_budget: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Suspect {
    #[serde(rename = "type")]
    pub type_name: String,
    /// More than 1 for small objects of one type that no single object holds.
    pub instances: u64,
    /// What would be freed with them.
    pub retained_bytes: u64,
    pub kind: RootKind,
    /// Of several instances, the most common one.
    pub path: Vec<Hop>,
    /// The types that take most of the retained bytes, without those of another suspect.
    pub contents: Vec<Share>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Share {
    #[serde(rename = "type")]
    pub type_name: String,
    pub count: u64,
    pub bytes: u64,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SuspectsFindings {
    suspects: Vec<Suspect>,
}

impl Evidence for Suspects {
    const SCHEMA: &'static str = "firsthand-suspects/1";
    type Scope = SuspectsScope;
    type Findings = SuspectsFindings;

    fn is_observed(&self) -> bool {
        false
    }

    fn to_parts(&self) -> (SuspectsScope, SuspectsFindings) {
        (self.scope.clone(), SuspectsFindings { suspects: self.suspects.clone() })
    }

    fn from_parts(scope: SuspectsScope, findings: SuspectsFindings) -> Result<Self, &'static str> {
        Ok(Self { scope, suspects: findings.suspects })
    }
}
