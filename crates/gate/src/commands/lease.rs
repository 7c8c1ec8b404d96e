//! `firsthand lease`. Each change is made under the state's lock, and is on disk before it is reported.

use std::collections::HashSet;

use firsthand_record::gate::{LeaseKind, Leasing};
use firsthand_record::{Failure, ReasonCode, Stage};
use firsthand_workspace::time::{Moment, Span};
use firsthand_workspace::{Caller, Lease, LeaseIndex, Leases, Pattern, ProcessMark, Workspace, lock_folder};

use super::{Answered, PATIENCE, checked_pid, found};

const MAX_LEASES: usize = 50_000;

#[derive(Debug, Clone)]
pub struct Acquisition {
    pub ttl: Span,
    pub pid: Option<i64>,
    pub is_shared: bool,
}

/// The leases that were changed, or else those that stood in the way.
type Change = Result<Vec<Lease>, Vec<Lease>>;

fn refuse(detail: String, hint: &str) -> Failure {
    Failure::not_evaluated(ReasonCode::Refused, Some(Stage::Prepare), detail).with_hint(hint)
}

fn change(
    verb: &str,
    patterns: &[String],
    holder: Option<String>,
    make: impl FnOnce(&mut Leases, &Caller, Vec<Pattern>, &[Lease], Moment) -> Result<Change, Failure>,
) -> Answered<Leasing> {
    let workspace = Workspace::current()?;
    workspace.config()?;
    let here = firsthand_sys::paths::current_folder().unwrap_or_default();
    let patterns = patterns.iter().map(|typed| workspace.pattern(typed, &here)).collect::<Result<_, _>>();
    let patterns = patterns.map_err(|cause| {
        Failure::usage(cause).with_hint("write it from the workspace's root, like src/api or '**/*.md'")
    })?;
    // Of two worktrees that ask for one path at once, one must see the other's lease.
    let shared = workspace.checkout().filter(|_| !workspace.siblings().is_empty());
    let _one_at_a_time = shared.map(|checkout| lock_folder(checkout.common_folder(), PATIENCE));
    let state = workspace.lock_state(PATIENCE);
    let (mut table, caller, now) = (state.lease_table()?, state.caller(holder), Moment::now());
    let made = make(&mut table.leases, &caller, patterns, &of_other_worktrees(&workspace), now)?;
    if made.is_ok() {
        state.save(&mut table, true)?;
    }
    let records = |leases: &[Lease]| leases.iter().map(|lease| lease.record(now)).collect();
    let (leases, conflicts) =
        made.as_ref().map_or_else(|conflicts| (Vec::new(), records(conflicts)), |leases| (records(leases), Vec::new()));
    found(verb, workspace.root(), Leasing { holder: Some(caller.name), leases, conflicts, refused: made.is_err() })
}

fn of_other_worktrees(workspace: &Workspace) -> Vec<Lease> {
    workspace.leases_of_siblings().flat_map(|(_, leases)| leases.all).collect()
}

fn check_ttl(ttl: Span) -> Result<(), Failure> {
    let failure = || Failure::usage("a lease with a --ttl of nothing would end at once");
    if ttl.0 == 0 { Err(failure().with_hint("pass a longer one, such as 50m")) } else { Ok(()) }
}

/// All of the patterns, or none.
pub fn acquire(patterns: &[String], holder: Option<String>, terms: &Acquisition) -> Answered<Leasing> {
    let process = terms.pid.map(checked_pid).transpose()?.map(ProcessMark::of);
    if let Some(ProcessMark { pid, .. }) = process.filter(ProcessMark::is_provably_gone) {
        return Err(refuse(
            format!("process {pid} is gone, so its lease would end at once"),
            "pass the id of a running process",
        ));
    }
    check_ttl(terms.ttl)?;
    change("lease acquire", patterns, holder, |leases, caller, patterns, elsewhere, now| {
        let kind = if terms.is_shared { LeaseKind::Shared } else { LeaseKind::Exclusive };
        let lease = |pattern| Lease {
            agent: caller.agent.clone(),
            subagent: caller.subagent.clone(),
            process: process.or(caller.host),
            ..Lease::new(&caller.name, pattern, kind, terms.ttl, now)
        };
        let wanted: Vec<_> = patterns.into_iter().map(lease).collect();
        let index = LeaseIndex::of(&wanted);
        let is_own = |held: &Lease| held.belongs_to(&caller.writer()) && !caller.is_anonymous;
        let is_in_the_way = |held: &&Lease| {
            !is_own(held) && index.near(&held.pattern).any(|new| new.excludes(held)) && held.is_live(now)
        };
        let conflicts: Vec<_> = leases.all.iter().chain(elsewhere).filter(is_in_the_way).cloned().collect();
        if !conflicts.is_empty() {
            return Ok(Err(conflicts));
        }
        leases.all.retain(|held| {
            now < held.expires && !(is_own(held) && index.near(&held.pattern).any(|new| new.pattern == held.pattern))
        });
        if leases.all.len() + wanted.len() > MAX_LEASES {
            return Err(refuse(
                format!("a workspace holds at most {MAX_LEASES} leases"),
                "release some, or take a folder in place of its files",
            ));
        }
        leases.grant(wanted.clone(), now);
        Ok(Ok(wanted))
    })
}

/// The ids of the caller's live leases of these patterns, or of all. Every pattern must have one.
fn own(leases: &Leases, caller: &Caller, patterns: &[Pattern], now: Moment) -> Result<Vec<u64>, Vec<Lease>> {
    let spellings: HashSet<_> = patterns.iter().map(Pattern::spelling).collect();
    let is_named = |lease: &Lease| patterns.is_empty() || spellings.contains(&lease.pattern.spelling());
    // The name decides, since the hook lets an agent give another's only under an override.
    let is_own = |lease: &&Lease| lease.is_held_by(&caller.name);
    let (own, others): (Vec<_>, Vec<_>) =
        leases.all.iter().filter(|lease| is_named(lease) && lease.is_live(now)).partition(is_own);
    match spellings.is_subset(&own.iter().map(|lease| lease.pattern.spelling()).collect()) {
        true => Ok(own.iter().map(|lease| lease.id).collect()),
        false => Err(others.into_iter().cloned().collect()),
    }
}

/// A lease that has ended is not brought back.
pub fn renew(patterns: &[String], holder: Option<String>, ttl: Option<Span>) -> Answered<Leasing> {
    ttl.map_or(Ok(()), check_ttl)?;
    change("lease renew", patterns, holder, |leases, caller, patterns, _, now| {
        let renew = |lease: &mut Lease| {
            lease.ttl = ttl.unwrap_or(lease.ttl);
            lease.expires = now.plus(lease.ttl);
            lease.clone()
        };
        let ids =
            own(leases, caller, &patterns, now).and_then(|ids| if ids.is_empty() { Err(Vec::new()) } else { Ok(ids) });
        Ok(ids
            .map(|ids| leases.all.iter_mut().filter(|lease| ids.binary_search(&lease.id).is_ok()).map(renew).collect()))
    })
}

pub fn release(patterns: &[String], holder: Option<String>) -> Answered<Leasing> {
    change("lease release", patterns, holder, |leases, caller, patterns, _, now| {
        let ids = own(leases, caller, &patterns, now);
        Ok(ids.map(|ids| leases.all.extract_if(.., |lease| ids.binary_search(&lease.id).is_ok()).collect()))
    })
}

pub fn list() -> Answered<Leasing> {
    let workspace = Workspace::current()?;
    workspace.config()?;
    let (table, now) = (workspace.lock_state(PATIENCE).lease_table()?, Moment::now());
    let all = table.leases.all.into_iter().chain(of_other_worktrees(&workspace));
    let leases = all.filter(|lease| lease.is_live(now)).map(|lease| lease.record(now)).collect();
    found("lease list", workspace.root(), Leasing { holder: None, leases, conflicts: Vec::new(), refused: false })
}

/// Ends every lease and any override, even if they cannot be read.
pub fn reset() -> Answered<Leasing> {
    let workspace = Workspace::current()?;
    let (state, now) = (workspace.lock_state(PATIENCE), Moment::now());
    let ended = state.lease_table().map(|table| table.leases.all).unwrap_or_default();
    state.reset_leases()?;
    let leases = ended.iter().filter(|lease| lease.is_live(now)).map(|lease| lease.record(now)).collect();
    found("lease reset", workspace.root(), Leasing { holder: None, leases, conflicts: Vec::new(), refused: false })
}
