//! The examples of `leak`, built as their scenarios say.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use crate::other_runtimes::path_with;
use crate::{Sdk, find_on_path, fingerprint, made_once, run, tool, workspace};

pub const LEAK_EXAMPLES: [&str; 4] = ["aspnet", "node", "java", "spa"];

/// A built copy of one of the folders in `examples/leak`.
#[derive(Debug)]
pub struct LeakExample {
    pub folder: PathBuf,
    /// Ours, with the example's runtime first.
    pub path: OsString,
}

impl LeakExample {
    pub fn build(name: &str) -> Result<Self> {
        let sdk = (name == "aspnet").then(Sdk::for_web).transpose()?;
        let program = match (&sdk, name) {
            (Some(sdk), _) => sdk.root.join("dotnet"),
            (_, "node") => tool("node", "nodejs")?,
            (_, "java") => fs::canonicalize(tool("javac", "openjdk")?)?,
            _ => find_on_path("chromedriver").context("install chromedriver from your system's packages")?,
        };
        let entries = fs::read_dir(workspace().join("examples/leak").join(name))?.flatten();
        let mut files: Vec<_> = entries.map(|entry| entry.path()).filter(|file| file.is_file()).collect();
        files.sort();
        let prints = files.iter().map(|file| fingerprint(file, &program)).collect::<Result<Vec<_>>>()?;
        let folder = made_once(&format!("{name}-{}", prints.join("-")), |folder| {
            fs::create_dir(folder)?;
            for file in &files {
                fs::copy(file, folder.join(file.file_name().unwrap_or_default()))?;
            }
            let (mut compiler, arguments) = match (&sdk, name) {
                (Some(sdk), _) => (sdk.dotnet(), "build --disable-build-servers"),
                (_, "java") => (Command::new(&program), "-Xlint:all -Werror -d bin Editor.java"),
                _ => return Ok(()),
            };
            let home = tempfile::tempdir()?;
            run(compiler
                .args(arguments.split(' '))
                .current_dir(folder)
                .env("HOME", home.path())
                .env("DOTNET_GENERATE_ASPNET_CERTIFICATE", "false"))
            .map(drop)
        })?;
        Ok(Self { folder: fs::canonicalize(folder)?, path: path_with(&program)? })
    }
}
