//! What the Windows tests need. It is gathered on Linux, and named to them by environment variables.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};

use crate::{App, Program, Sdk, VERSIONS, conda_prefix, java, run, source, workspace};

fn variable(name: &str) -> String {
    format!("FIRSTHAND_KIT_{}", name.to_uppercase().replace('-', "_"))
}

/// One of the paths that [`gather`] names.
pub fn kit(name: &str) -> PathBuf {
    env::var_os(variable(name)).unwrap_or_else(|| panic!("there is no {name}: run `cargo xtask cross wine`")).into()
}

/// One of the kit's .NET programs, on the Windows runtime of that version.
pub fn dotnet(major: u32, name: &str) -> Command {
    let mut command = Command::new(kit(&format!("dotnet-{major}")).join("dotnet.exe"));
    command.arg(kit(&format!("{name}-{major}")));
    command.env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1").env("DOTNET_EnableDiagnostics", "0");
    command
}

/// Installs the Windows runtimes, compiles the programs, and has the Linux build of the `roots` example
/// write to `answers` what it finds in `Planted.cs`. Returns the variables, with paths as Wine sees them.
pub fn gather(roots: &Path, answers: &Path) -> Result<Vec<(String, String)>> {
    let install = |name: &str, package: &str| {
        conda_prefix(&format!("windows-{name}"), &format!("--platform win-64 --no-deps {package}"))
    };
    let classes = java(&[], "Planted")?.get_args().nth(2).context("java is given a class path")?.into();
    let mut kit: Vec<(String, PathBuf)> = vec![
        ("node".into(), install("node", "nodejs=20")?.join("node.exe")),
        ("node-scripts".into(), workspace().join("crates/testbed/node")),
        ("java".into(), install("java", "openjdk=21")?.join("Library/lib/jvm/bin/java.exe")),
        ("java-classes".into(), classes),
    ];
    fs::create_dir_all(answers)?;
    // Wine shows such a mode as a DACL that lets everyone write.
    let shared = answers.join("shared-allowlist.json");
    fs::write(&shared, r#"{ "version": 1, "commands": {} }"#)?;
    run(Command::new("chmod").arg("666").arg(&shared))?;
    kit.push(("shared-allowlist".into(), shared));
    for major in VERSIONS {
        let sdk = Sdk::get(major)?;
        let build = |name| Program::build(&sdk, &source(name));
        let (planted, plugin) = (build("Planted")?, build("Plugin")?);
        let app = App::start(planted.command().arg(&plugin.assembly))?;
        app.await_idleness()?;
        let on_linux = answers.join(format!("planted-{major}.jsonl"));
        fs::write(&on_linux, run(sdk.command(roots).arg(app.pid().to_string()).args(planted_types()?))?)?;
        let files = [
            ("dotnet", install(&format!("dotnet-{major}"), &format!("dotnet-runtime={major}"))?.join("dotnet")),
            ("planted", planted.assembly),
            ("plugin", plugin.assembly),
            ("busy", build("Busy")?.assembly),
            ("cycles", build("Cycles")?.assembly),
            ("write-dump", build("WriteDump")?.assembly),
            ("on-linux", on_linux),
        ];
        kit.extend(files.map(|(name, path)| (format!("{name}-{major}"), path)));
    }
    Ok(kit.into_iter().map(|(name, path)| (variable(&name), under_wine(&path))).collect())
}

pub fn under_wine(path: &Path) -> String {
    format!("Z:{}", path.display()).replace('/', r"\")
}

fn planted_types() -> Result<Vec<String>> {
    let source = fs::read_to_string(source("Planted"))?;
    let names = source.lines().filter_map(|line| line.strip_prefix("sealed class ")?.split([' ', ';']).next());
    Ok(names.map(|name| format!("Planted.{name}")).collect())
}
