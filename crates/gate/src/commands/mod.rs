//! What a person, or an agent's shell, asks of the gate.

mod doctor;
mod history;
mod install;
mod lease;
mod status;

use std::path::Path;
use std::time::Duration;

use firsthand_record::gate::{Alive, Entry, Event, Explanation, Found, Log, Override, Scope};
use firsthand_record::verify::{Acceptance, Verification};
use firsthand_record::{Failure, ReasonCode, Stage};
use firsthand_sys::paths;
use firsthand_verify::{Question, Runner};
use firsthand_workspace::time::{Moment, Span};
use firsthand_workspace::{ProcessMark, Workspace};

pub use self::doctor::doctor;
pub use self::history::{Selection, history, undo};
pub use self::install::{hosts_in_use, init, set_users_hooks, uninstall};
pub use self::lease::{Acquisition, acquire, list, release, renew, reset};
pub use self::status::status;
use crate::admission::{Case, is_denied};
use crate::ownership::Guard;
use crate::{hook, watch};

const PATIENCE: Duration = Duration::from_secs(30);

pub type Answered<F> = Result<Found<F>, Failure>;

fn found<F>(verb: &str, place: &Path, findings: F) -> Answered<F> {
    let scope = Scope { verb: verb.to_owned(), place: place.display().to_string(), time: Moment::now().to_string() };
    Ok(Found { scope, findings })
}

fn checked_pid(pid: i64) -> Result<u32, Failure> {
    let valid = i32::try_from(pid).ok().filter(|pid| *pid > 0).map(i32::unsigned_abs);
    valid.ok_or_else(|| {
        Failure::usage(format!("{pid} is not the id of a process"))
            .with_hint("pass the id of one process, which is 1 or more")
    })
}

pub fn alive(pid: i64, on_host: Option<&str>) -> Answered<Alive> {
    let (pid, here) = (checked_pid(pid)?, firsthand_sys::host_name().unwrap_or_default());
    let probed = match on_host.filter(|host| !host.eq_ignore_ascii_case(&here) && *host != "localhost") {
        Some(host) => Err(format!("it is on {host}, and this is {here}")),
        None => ProcessMark::of(pid).probe(),
    };
    let (verdict, because) = probed.map_err(|cause| {
        Failure::unreadable(Stage::OpenTarget, format!("cannot tell whether process {pid} is alive: {cause}"))
            .with_hint("ask where the process runs")
    })?;
    found("alive", here.as_ref(), Alive { verdict, pid, because: because.to_owned() })
}

/// Runs nothing, and claims nothing.
pub fn explain(command: &str, holder: Option<String>) -> Answered<Explanation> {
    let (folder, workspace) = (paths::current_folder().unwrap_or_default(), Workspace::current().ok());
    let footprint = hook::setting(&folder, workspace.as_ref()).command(command);
    let state = workspace.as_ref().map(|workspace| (workspace, workspace.read_state()));
    let writer = state.as_ref().map(|(_, state)| state.caller(holder).writer()).unwrap_or_default();
    let (mut rulings, others) = hook::rulings_elsewhere(&writer, &footprint, workspace.as_ref());
    if let Some((workspace, state)) = state {
        workspace.config()?;
        let table = state.lease_table();
        let leases = table.as_ref().map(|table| &table.leases);
        let case = Case { writer: &writer, footprint: &footprint, workspace, leases, now: Moment::now() };
        rulings.extend(case.admit(&mut Vec::new()));
        let own = state.conversations().map(|stored| stored.conversation).find(|found| found.holder == writer.holder);
        let sightings = own.map(|own| own.sightings).unwrap_or_default();
        for site in watch::sites(&footprint, &[], true, Some(workspace), &others) {
            let Ok(mut ledger) = site.history.existing_ledger() else { continue };
            let guard = Guard { writer: &writer, footprint: &footprint, site: &site };
            guard.confirm(&mut ledger);
            let found = (!is_denied(&rulings)).then(|| guard.judge(&mut ledger, &sightings));
            rulings.extend(found.flatten());
            ledger.close();
        }
    }
    let root = workspace.as_ref().map_or(&*folder, Workspace::root);
    let shown = |path: &Path| {
        Some(paths::with_slashes(paths::below(root, path).unwrap_or(path).to_string_lossy()).into_owned())
            .filter(|path| !path.is_empty())
            .unwrap_or(".".to_owned())
    };
    let described = |unknown: &firsthand_shell::Unknown| match &unknown.within {
        Some(folder) => format!("{}, in {}", unknown.cause, shown(folder)),
        None => unknown.cause.clone(),
    };
    let findings = Explanation {
        writes: footprint.writes.iter().map(|write| shown(write)).collect(),
        trees: footprint.trees.iter().map(|tree| shown(&tree.path)).collect(),
        unknown: footprint.unknown.iter().map(described).collect(),
        rulings,
    };
    found("explain", root, findings)
}

pub fn verify(question: &Question, runner: Option<&mut dyn Runner>) -> Answered<Verification> {
    let workspace = Workspace::current().map_err(|failure| failure.at("cannot tell what is verified"))?;
    found("verify", workspace.root(), firsthand_verify::verify(&workspace, question, runner)?)
}

pub fn accept() -> Answered<Acceptance> {
    let workspace = Workspace::current()?;
    found("accept", workspace.root(), firsthand_verify::accept(&workspace)?)
}

/// Lifts protection, and not leases. A span of nothing ends it.
pub fn lift_protection(span: Span) -> Answered<Override> {
    let workspace = Workspace::current()?;
    let state = workspace.lock_state(PATIENCE);
    let (mut table, until) = (state.lease_table()?, Moment::now().plus(span));
    table.leases.override_until = until;
    state.save(&mut table, true)?;
    found("override", workspace.root(), Override { until: (span.0 > 0).then(|| until.to_string()) })
}

pub fn log(limit: usize, holder: Option<&str>) -> Answered<Log> {
    let workspace = Workspace::current()?;
    let unreadable = |detail: String, hint| {
        Failure::not_evaluated(ReasonCode::UnreadableState, Some(Stage::Prepare), detail).with_hint(hint)
    };
    if !workspace.has_state() {
        return Err(unreadable("this workspace keeps no journal".to_owned(), "run `firsthand init` to start one"));
    }
    let is_wanted = |entry: &Entry| match &entry.event {
        Event::Ruled { holder: ruled, .. } => holder.is_none_or(|holder| holder == ruled),
        Event::Ran { record } => holder.is_none_or(|holder| record["holder"] == holder),
    };
    let log = workspace.read_state().log(limit, is_wanted);
    found(
        "log",
        workspace.root(),
        log.map_err(|error| unreadable(format!("cannot read the journal: {error}"), "check that .firsthand is yours"))?,
    )
}
