//! The benchmark of `run`.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use firsthand_testbed::find_on_path;
use serde_json::{Value, json};

use super::{against, median, millis, peak_private_bytes, print_heading, time_in_turn};

const TRIVIAL: [&str; 1] = ["true"];
const GIGABYTE: u64 = 1_000_000_000;
/// A millisecond takes many more samples than a second does.
const SAMPLES_PER_RUN: u32 = 50;
/// More than a workspace keeps, so that the timed runs prune as they would in daily use.
const EARLIER_RUNS: u32 = 120;

pub(super) fn run(runs: u32, firsthand: &Path) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let root = scratch.path();
    let flood = ["head", "-c", &GIGABYTE.to_string(), "/dev/zero"];
    let entry = |argv: &[&str]| {
        json!({
            "argv": argv, "timeout_seconds": 600, "max_output_bytes": 65_536, "on_output_limit": "keep-ends",
        })
    };
    let commands = json!({ "trivial": entry(&TRIVIAL), "flood": entry(&flood) });
    let mut allowlist = File::options().write(true).create_new(true).mode(0o600).open(root.join("commands.json"))?;
    write!(allowlist, "{}", json!({ "version": 1, "commands": commands }))?;
    fs::write(root.join("firsthand.toml"), "[run]\nallowlist = \"commands.json\"\n")?;

    let in_root = |program: &Path, arguments: &[&str]| {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(root);
        command
    };
    let mut next_id = 0..;
    let mut long_form = |id: &str| {
        let run_id = format!("run-{}", next_id.next().unwrap_or(0));
        let mut command = in_root(firsthand, &["run", "--command-id", id, "--run-id", &run_id, "--claim", "It ends"]);
        command.args(["--config", "commands.json", "--environment-label", "bench", "--artifact-dir", "artifacts"]);
        command.arg("--cwd").arg(root);
        command
    };
    let short_form = || in_root(firsthand, &["run", "trivial"]);
    let timeout = find_on_path("timeout").context("coreutils' timeout is not on PATH")?;

    print_heading("Run", &["Command", "Baseline", "Its time", "`firsthand run`", "Private memory"]);
    time_in_turn(&mut [(short_form(), 0)], EARLIER_RUNS)?;
    let [baseline, long, short] = medians(runs * SAMPLES_PER_RUN, || {
        [in_root(&timeout, &[&["600"], &TRIVIAL[..]].concat()), long_form("trivial"), short_form()]
    })?;
    for (form, time) in [("long form", long), ("short form", short)] {
        println!("| `true`, {form} | `timeout 600 true` | {} | {} | |", millis(baseline), against(time, baseline));
    }

    let repository = root.join(".git");
    firsthand_testbed::run(&mut in_root("git".as_ref(), &["init", "--quiet"]))?;
    fs::write(root.join(".gitignore"), "artifacts\n")?;
    let [baseline, time] =
        medians(runs * SAMPLES_PER_RUN, || [in_root(&timeout, &[&["600"], &TRIVIAL[..]].concat()), short_form()])?;
    println!(
        "| `true`, in a git repository | `timeout 600 true` | {} | {} | |",
        millis(baseline),
        against(time, baseline)
    );
    fs::remove_dir_all(repository)?;

    let report: Value = serde_json::from_slice(&long_form("flood").output()?.stdout)?;
    ensure!(report["observations"]["stdout_total_bytes"] == GIGABYTE, "the count is wrong: {}", report["execution"]);
    let pipeline = format!("{} | cat", flood.join(" "));
    let [baseline, time] = medians(runs, || [in_root("sh".as_ref(), &["-c", &pipeline]), long_form("flood")])?;
    let private = peak_private_bytes(long_form("flood").stdout(Stdio::null()))? as f64 / 1e6;
    println!(
        "| 1 GB, `keep-ends` | piped to `cat` | {} | {} | {private:.1} MB |",
        millis(baseline),
        against(time, baseline)
    );
    Ok(())
}

/// Each round has its own commands, because a run id serves once.
fn medians<const N: usize>(rounds: u32, mut commands: impl FnMut() -> [Command; N]) -> Result<[Duration; N]> {
    let rounds = (0..rounds).map(|_| time_in_turn(&mut commands().map(|command| (command, 0)), 1));
    let rounds = rounds.collect::<Result<Vec<_>>>()?;
    Ok(std::array::from_fn(|index| median(rounds.iter().map(|times| times[index]).collect())))
}
