//! The evidence of `heap suspects`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Cut, Hop, HopLocation, RootKind, Source};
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
    /// Whatever has more than this to itself is a suspect.
    #[serde(default)]
    pub threshold_bytes: u64,
    /// With the `own_bytes` of the listed suspects, it adds up to `bytes_reachable`.
    #[serde(default)]
    pub bytes_in_no_listed_suspect: u64,
    pub suspects_found: u64,
    /// The most suspects that are listed.
    pub top_budget: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Suspect {
    /// The object, or one of them, for `heap show` and `heap holders`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(rename = "type")]
    pub type_name: String,
    /// More than 1 for equal suspects, and for small objects of one type that no single object holds.
    pub instances: u64,
    /// What would be freed with them.
    pub retained_bytes: u64,
    /// The part of that which is in no other suspect.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub own_bytes: Option<u64>,
    /// It is a class loader or load context that should have been unloaded.
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub dead_loader: bool,
    pub kind: RootKind,
    /// The field, event or timer that holds it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub held_by: Option<String>,
    /// Something else holds it too, so it would stay if that field let go.
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub shared: bool,
    /// Of several instances, the most common one.
    pub path: Vec<Hop>,
    /// For a dead loader, the reference that most likely should not be there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cut: Option<Cut>,
    /// The first hop that a reader would recognise. Those before it are a framework's own.
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub shown_from: usize,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub locations: Vec<HopLocation>,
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
