//! How often `verify` calls a project's real commits weakened.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// A throwaway clone with no remote and its dependencies installed, in which `firsthand init` has been run.
    /// It is reset to each commit in turn
    clone: PathBuf,
    /// How many of the last commits on its branch to replay
    #[arg(long, default_value_t = 50)]
    commits: usize,
    /// Use this executable, and build none
    #[arg(long, value_name = "FILE")]
    firsthand: Option<PathBuf>,
}

pub(crate) fn run(Options { clone, commits, firsthand }: &Options) -> Result<()> {
    let firsthand = firsthand.as_ref().map_or_else(crate::build_release, |file| Ok(fs::canonicalize(file)?))?;
    let git = |line: &str| firsthand_testbed::run(Command::new("git").args(line.split(' ')).current_dir(clone));
    // What was fetched counts as reviewed, so with a remote nothing would be compared.
    ensure!(git("remote")?.is_empty(), "remove the clone's remotes first");
    ensure!(git("status --porcelain --untracked-files=no")?.is_empty(), "the clone has changes, which would be lost");
    let history = git(&format!("rev-list --first-parent --reverse --max-count={} HEAD", commits + 1))?;
    let (mut alarms, mut reported) = (0, 0);
    for (index, commit) in history.lines().enumerate() {
        git(&format!("reset -q --hard {commit}"))?;
        let record = ask(&firsthand, clone, &["verify", "--run"])?;
        let weakenings = record["weakenings"].as_array().map_or(&[][..], Vec::as_slice);
        if index > 0 {
            reported += usize::from(record["requirements"][0]["tests"].is_object());
            alarms += usize::from(!weakenings.is_empty());
            weakenings.iter().for_each(|found| println!("{commit:.10} {} {}", found["path"], found["detail"]));
        }
        if index == 0 || !weakenings.is_empty() {
            ask(&firsthand, clone, &["accept"])?;
        }
    }
    println!(
        "{alarms} of {} commits were called weakened; {reported} had a runner's report",
        history.lines().count() - 1
    );
    Ok(())
}

fn ask(firsthand: &Path, folder: &Path, arguments: &[&str]) -> Result<Value> {
    let output = Command::new(firsthand).args(arguments).arg("--json").current_dir(folder).output()?;
    ensure!(output.status.code() != Some(2), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).context("firsthand printed no record")
}
