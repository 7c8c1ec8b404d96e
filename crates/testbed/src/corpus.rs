//! The cases in `corpus`: reading their labels, building them, and scoring a record.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::{Sdk, fingerprint, made_once, npm, run, tool, workspace};

const RUNTIMES: [&str; 4] = ["node", "page", "jvm", "dotnet"];
const MARK: &str = "// <- leak";

/// One leak and its fixed twin.
#[derive(Debug)]
pub struct Case {
    pub runtime: &'static str,
    pub file: PathBuf,
    pub batch: u32,
    pub is_quick: bool,
    holders: Vec<String>,
    lines: Vec<u64>,
}

/// What the record of a leaky case gets right.
#[derive(Debug, PartialEq, Eq)]
pub struct Score {
    pub has_holder: bool,
    pub has_line: bool,
    pub is_one_finding: bool,
}

fn files_in(folder: &str) -> Result<Vec<PathBuf>> {
    let mut files: Vec<_> =
        fs::read_dir(workspace().join("corpus").join(folder))?.flatten().map(|it| it.path()).collect();
    files.sort();
    Ok(files)
}

impl Case {
    pub fn all() -> Result<Vec<Self>> {
        let mut cases = Vec::new();
        for runtime in RUNTIMES {
            for file in files_in(runtime)? {
                cases.push(Self::read(runtime, &file).with_context(|| format!("in {}", file.display()))?);
            }
        }
        Ok(cases)
    }

    fn read(runtime: &'static str, file: &Path) -> Result<Self> {
        let text = fs::read_to_string(file)?;
        let label = |key: &str| text.lines().find_map(|line| line.strip_prefix(&format!("// {key}: ")));
        label("After").context("there is no `After` line")?;
        let holders = label("Holder").context("there is no `Holder` line")?.split('|');
        Ok(Self {
            runtime,
            file: file.to_owned(),
            batch: label("Batch").map_or(Ok(1), str::parse)?,
            is_quick: label("Quick") == Some("yes"),
            holders: holders.map(|name| name.trim().to_lowercase()).collect(),
            lines: (1..).zip(text.lines()).filter(|(_, line)| line.ends_with(MARK)).map(|(number, _)| number).collect(),
        })
    }

    pub fn stem(&self) -> String {
        self.file.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn name(&self) -> String {
        format!("{}/{}", self.runtime, self.stem())
    }

    /// The folder in which its scenario has to be, and the scenario of the `leaky` or `fixed` form.
    pub fn scenario(&self, form: &str) -> Result<(PathBuf, Value)> {
        let (folder, stem) = (build(self.runtime)?, self.stem());
        let app = match self.runtime {
            "node" => json!([tool("node", "nodejs")?, "hosts/node.js", format!("../node/{stem}.js"), form]),
            "jvm" => {
                let java = fs::canonicalize(tool("javac", "openjdk")?)?.with_file_name("java");
                json!([java, "-Xmx1g", "-cp", "bin", "Host", stem, form])
            }
            "dotnet" => json!([Sdk::for_web()?.root.join("dotnet"), "bin/Corpus.dll", stem, form]),
            _ => {
                let steps = ["open", "close"].map(|id| json!({ "action": "click", "target": id }));
                return Ok((folder, json!({ "url": format!("bin/{stem}.html?{form}"), "steps": steps })));
            }
        };
        let steps = json!([{ "action": "send", "line": "go", "expect": "done" }]);
        Ok((folder, json!({ "app": app, "ready": { "stdout": "ready" }, "steps": steps })))
    }

    pub fn score(&self, record: &Value) -> Score {
        let (first, count) = (&record["findings"][0], record["findings"].as_array().map_or(0, Vec::len));
        let text = |key: &str| first[key].as_str().unwrap_or_default();
        let named = format!("{} {}", text("type"), text("heldBy")).to_lowercase();
        Score {
            has_holder: self.holders.iter().any(|holder| named.contains(holder)),
            has_line: Path::new(text("location")).file_name() == self.file.file_name()
                && first["line"].as_u64().is_some_and(|line| self.lines.contains(&line)),
            is_one_finding: count == 1,
        }
    }
}

/// A copy of one runtime's cases and of the hosts, with what is built from them in `bin`.
fn build(runtime: &str) -> Result<PathBuf> {
    let manifest = workspace().join("corpus/package.json");
    let files = [files_in(runtime)?, files_in("hosts")?].concat();
    let prints = files.iter().chain([&manifest]).map(|file| fingerprint(file, file.strip_prefix(workspace())?));
    let print = crate::hash_of(prints.collect::<Result<Vec<_>>>()?);
    // Node and esbuild find the libraries in a folder above the cases.
    let libraries = format!("corpus-{}", fingerprint(&manifest, Path::new(""))?);
    let is_script = ["node", "page"].contains(&runtime);
    let installed = is_script.then(|| made_once(&libraries, |folder| install(&manifest, folder))).transpose()?;
    let name = format!("{}{runtime}-{print}", if is_script { libraries + "/" } else { "corpus-".to_owned() });
    let folder = made_once(&name, |folder| {
        for file in &files {
            let copy = folder.join(file.strip_prefix(workspace().join("corpus"))?);
            fs::create_dir_all(copy.parent().unwrap_or(folder))?;
            fs::copy(file, copy)?;
        }
        compile(runtime, folder, installed.as_deref().unwrap_or(folder))
    })?;
    Ok(fs::canonicalize(folder)?)
}

fn install(manifest: &Path, folder: &Path) -> Result<()> {
    fs::create_dir(folder)?;
    fs::copy(manifest, folder.join("package.json"))?;
    run(npm("install --no-package-lock --no-audit --no-fund --ignore-scripts")?.current_dir(folder)).map(drop)
}

fn compile(runtime: &str, folder: &Path, libraries: &Path) -> Result<()> {
    let sources = fs::read_dir(folder.join(runtime))?.flatten().map(|entry| entry.path()).collect::<Vec<_>>();
    let home = tempfile::tempdir()?;
    let mut command;
    match runtime {
        "node" => return Ok(()),
        "jvm" => {
            command = Command::new(tool("javac", "openjdk")?);
            command.args(["-Xlint:all", "-Werror", "-d", "bin", "hosts/Host.java"]).args(&sources);
        }
        "dotnet" => {
            command = Sdk::for_web()?.dotnet();
            command.args(["build", "--disable-build-servers", "hosts"]).env("HOME", home.path());
            command.env("DOTNET_GENERATE_ASPNET_CERTIFICATE", "false");
        }
        _ => {
            fs::create_dir(folder.join("bin"))?;
            let page = fs::read_to_string(folder.join("hosts/page.html"))?;
            for stem in sources.iter().filter_map(|file| file.file_stem()?.to_str()) {
                fs::write(folder.join(format!("bin/{stem}.html")), page.replace("CASE", stem))?;
            }
            command = Command::new(tool("node", "nodejs")?);
            command.arg(libraries.join("node_modules/esbuild/bin/esbuild")).args(&sources);
            command.args(["--bundle", "--sourcemap", "--outdir=bin", "--define:process.env.NODE_ENV=\"production\""]);
        }
    }
    run(command.current_dir(folder)).map(drop)
}
