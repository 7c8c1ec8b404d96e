//! The benchmark of the tree's digest.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use anyhow::{Result, ensure};
use firsthand_testbed::run as finish;
use serde_json::{Value, json};

use super::{against, millis, peak_private_bytes, print_heading, time_in_turn};

const FILES_IN_A_FOLDER: usize = 25;
const FILE_BYTES: usize = 2000;

pub(super) fn run(runs: u32, firsthand: &Path) -> Result<()> {
    let columns = ["Files", "`git status`", "`verify`", "With 100 edited", "With no stored hashes", "Private memory"];
    print_heading("The tree's digest", &columns);
    [1000, 100_000].into_iter().try_for_each(|files| measure(files, runs, firsthand))
}

pub(super) fn write_file(root: &Path, number: usize, text: &str) -> io::Result<PathBuf> {
    let folder = root.join(format!("src/area{}/part{}", number / 2500, number / FILES_IN_A_FOLDER));
    let file = folder.join(format!("module{number}.rs"));
    fs::create_dir_all(&folder).and_then(|()| fs::write(&file, format!("{number:FILE_BYTES$}{text}"))).map(|()| file)
}

pub(super) fn command_in(root: &Path, program: &Path, arguments: &str) -> Command {
    let mut command = Command::new(program);
    command.args(arguments.split(' ')).current_dir(root).env("GIT_CONFIG_GLOBAL", root.join("none"));
    command
}

/// Commits that many files, and a config that requires one command.
pub(super) fn create_repository(root: &Path, files: usize) -> Result<()> {
    (0..files).try_for_each(|number| write_file(root, number, "").map(drop))?;
    let tests = json!({ "argv": ["true"], "timeout_seconds": 60, "max_output_bytes": 1000 });
    fs::write(root.join("commands.json"), json!({ "version": 1, "commands": { "tests": tests } }).to_string())?;
    fs::write(root.join("firsthand.toml"), "run.allowlist = 'commands.json'\nstop.require = ['tests']\n")?;
    let git = |arguments| command_in(root, "git".as_ref(), arguments);
    let commit = "-c gc.auto=0 -c maintenance.auto=false -c user.name=Bench -c user.email=bench@example.invalid commit -qm start";
    ["init -q", "add .", commit, "status"].into_iter().try_for_each(|step| finish(&mut git(step)).map(drop))
}

fn measure(files: usize, runs: u32, firsthand: &Path) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let root = scratch.path();
    create_repository(root, files)?;
    let command = |program: &Path, arguments: &str| command_in(root, program, arguments);
    let git = |arguments| command("git".as_ref(), arguments);
    let record: Value = serde_json::from_str(&finish(&mut command(firsthand, "run tests --json"))?)?;
    ensure!(record["tree"]["files"] == files + 2, "the count is wrong: {}", record["tree"]);

    let pair = |code, runs| time_in_turn(&mut [(git("status"), 0), (command(firsthand, "verify"), code)], runs);
    let clean = pair(0, runs)?;
    let private = peak_private_bytes(command(firsthand, "verify").stdout(std::process::Stdio::null()))? as f64 / 1e6;
    (0..100).try_for_each(|number| write_file(root, number * (files / 100), "edited").map(drop))?;
    let edited = pair(1, runs)?;
    fs::remove_file(root.join(".firsthand/hashes"))?;
    let first = pair(1, 1)?;
    let [clean_cell, edited, first] = [&clean, &edited, &first].map(|times| against(times[1], times[0]));
    println!("| {files} | {} | {clean_cell} | {edited} | {first} | {private:.1} MB |", millis(clean[0]));
    Ok(())
}
