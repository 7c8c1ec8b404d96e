//! Before a call: the only moment at which a refusal prevents anything.

use std::collections::BTreeSet;
use std::path::Path;

use firsthand_record::gate::{Decision, LeaseKind, Rule, Ruling};
use firsthand_shell::{Footprint, Setting, is_known};
use firsthand_workspace::time::Moment;
use firsthand_workspace::{CallUnderWay, Lease, LeaseTable, Pattern, Protected, Workspace, config, digest};

use super::{Occasion, Visit, denial, done, guarded, known_variables};
use crate::admission::{Case, is_denied, named_paths, protection};
use crate::hosts::Answer;
use crate::{changes, provenance, ruling};

const MAX_CLAIMS_PER_CALL: usize = 512;
/// The host never reports the end of a call that the user turned down.
const MAX_CALLS_UNDER_WAY: usize = 16;
/// How many names of others' leases are looked at before a call. For the rest, times must do.
const WATCH_BUDGET: usize = 32;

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
        let (mut rulings, nearest) = rulings_elsewhere(&occasion.holder, &footprint, workspace);
        for enclosing in done::requiring(done::related(occasion, workspace), workspace) {
            let mut visit = Visit::begin(occasion, &enclosing);
            visit.note_in_turn(occasion, &footprint);
            let _ = visit.state.keep(&mut visit.stored);
        }
        let Some(workspace) = workspace else {
            return match nearest {
                Some(nearest) => Visit::begin(occasion, &nearest).end(occasion, rulings),
                None => denial(&Vec::from_iter(protection(&Protected::of_user(), &footprint, &occasion.folder))),
            };
        };
        let mut visit = Visit::begin(occasion, workspace);
        visit.note_call();
        rulings.extend(visit.admit(occasion, &footprint, is_denied(&rulings)));
        // One that is denied writes nothing.
        if is_denied(&rulings) {
            visit.conversation().turn.has_called = true;
        } else {
            visit.note_in_turn(occasion, &footprint);
        }
        visit.end(occasion, rulings)
    };
    guarded(decide).unwrap_or_else(|| {
        let message = "A bug in firsthand kept this write from being checked, so it does not go ahead. Tell the user.";
        denial(&[ruling(Decision::Deny, Rule::BrokenPredicate, message)]).filter(|_| footprint.has_known_writes())
    })
}

/// A path answers to every workspace with state that it is in, wherever the call is made from.
pub(crate) fn rulings_elsewhere(
    holder: &str,
    footprint: &Footprint,
    own: Option<&Workspace>,
) -> (Vec<Ruling>, Option<Workspace>) {
    let mut folders = BTreeSet::new();
    for path in named_paths(footprint) {
        let _ = path.ancestors().skip(1).all(|folder| folders.insert(folder));
    }
    folders.extend(footprint.trees.iter().map(|tree| &*tree.path));
    let others = folders
        .into_iter()
        .filter(|folder| own.is_none_or(|own| own.root() != *folder))
        .filter_map(Workspace::with_state_at);
    let (mut rulings, mut nearest) = (Vec::new(), None);
    for workspace in others {
        let table = workspace.read_state().lease_table();
        let leases = table.as_ref().map(|table| &table.leases);
        let case = Case { holder, footprint, workspace: &workspace, leases, now: Moment::now() };
        rulings.extend(case.admit(&mut Vec::new()).into_iter().filter(|ruling| ruling.rule != Rule::UnknownFootprint));
        nearest = Some(workspace);
    }
    (rulings, nearest)
}

impl Visit<'_> {
    fn admit(&mut self, occasion: &Occasion, footprint: &Footprint, is_denied_elsewhere: bool) -> Vec<Ruling> {
        let Self { workspace, now, .. } = *self;
        let (conversation, leases) = (&mut self.stored.conversation, self.table.as_ref().map(|table| &table.leases));
        let case = Case { holder: &occasion.holder, footprint, workspace, leases, now };
        // A broken config may have asked for the strictest check.
        let strictest = config::Gate { provenance: config::Provenance::Block, ..config::Gate::default() };
        let settings = workspace.config().map_or(&strictest, |config| &config.gate);
        let mut warned = conversation.warned.clone();
        let mut rulings = case.admit(&mut warned);
        rulings.extend(
            guarded(|| provenance::check(&occasion.event, settings.provenance, &self.state, conversation)).flatten(),
        );
        if is_denied_elsewhere || is_denied(&rulings) {
            return rulings;
        }

        let mut budget = WATCH_BUDGET;
        let watch = |(lease, _): (&Lease, _)| {
            let survey = changes::survey(workspace.root(), &lease.pattern, &mut budget);
            survey.is_complete.then_some((lease.id, survey.fingerprint))
        };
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
            watched: leases.iter().flat_map(|leases| case.exposed(leases)).map_while(watch).collect(),
        };
        conversation.warned = warned;
        conversation.calls.drain(..conversation.calls.len().saturating_sub(MAX_CALLS_UNDER_WAY - 1));
        conversation.calls.push(call);

        if let Ok(LeaseTable { leases, .. }) = &mut self.table {
            let count = leases.all.len();
            if footprint.own_calls.iter().any(|call| call.outline.command() == ["lease", "acquire"]) {
                // In a host's sandbox, the command cannot probe the processes that we can.
                leases.all.retain(|lease| lease.is_live(now));
            }
            let paths = footprint.writes.iter().filter_map(|write| workspace.relative(write));
            let is_claiming = settings.auto_claim && !occasion.holder.is_empty();
            let paths: Vec<_> =
                paths.filter(|path| is_claiming && !path.starts_with(".git/")).take(MAX_CLAIMS_PER_CALL).collect();
            self.has_changed_table |= leases.all.len() < count || !paths.is_empty();
            let claim = |path: &String| Lease {
                conversation: conversation.key(),
                process: conversation.process,
                ..Lease::new(&occasion.holder, Pattern::file(path), LeaseKind::Claim, settings.claim_idle, now)
            };
            leases.claim(paths.iter().map(claim).collect(), now);
            if let Err(failure) = self.save_table()
                && !paths.is_empty()
                && workspace.has_state()
            {
                let message =
                    format!("This write was not recorded ({failure}), so other agents are not kept from the file.");
                rulings.push(ruling(Decision::Warn, Rule::UncheckedCollisions, message));
            }
        }
        rulings
    }
}
