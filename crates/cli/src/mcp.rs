//! `firsthand mcp`.

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::mpsc;
use std::time::Duration;
use std::{env, thread};

use firsthand_flags::mcp::Flags;
use firsthand_mcp::Grants;
use firsthand_record::Failure;
use firsthand_workspace::Workspace;

use crate::render::{self, Style};

/// A heap that nobody asks about for this long is closed, and its memory given back.
const IDLE_LIMIT: Duration = Duration::from_secs(600);

pub(crate) fn run(flags: Flags) -> ExitCode {
    let serve = || {
        let library = flags.library.dac.map(std::path::absolute).transpose()?.map(|path| path.display().to_string());
        if let Some(root) = flags.root {
            env::set_current_dir(&root)
                .map_err(|error| io::Error::other(format!("--root {}: {error}", root.display())))?;
        }
        // A model's paths start at the root, wherever the host was started.
        Workspace::current().map_or(Ok(()), |workspace| env::set_current_dir(workspace.root()))?;
        let grants =
            Grants { may_attach: flags.attach, may_show_values: flags.show_values, debugging_library: library };
        firsthand_mcp::serve(firsthand_sys::own_executable(), grants)
    };
    serve().map_or_else(
        |error| {
            let failure =
                Failure::usage(error.to_string()).with_hint("`firsthand init --mcp` tells a host how to start it");
            let _ = io::stderr().write_all(render::failure(&failure, Style::for_stream(&io::stderr())).as_bytes());
            ExitCode::from(2)
        },
        |()| ExitCode::SUCCESS,
    )
}

/// For a call that the server makes: it closes our input when the call is cancelled, and by dying.
pub(crate) fn end_with_input() {
    thread::spawn(|| {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        firsthand_sys::supervise::Interrupts::raise();
    });
}

/// The same for a process that keeps a heap open. It gets each further command line, until none comes for a while.
pub(crate) fn further_command_lines() -> impl Iterator<Item = Vec<String>> {
    let (sender, lines) = mpsc::channel();
    thread::spawn(move || {
        let mut lines = io::stdin().lines().map_while(|line| serde_json::from_str(&line.ok()?).ok());
        let _ = lines.try_for_each(|line| sender.send(line));
        firsthand_sys::supervise::Interrupts::raise();
    });
    std::iter::from_fn(move || lines.recv_timeout(IDLE_LIMIT).ok())
}
