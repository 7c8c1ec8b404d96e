//! A run's results, made small as they are parsed.
//!
//! The rules and files that they refer to may come later in the log. Each distinct reference is therefore stored
//! once, and resolved once.

use std::fmt;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use serde::de::{IgnoredAny, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::message::Message;
use super::wire::{ArtifactLocation, Level, LogicalLocation, Reference};
use crate::ingest::Position;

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
    pub(super) id: Option<Box<str>>,
    pub(super) index: Option<i32>,
    pub(super) reference: Option<Box<Reference>>,
    pub(super) key: Option<Box<str>>,
    pub(super) level: Option<Level>,
    pub(super) kind: Option<Level>,
    pub(super) invocation: Option<i32>,
    pub(super) is_absent: bool,
    pub(super) is_suppressed: bool,
}

/// It is moved several times for each result, so what is rare is boxed.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a result")]
struct SarifResult {
    rule_id: Option<Box<str>>,
    rule_index: Option<i32>,
    rule: Option<Box<Reference>>,
    level: Option<Level>,
    kind: Option<Level>,
    message: Option<Message>,
    locations: Option<First<Location>>,
    analysis_target: Option<Box<ArtifactLocation>>,
    suppressions: Option<Box<[Suppression]>>,
    baseline_state: Option<Box<str>>,
    provenance: Option<Provenance>,
    // 1.0.0
    rule_key: Option<Box<str>>,
    formatted_rule_message: Option<Message>,
    suppression_states: Option<First<IgnoredAny>>,
}

#[derive(Deserialize)]
struct Suppression {
    #[serde(alias = "state")]
    status: Option<Box<str>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Provenance {
    invocation_index: Option<i32>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Location {
    physical_location: Option<PhysicalLocation>,
    logical_locations: Option<First<Box<LogicalLocation>>>,
    // 1.0.0
    result_file: Option<Box<OldLocation>>,
    analysis_target: Option<Box<OldLocation>>,
    fully_qualified_logical_name: Option<Box<str>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct PhysicalLocation {
    artifact_location: Option<ArtifactLocation>,
    region: Option<Region>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct OldLocation {
    uri: Option<Box<str>>,
    uri_base_id: Option<Box<str>>,
    region: Option<Region>,
}

impl OldLocation {
    fn upgraded(self) -> PhysicalLocation {
        let file = ArtifactLocation { uri: self.uri, uri_base_id: self.uri_base_id, index: None };
        PhysicalLocation { artifact_location: Some(file), region: self.region }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Region {
    start_line: Position,
    start_column: Position,
}

impl Results {
    fn add(&mut self, result: SarifResult) {
        // A suppression that was rejected, or is still under review, hides nothing.
        let holds = |suppression: &Suppression| matches!(suppression.status.as_deref(), None | Some("accepted"));
        let (rule, _) = self.rules.insert_full(RuleUse {
            id: result.rule_id,
            index: result.rule_index,
            reference: result.rule,
            key: result.rule_key,
            level: result.level,
            kind: result.kind,
            invocation: result.provenance.and_then(|provenance| provenance.invocation_index),
            is_absent: result.baseline_state.as_deref() == Some("absent"),
            is_suppressed: result.suppressions.iter().flatten().any(holds)
                || result.suppression_states.is_some_and(|states| states.0.is_some()),
        });

        let location = result.locations.and_then(|first| first.0).unwrap_or_default();
        let old = location.result_file.or(location.analysis_target);
        let physical = location.physical_location.or_else(|| Some(old?.upgraded())).unwrap_or_default();
        let file = physical.artifact_location.or_else(|| Some(*result.analysis_target?));
        let region = physical.region.unwrap_or_default();
        let named =
            |name: Box<str>| Box::new(LogicalLocation { name: Some(name.into()), ..LogicalLocation::default() });
        let logical = location.logical_locations.and_then(|first| first.0);
        self.entries.push(Entry {
            rule: rule as u32,
            file: self.files.insert_full(file.unwrap_or_default()).0 as u32,
            line: region.start_line.0,
            column: region.start_column.0,
            message: result.message.or(result.formatted_rule_message),
            logical: logical.or(location.fully_qualified_logical_name.map(named)),
        });
    }
}

impl<'de> Deserialize<'de> for Results {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

impl<'de> Visitor<'de> for Results {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list of results")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut results: A) -> Result<Self, A::Error> {
        while let Some(result) = results.next_element()? {
            self.add(result);
        }
        Ok(self)
    }
}

/// The first of a list.
struct First<T>(Option<T>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for First<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self(None))
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for First<T> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        let first = items.next_element()?;
        IgnoredAny.visit_seq(items).map(|_| Self(first))
    }
}
