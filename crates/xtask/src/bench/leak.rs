//! `leak`: the time to a verdict on each example, a round on a large .NET heap against one `heap census`, and a page
//! against fuite.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use firsthand_testbed::{App, LEAK_EXAMPLES, LeakExample, Program, Sdk, source};
use serde_json::{Value, json};

use super::{CENSUS, against, millis, peak_private_bytes, print_heading, time_in_turn};
use crate::corpus::peers::{FUITE, fuite, serve};

const ROUNDS: u32 = 10;

pub(super) fn run(runs: u32, firsthand: &Path) -> Result<()> {
    examples(runs, firsthand)?;
    dotnet(runs, firsthand)?;
    page(runs, firsthand)
}

fn examples(runs: u32, firsthand: &Path) -> Result<()> {
    print_heading("leak on the examples, with the default settings", &["Example", "Fixed", "Leaking"]);
    for name in LEAK_EXAMPLES {
        let example = LeakExample::build(name)?;
        let mut commands = [("fixed.yml", 0), ("leaky.yml", 1)].map(|(scenario, code)| {
            let mut command = Command::new(firsthand);
            command.args(["leak", scenario]).current_dir(&example.folder).env("PATH", &example.path);
            (command, code)
        });
        let times = time_in_turn(&mut commands, runs)?;
        println!("| {name} | {} | {} |", millis(times[0]), millis(times[1]));
    }
    Ok(())
}

/// The one step does nothing, so all the time is ours.
fn dotnet(runs: u32, firsthand: &Path) -> Result<()> {
    let (sdk, scratch) = (Sdk::any()?, tempfile::tempdir()?);
    let app = App::start(Program::build(&sdk, &source("Bulk"))?.command().args(["1000000", "shop"]))?;
    let leak = |iterations: u32| {
        let file = scratch.path().join(format!("{iterations}.yml"));
        let steps = json!([{ "action": "wait", "ms": 0 }]);
        fs::write(&file, json!({ "pid": app.pid(), "iterations": iterations, "steps": steps }).to_string())?;
        let mut command = sdk.command(firsthand);
        command.args(["leak", "--json"]).arg(file).stdout(Stdio::null());
        anyhow::Ok(command)
    };
    let mut census = sdk.command(firsthand);
    census.args(CENSUS).args(["--pid", &app.pid().to_string()]);
    let times = time_in_turn(&mut [(census, 0), (leak(ROUNDS)?, 0)], runs)?;
    let memory = |rounds| anyhow::Ok(peak_private_bytes(&mut leak(rounds)?)? / 1_000_000);

    let columns = ["`heap census --pid`", "A round", "Memory, 10 rounds", "Memory, 100 rounds"];
    print_heading(&format!("leak on .NET {} with 1,000,000 objects", sdk.major), &columns);
    let round = against(times[1] / (ROUNDS + 1), times[0]);
    println!("| {} | {round} | {} MB | {} MB |", millis(times[0]), memory(ROUNDS)?, memory(10 * ROUNDS)?);
    Ok(())
}

/// fuite gets as many iterations as we turned out to need rounds.
fn page(runs: u32, firsthand: &Path) -> Result<()> {
    let (example, home) = (LeakExample::build("spa")?, tempfile::tempdir()?);
    let (_server, address) = serve(&example.folder)?;
    print_heading(
        &format!("leak on the example page, against {FUITE}"),
        &["Page", "Rounds", "`leak`", "fuite, clicks alone"],
    );
    for (form, query, code) in [("leaky", "", 1), ("fixed", "?fixed", 0)] {
        let scenario = home.path().join("page.yml");
        let shipped = fs::read_to_string(example.folder.join(form).with_extension("yml"))?;
        fs::write(&scenario, shipped.replace("url: ", &format!("url: {address}/")))?;
        let mut ours = Command::new(firsthand);
        ours.args(["leak", "--json"]).arg(scenario);
        let record: Value = serde_json::from_slice(&ours.output()?.stdout)?;
        let rounds = &record["execution"]["scope"]["rounds"];
        ensure!(record["findings"].as_array().map(Vec::len) == Some(code as usize), "the answer is wrong: {record}");

        let mut theirs = fuite(&format!("{address}/index.html{query}"), ["#OpenCart", "#CloseCart"], home.path())?;
        // It exits 0 even when it could not load the page.
        let said = firsthand_testbed::run(theirs.args(["--iterations", &rounds.to_string()]))?;
        ensure!(said.contains("Leak detected"), "fuite gave no answer: {said}");
        let times = time_in_turn(&mut [(ours, code), (theirs, 0)], runs)?;
        println!("| {form} | {rounds} | {} | {} |", millis(times[0]), against(times[1], times[0]));
    }
    Ok(())
}
