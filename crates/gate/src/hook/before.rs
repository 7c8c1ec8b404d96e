//! Before a call: the only moment at which a refusal prevents anything.

use std::collections::BTreeSet;
use std::path::Path;

use firsthand_record::gate::{Decision, Rule, Ruling};
use firsthand_shell::{Footprint, Manner, Setting, is_known};
use firsthand_workspace::time::Moment;
use firsthand_workspace::{CallUnderWay, LeaseTable, Protected, Workspace, Writer, config, digest};

use super::{Occasion, Visit, denial, done, guarded, known_variables};
use crate::admission::{Case, is_denied, named_paths, protection};
use crate::hosts::Answer;
use crate::{provenance, ruling};

const MAX_VISITED: usize = 32;
/// The host never reports the end of a call that the user turned down.
const MAX_CALLS_UNDER_WAY: usize = 16;

pub(crate) fn setting(folder: &Path, workspace: Option<&Workspace>) -> Setting {
    Setting {
        folder: folder.to_owned(),
        variables: known_variables(),
        repository: workspace.map(|found| found.root().to_owned()),
    }
}

pub(super) fn call(occasion: &Occasion, workspace: Option<&Workspace>) -> Option<Answer> {
    let footprint = guarded(|| occasion.event.tool.footprint(&setting(&occasion.folder, workspace), occasion.host));
    let footprint = footprint.unwrap_or_else(|| Footprint::of_unknown("a bug in firsthand kept it from being read"));
    let decide = || {
        let (mut rulings, others) = rulings_elsewhere(&occasion.writer, &footprint, workspace);
        for enclosing in done::requiring(done::related(occasion, workspace), workspace) {
            let mut visit = Visit::begin(occasion, &enclosing);
            visit.note_in_turn(occasion, &footprint);
            let _ = visit.state.keep(&mut visit.stored);
        }
        let Some(workspace) = workspace else {
            return match others.last() {
                Some(nearest) => Visit::begin(occasion, nearest).end(occasion, rulings),
                None => denial(&Vec::from_iter(protection(&Protected::of_user(), &footprint, &occasion.folder))),
            };
        };
        let mut visit = Visit::begin(occasion, workspace);
        visit.note_call(occasion);
        rulings.extend(visit.admit(occasion, &footprint, is_denied(&rulings)));
        // One that is denied writes nothing.
        if is_denied(&rulings) {
            visit.conversation().turn.has_called = true;
            return visit.end(occasion, rulings);
        }
        visit.note_in_turn(occasion, &footprint);
        visit.note_visits(&others);
        let (host, answer) = (visit.conversation().process, visit.end(occasion, rulings));
        let written = claimed_paths(&footprint);
        for other in
            others.iter().filter(|other| written.iter().any(|path| Workspace::find(path).as_ref() == Some(other)))
        {
            let mut visit = Visit::begin(occasion, other);
            visit.note_call(occasion);
            visit.claim(occasion, &written, host, footprint.is_background);
            visit.end(occasion, Vec::new());
        }
        answer
    };
    guarded(decide).unwrap_or_else(|| {
        let message = "A bug in firsthand kept this write from being checked, so it does not go ahead. Tell the user.";
        denial(&[ruling(Decision::Deny, Rule::BrokenPredicate, message)]).filter(|_| footprint.has_known_writes())
    })
}

/// What git brings in or takes away is nobody's work in progress.
fn claimed_paths(footprint: &Footprint) -> Vec<&Path> {
    footprint
        .writes
        .iter()
        .map(|path| &**path)
        .filter(|path| !footprint.changes_only(path, Manner::is_by_git))
        .collect()
}

/// A path answers to every workspace with state that it is in, wherever the call is made from.
pub(crate) fn rulings_elsewhere(
    writer: &Writer,
    footprint: &Footprint,
    own: Option<&Workspace>,
) -> (Vec<Ruling>, Vec<Workspace>) {
    let mut folders = BTreeSet::new();
    for path in named_paths(footprint) {
        let _ = path.ancestors().skip(1).all(|folder| folders.insert(folder));
    }
    folders.extend(footprint.trees.iter().map(|tree| &*tree.path));
    // Another worktree of the repository counts even before it has any state.
    let sibling_at = |folder: &Path| {
        let siblings = own.filter(|_| folder.join(".git").exists())?.siblings();
        siblings.iter().find(|sibling| sibling.root() == folder).cloned()
    };
    let folders = folders.into_iter().filter(|folder| own.is_none_or(|own| own.root() != *folder));
    let others: Vec<_> =
        folders.filter_map(|folder| Workspace::with_state_at(folder).or_else(|| sibling_at(folder))).collect();
    let mut rulings = Vec::new();
    for workspace in &others {
        let table = workspace.read_state().lease_table();
        let leases = table.as_ref().map(|table| &table.leases);
        let case = Case { writer, footprint, workspace, leases, now: Moment::now() };
        rulings.extend(case.admit(&mut Vec::new()).into_iter().filter(|ruling| ruling.rule != Rule::UnknownFootprint));
    }
    (rulings, others)
}

impl Visit<'_> {
    fn admit(&mut self, occasion: &Occasion, footprint: &Footprint, is_denied_elsewhere: bool) -> Vec<Ruling> {
        let Self { workspace, now, .. } = *self;
        let (conversation, leases) = (&mut self.stored.conversation, self.table.as_ref().map(|table| &table.leases));
        let case = Case { writer: &occasion.writer, footprint, workspace, leases, now };
        // A broken config may have asked for the strictest check.
        let strictest = config::Gate { provenance: config::Provenance::Block, ..config::Gate::default() };
        let settings = workspace.config().map_or(&strictest, |config| &config.gate);
        let mut warned = conversation.warned.clone();
        let mut rulings = case.admit(&mut warned);
        rulings.extend(
            guarded(|| provenance::check(&occasion.event, footprint, settings.provenance, &self.state, conversation))
                .flatten(),
        );
        if is_denied_elsewhere || is_denied(&rulings) {
            return rulings;
        }

        let noted =
            |arguments: &[String]| arguments.iter().map(|word| is_known(word).then(|| digest(&[word]))).collect();
        let call = CallUnderWay {
            id: occasion.event.call_id.as_deref().map(|id| digest(&[id])),
            digest: conversation.keyed(occasion.event.digest()),
            started: now,
            is_change: footprint.makes_commit
                || footprint.writes.iter().any(|write| write.starts_with(workspace.root())),
            is_unknown: !footprint.unknown.is_empty(),
            own_calls: footprint.own_calls.iter().take(64).map(|call| noted(&call.arguments)).collect(),
            subagent: occasion.writer.subagent.clone(),
            is_delegating: occasion.event.tool.starts_subagent(),
        };
        conversation.warned = warned;
        conversation.calls.drain(..conversation.calls.len().saturating_sub(MAX_CALLS_UNDER_WAY - 1));
        conversation.calls.push(call);

        let host = conversation.process;
        if let Ok(LeaseTable { leases, .. }) = &mut self.table
            && footprint.own_calls.iter().any(|call| call.outline.command() == ["lease", "acquire"])
        {
            // In a host's sandbox, the command cannot probe the processes that we can.
            self.has_changed_table |= leases.all.extract_if(.., |lease| !lease.is_live(now)).count() > 0;
        }
        rulings.extend(self.claim(occasion, &claimed_paths(footprint), host, footprint.is_background));
        if footprint.manners.iter().any(|(_, manner)| *manner == Manner::Clean) {
            workspace.back_up_state();
        }
        rulings
    }

    /// The end of the turn has to reach these too.
    fn note_visits(&mut self, others: &[Workspace]) {
        let visited = &mut self.conversation().visited;
        for root in others.iter().map(Workspace::root) {
            visited.retain(|earlier| earlier != root);
            visited.push(root.to_owned());
        }
        visited.drain(..visited.len().saturating_sub(MAX_VISITED));
    }
}
