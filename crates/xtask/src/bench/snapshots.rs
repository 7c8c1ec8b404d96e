//! V8 and JVM heaps, against the peers that are installed.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use firsthand_testbed::{find_on_path, java, node};
use serde_json::{Value, json};

use super::{LEAKED, Options, ROOTS, SUSPECTS, checked_scope, millis, peak_private_bytes, print_heading, time_in_turn};

const NODE_MEMORY: &str = "--max-old-space-size=16000";

/// The runtime writes its own dump.
pub(super) fn write(runtime: &str, shape: &str, objects: &str, dump: &Path) -> Result<()> {
    let mut bulk = if runtime == "v8" { node(&[NODE_MEMORY], "bulk")? } else { java(&[], "Bulk")? };
    firsthand_testbed::run(bulk.args([objects, shape]).arg(dump))?;
    Ok(fs::File::open(dump)?.sync_all()?)
}

pub(super) fn run(heaps: &[(&str, &str)], options: &Options, firsthand: &Path) -> Result<()> {
    print_heading("V8 and JVM", &["Heap", "Command", "Time", "Of `roots`", "Of `suspects`", "Private memory"]);
    for &(runtime, objects) in heaps {
        let scratch = tempfile::tempdir()?;
        let dump = scratch.path().join(if runtime == "v8" { "heap.heapsnapshot" } else { "heap.hprof" });
        write(runtime, "shop", objects, &dump)?;

        let ours = |question: &[&str]| {
            let mut command = Command::new(firsthand);
            command.args(question).args(["--json", "--dump"]).arg(&dump);
            command
        };
        let objects = checked_scope(&mut ours(&ROOTS))?["objects_on_heap"].as_u64().unwrap_or(0);
        let mut timed = vec![("`roots`", (ours(&ROOTS), 1)), ("`suspects`", (ours(&SUSPECTS), 0))];
        if let ("v8", Some(folder)) = (runtime, &options.memlab) {
            let mut memlab = node(&[NODE_MEMORY], "memlab")?;
            let output = firsthand_testbed::run(memlab.arg(std::path::absolute(folder)?).arg(&dump).arg("CartView"))?;
            let counts: Value = serde_json::from_str(output.lines().last().unwrap_or_default())?;
            ensure!(counts == json!({ "nodes": objects, "held": LEAKED }), "memlab counts {counts}, and we {objects}");
            timed.push(("memlab", (memlab, 0)));
        }
        for (peer, report) in [("hprof-slurp", None), ("hprof-analyzer", Some(scratch.path().join("report.json")))] {
            if let ("jvm", Some(program)) = (runtime, find_on_path(peer)) {
                let mut command = Command::new(program);
                command.arg(&dump).args(report);
                timed.push((peer, (command, 0)));
            }
        }

        let (names, mut commands): (Vec<_>, Vec<_>) = timed.into_iter().unzip();
        let times = time_in_turn(&mut commands, options.runs)?;
        let heap =
            format!("{runtime}, {:.1}M objects, {} MB", objects as f64 / 1e6, fs::metadata(&dump)?.len() / 1_000_000);
        for ((name, (command, _)), &time) in names.iter().zip(&mut commands).zip(&times) {
            let [of_roots, of_suspects] = [times[0], times[1]].map(|ours| time.div_duration_f64(ours));
            let private = peak_private_bytes(command)? / 1_000_000;
            println!("| {heap} | {name} | {} | {of_roots:.2}x | {of_suspects:.2}x | {private} MB |", millis(time));
        }
    }
    Ok(())
}
