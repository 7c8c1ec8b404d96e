//! The closed list of reasons, and what each says about the target.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Classification, Failure, ReasonCode, Stage};

/// Why a replacement was not verified, in the order of the steps.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "ReplaceReason")]
pub enum Reason {
    InvalidExecutorInput,
    TargetIdUnknown,
    EffectRegistryMismatch,
    ProposedSizeExceeded,
    TargetProtected,
    LeaseConflict,
    GuardFailed,
    PlatformUnsupported,
    ContainmentViolation,
    TargetMissing,
    TargetNotRegularFile,
    TargetObservationUnstable,
    MetadataPreconditionFailed,
    TargetReadFailed,
    PreSizeExceeded,
    PreDigestMismatch,
    ProposedSizeMismatch,
    ProposedContentMismatch,
    TempCreationFailed,
    TempWriteFailed,
    TempFileFailure,
    ReplacementRefused,
    ReplacementOutcomeUnknown,
    PostContainmentLost,
    PostNotRegularFile,
    PostVerificationFailed,
    PostSizeMismatch,
    PostDigestMismatch,
    MetadataPreservationFailed,
}

/// What is known of the target.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    ReplacementVerified,
    NotAttempted,
    TargetUnchanged,
    ReplacementMayHaveOccurred,
}

impl Reason {
    pub fn outcome(self) -> Outcome {
        use Reason::*;
        match self {
            InvalidExecutorInput
            | TargetIdUnknown
            | EffectRegistryMismatch
            | ProposedSizeExceeded
            | TargetProtected
            | LeaseConflict
            | GuardFailed
            | PlatformUnsupported
            | ContainmentViolation
            | TargetMissing
            | TargetNotRegularFile
            | TargetObservationUnstable
            | MetadataPreconditionFailed
            | TargetReadFailed
            | PreSizeExceeded
            | PreDigestMismatch
            | ProposedSizeMismatch
            | ProposedContentMismatch
            | TempCreationFailed
            | TempWriteFailed
            | TempFileFailure => Outcome::NotAttempted,
            ReplacementRefused => Outcome::TargetUnchanged,
            ReplacementOutcomeUnknown
            | PostContainmentLost
            | PostNotRegularFile
            | PostVerificationFailed
            | PostSizeMismatch
            | PostDigestMismatch
            | MetadataPreservationFailed => Outcome::ReplacementMayHaveOccurred,
        }
    }

    /// The `execution` that goes with the reason.
    pub fn failure(self, detail: String) -> Failure {
        match (self, self.outcome()) {
            (Self::InvalidExecutorInput, _) => Failure::usage(detail),
            (_, Outcome::NotAttempted) => Failure::not_evaluated(ReasonCode::Refused, Some(Stage::Prepare), detail),
            (_, Outcome::TargetUnchanged) => Failure::not_evaluated(ReasonCode::Refused, Some(Stage::Perform), detail),
            (Self::ReplacementOutcomeUnknown, _) => Failure::error(Classification::Unverified, Stage::Perform, detail),
            _ => Failure::error(Classification::Unverified, Stage::Verify, detail),
        }
    }
}
