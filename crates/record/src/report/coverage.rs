//! The account of what was read.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Coverage {
    /// In order of path.
    pub inputs: Vec<Input>,
    #[serde(flatten)]
    pub tally: Tally,
    /// How many kept results each rule has that the taxonomy does not know.
    pub unmapped_rules: BTreeMap<String, u64>,
}

/// `total` is always the sum of the next three.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Tally {
    pub total: u64,
    pub kept: u64,
    /// By the tool that reported them.
    pub suppressed: u64,
    /// Results that are no problem, such as a check that passed or a suspect that did not leak.
    pub skipped: u64,
    /// `skipped`, by reason.
    pub skipped_because: BTreeMap<String, u64>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Input {
    /// As it was given.
    pub path: String,
    pub state: InputState,
    /// Such as `SARIF 2.1.0`, or a record's schema. Null if it was not recognised.
    pub format: Option<String>,
    pub tools: Vec<String>,
    /// Why it leaves a gap.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    #[serde(flatten)]
    pub tally: Tally,
    /// Where it says less than it may seem to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum InputState {
    /// Its tool finished, and no result was kept.
    Clean,
    /// Its tool finished, and results were kept.
    Observed,
    /// It is unreadable or malformed, or its tool did not look.
    NotEvaluated,
    /// Its tool did not finish. Any results that it has are kept.
    Error,
}

impl InputState {
    pub fn is_gap(self) -> bool {
        matches!(self, Self::NotEvaluated | Self::Error)
    }
}

impl Coverage {
    pub fn gaps(&self) -> impl Iterator<Item = &Input> {
        self.inputs.iter().filter(|input| input.state.is_gap())
    }
}

impl Tally {
    pub fn keep(&mut self, results: u64) {
        self.count(results).kept += results;
    }

    pub fn suppress(&mut self, results: u64) {
        self.count(results).suppressed += results;
    }

    pub fn skip(&mut self, results: u64, reason: &str) {
        if results > 0 {
            self.count(results).skipped += results;
            *self.skipped_because.entry(reason.to_owned()).or_default() += results;
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.keep(other.kept);
        self.suppress(other.suppressed);
        other.skipped_because.iter().for_each(|(reason, &results)| self.skip(results, reason));
    }

    fn count(&mut self, results: u64) -> &mut Self {
        self.total += results;
        self
    }
}
