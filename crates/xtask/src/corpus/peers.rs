//! fuite and memlab on a page, each with its own defaults.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use firsthand_sys::{Process, is_superuser};
use firsthand_testbed::corpus::Case;
use firsthand_testbed::{App, find_on_path, node, npm_package, run, tool, workspace};
use serde_json::Value;

pub(crate) const FUITE: &str = "fuite@5.0.9";
const MEMLAB: &str = "@memlab/api@2.0.7";

/// Runs fuite with a round that clicks these controls. `home` is a folder that it may litter.
pub(crate) fn fuite(url: &str, controls: [&str; 2], home: &Path) -> Result<Command> {
    let mut command = Command::new(tool("node", "nodejs")?);
    command.arg(npm_package(FUITE)?.join("node_modules/fuite/src/cli.js")).args([url, "--scenario"]);
    command.arg(workspace().join("crates/testbed/node/fuite.mjs")).env("CONTROLS", controls.join(" "));
    let flags = ["disable-gpu", "disable-quic", "disable-component-update"].into_iter();
    command.args(flags.chain(is_superuser().then_some("no-sandbox")).map(|flag| format!("--browser-arg=--{flag}")));
    let browser = find_on_path("chromium").context("there is no chromium on PATH")?;
    command.env("PUPPETEER_EXECUTABLE_PATH", browser).env("HOME", home);
    Ok(command)
}

/// Serves a folder's files, and returns the server with its address.
pub(crate) fn serve(folder: &Path) -> Result<(App, String)> {
    let server = App::start(node(&[], "serve")?.current_dir(folder))?;
    let address = Process::open(server.pid())?.listening_addresses().pop().context("the server does not listen")?;
    Ok((server, format!("http://{address}")))
}

/// Prints whether each catches the leak and spares the twin.
pub(super) fn score(cases: &[Case]) -> Result<()> {
    println!("| Case | {FUITE} caught | spared | {MEMLAB} caught | spared |\n|{}", "---|".repeat(5));
    let (pages, mut totals) = (Vec::from_iter(cases.iter().filter(|case| case.runtime == "page")), [0; 4]);
    for case in &pages {
        let (home, (_server, address)) = (tempfile::tempdir()?, serve(&case.scenario("leaky")?.0.join("bin"))?);
        let url = |form| format!("{address}/{}.html?{form}", case.stem());
        let fuite_reports = |form| {
            let output = home.path().join("fuite.json");
            run(fuite(&url(form), ["#open", "#close"], home.path())?.arg("--output").arg(&output))?;
            let results: Value = serde_json::from_slice(&fs::read(output)?)?;
            results[0]["result"]["leaks"]["detected"]
                .as_bool()
                .with_context(|| format!("fuite gave no answer: {results}"))
        };
        let memlab_reports = |form| {
            let mut command = node(&[], "memlab-page")?;
            command.arg(npm_package(MEMLAB)?).arg(find_on_path("chromium").unwrap_or_default()).arg(url(form));
            let said = run(command.env("HOME", home.path()).env("TMPDIR", home.path()))?;
            anyhow::Ok(
                said.lines()
                    .last()
                    .unwrap_or_default()
                    .parse::<u32>()
                    .with_context(|| format!("memlab said {said}"))?
                    > 0,
            )
        };
        let marks =
            [fuite_reports("leaky")?, !fuite_reports("fixed")?, memlab_reports("leaky")?, !memlab_reports("fixed")?];
        println!("| {} | {} |", case.name(), super::tally(&mut totals, marks));
    }
    println!("| Of {} | {} |", pages.len(), totals.map(|total| total.to_string()).join(" | "));
    Ok(())
}
