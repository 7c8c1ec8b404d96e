//! `leak`: a round on a large .NET heap against one `heap census`, and a page against fuite.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use firsthand_sys::Process;
use firsthand_sys::is_superuser;
use firsthand_testbed::{App, LeakExample, Program, Sdk, find_on_path, made_once, node, source, tool, workspace};
use serde_json::{Value, json};

use super::{CENSUS, against, millis, peak_private_bytes, print_heading, time_in_turn};

const FUITE: &str = "fuite@5.0.9";
const ROUNDS: u32 = 10;

pub(super) fn run(runs: u32, firsthand: &Path) -> Result<()> {
    dotnet(runs, firsthand)?;
    page(runs, firsthand)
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
    let peer = made_once(FUITE, |folder| {
        let mut install = Command::new(tool("npm", "nodejs")?);
        install.args(["install", "--ignore-scripts", "--no-audit", "--no-fund", FUITE, "--prefix"]);
        firsthand_testbed::run(install.arg(folder)).map(drop)
    })?;
    let server = App::start(node(&[], "serve")?.current_dir(&example.folder))?;
    let address = Process::open(server.pid())?.listening_addresses().pop().context("the server does not listen")?;
    print_heading(
        &format!("leak on the example page, against {FUITE}"),
        &["Page", "Rounds", "`leak`", "fuite, clicks alone", "fuite, with its idle waits"],
    );
    for (form, query, code) in [("leaky", "", 1), ("fixed", "?fixed", 0)] {
        let scenario = home.path().join("page.yml");
        let shipped = fs::read_to_string(example.folder.join(form).with_extension("yml"))?;
        fs::write(&scenario, shipped.replace("url: ", &format!("url: http://{address}/")))?;
        let mut ours = Command::new(firsthand);
        ours.args(["leak", "--json"]).arg(scenario);
        let record: Value = serde_json::from_slice(&ours.output()?.stdout)?;
        let rounds = &record["execution"]["scope"]["rounds"];
        ensure!(record["findings"].as_array().map(Vec::len) == Some(code as usize), "the answer is wrong: {record}");

        let theirs = |waits: &str| {
            let mut command = Command::new(tool("node", "nodejs")?);
            command.arg(peer.join("node_modules/fuite/src/cli.js")).arg(format!("http://{address}/index.html{query}"));
            command.args(["--iterations", &rounds.to_string(), "--scenario"]);
            command.arg(workspace().join("crates/testbed/node/fuite.mjs"));
            let flags = ["disable-gpu", "disable-quic", "disable-component-update"].into_iter();
            let as_root = is_superuser().then_some("no-sandbox");
            command.args(flags.chain(as_root).map(|flag| format!("--browser-arg=--{flag}")));
            let browser = find_on_path("chromium").context("there is no chromium on PATH")?;
            command.env("PUPPETEER_EXECUTABLE_PATH", browser).env("HOME", home.path()).env("WAITS", waits);
            anyhow::Ok(command)
        };
        // It exits 0 even when it could not load the page.
        let said = firsthand_testbed::run(&mut theirs("")?)?;
        ensure!(said.contains("Leak detected"), "fuite gave no answer: {said}");
        let times = time_in_turn(&mut [(ours, code), (theirs("")?, 0), (theirs("1")?, 0)], runs)?;
        let [bare, waiting] = [times[1], times[2]].map(|time| against(time, times[0]));
        println!("| {form} | {rounds} | {} | {bare} | {waiting} |", millis(times[0]));
    }
    Ok(())
}
