//! One leak or cache.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Metric, Verdict};
use crate::heap::{Cut, Hop, Location, RootKind};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    pub rule: String,
    #[serde(rename = "type")]
    pub type_name: String,
    pub message: String,
    /// A source file, or empty where none is known.
    pub location: String,
    /// 0 for the whole file.
    pub line: u32,
    /// The location comes from debug data, and is that of a type rather than of the faulty statement.
    pub location_derived: bool,
    /// The statements of the application's that store and make what leaks. The first is also the `location`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sites: Vec<Site>,
    /// Where `location` is a statement, the file that declares the type or its nearest holder, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub declared_in: Option<String>,
    /// What the figures count.
    #[serde(default)]
    pub metric: Metric,
    pub baseline: u64,
    #[serde(rename = "final")]
    pub last: u64,
    pub growth_per_iteration: f64,
    pub threshold: f64,
    pub leaked: bool,
    pub verdict: Verdict,
    /// Its value after each of the scope's `measured_after`.
    pub series: Vec<u64>,
    /// The path that gained most. A suspect that did not grow has none.
    pub path: Vec<Hop>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<RootKind>,
    /// The field or variable in which the instances pile up.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub held_by: Option<String>,
    /// What a baseline knows it by, where that is not its rule and holder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// The reference that most likely should not be there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cut: Option<Cut>,
    /// The first hop that a reader would recognise. Those before it are a framework's own.
    #[serde(default)]
    pub shown_from: usize,
    /// The other holders and resources that grow with it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also: Vec<Growth>,
}

impl Finding {
    pub fn growth(&self) -> Growth {
        let Self { type_name, held_by, metric, baseline, last, .. } = self.clone();
        Growth { type_name, held_by: held_by.unwrap_or_default(), metric, baseline, last }
    }
}

/// A finding in brief.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Growth {
    #[serde(rename = "type")]
    pub type_name: String,
    pub held_by: String,
    pub metric: Metric,
    pub baseline: u64,
    #[serde(rename = "final")]
    pub last: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Site {
    pub does: Deed,
    #[serde(flatten)]
    pub location: Location,
}

/// What a statement does with that which leaks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Deed {
    Stores,
    Makes,
}
