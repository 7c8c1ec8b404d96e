//! `firsthand status`: every agent of the repository, and whether it is getting anywhere.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use firsthand_history::History;
use firsthand_record::Failure;
use firsthand_record::gate::{Holder, Liveness, Progress, Status};
use firsthand_workspace::time::{Moment, Span};
use firsthand_workspace::{Checkout, Conversation, Lease, ProcessMark, Workspace, readable_name};

use super::{Answered, found};
use crate::changes;
use crate::hook::LONG_SILENCE;

const LONG_WITHOUT_CHANGE: Span = Span::minutes(30);
/// A conversation that was cut off in mid-turn is shown for this long.
const FORGOTTEN: Span = Span::minutes(120);
const SURVEY_BUDGET: usize = 20_000;

/// What is known of a holder.
#[derive(Clone, Copy)]
struct Signs {
    /// When it took its leases, or began its turn.
    since: Moment,
    last_heard: Moment,
    last_change: Option<Moment>,
    process: Option<Liveness>,
}

/// The probe can only demote: being alive is not progress.
fn judge(signs: Signs, now: Moment) -> (Progress, String) {
    let (silence, unchanged) = (
        now.since(signs.last_heard.max(signs.last_change.unwrap_or_default())),
        signs.last_change.map(|time| now.since(time)),
    );
    let fruitless = now.since(signs.since.max(signs.last_change.unwrap_or_default()));
    match unchanged {
        _ if signs.process == Some(Liveness::Gone) => (Progress::Stalled, "its process is gone".to_owned()),
        _ if silence >= LONG_SILENCE => (Progress::Stalled, format!("silent for {silence}")),
        _ if fruitless >= LONG_WITHOUT_CHANGE => (Progress::Spinning, format!("calls but no change for {fruitless}")),
        Some(unchanged) if unchanged < LONG_WITHOUT_CHANGE => {
            (Progress::Advancing, format!("a change {unchanged} ago"))
        }
        _ => (Progress::Advancing, format!("began {fruitless} ago, with no change yet")),
    }
}

pub fn status() -> Answered<Status> {
    let workspace = Workspace::current()?;
    workspace.config()?;
    let (now, mut holders) = (Moment::now(), Vec::new());
    for place in [&workspace].into_iter().chain(workspace.siblings()) {
        holders.extend(holders_in(place, now)?);
    }
    let leases = workspace.read_state().lease_table()?.leases;
    let override_until = leases.is_overridden(now).then(|| leases.override_until.to_string());
    found("status", workspace.root(), Status { holders, override_until })
}

/// The files that have each holder's uncommitted changes.
fn owned_files(workspace: &Workspace) -> BTreeMap<String, Vec<String>> {
    let (history, mut files) = (History::of(workspace), BTreeMap::<_, Vec<_>>::new());
    let Ok(mut ledger) = history.existing_ledger() else { return files };
    if !ledger.owned_files().is_empty() {
        ledger.confirm();
    }
    ledger
        .owned_files()
        .into_iter()
        .for_each(|(name, party)| files.entry(party.writer.holder).or_default().push(name.to_string()));
    files.values_mut().for_each(Vec::dedup);
    ledger.close();
    files
}

fn is_verified(workspace: &Workspace) -> Option<bool> {
    workspace.config().ok().filter(|config| !config.stop.require.is_empty())?;
    Some(firsthand_verify::of_tree(workspace, &workspace.snapshot().ok()?).ok()?.unmet().next().is_none())
}

fn holders_in(workspace: &Workspace, now: Moment) -> Result<Vec<Holder>, Failure> {
    let (state, files) = (workspace.read_state(), owned_files(workspace));
    let leases = state.lease_table()?.leases;
    let conversations: Vec<_> = state.conversations().map(|stored| stored.conversation).collect();
    let is_working = |found: &&Conversation| {
        (found.is_in_turn || found.has_background_work)
            && now.since(found.last_call) < FORGOTTEN
            && !found.holder.is_empty()
    };
    let mut held: BTreeMap<&str, Vec<&Lease>> =
        conversations.iter().filter(is_working).map(|found| (&*found.holder, Vec::new())).collect();
    for lease in leases.all.iter().filter(|lease| now < lease.expires) {
        held.entry(&lease.holder).or_default().push(lease);
    }

    files.keys().filter(|holder| !holder.is_empty()).for_each(|holder| _ = held.entry(holder).or_default());
    let branch = workspace.checkout().and_then(Checkout::branch);
    let verified = LazyCell::new(|| is_verified(workspace));

    let describe = |(name, leases): (&str, Vec<&Lease>)| {
        let is_theirs =
            |found: &&Conversation| found.holder == name || leases.iter().any(|lease| lease.is_held_by(&found.holder));
        let talks: Vec<_> = conversations.iter().filter(is_theirs).collect();
        let mut budget = SURVEY_BUDGET;
        let on_disk = leases.iter().filter_map(|lease| {
            changes::last_change(workspace.root(), &lease.pattern, &mut budget).filter(|time| *time > lease.acquired)
        });
        let renewed = leases.iter().map(|lease| Moment(lease.expires.0.saturating_sub(lease.ttl.0)));
        let started =
            talks.iter().map(|talk| talk.busy_since).max().or(leases.iter().map(|lease| lease.acquired).min());
        let mut processes: Vec<_> = leases.iter().filter_map(|lease| lease.process).collect();
        if processes.is_empty() {
            processes.extend(talks.iter().max_by_key(|talk| talk.last_call).and_then(|talk| talk.process));
        }
        let signs = Signs {
            since: started.unwrap_or(now),
            last_heard: talks.iter().map(|talk| talk.last_call).chain(renewed).max().unwrap_or(now),
            last_change: talks.iter().filter_map(|talk| talk.last_change).chain(on_disk).max(),
            process: probe(&processes),
        };
        let (verdict, because) = match leases.is_empty() && !talks.iter().any(is_working) {
            true => (
                Progress::Waiting,
                format!("its turn is over, and its last call was {} ago", now.since(signs.last_heard)),
            ),
            false => judge(signs, now),
        };
        Holder {
            holder: name.to_owned(),
            name: readable_name(name),
            host: talks
                .iter()
                .max_by_key(|talk| talk.last_call)
                .map(|talk| talk.host.clone())
                .filter(|host| !host.is_empty()),
            worktree: workspace.root().display().to_string(),
            branch: branch.clone(),
            files: files.get(name).cloned().unwrap_or_default(),
            verified: *verified,
            verdict,
            because,
            process: signs.process,
            leases: leases.iter().filter(|lease| lease.is_live(now)).map(|lease| lease.record(now)).collect(),
        }
    };
    Ok(held.into_iter().map(describe).collect())
}

/// Gone only if every one is.
fn probe(processes: &[ProcessMark]) -> Option<Liveness> {
    let verdicts: Vec<_> = processes.iter().map(|process| process.probe().ok().map(|(verdict, _)| verdict)).collect();
    let is_alive = verdicts.contains(&Some(Liveness::Alive));
    if is_alive { Some(Liveness::Alive) } else { verdicts.into_iter().collect::<Option<Vec<_>>>()?.pop() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_change_is_progress_and_the_probe_only_demotes() {
        let now = Moment(Span::minutes(1000).0);
        let verdict = |since, heard, change: Option<u64>, process| {
            let ago = |minutes| Moment(now.0 - Span::minutes(minutes).0);
            judge(Signs { since: ago(since), last_heard: ago(heard), last_change: change.map(ago), process }, now).0
        };
        let (alive, gone) = (Some(Liveness::Alive), Some(Liveness::Gone));
        assert_eq!(
            [verdict(90, 0, Some(29), None), verdict(90, 20, Some(1), None), verdict(5, 0, None, None)],
            [Progress::Advancing; 3]
        );
        assert_eq!([verdict(90, 0, Some(30), alive), verdict(30, 14, None, alive)], [Progress::Spinning; 2]);
        assert_eq!([verdict(90, 15, Some(16), alive), verdict(1, 0, Some(0), gone)], [Progress::Stalled; 2]);
    }
}
