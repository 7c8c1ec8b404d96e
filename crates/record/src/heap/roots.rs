//! The evidence of `heap roots`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Retained, Source};
use crate::Evidence;

/// Who holds the instances of a type.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Roots {
    pub scope: RootsScope,
    pub retained: Vec<Retained>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RootsScope {
    pub verb: RootsVerb,
    #[serde(flatten)]
    pub source: Source,
    /// The name as it was asked for.
    #[serde(rename = "type")]
    pub type_name: String,
    pub objects_on_heap: u64,
    pub instances_on_heap: u64,
    pub instances_reachable: u64,
    pub instances_durably_retained: u64,
    /// The instances that the listed path shapes account for.
    pub paths_resolved: u64,
    /// The path shapes that exist, listed or not.
    pub path_shapes: u64,
    /// The most path shapes that are listed.
    pub sample_budget: u64,
    /// The most hops that a listed path shows.
    pub max_hops_budget: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RootsVerb {
    Roots,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Verdict {
    /// At least one instance is reachable from a durable root.
    Retained,
    /// Instances exist, but only as garbage or through a stack or the finalizer queue.
    ObservedOnly,
    /// The target defines the type and has no instance of it.
    Absent,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct RootsFindings {
    verdict: Verdict,
    retained: Vec<Retained>,
}

impl Roots {
    /// It follows from the counts over the whole heap, and from nothing that a budget bounds.
    pub fn verdict(&self) -> Verdict {
        if self.scope.instances_durably_retained > 0 {
            Verdict::Retained
        } else if self.scope.instances_on_heap > 0 {
            Verdict::ObservedOnly
        } else {
            Verdict::Absent
        }
    }
}

impl Evidence for Roots {
    const SCHEMA: &'static str = super::SCHEMA;
    type Scope = RootsScope;
    type Findings = RootsFindings;

    fn is_observed(&self) -> bool {
        self.verdict() == Verdict::Retained
    }

    fn to_parts(&self) -> (RootsScope, RootsFindings) {
        (self.scope.clone(), RootsFindings { verdict: self.verdict(), retained: self.retained.clone() })
    }

    fn from_parts(scope: RootsScope, findings: RootsFindings) -> Result<Self, &'static str> {
        let roots = Self { scope, retained: findings.retained };
        if roots.verdict() == findings.verdict { Ok(roots) } else { Err("the verdict does not follow from the scope") }
    }
}
