//! The questions that follow the first, by command line and on a heap that the MCP server keeps open.

use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use firsthand_testbed::Sdk;
use serde_json::json;

use super::heaps::Subject;
use super::server::Server;
use crate::bench::{against, millis, print_heading};

const HEAPS: [(&str, &str, &str, &str); 3] = [
    (".NET", "dotnet", "dmp", "10000000"),
    ("JVM", "jvm", "hprof", "10000000"),
    ("V8", "v8", "heapsnapshot", "3000000"),
];

pub(in crate::bench) fn run(runs: u32, firsthand: &Path) -> Result<()> {
    let sdk = Sdk::any()?;
    let columns = "Heap,`cksum`,`holders`,`waste`,MCP: first `suspects`,then `show`,`holders`,`roots`,`census` by type";
    print_heading("An open heap", &columns.split(',').collect::<Vec<_>>());
    for (title, runtime, extension, objects) in HEAPS {
        let (scratch, dump) = (tempfile::tempdir()?, format!("heap.{extension}"));
        let subject = Subject { sdk: &sdk, firsthand, folder: scratch.path(), dump: dump.clone(), runs };
        subject.write(runtime, "shop", objects)?;
        let cksum = subject.time(subject.cksum(), false)?;
        let mut row = vec![title.to_owned(), millis(cksum)];
        for question in ["holders", "waste"] {
            row.push(against(subject.time(subject.command(question), false)?, cksum));
        }

        let mut server = Server::start(&mut subject.in_folder(firsthand))?;
        let mut ask = |question: &str, mut arguments: serde_json::Value| {
            arguments["dump"] = dump.as_str().into();
            let started = Instant::now();
            server.record(&format!("heap_{question}"), &arguments).inspect(|_| row.push(millis(started.elapsed())))
        };
        let id = ask("suspects", json!({}))?["suspects"][0]["id"].take();
        ask("show", json!({ "id": id }))?;
        for question in ["holders", "roots", "census"] {
            ask(question, json!({ "type": "CartView" }))?;
        }
        println!("| {} |", row.join(" | "));
    }
    Ok(())
}
