//! `report`: a large log to SARIF, against the summary that sarif-tools makes of it.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use firsthand_testbed::{in_browser, made_once, write_bulk_sarif};
use serde_json::Value;

use super::{against, millis, peak_private_bytes, print_heading, time_in_turn};

const PEER: &str = "sarif-tools==3.0.5";
const FINDINGS: u32 = 200_000;
const FINDINGS_IN_ONE_FILE: u32 = 20_000;
const FINDINGS_PER_FILE: u32 = 50;

/// Milliseconds until the page has loaded, and to filter it and lay it out again.
const PAGE_TIMES: &str = "(() => {
    const loaded = performance.getEntriesByType('navigation')[0].domComplete;
    const time = (id, value) => {
        const [control, start] = [document.getElementById(id), performance.now()];
        control.value = value;
        control.dispatchEvent(new Event('input', { bubbles: true }));
        return document.body.offsetHeight && performance.now() - start;
    };
    return [loaded, time('severity', 'P2'), time('search', 'locale')];
})()";

pub(super) fn run(runs: u32, firsthand: &Path) -> Result<()> {
    let peer = made_once(PEER, |folder| {
        firsthand_testbed::run(Command::new("python3").args(["-m", "venv"]).arg(folder))?;
        firsthand_testbed::run(Command::new(folder.join("bin/pip")).args(["install", "--quiet", PEER])).map(drop)
    })?;
    let scratch = tempfile::tempdir()?;
    let folder = scratch.path();
    write_bulk_sarif(&folder.join("large.sarif"), FINDINGS, FINDINGS / FINDINGS_PER_FILE)?;
    write_bulk_sarif(&folder.join("spread"), FINDINGS_IN_ONE_FILE, FINDINGS_IN_ONE_FILE / FINDINGS_PER_FILE)?;
    write_bulk_sarif(&folder.join("dense"), FINDINGS_IN_ONE_FILE, 1)?;
    let ours = |log: &str, flag: &str| {
        let mut command = Command::new(firsthand);
        command
            .args(["report", log, flag, if flag == "--html" { "page.html" } else { "out.sarif" }])
            .current_dir(folder)
            .stdout(Stdio::null());
        command
    };
    let theirs = || {
        let mut command = Command::new(peer.join("bin/python"));
        command.args(["-m", "sarif", "summary", "large.sarif"]).current_dir(folder);
        command
    };

    ours("large.sarif", "--sarif").status()?;
    let written: Value = serde_json::from_slice(&fs::read(folder.join("out.sarif"))?)?;
    let results = written["runs"].as_array().into_iter().flatten().filter_map(|run| run["results"].as_array());
    ensure!(results.map(Vec::len).sum::<usize>() == FINDINGS as usize, "the SARIF does not have every finding");
    drop(written);
    let said = firsthand_testbed::run(&mut theirs())?;
    ensure!(said.contains(&format!("warning: {}", FINDINGS / 5 * 3)), "sarif-tools gave no summary: {said}");

    let times = time_in_turn(&mut [(ours("large.sarif", "--sarif"), 1), (theirs(), 0)], runs)?;
    let megabytes = |command: &mut Command| anyhow::Ok(peak_private_bytes(command.stdout(Stdio::null()))? / 1_000_000);
    let size = fs::metadata(folder.join("large.sarif"))?.len() / 1_000_000;
    print_heading(&format!("report of 200,000 findings in {size} MB, against {PEER}"), &["Command", "Time", "Memory"]);
    println!("| `report --sarif` | {} | {} MB |", millis(times[0]), megabytes(&mut ours("large.sarif", "--sarif"))?);
    println!("| `sarif summary` | {} | {} MB |", against(times[1], times[0]), megabytes(&mut theirs())?);

    let small = time_in_turn(&mut [(ours("spread", "--sarif"), 1), (ours("dense", "--sarif"), 1)], 5 * runs)?;
    print_heading(
        "report --sarif, for each finding",
        &["200,000 in 4,000 files", "20,000 in 400 files", "20,000 in one"],
    );
    let each = [times[0] / FINDINGS, small[0] / FINDINGS_IN_ONE_FILE, small[1] / FINDINGS_IN_ONE_FILE];
    println!("| {} |", each.map(|time| format!("{:.2} µs", time.as_secs_f64() * 1e6)).join(" | "));

    let (written, page) = (time_in_turn(&mut [(ours("large.sarif", "--html"), 1)], runs)?[0], folder.join("page.html"));
    let times: [f64; 3] = serde_json::from_str(&in_browser(&page, "light", PAGE_TIMES, None)?)?;
    print_heading("The page of 200,000 findings, in Chromium", &["Size", "Written", "Loaded", "Filtered", "Searched"]);
    let (size, times) = (fs::metadata(&page)?.len() / 1_000_000, times.map(|time| format!("{time:.0} ms")));
    println!("| {size} MB | {} | {} |", millis(written), times.join(" | "));
    Ok(())
}
