//! `firsthand doctor`.

use std::io;
use std::process::{Command, ExitCode, Stdio};

use firsthand_gate::commands;
use firsthand_record::doctor::Check;
use firsthand_record::heap::Census;
use firsthand_record::{Failure, ReasonCode, Record};

use crate::output::{Journalling, Output};

pub(crate) fn run(output: Output) -> ExitCode {
    crate::gate::answer(output.journalling(Journalling::Nothing), || {
        let attach = try_attaching()
            .unwrap_or_else(|error| Check::problem("attach", format!("it could not be tried: {error}"), "try again"));
        commands::doctor([firsthand_runtimes::installed(), vec![attach]].concat())
    })
}

/// One process of ours reads another. A policy may let a parent read its child, and no user's app is that.
fn try_attaching() -> io::Result<Check> {
    let ourselves = || Command::new(firsthand_sys::own_executable());
    let mut idle = ourselves().arg("mcp").stdin(Stdio::piped()).stdout(Stdio::null()).spawn()?;
    // Outside any workspace, it is not journalled.
    let outside = std::env::temp_dir();
    let tried =
        ourselves().args(["heap", "census", "--json", "--pid", &idle.id().to_string()]).current_dir(outside).output();
    idle.wait()?;
    Ok(match serde_json::from_slice::<Record<Census>>(&tried?.stdout)?.outcome {
        Err(Failure::NotEvaluated { reason }) if reason.code == ReasonCode::RefusedAttach => {
            Check::problem("attach", "another process of yours could not be opened", reason.hint.unwrap_or_default())
        }
        Err(Failure::NotEvaluated { reason }) if reason.stage == Some(firsthand_record::Stage::CreateRuntime) => {
            Check::ok("attach", "another process of yours could be opened and read")
        }
        other => return Err(io::Error::other(other.err().map(|failure| failure.to_string()).unwrap_or_default())),
    })
}
