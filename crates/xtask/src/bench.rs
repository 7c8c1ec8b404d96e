//! The benchmark. `docs/benchmarks.md` describes its method.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use firsthand_testbed::{App, DumpKind, Program, Sdk, find_on_path, source};
use serde_json::Value;

/// The instances that `Bulk.cs` leaks in every shape.
const LEAKED: u64 = 1000;
const ROOTS: [&str; 4] = ["heap", "roots", "--type", "CartView"];
const CENSUS: [&str; 2] = ["heap", "census"];

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Each is SHAPE:OBJECTS, with a shape of shop, types, web, list or array
    #[arg(default_values = [
        "shop:100000", "shop:1000000", "shop:10000000", "types:10000000", "web:10000000", "array:10000000", "list:10000000",
    ])]
    heaps: Vec<String>,
    /// How many times to time each command
    #[arg(long, default_value_t = 9, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
}

pub(crate) fn run(options: &Options, firsthand: &Path) -> Result<()> {
    let sdk = Sdk::any()?;
    let program = Program::build(&sdk, &source("Bulk"))?;
    let peer = find_on_path("dotnet-dump");
    println!("\n.NET {}, {} threads, medians of {} runs\n", sdk.major, thread::available_parallelism()?, options.runs);
    let mut columns =
        vec!["Heap", "Objects", "Dump", "`cksum`", "`roots`", "`census`", "Private memory", "`roots --pid`", "Paused"];
    columns.extend(peer.as_ref().map(|_| "`dotnet-dump`"));
    println!("| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));

    for heap in &options.heaps {
        let (shape, objects) = heap.split_once(':').context("write each heap as SHAPE:OBJECTS")?;
        let scratch = tempfile::tempdir()?;
        let dump = scratch.path().join("heap.dmp");
        let ours = |question: &[&str], place: &str, target: &dyn AsRef<std::ffi::OsStr>| {
            let mut command = sdk.command(firsthand);
            command.args(question).args(["--json", place]).arg(target);
            command
        };

        let app = App::start(program.command().args([objects, shape]))?;
        let (mut live, mut paused) = (Vec::new(), Vec::new());
        for _ in 0..options.runs {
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
        let mut commands = vec![(cksum, 0), (ours(&ROOTS, "--dump", &dump), 1), (ours(&CENSUS, "--dump", &dump), 0)];
        commands.extend(peer.as_ref().map(|peer| {
            let mut command = sdk.command(peer);
            command.arg("analyze").arg(&dump).args(["--command", "dumpheap -stat -live", "--command", "exit"]);
            (command, 0)
        }));
        let times = time_in_turn(&mut commands, options.runs)?;
        let against =
            |time: Duration, other: Duration| format!("{} ({:.1}x)", millis(time), time.div_duration_f64(other));
        let private = peak_private_bytes(&mut commands[1].0)?;

        let mut row = vec![
            shape.to_owned(),
            format!("{:.1}M", objects as f64 / 1e6),
            format!("{} MB", fs::metadata(&dump)?.len() / 1_000_000),
            millis(times[0]),
            against(times[1], times[0]),
            against(times[2], times[0]),
            format!("{} MB ({:.1} B/object)", private / 1_000_000, private as f64 / objects as f64),
            millis(median(live)),
            millis(median(paused)),
        ];
        row.extend(times.get(3).map(|&time| against(time, times[2])));
        println!("| {} |", row.join(" | "));
    }
    Ok(())
}

/// A wrong answer is not worth timing.
fn checked_scope(command: &mut Command) -> Result<Value> {
    let mut record: Value = serde_json::from_slice(&command.output()?.stdout)?;
    ensure!(record["execution"]["scope"]["instances_durably_retained"] == LEAKED, "the answer is wrong: {record}");
    Ok(record["execution"]["scope"].take())
}

/// Taking turns spreads a noisy machine's drift over all of them. Each comes with its exit code.
fn time_in_turn(commands: &mut [(Command, i32)], runs: u32) -> Result<Vec<Duration>> {
    let mut times = vec![Vec::new(); commands.len()];
    for _ in 0..runs {
        for ((command, expected), times) in commands.iter_mut().zip(&mut times) {
            let started = Instant::now();
            let status = command.stdout(Stdio::null()).status()?;
            times.push(started.elapsed());
            ensure!(status.code() == Some(*expected), "{command:?} failed ({status})");
        }
    }
    Ok(times.into_iter().map(median).collect())
}

/// The most anonymous memory that the process and its helper had together, sampled every millisecond.
fn peak_private_bytes(command: &mut Command) -> Result<u64> {
    let anonymous = |pid: &str| {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        status
            .lines()
            .find_map(|line| line.strip_prefix("RssAnon:"))?
            .trim()
            .trim_end_matches(" kB")
            .parse::<u64>()
            .ok()
    };
    let mut child = command.spawn()?;
    let (pid, mut peak) = (child.id().to_string(), 0);
    while child.try_wait()?.is_none() {
        let helpers = fs::read_to_string(format!("/proc/{pid}/task/{pid}/children")).unwrap_or_default();
        peak = peak.max(helpers.split_whitespace().chain([&*pid]).filter_map(anonymous).sum::<u64>() * 1024);
        thread::sleep(Duration::from_millis(1));
    }
    Ok(peak)
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

fn millis(time: Duration) -> String {
    format!("{} ms", time.as_millis())
}
