//! The evidence of `heap holders`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{RootKind, Source};
use crate::Evidence;

/// Who points at an object, or at the instances of a type. It describes, and has no verdict.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Holders {
    pub scope: HoldersScope,
    pub holders: Vec<Referrers>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "verb", rename = "holders")]
pub struct HoldersScope {
    #[serde(flatten)]
    pub source: Source,
    pub objects_on_heap: u64,
    /// The object that was asked about, if it was one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The name that was asked about, or the object's type.
    #[serde(rename = "type")]
    pub type_name: String,
    pub instances_reachable: u64,
    /// From roots and reachable objects, listed or not.
    pub references: u64,
    pub holders_found: u64,
    /// The most holders that are listed.
    pub top_budget: u64,
}

/// The references in one field, in one collection, or from one root.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Referrers {
    /// The field or root. For references inside a collection, the field that has the collection.
    pub held_by: String,
    /// The type of the objects that have the references. A root has its own name here.
    pub holder: String,
    /// The holder's field, or `[]` for an array's elements.
    pub member: String,
    pub references: u64,
    /// How many objects have them. 0 for a root.
    pub objects: u64,
    /// One of those objects.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// Only for a root, and for a soft reference.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<RootKind>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct HoldersFindings {
    holders: Vec<Referrers>,
}

impl Evidence for Holders {
    const SCHEMA: &'static str = "firsthand-holders/1";
    type Scope = HoldersScope;
    type Findings = HoldersFindings;

    fn is_observed(&self) -> bool {
        false
    }

    fn to_parts(&self) -> (HoldersScope, HoldersFindings) {
        (self.scope.clone(), HoldersFindings { holders: self.holders.clone() })
    }

    fn from_parts(scope: HoldersScope, HoldersFindings { holders }: HoldersFindings) -> Result<Self, &'static str> {
        Ok(Self { scope, holders })
    }
}
