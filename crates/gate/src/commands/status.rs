//! `firsthand status`: whether each holder is getting anywhere.

use std::collections::BTreeMap;

use firsthand_record::gate::{Holder, Liveness, Progress, Status};
use firsthand_workspace::time::{Moment, Span};
use firsthand_workspace::{Conversation, Lease, ProcessMark, Workspace};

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
    let (state, now) = (workspace.read_state(), Moment::now());
    let leases = state.lease_table()?.leases;
    let conversations: Vec<_> = state.conversations().map(|stored| stored.conversation).collect();
    let is_working =
        |found: &&Conversation| found.is_in_turn && now.since(found.last_call) < FORGOTTEN && !found.holder.is_empty();
    let mut held: BTreeMap<&str, Vec<&Lease>> =
        conversations.iter().filter(is_working).map(|found| (&*found.holder, Vec::new())).collect();
    for lease in leases.all.iter().filter(|lease| now < lease.expires) {
        held.entry(&lease.holder).or_default().push(lease);
    }

    let describe = |(name, leases): (&str, Vec<&Lease>)| {
        let is_theirs =
            |found: &&Conversation| found.holder == name || leases.iter().any(|lease| lease.is_held_by(&found.holder));
        let talks: Vec<_> = conversations.iter().filter(is_theirs).collect();
        let mut budget = SURVEY_BUDGET;
        let on_disk = leases.iter().filter_map(|lease| {
            changes::survey(workspace.root(), &lease.pattern, &mut budget).newest.filter(|time| *time > lease.acquired)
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
        let (verdict, because) = judge(signs, now);
        let leases = leases.iter().filter(|lease| lease.is_live(now)).map(|lease| lease.record(now)).collect();
        Holder { holder: name.to_owned(), verdict, because, process: signs.process, leases }
    };
    let override_until = leases.is_overridden(now).then(|| leases.override_until.to_string());
    found("status", workspace.root(), Status { holders: held.into_iter().map(describe).collect(), override_until })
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
