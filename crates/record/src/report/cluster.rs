//! Findings, and the clusters that they form.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::heap::{Cut, Hop, Location};

/// Findings that are about one problem.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Cluster {
    /// From the root, or absolute if it is outside that. Empty where no file is known.
    pub path: Arc<str>,
    /// That of its first finding. 0 for the whole file.
    pub line: u32,
    /// That of its most severe finding.
    pub category: Arc<str>,
    pub severity: Severity,
    pub confidence: Confidence,
    /// 8, 4, 2 or 1 for P0 to P3, doubled when `high`.
    pub rank: u8,
    /// Absent unless it is a leak.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub leak: Option<LeakStatus>,
    /// `new` if any of its findings is. Absent without a baseline.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Standing>,
    /// That of its first finding.
    pub fingerprint: Fingerprint,
    pub tools: Arc<[Arc<str>]>,
    pub findings: Box<[Finding]>,
}

impl Cluster {
    pub fn fails(&self, fail_on: Option<Severity>) -> bool {
        fail_on.is_some_and(|least| self.severity <= least) && self.baseline != Some(Standing::Known)
    }
}

/// One result of one tool.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ReportFinding")]
pub struct Finding {
    #[serde(flatten)]
    pub check: Arc<Check>,
    pub path: Arc<str>,
    /// 0 for the whole file.
    pub line: u32,
    /// 0 where none is known.
    pub column: u32,
    /// On one line, and cut at 2,000 bytes.
    pub message: Box<str>,
    pub fingerprint: Fingerprint,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Standing>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub particulars: Option<Box<Particulars>>,
}

/// What the findings of one rule in one input share.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Check {
    pub tool: Arc<str>,
    pub rule: Arc<str>,
    pub category: Arc<str>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub category_id: Option<u32>,
    pub severity: Severity,
    /// It was seen in a running program.
    pub runtime: bool,
    /// The input that has it, with its path made like a finding's.
    pub input: Arc<str>,
    #[serde(skip)]
    pub is_leak: bool,
    #[serde(skip)]
    pub title: Option<String>,
    #[serde(skip)]
    pub description: Option<String>,
    #[serde(skip)]
    pub help_uri: Option<String>,
}

/// What only some tools say.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Particulars {
    /// The type that it is about, or a member of that.
    #[serde(rename = "type", skip_serializing_if = "String::is_empty")]
    pub type_name: String,
    /// The location is that of the type, and not of the faulty statement.
    pub location_derived: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held_by: Option<String>,
    /// A rule, a space and a field, which the fingerprint has in place of the finding's own rule and holder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// The statements that store and make what leaks.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sites: Vec<Location>,
    /// With `sites`, the file of the type. A baseline knows the finding by that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub declared_in: Option<String>,
    /// The round of each value in `series`, unless there is one for every round.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub measured_after: Vec<u32>,
    /// The reachable instances, or whatever else its message counts, look by look.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub series: Vec<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub retention_path: Vec<Hop>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cut: Option<Cut>,
}

/// The most severe is the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub enum Severity {
    #[serde(alias = "p0")]
    P0,
    #[serde(alias = "p1")]
    P1,
    #[serde(alias = "p2")]
    P2,
    #[serde(alias = "p3")]
    P3,
}

impl Severity {
    pub const ALL: [Self; 4] = [Self::P0, Self::P1, Self::P2, Self::P3];

    pub fn name(self) -> &'static str {
        ["P0", "P1", "P2", "P3"][self as usize]
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Confidence {
    /// Two distinct tools report it.
    High,
    Candidate,
}

impl Confidence {
    pub fn name(self) -> &'static str {
        if self == Self::High { "high" } else { "candidate" }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum LeakStatus {
    /// Suspected from the source, and seen in a running program.
    Confirmed,
    RuntimeOnly,
    StaticOnly,
}

impl LeakStatus {
    pub fn name(self) -> &'static str {
        ["confirmed", "runtime only", "static only"][self as usize]
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    New,
    Known,
}

/// A hash of what was said about which file, and a number to tell apart the findings that share it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(into = "String", try_from = "String")]
pub struct Fingerprint {
    pub hash: u64,
    pub occurrence: u32,
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}:{}", self.hash, self.occurrence)
    }
}

impl From<Fingerprint> for String {
    fn from(fingerprint: Fingerprint) -> Self {
        fingerprint.to_string()
    }
}

impl TryFrom<String> for Fingerprint {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let parse = |(hash, occurrence)| {
            Some(Self { hash: u64::from_str_radix(hash, 16).ok()?, occurrence: u32::from_str(occurrence).ok()? })
        };
        text.split_once(':').and_then(parse).ok_or("a fingerprint is not a hash, a colon and a number")
    }
}
