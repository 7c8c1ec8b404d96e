//! .NET heaps, against `cksum` of the dump.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use firsthand_testbed::{App, DumpKind, Program, Sdk, find_on_path, source};

use super::{
    CENSUS, ROOTS, SUSPECTS, against, checked_scope, median, millis, peak_private_bytes, print_heading, time_in_turn,
};

pub(super) fn run(heaps: &[(&str, &str)], runs: u32, firsthand: &Path) -> Result<()> {
    let sdk = Sdk::any()?;
    let program = Program::build(&sdk, &source("Bulk"))?;
    let peer = find_on_path("dotnet-dump");

    let mut columns = vec![
        "Heap",
        "Objects",
        "Dump",
        "`cksum`",
        "`roots`",
        "`census`",
        "`suspects`",
        "Private memory",
        "`roots --pid`",
        "Paused",
    ];
    columns.extend(peer.as_ref().map(|_| "`dotnet-dump`"));
    print_heading(&format!(".NET {}", sdk.major), &columns);

    for &(shape, objects) in heaps {
        let scratch = tempfile::tempdir()?;
        let dump = scratch.path().join("heap.dmp");
        let ours = |question: &[&str], place: &str, target: &dyn AsRef<std::ffi::OsStr>| {
            let mut command = sdk.command(firsthand);
            command.args(question).args(["--json", place]).arg(target);
            command
        };

        let app = App::start(program.command().args([objects, shape]))?;
        let (mut live, mut paused) = (Vec::new(), Vec::new());
        for _ in 0..runs {
            let started = Instant::now();
            let scope = checked_scope(&mut ours(&ROOTS, "--pid", &app.pid().to_string()))?;
            live.push(started.elapsed());
            paused.push(Duration::from_millis(scope["paused_ms"].as_u64().context("no pause was reported")?));
        }
        app.dump(&sdk, DumpKind::WithHeap, &dump)?;
        drop(app);
        // Writing it back would compete for the cores.
        fs::File::open(&dump)?.sync_all()?;

        let objects = checked_scope(&mut ours(&ROOTS, "--dump", &dump))?["objects_on_heap"].as_u64().unwrap_or(0);
        let mut cksum = Command::new("cksum");
        cksum.arg(&dump);
        let mut commands = vec![
            (cksum, 0),
            (ours(&ROOTS, "--dump", &dump), 1),
            (ours(&CENSUS, "--dump", &dump), 0),
            (ours(&SUSPECTS, "--dump", &dump), 0),
        ];
        commands.extend(peer.as_ref().map(|peer| {
            let mut command = sdk.command(peer);
            command.arg("analyze").arg(&dump).args(["--command", "dumpheap -stat -live", "--command", "exit"]);
            (command, 0)
        }));
        let times = time_in_turn(&mut commands, runs)?;
        let private = peak_private_bytes(&mut commands[1].0)?;

        let mut row = vec![
            shape.to_owned(),
            format!("{:.1}M", objects as f64 / 1e6),
            format!("{} MB", fs::metadata(&dump)?.len() / 1_000_000),
            millis(times[0]),
            against(times[1], times[0]),
            against(times[2], times[0]),
            against(times[3], times[0]),
            format!("{} MB ({:.1} B/object)", private / 1_000_000, private as f64 / objects as f64),
            millis(median(live)),
            millis(median(paused)),
        ];
        row.extend(times.get(4).map(|&time| against(time, times[2])));
        println!("| {} |", row.join(" | "));
    }
    Ok(())
}
