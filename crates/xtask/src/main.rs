//! The project's chores. Each does its own set-up.
#![forbid(unsafe_code)]

mod bench;
mod corpus;
mod cross;
mod hosts;
mod package;
mod replay;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use firsthand_testbed::{
    App, LEAK_EXAMPLES, LeakExample, Program, Sdk, VERSIONS, conda_installer, example_source, find_on_path, java, npm,
    run, tool, workspace,
};

#[derive(Parser)]
#[command(name = "cargo xtask")]
enum Task {
    /// Build firsthand, and name the leak of an example app or, without .NET, of its shipped heap
    Demo,
    /// Run the tests, against .NET 8, 9 and 10, Node, Java and Chromium
    Test {
        /// Passed on to `cargo test`
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Check the format and lints of the Rust, C#, JavaScript and Java source
    Lint,
    /// Lint for Windows and macOS, or run the Windows tests under Wine
    #[command(subcommand)]
    Cross(cross::Job),
    /// Time the release build against `cksum` and the peers that are installed
    Bench(bench::Options),
    /// Score `leak` on the corpus of leaks and their fixed twins
    Corpus(corpus::Options),
    /// Count how often `verify` calls a project's real commits weakened
    Replay(replay::Options),
    /// Install the real agent hosts from npm, and check the gate in each against a scripted model
    Hosts(hosts::Options),
    /// Package every crate, install from those packages alone, and name the example's leak
    Package {
        /// Where to install
        prefix: PathBuf,
    },
    /// Write the JSON Schemas of the records and of scenarios to `schemas`
    Schemas,
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Demo => name_a_leak(&build_release()?),
        Task::Test { arguments } => test(&arguments),
        Task::Lint => lint(),
        Task::Cross(job) => cross::run(&job),
        Task::Bench(options) => bench::run(&options),
        Task::Corpus(options) => corpus::run(&options),
        Task::Hosts(options) => hosts::check(&options),
        Task::Package { prefix } => name_a_leak(&package::install(&prefix)?),
        Task::Replay(options) => replay::run(&options),
        Task::Schemas => schemas(),
    }
}

fn name_a_leak(firsthand: &Path) -> Result<()> {
    let has_dotnet = find_on_path("dotnet").or_else(conda_installer).is_some();
    let app =
        has_dotnet.then(|| App::start(&mut Program::build(&Sdk::any()?, &example_source())?.command())).transpose()?;
    let (place, target) = match &app {
        Some(app) => ("--pid", app.pid().to_string()),
        None => ("--dump", "examples/node/shop.heapsnapshot.gz".to_owned()),
    };
    let arguments = ["heap", "roots", place, &target, "--type", "CartView"];
    println!("\n$ firsthand {}", arguments.join(" "));
    let status = Command::new(firsthand).args(arguments).current_dir(workspace()).status()?;
    ensure!(status.code() == Some(1), "firsthand did not name the leak ({status})");
    Ok(())
}

fn test(arguments: &[String]) -> Result<()> {
    // The tests would install them too, but with their progress hidden.
    VERSIONS.into_iter().try_for_each(|major| Sdk::get(major).map(drop))?;
    Sdk::for_web()?;
    tool("node", "nodejs").and(tool("javac", "openjdk"))?;
    finish(cargo("test --workspace --locked").args(arguments))
}

fn lint() -> Result<()> {
    finish(&mut cargo("fmt --all --check"))?;
    finish(&mut cargo("check --workspace --locked"))?;
    finish(&mut cargo("clippy --workspace --all-targets --locked -- --deny warnings"))?;

    let in_fuzz = |arguments| {
        let mut command = cargo(arguments);
        // Nothing is linked, so libFuzzer need not be built.
        command.current_dir(workspace().join("fuzz")).env("CUSTOM_LIBFUZZER_PATH", "/none/libfuzzer.a");
        finish(command.env("RUSTFLAGS", "--cfg=fuzzing").env("CARGO_PROFILE_DEV_OPT_LEVEL", "0"))
    };
    ["fmt --check", "clippy -- --deny warnings"].into_iter().try_for_each(in_fuzz)?;

    let sdk = Sdk::any()?;
    let format = |folder: &Path| {
        run(sdk.dotnet().args(["format", "whitespace", "--folder", "--verify-no-changes"]).current_dir(folder))
    };
    format(&workspace().join("examples/leak/aspnet")).and(format(&workspace().join("corpus")))?;
    format(&workspace().join("examples/report")).and(firsthand_testbed::report_example(&Sdk::for_web()?))?;
    for folder in ["examples/dotnet", "crates/testbed/dotnet"].map(|folder| workspace().join(folder)) {
        format(&folder)?;
        for entry in fs::read_dir(&folder)? {
            Program::lint(&sdk, &entry?.path())?;
        }
    }
    ["Planted", "Inside", "Bulk", "Cycles"].into_iter().try_for_each(|class| java(&[], class).map(drop))?;

    // The examples are built with warnings as errors.
    LEAK_EXAMPLES.into_iter().try_for_each(|name| LeakExample::build(name).map(drop))?;

    for arguments in ["install --no-package-lock --no-audit --no-fund --ignore-scripts", "run lint"] {
        finish(npm(arguments)?.current_dir(workspace()))?;
    }
    Ok(())
}

fn schemas() -> Result<()> {
    // Asking the executable keeps the heap readers out of every other chore's build.
    let scenario = run(&mut cargo("run --quiet --package firsthand --bin firsthand -- leak --schema"))?;
    fs::write(workspace().join("schemas/leak-scenario.schema.json"), scenario.trim_end().to_owned() + "\n")?;
    for (name, schema) in firsthand_record::schemas() {
        let file = workspace().join(format!("schemas/{name}.schema.json"));
        fs::write(file, serde_json::to_string_pretty(&schema)? + "\n")?;
    }
    Ok(())
}

fn build_release() -> Result<PathBuf> {
    built("--package firsthand", "firsthand")
}

/// The executable of that name, among those of a release build.
fn built(selection: &str, name: &str) -> Result<PathBuf> {
    let mut build = cargo(&format!("build --release --locked {selection} --message-format=json-render-diagnostics"));
    let messages = run(build.stderr(std::process::Stdio::inherit()))?;
    let executable = |line| Some(serde_json::from_str::<serde_json::Value>(line).ok()?["executable"].as_str()?.into());
    messages
        .lines()
        .filter_map(executable)
        .find(|path: &PathBuf| path.ends_with(name))
        .context("cargo built no executable")
}

fn cargo(arguments: &str) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    command.args(arguments.split(' ')).current_dir(workspace());
    command
}

/// Runs a command with its output on ours.
fn finish(command: &mut Command) -> Result<()> {
    let status = command.status()?;
    ensure!(status.success(), "{command:?} failed ({status})");
    Ok(())
}
