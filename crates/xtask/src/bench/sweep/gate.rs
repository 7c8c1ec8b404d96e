//! The commands that work on a workspace, as its leases grow in number.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::server::Server;
use super::timed;
use crate::bench::{millis, print_heading};

/// With those that the timed commands take, the last is the most that a workspace may have.
const LEASES: [usize; 3] = [0, 1000, 9990];
const LEASES_PER_HOLDER: usize = 10;
const SAMPLES_PER_RUN: u32 = 5;
const CONFIG: &str = "run.allowlist = 'commands.json'\nstop.require = ['tests']\nreplace.allow = ['*.txt']\n";
const EMPTY_SHA256: &str = "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";

struct Project<'a> {
    firsthand: &'a Path,
    home: &'a Path,
    root: PathBuf,
    runs: u32,
}

pub(in crate::bench) fn run(runs: u32, firsthand: &Path) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let root = scratch.path().join("shop");
    let project = Project { firsthand, home: scratch.path(), root, runs: runs * SAMPLES_PER_RUN };
    project.create()?;
    let (mut columns, mut held) = (Vec::new(), 0);
    for leases in LEASES {
        (held / LEASES_PER_HOLDER..leases / LEASES_PER_HOLDER).try_for_each(|holder| project.add_holder(holder))?;
        held = leases;
        columns.push([project.hooks()?, project.commands()?, project.tools()?].concat());
    }
    print_heading("The gate's commands", &["Call", "No leases", "1,000 leases", "10,000 leases"]);
    for (row, (name, _)) in columns[0].iter().enumerate() {
        let times: Vec<_> = columns.iter().map(|column| millis(column[row].1)).collect();
        println!("| {name} | {} |", times.join(" | "));
    }
    Ok(())
}

type Rows = Result<Vec<(String, Duration)>>;

impl Project<'_> {
    fn create(&self) -> Result<()> {
        fs::create_dir(&self.root)?;
        let tests = json!({ "argv": ["true"], "timeout_seconds": 60, "max_output_bytes": 4096 });
        let mut list =
            File::options().write(true).create_new(true).mode(0o600).open(self.root.join("commands.json"))?;
        write!(list, "{}", json!({ "version": 1, "commands": { "tests": tests } }))?;
        fs::write(self.root.join("firsthand.toml"), CONFIG).and(fs::write(self.root.join("empty.txt"), ""))?;
        firsthand_testbed::run(self.command("git".as_ref()).args(["init", "--quiet"]))?;
        firsthand_testbed::run(self.command(self.firsthand).arg("init")).map(drop)
    }

    /// Folders, of which nothing is on disk, and one pattern.
    fn add_holder(&self, holder: usize) -> Result<()> {
        let mut acquire = self.command(self.firsthand);
        acquire.args(["lease", "acquire", "--ttl", "9h", "--holder", &format!("holder-{holder}")]);
        acquire.args((1..LEASES_PER_HOLDER).map(|part| format!("src/module{holder}/part{part}/")));
        firsthand_testbed::run(acquire.arg(format!("tests/module{holder}/**/*.py"))).map(drop)
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).env("HOME", self.home);
        command
    }

    fn time(&self, mut command: Command, input: &Value, prepare: impl FnMut() -> Result<()>) -> Result<Duration> {
        let file = self.home.join("input.json");
        fs::write(&file, input.to_string())?;
        timed(self.runs, prepare, || finish(&mut command, &file))
    }

    fn hooks(&self) -> Rows {
        let line = |n| {
            format!("mkdir -p out/{n} && for f in a b; do echo $f > out/{n}/$f.txt; done; sed -i s/a/b/ out/{n}/a.txt")
        };
        let script = (0..200).map(line).collect::<Vec<_>>().join("\n");
        let event =
            |tool: &str, input| json!({ "session_id": "s", "cwd": self.root, "tool_name": tool, "tool_input": input });
        let hook = |phase| {
            let mut command = self.command(&self.firsthand.with_file_name("firsthand-hook"));
            command.arg(phase);
            command
        };
        let unknown = event("Bash", json!({ "command": "make" }));
        let (mut ended, begun) = (unknown.clone(), self.home.join("begun.json"));
        fs::write(&begun, unknown.to_string())?;
        ended["tool_response"] = "done".into();
        let calls = [
            ("before an edit", "pre", event("Write", json!({ "file_path": "mine.py", "content": "" }))),
            ("before a 200-line script", "pre", event("Bash", json!({ "command": script }))),
            ("before an unknown command", "pre", unknown),
            ("after an unknown command", "post", ended),
            ("at a prompt", "prompt", json!({ "session_id": "s", "cwd": self.root, "prompt": "Go on" })),
            ("at a stop", "stop", json!({ "session_id": "s", "cwd": self.root })),
        ];
        let time = |(name, phase, event): (&str, &'static str, Value)| {
            let begin = || if phase == "post" { finish(&mut hook("pre"), &begun) } else { Ok(()) };
            Ok((format!("The hook, {name}"), self.time(hook(phase), &event, begin)?))
        };
        calls.into_iter().map(time).collect()
    }

    fn commands(&self) -> Rows {
        let lines = "lease acquire docs/ --holder me,lease renew --holder me,lease list,status,alive --pid 1,explain ls,log,\
                     run tests,verify,doctor";
        let time = |line: &str| {
            let mut command = self.command(self.firsthand);
            command.args(line.split(' '));
            Ok((format!("`{line}`"), self.time(command, &Value::Null, || Ok(()))?))
        };
        lines.split(',').map(time).collect()
    }

    fn tools(&self) -> Rows {
        let mut server = Server::start(&mut self.command(self.firsthand))?;
        let calls = [
            ("lease_acquire", json!({ "patterns": ["notes/"] })),
            ("lease_renew", json!({})),
            ("lease_list", json!({})),
            ("run_list", json!({})),
            ("run", json!({ "id": "tests" })),
            ("verify", json!({})),
            ("replace", json!({ "path": "empty.txt", "expect": EMPTY_SHA256, "content": "full" })),
        ];
        let time = |(tool, arguments): (&str, Value)| {
            let empty = || Ok(fs::write(self.root.join("empty.txt"), "")?);
            Ok((format!("MCP `{tool}`"), timed(self.runs, empty, || server.call(tool, &arguments))?))
        };
        calls.into_iter().map(time).collect()
    }
}

fn finish(command: &mut Command, input: &Path) -> Result<()> {
    let status = command.stdin(File::open(input)?).stdout(Stdio::null()).stderr(Stdio::null()).status()?;
    ensure!(matches!(status.code(), Some(0 | 1)), "{command:?} failed ({status})");
    Ok(())
}
