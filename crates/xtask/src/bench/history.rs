//! What keeping and finding changes adds to a call.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use firsthand_testbed::run as finish;
use serde_json::{Value, json};

use super::tree::{command_in, create_repository, write_file};
use super::{against, median, millis, print_heading};

const UNCOMMITTED: usize = 20;
const HUGE_BYTES: u64 = 2 << 30;

struct Bench<'a> {
    root: &'a Path,
    event: &'a Path,
    firsthand: &'a Path,
}

pub(super) fn run(runs: u32, firsthand: &Path) -> Result<()> {
    print_heading("The history", &["Files", "Call", "Baseline", "Its time", "Before the call", "After it"]);
    for files in [5000, 200_000] {
        let scratch = tempfile::tempdir()?;
        let [root, event] = ["shop", "event"].map(|name| scratch.path().join(name));
        create_repository(&root, files)?;
        Bench { root: &root, event: &event, firsthand }.table(files, runs)?;
    }
    Ok(())
}

fn timed(command: &mut Command) -> Result<Duration> {
    let began = Instant::now();
    ensure!(command.stdout(Stdio::null()).status()?.success(), "{command:?} failed");
    Ok(began.elapsed())
}

impl Bench<'_> {
    fn hook(&self, phase: &str, mut event: Value) -> Result<Duration> {
        (event["session_id"], event["cwd"]) = (json!("agent"), json!(self.root));
        fs::write(self.event, event.to_string())?;
        timed(
            command_in(self.root, &self.firsthand.with_file_name("firsthand-hook"), phase)
                .stdin(File::open(self.event)?),
        )
    }

    /// Each call really changes one file, which it names if it is an edit.
    fn row(&self, name: &str, baseline: &str, samples: u32) -> Result<String> {
        let mut times = [Vec::new(), Vec::new(), Vec::new()];
        let (program, arguments) = baseline.split_once(' ').unwrap_or((baseline, ""));
        let file = write_file(self.root, 0, &format!("{name}0."))?;
        for sample in 0..samples {
            let [old, new] = [sample, sample + 1].map(|number| format!("{name}{number}."));
            let mut event = match program {
                "git" => json!({ "tool_name": "Bash", "tool_input": { "command": format!("make step{sample}") } }),
                _ => {
                    json!({ "tool_name": "Edit", "tool_input": { "file_path": file, "old_string": old, "new_string": new } })
                }
            };
            times[0].push(timed(&mut command_in(self.root, program.as_ref(), arguments))?);
            times[1].push(self.hook("pre", event.clone())?);
            write_file(self.root, 0, &new)?;
            event["tool_response"] = json!("done");
            times[2].push(self.hook("post", event)?);
        }
        let history: Value = serde_json::from_str(&finish(&mut command_in(
            self.root,
            self.firsthand,
            "history --last 1 --diff --json",
        ))?)?;
        ensure!(
            history["changes"][0]["holder"] == "agent" && history.to_string().contains(&format!("{name}{samples}.")),
            "the last change is wrong"
        );
        let [base, before, after] = times.map(median);
        Ok(format!("{name} | `{baseline}` | {} | {} | {}", millis(base), against(before, base), against(after, base)))
    }

    fn table(&self, files: usize, runs: u32) -> Result<()> {
        (1..=UNCOMMITTED)
            .try_for_each(|number| write_file(self.root, number * (files / UNCOMMITTED) - 1, "edited").map(drop))?;
        println!("| {files} | {} |", self.row("Unknown", "git status", runs * 3)?);
        println!("| {files} | {} |", self.row("An edit", "/bin/true", runs * 40)?);
        // The first prompt hashes the whole tree, since something is required.
        self.hook("prompt", json!({ "prompt": "Go." }))?;
        let without = self.hook("prompt", json!({ "prompt": "Go." }))?;
        File::create(self.root.join("huge"))?.set_len(HUGE_BYTES)?;
        let with = self.hook("prompt", json!({ "prompt": "Go." }))?;
        println!(
            "| {files} | A prompt, beside a new file of 2 GB | The same without | {} | {} | |",
            millis(without),
            against(with, without)
        );
        println!("| {files} | {} |", self.row("Unknown, beside that file", "git status", runs)?);
        Ok(())
    }
}
