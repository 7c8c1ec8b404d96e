//! The end of a run that was not verified.

use std::fmt::Display;

use firsthand_record::Failure;

use crate::{Outcome, Reason};

pub(crate) type Step<T> = Result<T, Stop>;

#[derive(Debug)]
pub(crate) struct Stop {
    pub(crate) reason: Reason,
    detail: String,
    /// The next step, where the reason's usual one does not fit.
    hint: Option<String>,
}

impl Stop {
    pub(crate) fn new(reason: Reason, detail: impl Into<String>) -> Self {
        Self { reason, detail: detail.into(), hint: None }
    }

    pub(crate) fn with_hint(self, next_step: impl Into<String>) -> Self {
        Self { hint: Some(next_step.into()), ..self }
    }

    /// The same finding at a later step, where it means something else.
    pub(crate) fn recast(self, reason: Reason, when: &str) -> Self {
        Self::new(reason, format!("{when}, {}", self.detail))
    }
}

pub(crate) fn require(holds: bool, reason: Reason, detail: impl Display) -> Step<()> {
    if holds { Ok(()) } else { Err(Stop::new(reason, detail.to_string())) }
}

pub(crate) trait OrStop<T> {
    /// `action` completes "cannot ...".
    fn or_stop(self, reason: Reason, action: &str) -> Step<T>;
}

impl<T> OrStop<T> for std::io::Result<T> {
    fn or_stop(self, reason: Reason, action: &str) -> Step<T> {
        self.map_err(|error| Stop::new(reason, format!("cannot {action}: {error}")))
    }
}

impl From<Stop> for (Reason, Failure) {
    fn from(Stop { reason, detail, hint }: Stop) -> Self {
        (reason, reason.failure(detail).with_hint(hint.unwrap_or_else(|| usual_hint(reason).to_owned())))
    }
}

fn usual_hint(reason: Reason) -> &'static str {
    use Reason::*;
    match reason {
        _ if reason.outcome() == Outcome::ReplacementMayHaveOccurred => {
            "compare the target with the backup and keep what is right; `firsthand replace --leftovers` lists backups"
        }
        TargetIdUnknown => "list it under [replace] in firsthand.toml; paths start at the workspace's root",
        EffectRegistryMismatch => "have the effect approved again for the path that is listed now",
        ProposedSizeExceeded | PreSizeExceeded => "raise max_bytes under [replace] in firsthand.toml",
        TargetProtected => "ask a person to make this change",
        LeaseConflict => "wait for the lease to end, or ask its holder to release it",
        PlatformUnsupported => "use Linux 5.6 or later with openat2 allowed, or NTFS on Windows",
        ContainmentViolation => "name the file itself, from the workspace's root and through no link",
        TargetMissing => "check the path, which starts at the workspace's root; replace creates no file",
        TargetNotRegularFile => "name a regular file",
        TargetObservationUnstable => "let the other process finish, read the file again, and retry",
        MetadataPreconditionFailed => "change that first if it is not intended, or edit the file in place",
        TargetReadFailed => "run it as a user who may read the file and its folder",
        PreDigestMismatch => "read the file again, and redo the change on what it holds now",
        ProposedSizeMismatch | ProposedContentMismatch => {
            "give the very bytes that were approved, with the same line ends and BOM"
        }
        TempCreationFailed | TempWriteFailed | TempFileFailure => {
            "check that you may write to the target's folder, and that it has room"
        }
        ReplacementRefused => {
            "check that the file is not mounted or held by another program, and that its file system is local"
        }
        _ => "correct the request, and run it again",
    }
}
