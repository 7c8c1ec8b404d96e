//! Finding or installing a .NET SDK.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::{made_once, run};

/// The major versions that firsthand reads.
pub const VERSIONS: [u32; 3] = [8, 9, 10];

/// An SDK, with the runtime of the same major version.
#[derive(Debug, Clone)]
pub struct Sdk {
    pub major: u32,
    /// The folder that `dotnet` is in.
    pub root: PathBuf,
    /// The folder of the runtime's own files.
    pub runtime: PathBuf,
    pub(crate) tools: PathBuf,
}

impl Sdk {
    /// The newest that the `dotnet` on `PATH` has, or else the newest from conda-forge.
    pub fn any() -> Result<Self> {
        VERSIONS.into_iter().rev().find_map(Self::on_path).map_or_else(|| Self::get(VERSIONS[VERSIONS.len() - 1]), Ok)
    }

    /// That version from the `dotnet` on `PATH`, or else from conda-forge.
    pub fn get(major: u32) -> Result<Self> {
        if let Some(sdk) = Self::on_path(major) {
            return Ok(sdk);
        }
        Self::install(&format!("sdk-{major}"), &format!("dotnet-sdk={major}"), major)
    }

    /// The newest version, with ASP.NET Core beside it.
    pub fn for_web() -> Result<Self> {
        let major = VERSIONS[VERSIONS.len() - 1];
        let has_web = |sdk: &Self| newest(&sdk.root.join("shared/Microsoft.AspNetCore.App"), major).is_some();
        let packages = format!("dotnet-sdk={major} dotnet-aspnetcore={major}");
        Self::on_path(major)
            .filter(has_web)
            .map_or_else(|| Self::install(&format!("web-{major}"), &packages, major), Ok)
    }

    fn install(name: &str, packages: &str, major: u32) -> Result<Self> {
        let prefix = conda_prefix(name, packages)?;
        Self::under(&prefix.join("lib/dotnet"), major)
            .with_context(|| format!("{} has no SDK; remove it", prefix.display()))
    }

    fn on_path(major: u32) -> Option<Self> {
        let folder = fs::canonicalize(find_on_path("dotnet")?).ok()?.parent()?.to_owned();
        let roots = [Some(folder.with_file_name("lib/dotnet")), env::var_os("DOTNET_ROOT").map(PathBuf::from)];
        [folder].into_iter().chain(roots.into_iter().flatten()).find_map(|root| Self::under(&root, major))
    }

    fn under(root: &Path, major: u32) -> Option<Self> {
        let runtime = newest(&root.join("shared/Microsoft.NETCore.App"), major)?;
        Some(Self { major, root: root.to_owned(), runtime, tools: newest(&root.join("sdk"), major)? })
    }

    /// A command that finds this runtime, and needs neither the network nor ICU.
    pub fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.env("DOTNET_ROOT", &self.root);
        for variable in ["DOTNET_CLI_TELEMETRY_OPTOUT", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "DOTNET_NOLOGO"] {
            command.env(variable, "1");
        }
        // A program that is killed would leave its diagnostic socket and pipes behind.
        command.env("DOTNET_EnableDiagnostics", "0");
        command
    }

    pub fn dotnet(&self) -> Command {
        self.command(&self.root.join("dotnet"))
    }
}

pub fn conda_installer() -> Option<PathBuf> {
    ["micromamba", "mamba", "conda"].into_iter().find_map(find_on_path)
}

/// Installs packages from conda-forge, once, into a prefix of that name. The list may have flags too.
pub fn conda_prefix(name: &str, package: &str) -> Result<PathBuf> {
    made_once(name, |prefix| {
        let installer = conda_installer().with_context(|| {
            format!("{package} is needed: put it on PATH, or micromamba, mamba or conda to install it")
        })?;
        eprintln!("Installing {package} from conda-forge into {}", prefix.display());
        let mut command = Command::new(installer);
        command.args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"]);
        run(command.arg(prefix).args(package.split(' '))).map(drop)
    })
}

pub fn find_on_path(program: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(program)).find(|path| path.is_file())
}

/// The subfolder that is named for the highest version with that major number.
pub(crate) fn newest(folder: &Path, major: u32) -> Option<PathBuf> {
    let numbers = |path: &PathBuf| -> Vec<u32> {
        path.file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .split(['.', '-'])
            .map_while(|part| part.parse().ok())
            .collect()
    };
    let folders = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path());
    folders.filter(|path| numbers(path).first() == Some(&major)).max_by_key(numbers)
}
