//! The record of `run`.
//!
//! Beside the common keys it has those of context-kit's runtime evidence report.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Classification, Collector, Execution, Failure, ReasonCode, Stage, State, Tree};

pub const SCHEMA: &str = "firsthand-run/1";

/// Every report's `limitations` begin with these.
pub const STANDING_LIMITATIONS: [&str; 3] = [
    "The allowlist decides which command runs; it does not prove the command free of side effects.",
    "Killing a command undoes nothing that it did to files, databases or services.",
    "Only descendants are ended: work that the command handed to a running service goes on, and so may a descendant \
     if the processes that supervise it are killed.",
];

/// What `firsthand run` did.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum RunRecord {
    Report(Box<Report>),
    Listing(Listing),
    Unevaluated(Unevaluated),
}

/// A run whose id was claimed. It never has the command's arguments or the values of its variables.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    pub schema: String,
    pub execution: Execution<Limits>,
    pub collector: Collector,
    /// The version of the keys below, which is 1.
    pub schema_version: u32,
    pub claim: String,
    pub reproduction_command_id: String,
    pub environment: Environment,
    /// Absent until the run has ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observations: Option<Observations>,
    pub artifact_output_pointers: Pointers,
    /// Absent until the run has ended, and if its evidence could not be kept.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verdict_ready_evidence: Option<Summary>,
    pub limitations: Vec<String>,
    /// Null unless it was verified that no process is left.
    pub cleanup_status: Option<Cleanup>,
    /// Absent until the run has ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tree: Option<Tree>,
}

/// What `--list` found.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Listing {
    pub schema: String,
    pub execution: Execution<AllowlistFile>,
    pub collector: Collector,
    pub commands: Vec<ListedCommand>,
}

/// A refusal, or a failure with nothing else to show.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Unevaluated {
    pub schema: String,
    pub execution: Failure,
    pub collector: Collector,
}

/// What the allowlist grants a command.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Limits {
    pub timeout_seconds: f64,
    /// For each stream.
    pub max_output_bytes: u64,
    pub on_output_limit: OnOutputLimit,
    /// The names of the variables that are passed through. Absent if all are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub env: Option<Vec<String>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum OnOutputLimit {
    /// Kill the command, and keep the head.
    Stop,
    /// Let it finish, and keep the head and the tail.
    KeepEnds,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct AllowlistFile {
    pub config: String,
    pub config_sha256: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ListedCommand {
    pub id: String,
    #[serde(flatten)]
    pub limits: Limits,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Environment {
    pub label: String,
    pub cwd: String,
    pub platform: String,
    /// The program's absolute path with links resolved. Null if it was not found.
    pub executable: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Observations {
    /// The command's own, unless `termination_reason` has one.
    pub exit_code: u8,
    pub termination_reason: Termination,
    /// The signal that the command died of, or that interrupted the run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signal: Option<u8>,
    /// How many were kept.
    pub stdout_bytes: u64,
    pub stderr_bytes: u64,
    /// How many were read.
    pub stdout_total_bytes: u64,
    pub stderr_total_bytes: u64,
    pub stdout_truncated: bool,
    pub stderr_truncated: bool,
    /// What was kept, or its two ends if it is over 1 MiB. A line marks a gap. What is not UTF-8 becomes U+FFFD.
    pub stdout_excerpt: String,
    pub stderr_excerpt: String,
    /// How many were seen to die of being killed, the command included.
    pub processes_killed: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spawn_error: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Termination {
    Completed,
    ChildNonzero,
    Timeout,
    OutputLimit,
    SpawnError,
    Interrupted,
}

/// Absolute paths.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Pointers {
    pub report: String,
    pub stdout: String,
    pub stderr: String,
    #[serde(flatten)]
    pub allowlist: AllowlistFile,
    /// Of the artifact. Absent unless it was written whole.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stdout_sha256: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stderr_sha256: Option<String>,
}

/// What a verifier needs to reach a verdict. It is not one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Summary {
    pub process_exit_code: u8,
    pub termination_reason: Termination,
    pub stdout_observed: bool,
    pub stderr_observed: bool,
    pub output_truncated: bool,
    /// RFC 3339, to the microsecond.
    pub started_at: String,
    pub finished_at: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Cleanup {
    /// The command and its descendants all ended by themselves.
    NotNeeded,
    NotStarted,
    /// Processes were killed, whatever their group or session, and none is left.
    ProcessGroupKilled,
    /// The run was cut short, and there was nothing left to kill.
    ProcessAlreadyExited,
}

impl RunRecord {
    pub fn failure(&self) -> Option<&Failure> {
        match self {
            Self::Report(report) => report.execution.failure(),
            Self::Listing(listing) => listing.execution.failure(),
            Self::Unevaluated(record) => Some(&record.execution),
        }
    }

    pub fn exit_code(&self) -> u8 {
        match self {
            Self::Report(report) => match &report.verdict_ready_evidence {
                Some(evidence) => evidence.process_exit_code,
                None => State::Error.exit_code(),
            },
            Self::Listing(listing) => listing.execution.state().exit_code(),
            Self::Unevaluated(record) => record.execution.state().exit_code(),
        }
    }

    pub fn fail(&mut self, failure: Failure) {
        match self {
            Self::Report(report) => report.fail(failure),
            _ => *self = failure.into(),
        }
    }
}

impl From<Failure> for RunRecord {
    fn from(execution: Failure) -> Self {
        Self::Unevaluated(Unevaluated { schema: SCHEMA.into(), execution, collector: Collector::default() })
    }
}

impl Report {
    /// The evidence could not be kept. What was observed stays, but no verdict may rest on it.
    pub fn fail(&mut self, failure: Failure) {
        self.execution = Execution::Failed(failure);
        self.verdict_ready_evidence = None;
    }

    pub fn particular_limitations(&self) -> &[String] {
        self.limitations.get(STANDING_LIMITATIONS.len()..).unwrap_or_default()
    }

    /// How a verdict names this report, if it may.
    pub fn citation(&self) -> Option<String> {
        let (id, report) = (&self.reproduction_command_id, &self.artifact_output_pointers.report);
        self.verdict_ready_evidence.as_ref().map(|_| format!("evidence (command-id={id}; report={report})"))
    }
}

impl Observations {
    pub fn execution(&self, scope: Limits) -> Execution<Limits> {
        match self.termination_reason {
            Termination::Completed => Execution::Clean { scope },
            Termination::ChildNonzero | Termination::Timeout | Termination::OutputLimit => {
                Execution::Observed { scope }
            }
            Termination::SpawnError => Execution::Failed(
                Failure::not_evaluated(
                    ReasonCode::SpawnError,
                    Some(Stage::Perform),
                    self.spawn_error.clone().unwrap_or_default(),
                )
                .with_hint(
                    "check that the first item of argv names an executable; a script needs a #! line that names an \
                     installed program, and no CRLF at its end",
                ),
            ),
            Termination::Interrupted => {
                let detail = format!("the run was interrupted by signal {}", self.signal.unwrap_or_default());
                Execution::Failed(
                    Failure::error(Classification::Interrupted, Stage::Perform, detail).with_hint("run it again"),
                )
            }
        }
    }
}

pub(crate) fn schema() -> schemars::Schema {
    let mut schema = schemars::schema_for!(RunRecord);
    schema.insert("title".into(), SCHEMA.into());
    schema.insert("properties".into(), schemars::json_schema!({ "schema": { "const": SCHEMA } }).into());
    schema
}
