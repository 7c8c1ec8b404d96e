//! Real programs for the tests, the demo and the benchmark.
#![forbid(unsafe_code)]

mod app;
pub mod corpus;
mod leak_examples;
mod mcp_client;
mod other_runtimes;
mod program;
mod report;
mod sdk;
pub mod windows;

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

pub use app::{App, DumpKind};
pub use leak_examples::{LEAK_EXAMPLES, LeakExample};
pub use mcp_client::mcp_client;
pub use other_runtimes::{in_browser, java, node, npm, npm_package, tool};
pub use program::{Packaging, Program};
pub use report::{report_example, write_bulk_sarif};
pub use sdk::{Sdk, VERSIONS, conda_installer, conda_prefix, find_on_path};

pub fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("this crate is two folders down")
}

/// The source of the leaky example.
pub fn example_source() -> PathBuf {
    workspace().join("examples/dotnet/Shop.cs")
}

/// The source of one of this crate's programs, such as `Planted`.
pub fn source(name: &str) -> PathBuf {
    workspace().join("crates/testbed/dotnet").join(name).with_extension("cs")
}

/// Runs a command to its end, and fails with its output if it does not succeed.
pub fn run(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("cannot run {program}"))?;
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    ensure!(output.status.success(), "{program} failed ({}):\n{stdout}{stderr}", output.status);
    Ok(stdout.into_owned())
}

/// Changes with a source file or with the tools that build it.
fn fingerprint(source: &Path, tools: &Path) -> Result<String> {
    Ok(hash_of((fs::read(source)?, tools)))
}

fn hash_of(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// Has `fill` make a folder under the ignored `.tools`, unless this or another process has done so.
pub fn made_once(name: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let cache = workspace().join(".tools");
    let (folder, done) = (cache.join(name), cache.join(name).join(".done"));
    fs::create_dir_all(&cache)?;
    let lock = File::create(cache.join(format!("{name}.lock")))?;
    lock.lock()?;
    if !done.exists() {
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fill(&folder)?;
        File::create(done)?;
    }
    Ok(folder)
}

/// An example of the crate under test, which `cargo test` builds unless it is told to build only some targets.
pub fn built_example(name: &str) -> PathBuf {
    let test = std::env::current_exe().expect("a test knows its own path");
    let example = test.parent().unwrap_or(&test).with_file_name("examples").join(name);
    example.with_extension(std::env::consts::EXE_EXTENSION)
}
