//! Claiming a run's id, running its command, and keeping what it printed.

use std::ffi::OsStr;
use std::io;
use std::time::{Duration, SystemTime};

use firsthand_record::run::{OnOutputLimit, Report};
use firsthand_record::{Classification, Failure, Stage};
use firsthand_sys::paths;
use firsthand_sys::supervise::{Interrupts, Launch, Stream, Supervised, is_same_variable};

use crate::artifacts::{Artifact, Artifacts, Place};
use crate::capture::{Capture, Kept};
use crate::report::{self, Seen};
use crate::request::{Destination, Request};
use crate::retention::{self, Pruner};
use crate::subjects::{begin_attempt, keep_attempt};
use crate::tally::{self, Tally};
use crate::{editable, refusal, sha256};

/// Long enough for a filter such as `tee` to pass on the command's last words.
const LINGER: Duration = Duration::from_millis(100);

/// Is given output as it comes, up to the cap if that stops the command.
pub type Echo<'a> = dyn FnMut(Stream, &[u8]) + 'a;

/// For a run that is to end in a report, and not with this process, when a signal comes.
pub fn catch_interrupts() -> Result<Interrupts, Failure> {
    Interrupts::catch().map_err(|error| refusal(format!("cannot catch signals: {error}"), "check `ulimit -n`"))
}

/// Fails only if nothing was run. Whatever goes wrong later is in the report.
pub fn run(request: &Request, interrupts: Option<&Interrupts>, echo: &mut Echo) -> Result<Report, Failure> {
    let folder = match &request.destination {
        Destination::Folder(folder) => folder.clone(),
        Destination::State(workspace) => retention::folder(workspace)?,
    };
    let launch = launch(request, interrupts);
    let executable = launch.as_ref().ok().and_then(|launch| paths::real(request.cwd.join(&launch.program)).ok());
    let place = Place::prepare(&folder, &request.run_id)?;
    let mut report = report::unfinished(request, executable.as_deref(), &place.paths());
    let attempting = begin_attempt(request)?;
    let mut artifacts = place.claim(&report).inspect_err(|_| attempting.withdraw())?;

    let mut captures = [(); 2].map(|()| Capture::new(&request.command.limits));
    let mut reading = Ok(());
    let mut tally = Tally::default();
    let started = SystemTime::now();
    let mut command = launch.and_then(Launch::start).map_err(|error| error.to_string());
    // By now it overlaps the command's own start-up.
    let mut pruner = matches!(request.destination, Destination::State(_)).then(|| Pruner::start(&folder));
    let outcome = command.as_mut().map_err(|cause| cause.clone()).map(|command| {
        reading = read_output(request, command, &mut captures, &mut artifacts.streams, &mut |stream, bytes| {
            pruner.iter_mut().for_each(|pruner| pruner.count_output(bytes));
            tally.read(stream, bytes);
            echo(stream, bytes);
        });
        command.tree.output_has_closed();
        command.tree.wait()
    });
    let seen = Seen { outcome, started, finished: SystemTime::now(), kept: captures.map(Capture::finish) };
    report::complete(&mut report, request, &seen);
    let attempted = attempting.end();
    report.tree = Some(attempted.tree());
    let tests = tally.finish().or_else(|| tally::from_junit(request, attempted.files(), started));

    // `command` is dropped after this, so its supervisors exit while the report is written.
    keep_evidence(artifacts, &mut report, &seen.kept, reading);
    if let Err(failure) = keep_attempt(attempted, &report, tests) {
        report.fail(failure);
    }
    Ok(report)
}

/// Whatever fails here turns the report into an error.
fn keep_evidence(mut artifacts: Artifacts, report: &mut Report, kept: &[Kept; 2], reading: Result<(), Failure>) {
    let [stdout, stderr] = [0, 1].map(|index| {
        artifacts.streams[index].append(kept[index].tail());
        artifacts.streams[index].verify().map(|()| sha256(&kept[index].bytes))
    });
    report.artifact_output_pointers.stdout_sha256 = stdout.clone().ok();
    report.artifact_output_pointers.stderr_sha256 = stderr.clone().ok();
    if let Err(failure) = reading.and(stdout).and(stderr) {
        report.fail(failure);
    }
    if let Err(failure) = artifacts.finish(report) {
        report.fail(failure);
    }
}

fn launch<'a>(request: &'a Request, interrupts: Option<&'a Interrupts>) -> io::Result<Launch<'a>> {
    let limits = &request.command.limits;
    let mut launch = Launch::new(&request.command.argv, &request.cwd)?;
    if let Some(passed) = &limits.env {
        // Without it, Windows cannot load the libraries for sockets and random numbers.
        let is_needed = |name: &OsStr| cfg!(windows) && is_same_variable(name, "SystemRoot");
        launch
            .environment
            .retain(|(name, _)| is_needed(name) || passed.iter().any(|passed| is_same_variable(name, passed)));
    }
    // `make` and others trust it, and the short form must not depend on the subfolder that it was typed in.
    if let Destination::State(_) = request.destination
        && let Some((_, folder)) = launch.environment.iter_mut().find(|(name, _)| name == "PWD")
    {
        *folder = request.cwd.clone().into();
    }
    if let Destination::State(workspace) = &request.destination {
        editable::redirect(workspace, &mut launch);
    }
    let timeout = Some(Duration::from_secs_f64(limits.timeout_seconds));
    let waits_for_output = matches!(request.destination, Destination::Folder(_));
    Ok(Launch { timeout, linger: LINGER, waits_for_output, interrupts, ..launch })
}

fn read_output(
    request: &Request,
    Supervised { tree, output, .. }: &mut Supervised,
    captures: &mut [Capture; 2],
    files: &mut [Artifact; 2],
    echo: &mut Echo,
) -> Result<(), Failure> {
    let stops_at_cap = request.command.limits.on_output_limit == OnOutputLimit::Stop;
    let give_up = |error| {
        tree.stop();
        Failure::error(
            Classification::OutputFailed,
            Stage::Perform,
            format!("cannot read the command's output: {error}"),
        )
    };
    while let Some((stream, bytes)) = output.read().map_err(give_up)? {
        let capture = &mut captures[stream as usize];
        let head = capture.push(bytes);
        if stops_at_cap && capture.has_overflowed() {
            tree.stop();
        }
        files[stream as usize].append(head);
        echo(stream, if stops_at_cap { head } else { bytes });
    }
    Ok(())
}
