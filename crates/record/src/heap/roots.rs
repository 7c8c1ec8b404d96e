//! The evidence of `heap roots`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Retained, Retention, Source};
use crate::Evidence;

/// Who holds the instances of a type.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Roots {
    pub scope: RootsScope,
    pub retained: Vec<Retained>,
    pub holders: Vec<Holder>,
}

/// One of a set of references that must all be removed to free the retained instances.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Holder {
    /// The commonest path through it, and all the instances that were found on its paths.
    #[serde(flatten)]
    pub shape: Retention,
    /// No shortest path passes it: it was found once other holders were left out.
    pub further: bool,
    /// The instances that are no longer retained if only this holder lets go.
    pub frees_alone: u64,
    /// Their part of the retained bytes.
    pub frees_alone_bytes: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RootsScope {
    pub verb: RootsVerb,
    #[serde(flatten)]
    pub source: Source,
    /// The name as it was asked for.
    #[serde(rename = "type")]
    pub type_name: String,
    /// The types that derive from it were left out.
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub exact: bool,
    pub objects_on_heap: u64,
    pub instances_on_heap: u64,
    pub instances_reachable: u64,
    pub instances_durably_retained: u64,
    /// The instances that the listed path shapes account for.
    pub paths_resolved: u64,
    /// The path shapes that exist, listed or not.
    pub path_shapes: u64,
    /// The holders that were found, listed or not.
    #[serde(default)]
    pub holders_found: u64,
    /// Whether a search without those holders reached no instance. If not, there are more.
    #[serde(default)]
    pub holders_complete: bool,
    /// The most path shapes that are listed, and the most holders.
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
    /// Instances exist, but only as garbage or through a stack, the finalizer queue or a soft reference.
    ObservedOnly,
    /// The target defines the type and has no instance of it.
    Absent,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct RootsFindings {
    verdict: Verdict,
    retained: Vec<Retained>,
    #[serde(default)]
    holders: Vec<Holder>,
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
        (
            self.scope.clone(),
            RootsFindings { verdict: self.verdict(), retained: self.retained.clone(), holders: self.holders.clone() },
        )
    }

    fn from_parts(scope: RootsScope, findings: RootsFindings) -> Result<Self, &'static str> {
        let roots = Self { scope, retained: findings.retained, holders: findings.holders };
        if roots.verdict() == findings.verdict { Ok(roots) } else { Err("the verdict does not follow from the scope") }
    }
}
