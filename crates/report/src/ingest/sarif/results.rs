//! A run's results, made small as they are parsed.
//!
//! The rules and files that they refer to may come later in the log. Each distinct reference is therefore stored
//! once, and resolved once.

use std::fmt;
use std::marker::PhantomData;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use serde::de::{IgnoredAny, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::message::Message;
use super::wire::{ArtifactLocation, LogicalLocation, Reference};
use crate::ingest::position;

#[derive(Default)]
pub(super) struct Results {
    pub(super) rules: IndexSet<RuleUse, FxBuildHasher>,
    pub(super) files: IndexSet<ArtifactLocation, FxBuildHasher>,
    pub(super) entries: Vec<Entry>,
}

pub(super) struct Entry {
    /// Indexes into `Results`.
    pub(super) rule: u32,
    pub(super) file: u32,
    pub(super) line: u32,
    pub(super) column: u32,
    pub(super) message: Option<Message>,
    pub(super) logical: Option<Box<LogicalLocation>>,
}

/// All that decides a result's rule, its level, and whether it is kept.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct RuleUse {
    pub(super) rule: Reference,
    pub(super) key: Option<String>,
    pub(super) level: Option<String>,
    pub(super) kind: Option<String>,
    pub(super) invocation: Option<i64>,
    pub(super) is_absent: bool,
    pub(super) is_suppressed: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a result")]
struct SarifResult {
    rule_id: Option<String>,
    rule_index: Option<i64>,
    rule: Option<Box<Reference>>,
    level: Option<String>,
    kind: Option<String>,
    message: Option<Message>,
    locations: Option<First<Location>>,
    analysis_target: Option<Box<ArtifactLocation>>,
    suppressions: Option<Vec<Suppression>>,
    baseline_state: Option<String>,
    provenance: Option<Provenance>,
    // 1.0.0
    rule_key: Option<String>,
    formatted_rule_message: Option<Message>,
    suppression_states: Option<Vec<IgnoredAny>>,
}

#[derive(Deserialize)]
struct Suppression {
    #[serde(alias = "state")]
    status: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Provenance {
    invocation_index: Option<i64>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Location {
    #[serde(alias = "resultFile")]
    physical_location: Option<PhysicalLocation>,
    logical_locations: Option<First<Box<LogicalLocation>>>,
    // 1.0.0
    analysis_target: Option<Box<PhysicalLocation>>,
    fully_qualified_logical_name: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct PhysicalLocation {
    artifact_location: Option<ArtifactLocation>,
    region: Option<Region>,
    // 1.0.0
    uri: Option<String>,
    uri_base_id: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Region {
    start_line: Option<i64>,
    start_column: Option<i64>,
}

impl Results {
    fn add(&mut self, result: SarifResult) {
        let rule = result.rule.map(|rule| *rule).unwrap_or_default();
        // A suppression that was rejected, or is still under review, hides nothing.
        let holds = |suppression: &Suppression| matches!(suppression.status.as_deref(), None | Some("accepted"));
        let (rule, _) = self.rules.insert_full(RuleUse {
            rule: Reference { id: result.rule_id.or(rule.id), index: rule.index.or(result.rule_index), ..rule },
            key: result.rule_key,
            level: result.level,
            kind: result.kind,
            invocation: result.provenance.and_then(|provenance| provenance.invocation_index),
            is_absent: result.baseline_state.as_deref() == Some("absent"),
            is_suppressed: result.suppressions.iter().flatten().any(holds)
                || result.suppression_states.is_some_and(|states| !states.is_empty()),
        });

        let location = result.locations.and_then(|first| first.0).unwrap_or_default();
        let physical = location.physical_location.or(location.analysis_target.map(|target| *target));
        let PhysicalLocation { artifact_location, region, uri, uri_base_id } = physical.unwrap_or_default();
        let file = artifact_location
            .or(uri.map(|uri| ArtifactLocation { uri: Some(uri), uri_base_id, index: None }))
            .or(result.analysis_target.map(|target| *target));
        let region = region.unwrap_or_default();
        let named = |name| Box::new(LogicalLocation { name: Some(name), ..LogicalLocation::default() });
        let logical = location.logical_locations.and_then(|first| first.0);
        self.entries.push(Entry {
            rule: rule as u32,
            file: self.files.insert_full(file.unwrap_or_default()).0 as u32,
            line: position(region.start_line),
            column: position(region.start_column),
            message: result.message.or(result.formatted_rule_message),
            logical: logical.or(location.fully_qualified_logical_name.map(named)),
        });
    }
}

impl<'de> Deserialize<'de> for Results {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut results = Self::default();
        deserializer.deserialize_seq(Each(|result| results.add(result), PhantomData))?;
        Ok(results)
    }
}

/// The first of a list.
struct First<T>(Option<T>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for First<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut first = None;
        deserializer.deserialize_seq(Each(|item| _ = first.get_or_insert(item), PhantomData))?;
        Ok(Self(first))
    }
}

/// Hands over a list's items one by one, and holds none.
struct Each<F, T>(F, PhantomData<T>);

impl<'de, T: Deserialize<'de>, F: FnMut(T)> Visitor<'de> for Each<F, T> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element()? {
            self.0(item);
        }
        Ok(())
    }
}
