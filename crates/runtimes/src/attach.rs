//! What to tell the user when a live process cannot be read.

use std::time::Duration;

use firsthand_record::{Failure, ReasonCode, Stage};
use firsthand_sys::{AttachError, Process};

use crate::capture::wait_for;
use crate::system::HERE;

const DYING_TIME: Duration = Duration::from_millis(300);

const USE_A_DUMP: &str = match cfg!(windows) {
    true => "write a full dump with Task Manager or `dotnet-dump collect`, and pass --dump",
    false => "write a dump with the runtime's `createdump` or `dotnet-dump collect`, and pass --dump",
};

pub(crate) fn failure(pid: u32, error: &AttachError) -> Failure {
    let unreadable = || Failure::unreadable(Stage::OpenTarget, format!("cannot read process {pid}: {error}"));
    match error {
        AttachError::Refused(_) if cfg!(windows) => refused(pid, error)
            .with_hint(format!("run firsthand as that process's user, and elevated if it is. Or {USE_A_DUMP}")),
        AttachError::Refused(_) if cfg!(target_os = "macos") => {
            refused(pid, error).with_hint("run firsthand as that process's user")
        }
        AttachError::Refused(_) => refusal(pid, error, firsthand_sys::ptrace_scope()),
        AttachError::AlreadyTraced { .. } => {
            refused(pid, error).with_hint("detach that debugger or tracer first: a process can have only one")
        }
        AttachError::Gone => {
            unreadable().with_hint(format!("check the id: {} lists what is running", HERE.list_processes))
        }
        AttachError::DidNotStop { .. } => {
            unreadable().with_hint("the thread is blocked in the kernel, usually on a disk; try again when it is not")
        }
        AttachError::Io(_) => unreadable().with_hint(USE_A_DUMP),
    }
}

/// Whatever else went wrong follows from the process's end. It closes its sockets a moment before it is gone.
pub(crate) fn unless_ended(process: &Process, failure: Failure) -> Failure {
    let lost_contact =
        matches!(&failure, Failure::NotEvaluated { reason } if reason.stage == Some(Stage::CreateRuntime));
    let patience = if lost_contact { DYING_TIME } else { Duration::ZERO };
    if wait_for(patience, || process.has_exited().then_some(())).is_none() {
        return failure;
    }
    Failure::unreadable(Stage::OpenTarget, format!("process {} ended while it was being read", process.pid()))
        .with_hint(
            "its own log says why, or the system's if it ran out of memory; start it again, and read the new process",
        )
}

fn refused(pid: u32, cause: &AttachError) -> Failure {
    let detail = format!("process {pid} refused the attach: {cause}");
    Failure::not_evaluated(ReasonCode::RefusedAttach, Some(Stage::OpenTarget), detail)
}

/// The kernel does not say which check refused us, so the policy is reported as in force and no more.
fn refusal(pid: u32, cause: &AttachError, ptrace_scope: Option<u8>) -> Failure {
    let policy = ptrace_scope.map(|level| format!("kernel.yama.ptrace_scope={level}"));
    let advice = match ptrace_scope {
        None | Some(0) => {
            "ptrace needs the process's own user or CAP_SYS_PTRACE: run firsthand as that user or with sudo"
        }
        Some(1) => {
            "it lets a user trace only their own descendants: run firsthand with sudo, \
             or have an administrator run `sysctl kernel.yama.ptrace_scope=0`"
        }
        Some(2) => "it lets only a process with CAP_SYS_PTRACE trace: run firsthand with sudo",
        Some(_) => "it forbids ptrace for everyone until the next boot",
    };
    let hint = match (&policy, ptrace_scope) {
        (Some(policy), Some(3..)) => {
            format!("the policy {policy} is in force; {advice}. Write a dump on another machine, and pass --dump")
        }
        (Some(policy), Some(1..)) => format!("the policy {policy} is in force; {advice}. Or {USE_A_DUMP}"),
        _ => format!("{advice}. Or {USE_A_DUMP}"),
    };
    let mut failure = refused(pid, cause).with_hint(hint);
    if let Failure::NotEvaluated { reason } = &mut failure {
        reason.policy_in_force = policy;
    }
    failure
}

#[cfg(test)]
mod tests {
    use std::io::ErrorKind;

    use super::*;

    fn advice(ptrace_scope: Option<u8>) -> (Option<String>, String) {
        let cause = AttachError::Refused(ErrorKind::PermissionDenied.into());
        let Failure::NotEvaluated { reason } = refusal(7, &cause, ptrace_scope) else { panic!("an error") };
        assert_eq!((reason.code, reason.stage), (ReasonCode::RefusedAttach, Some(Stage::OpenTarget)));
        (reason.policy_in_force, reason.hint.unwrap())
    }

    #[test]
    fn no_policy_is_named_unless_one_was_read() {
        let (policy, hint) = advice(None);
        assert_eq!(policy, None);
        assert!(hint.contains("as that user") && !hint.contains("yama"), "{hint}");
    }

    #[test]
    fn advice_fits_the_level() {
        for (level, says, never_says) in [
            (0, "as that user", "sysctl"),
            (1, "sysctl kernel.yama.ptrace_scope=0", "boot"),
            (2, "CAP_SYS_PTRACE", "descendants"),
            (3, "until the next boot", "sudo"),
        ] {
            let (policy, hint) = advice(Some(level));
            assert_eq!(policy, Some(format!("kernel.yama.ptrace_scope={level}")));
            assert!(hint.contains(says) && !hint.contains(never_says), "{hint}");
            assert_eq!(hint.contains("is in force"), level > 0, "{hint}");
            assert!(!hint.contains("because"), "{hint}");
        }
    }
}
