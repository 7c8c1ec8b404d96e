//! Checking Windows and macOS from Linux.
//!
//! Only the host's standard library is assumed. The others come from conda-forge or are built from source.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use clap::Subcommand;
use firsthand_testbed::windows::{gather, under_wine};
use firsthand_testbed::{conda_prefix, find_on_path, workspace};

use crate::{cargo, finish};

/// Those whose tests are run under Wine.
const UNDER_WINE: [&str; 4] = ["firsthand", "firsthand-sys", "firsthand-runtimes", "firsthand-replace"];

const WINDOWS: &str = "x86_64-pc-windows-msvc";
const MACOS: &str = "aarch64-apple-darwin";
/// The one that can be linked here.
const MINGW: &str = "x86_64-pc-windows-gnu";
const MINGW_COMPILER: &str = "x86_64-w64-mingw32-gcc";

#[derive(Subcommand)]
pub(crate) enum Job {
    /// Run clippy for Windows x64 and for macOS on ARM
    Lint,
    /// Run the Windows tests under Wine, against the Windows builds of .NET, Node and Java
    Wine {
        /// Passed on to `cargo test`
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
}

pub(crate) fn run(job: &Job) -> Result<()> {
    match job {
        Job::Lint => lint(),
        Job::Wine { arguments } => wine(arguments),
    }
}

/// Every published crate, and the tests that run on those systems themselves.
fn lint() -> Result<()> {
    let clippy = |target: &str| {
        let selection = "--workspace --exclude xtask --exclude firsthand-testbed --lib --bins --test portable";
        let mut command = cargo(&format!("clippy --locked --target {target} {selection}"));
        // Nothing is run, and the standard library's code is generated even for a check.
        command.args(["--config", "profile.dev.opt-level=0", "--config", "profile.dev.debug=false"]);
        command.env("CARGO_INCREMENTAL", "0");
        command
    };
    let sysroot = format!("target.{WINDOWS}.rustflags=['--sysroot', '{}']", standard_libraries()?.display());
    finish(clippy(WINDOWS).args(["--config", &sysroot, "--", "--deny", "warnings"]))?;
    finish(building_std(&mut clippy(MACOS))?.args(["--", "--deny", "warnings"]))
}

fn wine(arguments: &[String]) -> Result<()> {
    let is_installed = ["wine", MINGW_COMPILER].into_iter().all(|program| find_on_path(program).is_some());
    ensure!(is_installed, "Wine and MinGW are needed: on Debian, install wine, wine64 and gcc-mingw-w64-x86-64-win32");
    finish(&mut cargo("build --locked --package firsthand-runtimes --example roots"))?;
    let built = env::current_exe()?;
    let kit = gather(&built.with_file_name("examples").join("roots"), &built.with_file_name("on-linux"))?;

    let settings = [
        ("WINEPREFIX", env::var_os("FIRSTHAND_WINEPREFIX").unwrap_or(workspace().join(".tools/wine").into())),
        ("WINEPATH", under_wine(stand_ins(&built.with_file_name("wine-stand-ins"))?).into()),
        ("WINEDEBUG", "-all".into()),
        // Wine stores the names of files in this encoding.
        ("LC_ALL", "C.UTF-8".into()),
    ];
    // Otherwise a new prefix offers to download Mono and Gecko, and adds entries to the user's menus.
    // .NET cannot load its assemblies under these overrides, so they are for this step alone.
    let mut set_up = Command::new("wine");
    set_up.envs(settings.clone()).env("WINEDLLOVERRIDES", "mscoree=;mshtml=;winemenubuilder.exe=");
    finish(set_up.args(["winecfg", "-v", "win10"]))?;

    let mut test = cargo(&format!("test --locked --no-fail-fast --target {MINGW}"));
    building_std(&mut test)?
        .args(UNDER_WINE.map(|name| format!("--package={name}")))
        .args(arguments)
        .envs(kit)
        .envs(settings);
    finish(test.env("CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER", "wine"))
}

/// A sysroot with the source, and the build for Windows, of the compiler's own standard library.
fn standard_libraries() -> Result<PathBuf> {
    let described = firsthand_testbed::run(Command::new("rustc").arg("--version").current_dir(workspace()))?;
    let version = described.split(' ').nth(1).context("rustc names its version")?;
    conda_prefix(&format!("rust-{version}"), &format!("--no-deps rust-src={version} rust-std-{WINDOWS}={version}"))
}

/// Both variables are unstable: one allows the flag on a stable compiler, and one says where the source is.
fn building_std(cargo: &mut Command) -> Result<&mut Command> {
    let source = standard_libraries()?.join("lib/rustlib/src/rust/library");
    Ok(cargo.arg("-Zbuild-std").env("RUSTC_BOOTSTRAP", "1").env("__CARGO_TESTS_ONLY_SRC_ROOT", source))
}

/// Fills a folder for the end of Wine's search path, so that a Wine which has its own uses those.
fn stand_ins(folder: &Path) -> Result<&Path> {
    fs::create_dir_all(folder)?;
    for (source, flag, product) in [("random.c", "-shared", "bcryptprimitives.dll"), ("git.c", "-municode", "git.exe")]
    {
        let mut compiler = Command::new(MINGW_COMPILER);
        compiler.arg(workspace().join("crates/testbed/wine").join(source));
        finish(compiler.args([flag, "-o", product, "-ladvapi32"]).current_dir(folder))?;
    }
    Ok(folder)
}
