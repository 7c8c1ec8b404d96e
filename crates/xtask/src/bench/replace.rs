//! The benchmark of `replace`.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::{against, median, millis, print_heading};

/// A run takes milliseconds and waits on the disk, so each of `runs` is this many.
const REPEATS: u32 = 11;

pub(super) fn run(runs: u32, firsthand: &Path) -> Result<()> {
    let minimal = crate::built("--package firsthand-replace --example minimal", "minimal")?;
    print_heading(
        &format!("Replacing a file, against a minimal program: medians of {} runs", runs * REPEATS),
        &["Size", "Minimal", "Minimal that also syncs the folder", "`firsthand replace`"],
    );
    for (label, size) in [("4 KB", 4 << 10), ("8 MB", 8 << 20)] {
        // Beside the build, since the temporary folder may be in memory, where a sync costs nothing.
        let folder = tempfile::tempdir_in(minimal.parent().context("the executable is in no folder")?)?;
        let [bare, durable, ours] = time_swaps(folder.path(), size, runs * REPEATS, &minimal, firsthand)?;
        println!("| {label} | {} | {} | {} |", millis(bare), against(durable, bare), against(ours, bare));
    }
    Ok(())
}

/// The programs take turns to swap one file between two contents.
fn time_swaps(folder: &Path, size: usize, runs: u32, minimal: &Path, firsthand: &Path) -> Result<[Duration; 3]> {
    let texts = ["let old = 1;\n", "let new = 2;\n"].map(|line| line.bytes().cycle().take(size).collect::<Vec<_>>());
    fs::write(folder.join("firsthand.toml"), "[replace]\nallow = [\"target\"]\n")?;
    for (name, text) in [("0", &texts[0]), ("1", &texts[1]), ("target", &texts[0])] {
        fs::write(folder.join(name), text)?;
        File::open(folder.join(name))?.sync_all()?;
    }
    let digest = |name| {
        let line = firsthand_testbed::run(Command::new("sha256sum").arg(name).current_dir(folder))?;
        anyhow::Ok(format!("sha256:{line:.64}"))
    };
    let digests = [digest("0")?, digest("1")?];

    let (mut times, mut held) = ([const { Vec::new() }; 3], 0);
    for round in 0..runs as usize {
        // Each follows each, since one may leave the disk work that the next pays for.
        for program in if round % 2 == 0 { [0, 1, 2] } else { [0, 2, 1] } {
            let (expected, content) = (digests[held].as_str(), ["1", "0"][held]);
            let mut command = Command::new(if program == 2 { firsthand } else { minimal });
            match program {
                0 => command.args(["target", expected, content]),
                1 => command.args(["target", expected, content, "."]),
                _ => command.args(["replace", "--path", "target", "--expect", expected, "--content", content]),
            };
            let started = Instant::now();
            let status = command.current_dir(folder).stdout(Stdio::null()).status()?;
            times[program].push(started.elapsed());
            held = 1 - held;
            ensure!(
                status.success() && fs::read(folder.join("target"))? == texts[held],
                "{command:?} failed ({status})"
            );
        }
    }
    Ok(times.map(median))
}
