//! The allowlist's commands, as things that a workspace can require evidence of.

use firsthand_record::Failure;
use firsthand_record::run::{Report, Termination};
use firsthand_record::verify::Kind;
use firsthand_sys::paths;
use firsthand_workspace::{Attempted, Attempting, Subject, TestReport, Workspace};

use crate::allowlist::Command;
use crate::listed;
use crate::request::{Destination, Request, allowlist_of};

pub fn subjects(workspace: &Workspace) -> Result<Vec<Subject>, Failure> {
    let commands = listed::allowlists(workspace)?.into_iter().flat_map(|allowlist| allowlist.commands);
    Ok(commands.map(|(id, command)| subject(&id, &command)).collect())
}

/// Only its own entry defines a command, and not how the file is laid out.
fn subject(id: &str, command: &Command) -> Subject {
    Subject::new(Kind::Run, id, serde_json::json!([command.argv, command.limits]).to_string().as_bytes())
}

impl Request {
    /// The workspace whose own command this is: from its allowlist, and run at its root.
    pub fn owner(&self) -> Option<Workspace> {
        if let Destination::State(workspace) = &self.destination {
            return Some(workspace.clone());
        }
        let workspace = Workspace::find(&self.cwd).filter(|workspace| workspace.root() == self.cwd)?;
        let allowlist = paths::real(allowlist_of(&workspace).ok()??).ok()?;
        let is_kept = workspace.has_state() || workspace.config().ok()?.stop.require.contains(&self.command_id);
        (allowlist.display().to_string() == self.allowlist.config && is_kept).then_some(workspace)
    }
}

pub(crate) fn begin_attempt(request: &Request) -> Result<Attempting, Failure> {
    let subjects = request.owner().map(|workspace| (workspace, subject(&request.command_id, &request.command)));
    Attempting::begin(&request.cwd, Vec::from_iter(subjects), request.stands_for.clone())
}

/// One whose own evidence could not be kept has no verdict, and stays marked as unfinished.
pub(crate) fn keep_attempt(attempted: Attempted, report: &Report, tests: Option<TestReport>) -> Result<(), Failure> {
    let Some(seen) = &report.verdict_ready_evidence else { return Ok(()) };
    let fault = match seen.termination_reason {
        Termination::Interrupted => {
            attempted.withdraw();
            return Ok(());
        }
        Termination::Completed => None,
        Termination::ChildNonzero => Some(format!("exited with {}", seen.process_exit_code)),
        Termination::Timeout => Some("ran out of time".to_owned()),
        Termination::OutputLimit => Some("printed more than its cap".to_owned()),
        Termination::SpawnError => Some("could not be started".to_owned()),
    };
    attempted.keep(fault, Some(report.artifact_output_pointers.report.clone()), tests)
}
