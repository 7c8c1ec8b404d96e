//! Each heap question on each runtime and shape, at one size and at ten times that.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Result, ensure};
use firsthand_testbed::{App, DumpKind, Program, Sdk, source};
use serde_json::json;

use super::server::Server;
use super::timed;
use crate::bench::{ROOTS, checked_scope, millis, print_heading, snapshots};

const SIZES: [&str; 2] = ["200000", "2000000"];
const QUESTIONS: [&str; 5] = ["roots", "census", "suspects", "dups", "diff"];

pub(in crate::bench) fn run(runs: u32, firsthand: &Path) -> Result<()> {
    let sdk = Sdk::any()?;
    let columns = "Heap,Dump,`cksum`,`roots`,`census`,`suspects`,`dups`,`diff`,Page,MCP,Cold `roots`,Growth";
    print_heading("Heaps of 2 million objects", &columns.split(',').collect::<Vec<_>>());
    for (title, runtime, extension) in
        [(".NET", "dotnet", "dmp"), ("V8", "v8", "heapsnapshot"), ("JVM", "jvm", "hprof")]
    {
        for shape in ["shop", "list", "array", "types", "handles"] {
            let scratch = tempfile::tempdir()?;
            let subject = |objects| {
                let dump = format!("{objects}.{extension}");
                let subject = Subject { sdk: &sdk, firsthand, folder: scratch.path(), dump, runs };
                subject.write(runtime, shape, objects).map(|()| subject)
            };
            let [small, large] = SIZES.map(subject);
            let (small, large) = (small?.warm_times()?, large?);
            let (times, cksum) = (large.warm_times()?, large.time(large.cksum(), false)?);
            let by_command: Duration = times[..QUESTIONS.len()].iter().sum();
            let cold = [large.time(large.command("roots"), true)?, large.time(large.cksum(), true)?];
            let growth = times.iter().zip(small).map(|(time, small)| time.div_duration_f64(small)).fold(0.0, f64::max);
            println!(
                "| {title} {shape} | {} MB | {} | {} | {:.2}x | {:.1}x | {growth:.0}x |",
                fs::metadata(large.folder.join(&large.dump))?.len() / 1_000_000,
                millis(cksum),
                times.iter().map(|&time| millis(time)).collect::<Vec<_>>().join(" | "),
                large.over_mcp()?.div_duration_f64(by_command),
                cold[0].div_duration_f64(cold[1]),
            );
        }
    }
    Ok(())
}

pub(super) struct Subject<'a> {
    pub(super) sdk: &'a Sdk,
    pub(super) firsthand: &'a Path,
    pub(super) folder: &'a Path,
    pub(super) dump: String,
    pub(super) runs: u32,
}

impl Subject<'_> {
    pub(super) fn write(&self, runtime: &str, shape: &str, objects: &str) -> Result<()> {
        let dump = self.folder.join(&self.dump);
        if runtime == "dotnet" {
            let app = App::start(Program::build(self.sdk, &source("Bulk"))?.command().args([objects, shape]))?;
            app.dump(self.sdk, DumpKind::WithHeap, &dump)?;
            File::open(&dump)?.sync_all()?;
        } else {
            snapshots::write(runtime, shape, objects, &dump)?;
        }
        checked_scope(self.command("roots").arg("--json")).map(drop)
    }

    pub(super) fn in_folder(&self, program: &Path) -> Command {
        let mut command = self.sdk.command(program);
        command.current_dir(self.folder);
        command
    }

    pub(super) fn cksum(&self) -> Command {
        let mut command = self.in_folder("cksum".as_ref());
        command.arg(&self.dump);
        command
    }

    pub(super) fn command(&self, question: &str) -> Command {
        let mut command = self.in_folder(self.firsthand);
        match question {
            "roots" => command.args(ROOTS).arg("--dump"),
            "diff" => command.args(["heap", "diff", &self.earlier()]),
            "holders" => command.args(["heap", "holders", "--type", "CartView", "--dump"]),
            "page" => command.args(["heap", "suspects", "--html", "page.html", "--dump"]),
            _ => command.args(["heap", question, "--dump"]),
        };
        command.arg(&self.dump);
        command
    }

    fn earlier(&self) -> String {
        self.dump.replace(SIZES[1], SIZES[0])
    }

    fn warm_times(&self) -> Result<Vec<Duration>> {
        QUESTIONS.into_iter().chain(["page"]).map(|question| self.time(self.command(question), false)).collect()
    }

    pub(super) fn time(&self, mut command: Command, is_cold: bool) -> Result<Duration> {
        let mut evict = self.in_folder("dd".as_ref());
        evict.args([&format!("if={}", self.dump), "iflag=nocache", "count=0"]);
        let prepare = || is_cold.then(|| firsthand_testbed::run(&mut evict)).transpose().map(drop);
        timed(self.runs, prepare, || {
            let status = command.stdout(Stdio::null()).status()?;
            ensure!(matches!(status.code(), Some(0 | 1)), "{command:?} failed ({status})");
            Ok(())
        })
    }

    /// All the questions together.
    fn over_mcp(&self) -> Result<Duration> {
        let mut server = Server::start(&mut self.in_folder(self.firsthand))?;
        let ask = |question| {
            let arguments = match question {
                "roots" => json!({ "dump": self.dump, "type": "CartView" }),
                "diff" => json!({ "before": self.earlier(), "after": self.dump }),
                _ => json!({ "dump": self.dump }),
            };
            // An answer that is asked for again comes from memory.
            timed(1, || Ok(()), || server.call(&format!("heap_{question}"), &arguments))
        };
        QUESTIONS.into_iter().map(ask).sum()
    }
}
