//! Installing as from a registry, which shows any file that the packages lack.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::{cargo, finish};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Returns the executable.
pub(crate) fn install(prefix: &Path) -> Result<PathBuf> {
    let (scratch, prefix) = (tempfile::tempdir()?, std::path::absolute(prefix)?);
    let mut package =
        cargo("package --workspace --exclude xtask --exclude firsthand-testbed --no-verify --allow-dirty");
    finish(package.arg("--target-dir").arg(scratch.path()))?;

    let mut install = cargo("install --force --root");
    install.arg(&prefix).current_dir(scratch.path());
    for archive in fs::read_dir(scratch.path().join("package"))? {
        let archive = archive?.path();
        let file = archive.file_name().unwrap_or_default().to_string_lossy();
        let Some(name) = file.strip_suffix(&format!("-{VERSION}.crate")) else { continue };
        finish(Command::new("tar").arg("-xzf").arg(&archive).current_dir(scratch.path()))?;
        let folder = scratch.path().join(format!("{name}-{VERSION}"));
        match name {
            "firsthand" => install.arg("--path").arg(folder),
            _ => install.arg("--config").arg(format!("patch.crates-io.{name}.path='{}'", folder.display())),
        };
    }
    finish(&mut install).map(|()| prefix.join("bin/firsthand"))
}
