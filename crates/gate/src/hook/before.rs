//! Before a call: the only moment at which a refusal prevents anything.

use std::collections::BTreeSet;
use std::path::Path;

use firsthand_record::gate::{Decision, Rule, Ruling};
use firsthand_shell::{Footprint, Manner, Setting, is_known};
use firsthand_workspace::time::Moment;
use firsthand_workspace::{CallUnderWay, Checkout, LeaseTable, Protected, Workspace, Writer, config, digest};

use super::claims::renew_leases_elsewhere;
use super::watching::Watch;
use super::{Occasion, Visit, denial, done, guarded, known_variables};
use crate::admission::{Case, is_denied, named_paths, protection};
use crate::hosts::Answer;
use crate::{provenance, ruling, watch};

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
    guarded(|| decide(occasion, &footprint, workspace)).unwrap_or_else(|| {
        let message = "A bug in firsthand kept this write from being checked, so it does not go ahead. Tell the user.";
        denial(&[ruling(Decision::Deny, Rule::BrokenPredicate, message)]).filter(|_| footprint.has_known_writes())
    })
}

fn decide(occasion: &Occasion, footprint: &Footprint, workspace: Option<&Workspace>) -> Option<Answer> {
    let (mut rulings, others) = rulings_elsewhere(&occasion.writer, footprint, workspace);
    let enclosing = done::requiring(done::related(occasion, workspace), workspace);
    for enclosing in enclosing.into_iter().chain(done::reached_by(footprint, workspace)) {
        let mut visit = Visit::begin(occasion, &enclosing);
        visit.note_in_turn(occasion, footprint);
        let _ = visit.state.keep(&mut visit.stored);
    }
    let (tool, seen) = (&occasion.event.tool, watch::sightings(&footprint.reads));
    let mut sites = watch::sites(
        footprint,
        &watch::mentions(tool, footprint, &occasion.folder),
        !tool.may_write_unseen(),
        workspace,
        &others,
    );
    let listings = sites.iter_mut().map(watch::Site::list).collect();
    // A call from outside any workspace is answered for by the innermost one that it writes in.
    let Some(main) = workspace.or(others.last()).or(sites.last().map(|site| &site.workspace)) else {
        return denial(&Vec::from_iter(protection(&Protected::of_user(), footprint, &occasion.folder)));
    };
    let push = done::held_push(footprint, workspace);
    // A ledger is always locked before a state, and never while one is.
    let mut watch = Watch::begin(occasion, footprint, &sites, listings);
    let mut visit = Visit::begin(occasion, main);
    visit.note_call(occasion);
    let mut warned = visit.conversation().warned.clone();
    if workspace.is_some() {
        rulings.extend(visit.admit(occasion, footprint, &mut warned));
    }
    watch.wiped.iter().for_each(|path| visit.conversation().sightings.forget(path));
    if !is_denied(&rulings) {
        rulings.extend(watch.judge(occasion, &visit.conversation().sightings));
    }
    if !is_denied(&rulings) {
        rulings.extend(push.map(|push| visit.rule_on_push(push)));
    }
    // One that is denied writes nothing.
    if is_denied(&rulings) {
        visit.conversation().turn.has_called = true;
        return visit.end(occasion, [rulings, watch.close()].concat());
    }
    let (host, written) = (visit.conversation().process, claimed_paths(footprint));
    let watched = watch.note_call(occasion, host);
    rulings.extend(watch.close());
    visit.conversation().warned = warned;
    seen.into_iter()
        .for_each(|(path, version)| visit.conversation().sightings.note(&occasion.writer.subagent, path, version));
    visit.note_beginning(occasion, footprint, &watched);
    visit.note_visits(others.iter().chain(watched));
    visit.note_in_turn(occasion, footprint);
    rulings.extend(visit.advice_on_direct_run(occasion, footprint));
    rulings.extend(visit.claim(occasion, &written, host, footprint.is_background));
    let answer = visit.end(occasion, rulings);
    if !written.is_empty() {
        renew_leases_elsewhere(occasion, main);
    }
    let is_written_in =
        |other: &&Workspace| *other != main && written.iter().any(|path| Workspace::find(path).as_ref() == Some(other));
    for other in others.iter().filter(is_written_in) {
        let mut visit = Visit::begin(occasion, other);
        visit.note_call(occasion);
        visit.claim(occasion, &written, host, footprint.is_background);
        visit.end(occasion, Vec::new());
    }
    answer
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
    let mut others: Vec<_> =
        folders.filter_map(|folder| Workspace::with_state_at(folder).or_else(|| sibling_at(folder))).collect();
    let is_in_a_tree = |sibling: &&Workspace| {
        footprint.trees.iter().any(|tree| tree.path != sibling.root() && sibling.root().starts_with(&tree.path))
    };
    let siblings = own.filter(|_| !footprint.trees.is_empty()).map_or(&[][..], Workspace::siblings);
    others.extend(siblings.iter().filter(is_in_a_tree).cloned());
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
    /// `warned` has the leases that the conversation has been warned of, and gets any new ones.
    fn admit(&mut self, occasion: &Occasion, footprint: &Footprint, warned: &mut Vec<u64>) -> Vec<Ruling> {
        let Self { workspace, now, .. } = *self;
        let leases = self.table.as_ref().map(|table| &table.leases);
        let mut rulings = Case { writer: &occasion.writer, footprint, workspace, leases, now }.admit(warned);
        // A broken config may have asked for the strictest check.
        let mode = workspace.config().map_or(config::Provenance::Block, |config| config.gate.provenance);
        rulings.extend(
            guarded(|| provenance::check(&occasion.event, footprint, mode, &self.state, &self.stored.conversation))
                .flatten(),
        );
        rulings
    }

    fn note_beginning(&mut self, occasion: &Occasion, footprint: &Footprint, watched: &[&Workspace]) {
        let (Self { workspace, now, .. }, conversation) = (&*self, &self.stored.conversation);
        let noted =
            |arguments: &[String]| arguments.iter().map(|word| is_known(word).then(|| digest(&[word]))).collect();
        let identified = |place: &&Workspace| {
            (
                place.root().to_string_lossy().into_owned(),
                place.checkout().map(Checkout::worktree_name).unwrap_or_default(),
            )
        };
        let call = CallUnderWay {
            id: occasion.event.call_id.as_deref().map(|id| digest(&[id])),
            digest: conversation.keyed(occasion.event.digest()),
            started: *now,
            is_change: footprint.makes_commit
                || footprint.writes.iter().any(|write| write.starts_with(workspace.root())),
            is_unknown: !footprint.unknown.is_empty(),
            own_calls: footprint.own_calls.iter().take(64).map(|call| noted(&call.arguments)).collect(),
            subagent: occasion.writer.subagent.clone(),
            is_delegating: occasion.event.tool.starts_subagent(),
            watched: watched.iter().map(identified).collect(),
        };
        let (calls, now) = (&mut self.stored.conversation.calls, self.now);
        calls.drain(..calls.len().saturating_sub(MAX_CALLS_UNDER_WAY - 1));
        calls.push(call);
        if let Ok(LeaseTable { leases, .. }) = &mut self.table
            && footprint.own_calls.iter().any(|call| call.outline.command() == ["lease", "acquire"])
        {
            // In a host's sandbox, the command cannot probe the processes that we can.
            self.has_changed_table |= leases.all.extract_if(.., |lease| !lease.is_live(now)).count() > 0;
        }
        if footprint.manners.iter().any(|(_, manner)| *manner == Manner::Clean) {
            self.workspace.back_up_state();
        }
    }

    /// The end of the turn has to reach these too.
    fn note_visits<'a>(&mut self, places: impl Iterator<Item = &'a Workspace>) {
        let visited = &mut self.stored.conversation.visited;
        for root in places.filter(|place| *place != self.workspace).filter_map(|place| place.root().to_str()) {
            visited.retain(|earlier| earlier != root);
            visited.push(root.to_owned());
        }
        visited.drain(..visited.len().saturating_sub(MAX_VISITED));
    }
}
