//! The benchmark. `docs/benchmarks.md` describes its method.

mod dotnet;
mod history;
mod hook;
mod leak;
mod replace;
mod report;
mod run;
mod snapshots;
mod sweep;
mod tree;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use serde_json::Value;

/// The instances that each bulk program leaks.
const LEAKED: u64 = 1000;
const ROOTS: [&str; 4] = ["heap", "roots", "--type", "CartView"];
const SUSPECTS: [&str; 2] = ["heap", "suspects"];
const CENSUS: [&str; 2] = ["heap", "census"];

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Each is a command's name, or a heap as SHAPE:OBJECTS with a shape of v8, jvm or, for .NET, shop, types, web, list, array or handles
    #[arg(default_values = [
        "shop:100000", "shop:1000000", "shop:10000000", "types:10000000", "web:10000000", "array:10000000", "list:10000000",
        "v8:300000", "v8:3000000", "jvm:1000000", "jvm:10000000", "leak", "hook", "history", "run", "replace", "report", "tree",
        "open-heap", "sweep-heaps", "sweep-gate",
    ])]
    subjects: Vec<String>,
    /// How many times to time each command
    #[arg(long, default_value_t = 9, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// The folder that `npm install memlab` was run in
    #[arg(long, value_name = "FOLDER")]
    memlab: Option<PathBuf>,
    /// Time this executable, and build none
    #[arg(long, value_name = "FILE")]
    firsthand: Option<PathBuf>,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let firsthand =
        &options.firsthand.as_ref().map_or_else(crate::build_release, |file| Ok(fs::canonicalize(file)?))?;
    let heaps = options.subjects.iter().filter_map(|subject| subject.split_once(':'));
    let (others, dotnet): (Vec<_>, Vec<_>) = heaps.partition(|(shape, _)| ["v8", "jvm"].contains(shape));
    println!("\n{} threads, medians of {} runs", thread::available_parallelism()?, options.runs);
    if !dotnet.is_empty() {
        dotnet::run(&dotnet, options.runs, firsthand)?;
    }
    if !others.is_empty() {
        snapshots::run(&others, options, firsthand)?;
    }
    for command in options.subjects.iter().filter(|subject| !subject.contains(':')) {
        match command.as_str() {
            "leak" => leak::run(options.runs, firsthand)?,
            "replace" => replace::run(options.runs, firsthand)?,
            "report" => report::run(options.runs, firsthand)?,
            "history" => history::run(options.runs, firsthand)?,
            "hook" => hook::run(options.runs, firsthand)?,
            "run" => run::run(options.runs, firsthand)?,
            "tree" => tree::run(options.runs, firsthand)?,
            "open-heap" => sweep::open_heap(options.runs, firsthand)?,
            "sweep-heaps" => sweep::heaps(options.runs, firsthand)?,
            "sweep-gate" => sweep::gate(options.runs, firsthand)?,
            "heap" => bail!("write each heap as SHAPE:OBJECTS"),
            other => bail!("there is no benchmark of {other}"),
        }
    }
    Ok(())
}

fn print_heading(title: &str, columns: &[&str]) {
    println!("\n{title}\n\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

fn against(time: Duration, other: Duration) -> String {
    format!("{} ({:.1}x)", millis(time), time.div_duration_f64(other))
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
            let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status()?;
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
    format!("{:.*} ms", if time.as_millis() < 20 { 2 } else { 0 }, time.as_secs_f64() * 1000.0)
}
