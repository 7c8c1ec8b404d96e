//! The evidence of `heap waste`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Source;
use crate::Evidence;

/// Memory that holds little or nothing.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Waste {
    pub scope: WasteScope,
    pub findings: Vec<Wasted>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "verb", rename = "waste")]
pub struct WasteScope {
    #[serde(flatten)]
    pub source: Source,
    pub objects_on_heap: u64,
    /// In a finding or not.
    pub wasted_bytes: u64,
    /// The least that makes a finding.
    pub min_wasted_bytes: u64,
    pub findings_found: u64,
    /// The most findings that are listed.
    pub top_budget: u64,
}

/// The objects of one type in one field that waste memory in one way.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Wasted {
    pub kind: WasteKind,
    #[serde(rename = "type")]
    pub type_name: String,
    /// The field that holds them, directly or in a collection.
    pub holder: String,
    pub count: u64,
    pub wasted_bytes: u64,
    /// One of them.
    pub id: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum WasteKind {
    /// A collection that is at most a quarter full. It wastes its spare room, and if it is empty, itself too.
    NearEmptyCollection,
    /// An array of numbers that is equal to another. All but the first are waste.
    DuplicateArray,
    /// A number in an object of its own.
    BoxedNumber,
}

impl WasteKind {
    pub const ALL: [Self; 3] = [Self::NearEmptyCollection, Self::DuplicateArray, Self::BoxedNumber];

    /// For a person.
    pub fn label(self) -> &'static str {
        match self {
            Self::NearEmptyCollection => "near-empty",
            Self::DuplicateArray => "duplicate",
            Self::BoxedNumber => "boxed",
        }
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct WasteFindings {
    findings: Vec<Wasted>,
}

impl Evidence for Waste {
    const SCHEMA: &'static str = "firsthand-waste/1";
    type Scope = WasteScope;
    type Findings = WasteFindings;

    fn is_observed(&self) -> bool {
        self.scope.findings_found > 0
    }

    fn to_parts(&self) -> (WasteScope, WasteFindings) {
        (self.scope.clone(), WasteFindings { findings: self.findings.clone() })
    }

    fn from_parts(scope: WasteScope, WasteFindings { findings }: WasteFindings) -> Result<Self, &'static str> {
        Ok(Self { scope, findings })
    }
}
