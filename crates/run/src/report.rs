//! From what was seen to what the report says.

use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use firsthand_record::run::{
    Cleanup, Environment, Limits, Observations, OnOutputLimit, Pointers, Report, SCHEMA, STANDING_LIMITATIONS, Summary,
    Termination,
};
use firsthand_record::{Classification, Collector, Execution, Failure, Stage, State};
use firsthand_sys::supervise::{Ending, Outcome, platform};

use crate::capture::Kept;
use crate::request::Request;

pub(crate) struct Seen {
    /// Or why the command did not start.
    pub(crate) outcome: Result<Outcome, String>,
    pub(crate) kept: [Kept; 2],
    pub(crate) started: SystemTime,
    pub(crate) finished: SystemTime,
}

/// What is true from before the command starts until the report is replaced.
pub(crate) fn unfinished(request: &Request, executable: Option<&Path>, artifacts: &[PathBuf; 3]) -> Report {
    let text = |path: &Path| path.display().to_string();
    let [report, stdout, stderr] = artifacts.each_ref().map(|path| text(path));
    let detail = "the run has not recorded its end: it was killed, could not write its report, or is still going";
    let failure = Failure::error(Classification::Interrupted, Stage::Perform, detail)
        .with_hint("unless it is still going, run it again with another run id");
    Report {
        schema: SCHEMA.into(),
        execution: Execution::Failed(failure),
        collector: Collector { target: Some(request.command_id.clone()), ..Collector::default() },
        schema_version: 1,
        claim: request.claim.clone(),
        reproduction_command_id: request.command_id.clone(),
        environment: Environment {
            label: request.label.clone(),
            cwd: text(&request.cwd),
            platform: platform(),
            executable: executable.map(text),
        },
        observations: None,
        artifact_output_pointers: Pointers {
            report,
            stdout,
            stderr,
            allowlist: request.allowlist.clone(),
            stdout_sha256: None,
            stderr_sha256: None,
        },
        verdict_ready_evidence: None,
        limitations: STANDING_LIMITATIONS.map(String::from).into(),
        cleanup_status: None,
        tree: None,
    }
}

pub(crate) fn complete(report: &mut Report, request: &Request, seen: &Seen) {
    let (limits, [stdout, stderr]) = (&request.command.limits, &seen.kept);
    let output_truncated = stdout.is_truncated() || stderr.is_truncated();
    let outcome = seen.outcome.as_ref().ok();
    let broke_cap = output_truncated && limits.on_output_limit == OnOutputLimit::Stop;
    let (termination_reason, exit_code, signal) = termination(outcome.map(|outcome| outcome.ending), broke_cap);
    let observations = Observations {
        exit_code,
        termination_reason,
        signal,
        stdout_bytes: stdout.bytes.len() as u64,
        stderr_bytes: stderr.bytes.len() as u64,
        stdout_total_bytes: stdout.total,
        stderr_total_bytes: stderr.total,
        stdout_truncated: stdout.is_truncated(),
        stderr_truncated: stderr.is_truncated(),
        stdout_excerpt: stdout.excerpt(),
        stderr_excerpt: stderr.excerpt(),
        processes_killed: outcome.map_or(0, |outcome| outcome.killed),
        spawn_error: seen
            .outcome
            .as_ref()
            .err()
            .map(|cause| format!("cannot start {}: {cause}", request.command.argv[0])),
    };
    report.execution = observations.execution(limits.clone());
    report.observations = Some(observations);
    report.verdict_ready_evidence = Some(Summary {
        process_exit_code: exit_code,
        termination_reason,
        stdout_observed: stdout.total > 0,
        stderr_observed: stderr.total > 0,
        output_truncated,
        started_at: timestamp(seen.started),
        finished_at: timestamp(seen.finished),
    });
    report.limitations.extend(limitations(seen, termination_reason, limits));
    report.cleanup_status = cleanup(outcome, termination_reason);
}

/// The reason, the exit code and the signal.
fn termination(ending: Option<Ending>, broke_cap: bool) -> (Termination, u8, Option<u8>) {
    match ending {
        None => (Termination::SpawnError, 126, None),
        Some(Ending::Interrupted { signal }) => (Termination::Interrupted, 128 + signal, Some(signal)),
        Some(Ending::TimedOut) => (Termination::Timeout, 124, None),
        // It makes no difference whether the command exited before we had read that far.
        _ if broke_cap => (Termination::OutputLimit, 125, None),
        // We could not read its output.
        Some(Ending::Stopped) => (Termination::Interrupted, State::Error.exit_code(), None),
        Some(Ending::Exited { code: 0 }) => (Termination::Completed, 0, None),
        Some(Ending::Exited { code }) => (Termination::ChildNonzero, code.try_into().unwrap_or(u8::MAX), None),
        Some(Ending::Signalled { signal }) => (Termination::ChildNonzero, 128 + signal, Some(signal)),
    }
}

fn cleanup(outcome: Option<&Outcome>, reason: Termination) -> Option<Cleanup> {
    match (outcome, reason) {
        (None, _) => Some(Cleanup::NotStarted),
        (Some(Outcome { is_all_gone: false, .. }), _) => None,
        (Some(Outcome { killed: 1.., .. }), _) => Some(Cleanup::ProcessGroupKilled),
        (_, Termination::Completed | Termination::ChildNonzero) => Some(Cleanup::NotNeeded),
        _ => Some(Cleanup::ProcessAlreadyExited),
    }
}

fn limitations(seen: &Seen, reason: Termination, limits: &Limits) -> Vec<String> {
    let mut notes: Vec<String> = Vec::new();
    match reason {
        Termination::Timeout => notes.push("The command ran out of time, so what it printed is incomplete.".into()),
        Termination::Interrupted => notes.push("The run was interrupted, so what it printed is incomplete.".into()),
        Termination::SpawnError => notes.push("The command did not start, so nothing was observed.".into()),
        _ => {}
    }
    for (name, kept) in ["stdout", "stderr"].into_iter().zip(&seen.kept) {
        let (cap, tail) = (limits.max_output_bytes, kept.tail().len() as u64);
        if kept.is_truncated() {
            let last = if tail > 0 { format!(" and its last {tail}") } else { String::new() };
            notes.push(format!("{name} passed its cap; its artifact has its first {} bytes{last}.", cap - tail));
        }
        if kept.exceeds_excerpt() {
            notes.push(format!("The excerpt of {name} has only the two ends of its artifact."));
        }
    }
    if let Ok(Outcome { ending: Ending::Exited { code: code @ 256.. }, .. }) = seen.outcome {
        notes.push(format!("The command's exit code was {code} ({code:#x}), and a report's go up to 255."));
    }
    match seen.outcome {
        Ok(Outcome { is_all_gone: false, .. }) => {
            notes.push("It could not be verified that every descendant has ended; one may still be running.".into());
        }
        Ok(Outcome { ending: Ending::Exited { .. } | Ending::Signalled { .. }, killed: 1.., .. }) => {
            notes.push("Descendants outlived the command and were killed before they could finish.".into());
        }
        _ => {}
    }
    notes
}

/// Python before 3.11 cannot read a `Z`.
fn timestamp(time: SystemTime) -> String {
    humantime::format_rfc3339_micros(time.max(UNIX_EPOCH)).to_string().replace('Z', "+00:00")
}
