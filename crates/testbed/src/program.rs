//! Building a program from one C# file, with the framework alone and so without a package feed.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::sdk::newest;
use crate::{Sdk, fingerprint, made_once, run};

const HOST_MODEL: &str = "Microsoft.NET.HostModel.dll";

/// The ways to ship an app without the shared runtime.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Packaging {
    SelfContained,
    SingleFile,
}

#[derive(Debug)]
pub struct Program {
    pub sdk: Sdk,
    pub assembly: PathBuf,
}

impl Program {
    pub fn build(sdk: &Sdk, source: &Path) -> Result<Self> {
        let name = source.file_stem().context("a source file has a name")?.to_string_lossy();
        let folder = made_once(&format!("{name}-{}-{}", sdk.major, fingerprint(source, &sdk.runtime)?), |folder| {
            fs::create_dir(folder)?;
            run(&mut compiler(sdk, source, &folder.join(format!("{name}.dll")))?)?;
            let framework = format!(r#"{{"name":"Microsoft.NETCore.App","version":"{}.0.0"}}"#, sdk.major);
            let config = format!(r#"{{"runtimeOptions":{{"framework":{framework}}}}}"#);
            Ok(fs::write(folder.join(format!("{name}.runtimeconfig.json")), config)?)
        })?;
        Ok(Self { sdk: sdk.clone(), assembly: folder.join(format!("{name}.dll")) })
    }

    /// Compiles with the SDK's analysers at their default level, where any warning is an error.
    pub fn lint(sdk: &Sdk, source: &Path) -> Result<()> {
        let scratch = tempfile::tempdir()?;
        let analyzers = sdk.tools.join("Sdks/Microsoft.NET.Sdk/analyzers");
        let files = ["Microsoft.CodeAnalysis.NetAnalyzers.dll", "Microsoft.CodeAnalysis.CSharp.NetAnalyzers.dll"];
        let mut command = compiler(sdk, source, &scratch.path().join("Linted.dll"))?;
        run(command.args(files.map(|file| flag("-analyzer:", &analyzers.join(file))))).map(drop)
    }

    pub fn command(&self) -> Command {
        let mut command = self.sdk.dotnet();
        command.arg(&self.assembly);
        command
    }

    /// Puts the program and its runtime in `folder`, and returns the command that runs it from there.
    pub fn package(&self, packaging: Packaging, folder: &Path) -> Result<Command> {
        let name = self.assembly.file_stem().context("an assembly has a name")?.to_string_lossy();
        let staging = tempfile::tempdir_in(folder)?;
        let is_single = packaging == Packaging::SingleFile;
        let contents = if is_single { staging.path() } else { folder };
        let resolver = newest(&self.sdk.root.join("host/fxr"), self.sdk.major).context("the runtime has no hostfxr")?;
        for file in files_in(&self.sdk.runtime)?.into_iter().chain(files_in(&resolver)?).chain([self.assembly.clone()])
        {
            // A single file has the native part of the runtime linked in.
            if file.extension().is_some_and(|extension| extension == "dll" || (extension == "so" && !is_single)) {
                fs::copy(&file, contents.join(file.file_name().unwrap_or_default()))?;
            }
        }
        let framework = format!(r#"{{"name":"Microsoft.NETCore.App","version":"{}.0.0"}}"#, self.sdk.major);
        let config = format!(r#"{{"runtimeOptions":{{"includedFrameworks":[{framework}]}}}}"#);
        fs::write(contents.join(format!("{name}.runtimeconfig.json")), config)?;

        let hosts = newest(&self.sdk.root.join("packs/Microsoft.NETCore.App.Host.linux-x64"), self.sdk.major);
        let hosts = hosts.context("the SDK has no host pack")?.join("runtimes/linux-x64/native");
        let publisher = Self::build(&self.sdk, &crate::source("Publish"))?;
        let tools = tempfile::tempdir_in(folder)?;
        for file in files_in(publisher.assembly.parent().unwrap_or(folder))?
            .into_iter()
            .chain([self.sdk.tools.join(HOST_MODEL)])
        {
            fs::copy(&file, tools.path().join(file.file_name().unwrap_or_default()))?;
        }
        let mut publish = self.sdk.dotnet();
        publish.arg(tools.path().join("Publish.dll")).arg(hosts.join(if is_single {
            "singlefilehost"
        } else {
            "apphost"
        }));
        run(publish.arg(contents).arg(&*name).args(is_single.then_some(folder)))?;
        Ok(self.sdk.command(&folder.join(&*name)))
    }
}

fn compiler(sdk: &Sdk, source: &Path, output: &Path) -> Result<Command> {
    // Some distributions ship the SDK without its reference assemblies.
    let pack = newest(&sdk.root.join("packs/Microsoft.NETCore.App.Ref"), sdk.major);
    let mut references =
        files_in(&pack.map_or(sdk.runtime.clone(), |pack| pack.join(format!("ref/net{}.0", sdk.major))))?;
    references.retain(|file| file.extension().is_some_and(|extension| extension == "dll"));
    references.extend(source.ends_with("Publish.cs").then(|| sdk.tools.join(HOST_MODEL)));

    let mut command = sdk.dotnet();
    command.arg(sdk.tools.join("Roslyn/bincore/csc.dll"));
    command.args([
        "-nologo",
        "-optimize",
        "-debug:portable",
        "-unsafe",
        "-nullable:enable",
        "-warn:9999",
        "-warnaserror",
        "-langversion:12",
    ]);
    command.args(source.ends_with("Plugin.cs").then_some("-target:library"));
    command.args(references.iter().map(|file| flag("-reference:", file))).arg(flag("-out:", output)).arg(source);
    Ok(command)
}

fn flag(name: &str, path: &Path) -> OsString {
    let mut flag = OsString::from(name);
    flag.push(path);
    flag
}

fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder).with_context(|| format!("cannot list {}", folder.display()))?;
    entries.map(|entry| Ok(entry?.path())).collect()
}
