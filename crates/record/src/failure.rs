//! Why a command has no evidence to show.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::State;

/// The `execution` of a run that reached no conclusion.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "state", rename_all = "snake_case", deny_unknown_fields)]
pub enum Failure {
    /// The command did not look.
    NotEvaluated { reason: Reason },
    /// The command began to look, and broke.
    Error { error: Fault },
}

/// Why the command did not look.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Reason {
    pub code: ReasonCode,
    /// Absent when the command line was refused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stage: Option<Stage>,
    pub detail: String,
    /// What to do next.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    /// A policy that was read from the system. It is not proven to be the cause.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub policy_in_force: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ReasonCode {
    UsageError,
    UnreadableTarget,
    RefusedAttach,
    UnknownType,
    AbstractType,
    NoWorkspace,
    InvalidConfig,
    UnreadableState,
    /// What the working tree holds could not be told.
    UnknownTree,
    /// The request was well formed, and a rule or a precondition stood against it.
    Refused,
    SpawnError,
}

/// What broke after the command began to look.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Fault {
    pub classification: Classification,
    pub stage: Stage,
    pub detail: String,
    /// What to do next.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    /// The last lines that the program under test printed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub output_tail: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Classification {
    InconsistentHeap,
    DebuggingLibraryFailed,
    LimitExceeded,
    OutputFailed,
    Interrupted,
    /// A change may have been made, and could not be verified.
    Unverified,
    /// The program under test ended, or has no heap to read.
    TargetFailed,
    /// A step of a scenario failed, or a wait ran out of time.
    StepFailed,
    Panic,
}

/// How far the command had come.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    OpenTarget,
    CreateRuntime,
    ResolveType,
    Walk,
    /// Checking a request, before anything is run or changed.
    Prepare,
    /// Running the command, or making the change.
    Perform,
    Verify,
    WriteRecord,
}

impl Failure {
    pub fn not_evaluated(code: ReasonCode, stage: Option<Stage>, detail: impl Into<String>) -> Self {
        let reason = Reason { code, stage, detail: detail.into(), hint: None, policy_in_force: None };
        Self::NotEvaluated { reason }
    }

    pub fn usage(detail: impl Into<String>) -> Self {
        Self::not_evaluated(ReasonCode::UsageError, None, detail)
    }

    pub fn unreadable(stage: Stage, detail: impl Into<String>) -> Self {
        Self::not_evaluated(ReasonCode::UnreadableTarget, Some(stage), detail)
    }

    pub fn error(classification: Classification, stage: Stage, detail: impl Into<String>) -> Self {
        Self::Error {
            error: Fault { classification, stage, detail: detail.into(), hint: None, output_tail: Vec::new() },
        }
    }

    #[must_use]
    pub fn with_hint(mut self, next_step: impl Into<String>) -> Self {
        match &mut self {
            Self::NotEvaluated { reason: Reason { hint, .. } } | Self::Error { error: Fault { hint, .. } } => {
                *hint = Some(next_step.into());
            }
        }
        self
    }

    /// Says where it happened, ahead of what happened.
    #[must_use]
    pub fn at(mut self, place: impl fmt::Display) -> Self {
        let (Self::NotEvaluated { reason: Reason { detail, .. } } | Self::Error { error: Fault { detail, .. } }) =
            &mut self;
        *detail = format!("{place}: {detail}");
        self
    }

    pub fn output_tail(&self) -> &[String] {
        if let Self::Error { error } = self { &error.output_tail } else { &[] }
    }

    pub fn state(&self) -> State {
        match self {
            Self::NotEvaluated { .. } => State::NotEvaluated,
            Self::Error { .. } => State::Error,
        }
    }

    pub fn detail(&self) -> &str {
        match self {
            Self::NotEvaluated { reason } => &reason.detail,
            Self::Error { error } => &error.detail,
        }
    }

    pub fn hint(&self) -> Option<&str> {
        match self {
            Self::NotEvaluated { reason } => reason.hint.as_deref(),
            Self::Error { error } => error.hint.as_deref(),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.detail())
    }
}

impl std::error::Error for Failure {}
