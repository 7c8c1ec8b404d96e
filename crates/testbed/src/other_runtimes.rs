//! Node, Java and Chromium.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};

use crate::sdk::conda_prefix;
use crate::{find_on_path, fingerprint, made_once, run, workspace};

/// The program on `PATH`, or else that of a package from conda-forge.
pub fn tool(program: &str, package: &str) -> Result<PathBuf> {
    find_on_path(program).map_or_else(|| Ok(conda_prefix(package, package)?.join("bin").join(program)), Ok)
}

/// Runs one of this crate's scripts, such as `planted`.
pub fn node(flags: &[&str], script: &str) -> Result<Command> {
    let mut command = Command::new(tool("node", "nodejs")?);
    command.env_remove("NODE_OPTIONS").args(flags).arg(workspace().join(format!("crates/testbed/node/{script}.js")));
    Ok(command)
}

/// Compiles one of this crate's classes, with every lint an error, and returns the command that runs it.
pub fn java(flags: &[&str], class: &str) -> Result<Command> {
    let (compiler, source) = (tool("javac", "openjdk")?, workspace().join(format!("crates/testbed/java/{class}.java")));
    let classes = made_once(&format!("{class}-java-{}", fingerprint(&source, &compiler)?), |folder| {
        run(Command::new(&compiler).args(["-Xlint:all", "-Werror", "-d"]).arg(folder).arg(&source)).map(drop)
    })?;
    let mut command = Command::new(fs::canonicalize(compiler)?.with_file_name("java"));
    // A JVM that is killed would leave its counters behind.
    command.arg("-XX:-UsePerfData").args(flags).arg("-cp").arg(classes).arg(class);
    Ok(command)
}

/// Opens a page and returns the JSON of what `expression` gives. `output` gets a heap snapshot or a `.png`.
pub fn in_browser(page: &Path, scheme: &str, expression: &str, output: Option<&Path>) -> Result<String> {
    let browser = ["chromium", "chromium-browser", "google-chrome"].into_iter().find_map(find_on_path);
    let browser = browser.context("there is no chromium on PATH: install it from your system's packages")?;
    run(node(&[], "browser")?.arg(browser).arg(page).args([scheme, expression]).args(output))
}

/// Our `PATH`, with that program's folder first.
pub(crate) fn path_with(program: &Path) -> Result<OsString> {
    let others = env::var_os("PATH").unwrap_or_default();
    Ok(env::join_paths(program.parent().map(Path::to_owned).into_iter().chain(env::split_paths(&others)))?)
}

/// npm and its scripts look for node on `PATH`.
pub fn npm(arguments: &str) -> Result<Command> {
    let program = tool("npm", "nodejs")?;
    let mut command = Command::new(&program);
    command.args(arguments.split(' ')).env("PATH", path_with(&program)?);
    Ok(command)
}

/// The folder into which a package, such as `fuite@5.0.9`, has been installed.
pub fn npm_package(package: &str) -> Result<PathBuf> {
    made_once(&package.replace('/', "-"), |folder| {
        run(npm(&format!("install --ignore-scripts --no-audit --no-fund {package} --prefix"))?.arg(folder)).map(drop)
    })
}
