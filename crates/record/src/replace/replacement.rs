//! The record of one replacement.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Digest, Outcome, Reason, SCHEMA, without_absolute_paths};
use crate::{Classification, Collector, Execution, Failure, State};

/// What came of a request. Its outcome, state and exit code all follow from its reason.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(into = "Wire", try_from = "Wire")]
#[schemars(inline)]
pub struct Replacement {
    pub collector: Collector,
    pub particulars: Particulars,
    reason: Option<Reason>,
    execution: Execution<Proof>,
}

/// What was asked for and what was seen. Each is null if the run ended before it was known.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Particulars {
    /// Also null for a target that was given by its path.
    pub target_file_id: Option<String>,
    /// From the workspace's root.
    pub canonical_relpath: Option<String>,
    /// Also null for a request that was not an effect.
    pub effect_digest: Option<Digest>,
    pub expected_pre_digest: Option<Digest>,
    pub expected_post_digest: Option<Digest>,
    pub observed_pre_digest: Option<Digest>,
    pub observed_post_digest: Option<Digest>,
    pub content_size_bytes: Option<u64>,
    /// `linux`, `windows` or `macos`.
    pub platform_profile: String,
    /// What the run left beside the target: the backup, or a sibling that could not be removed.
    pub retained_relpath: Option<String>,
}

/// What a verified replacement was checked for, besides its bytes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Proof {
    /// The kinds of metadata that were found equal.
    pub metadata_compared: Vec<String>,
    /// Whether the system could tell that no process had the old file open for writing.
    pub open_writers_excluded: bool,
}

impl Replacement {
    pub fn new(particulars: Particulars, ending: Result<Proof, (Reason, Failure)>) -> Self {
        let (reason, execution) = match ending {
            Ok(scope) => (None, Execution::Clean { scope }),
            Err((reason, failure)) => (Some(reason), Execution::Failed(without_absolute_paths(failure))),
        };
        Self { collector: Collector::default(), particulars, reason, execution }
    }

    /// For a failure that is no step's own: a refused command line, a bad config, or a panic at any point.
    pub fn interrupted(particulars: Particulars, failure: Failure) -> Self {
        let reason = match &failure {
            Failure::Error { error } if error.classification == Classification::Panic => {
                Reason::ReplacementOutcomeUnknown
            }
            _ => Reason::InvalidExecutorInput,
        };
        Self::new(particulars, Err((reason, failure)))
    }

    /// `None` is the record's `ok`.
    pub fn reason(&self) -> Option<Reason> {
        self.reason
    }

    pub fn outcome(&self) -> Outcome {
        self.reason.map_or(Outcome::ReplacementVerified, Reason::outcome)
    }

    pub fn execution(&self) -> &Execution<Proof> {
        &self.execution
    }

    fn may_have_changed_the_target(&self) -> bool {
        matches!(self.outcome(), Outcome::ReplacementVerified | Outcome::ReplacementMayHaveOccurred)
    }

    pub fn backup_retained(&self) -> bool {
        self.may_have_changed_the_target() && self.particulars.retained_relpath.is_some()
    }

    /// 2 always means that the target was left alone.
    pub fn exit_code(&self) -> u8 {
        match self.execution.state() {
            State::Clean => 0,
            _ if self.may_have_changed_the_target() => 3,
            _ => 2,
        }
    }

    /// The record could not be written out. What it says of the target stays true.
    pub fn fail_to_deliver(&mut self, mut failure: Failure) {
        if let (Failure::Error { error }, Some(earlier)) = (&mut failure, self.execution.failure()) {
            error.detail += &format!("; before that, {earlier}");
        }
        self.execution = Execution::Failed(without_absolute_paths(failure));
    }
}

/// One request to replace a file.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Replacement")]
struct Wire {
    schema: String,
    execution: Execution<Proof>,
    collector: Collector,
    outcome: Outcome,
    reason_code: Code,
    #[serde(flatten)]
    particulars: Particulars,
    backup_retained: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Code {
    Ok,
    #[serde(untagged)]
    Stopped(Reason),
}

impl From<Replacement> for Wire {
    fn from(record: Replacement) -> Self {
        Self {
            schema: SCHEMA.to_owned(),
            outcome: record.outcome(),
            reason_code: record.reason.map_or(Code::Ok, Code::Stopped),
            backup_retained: record.backup_retained(),
            execution: record.execution,
            collector: record.collector,
            particulars: record.particulars,
        }
    }
}

impl TryFrom<Wire> for Replacement {
    type Error = &'static str;

    fn try_from(wire: Wire) -> Result<Self, Self::Error> {
        let reason = if let Code::Stopped(reason) = wire.reason_code { Some(reason) } else { None };
        let record =
            Self { collector: wire.collector, particulars: wire.particulars, reason, execution: wire.execution };
        let is_state_possible = match record.execution.state() {
            State::Clean => reason.is_none(),
            State::Observed => false,
            State::NotEvaluated => !record.may_have_changed_the_target(),
            State::Error => true,
        };
        let claimed = (wire.schema.as_str(), wire.outcome, wire.backup_retained);
        if is_state_possible && claimed == (SCHEMA, record.outcome(), record.backup_retained()) {
            Ok(record)
        } else {
            Err("it is not a record of replace whose outcome and state follow from its reason")
        }
    }
}
