//! The allowlist's commands, as things that a workspace can require evidence of.

use firsthand_record::Failure;
use firsthand_record::run::{Report, Termination};
use firsthand_record::verify::Kind;
use firsthand_sys::paths;
use firsthand_workspace::{Attempt, Subject, Workspace};

use crate::allowlist::{Allowlist, Command};
use crate::request::{Destination, Request, allowlist_of};

/// None, if the workspace has no allowlist.
pub fn subjects(workspace: &Workspace) -> Result<Vec<Subject>, Failure> {
    let allowlist = allowlist_of(workspace)?.map(|path| Allowlist::load(&path)).transpose()?;
    let commands = allowlist.into_iter().flat_map(|allowlist| allowlist.commands);
    Ok(commands.map(|(id, command)| subject(&id, &command)).collect())
}

/// Only its own entry defines a command, and not how the file is laid out.
fn subject(id: &str, command: &Command) -> Subject {
    Subject::new(Kind::Run, id, serde_json::json!([command.argv, command.limits]).to_string().as_bytes())
}

/// The workspace whose own command this is: from its allowlist, and run at its root.
fn owner(request: &Request) -> Option<Workspace> {
    if let Destination::State(workspace) = &request.destination {
        return Some(workspace.clone());
    }
    let workspace = Workspace::find(&request.cwd).filter(|workspace| workspace.root() == request.cwd)?;
    let allowlist = paths::real(allowlist_of(&workspace).ok()??).ok()?;
    let is_kept = workspace.has_state() || workspace.config().ok()?.stop.require.contains(&request.command_id);
    (allowlist.display().to_string() == request.allowlist.config && is_kept).then_some(workspace)
}

/// If it cannot be kept, `verify` goes on asking for it.
pub(crate) fn keep_attempt(request: &Request, report: &Report) {
    let (Some(tree), Some(seen)) = (&report.tree, &report.verdict_ready_evidence) else { return };
    let fault = match seen.termination_reason {
        Termination::Interrupted => return,
        Termination::Completed => None,
        Termination::ChildNonzero => Some(format!("exited with {}", seen.process_exit_code)),
        Termination::Timeout => Some("ran out of time".to_owned()),
        Termination::OutputLimit => Some("printed more than its cap".to_owned()),
        Termination::SpawnError => Some("could not be started".to_owned()),
    };
    let pointer = Some(report.artifact_output_pointers.report.clone());
    if let Some(attempt) = Attempt::new(subject(&request.command_id, &request.command), tree, fault, pointer)
        && let Some(workspace) = owner(request)
    {
        let _ = workspace.keep_attempt(attempt);
    }
}
