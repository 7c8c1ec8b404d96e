//! `firsthand mcp`.

use std::io::{self, Write};
use std::process::ExitCode;
use std::{env, thread};

use firsthand_flags::mcp::Flags;
use firsthand_mcp::Grants;
use firsthand_record::Failure;
use firsthand_workspace::Workspace;

use crate::render::{self, Style};

pub(crate) fn run(flags: Flags) -> ExitCode {
    let serve = || {
        let library = flags.library.dac.map(std::path::absolute).transpose()?.map(|path| path.display().to_string());
        if let Some(root) = flags.root {
            env::set_current_dir(&root)
                .map_err(|error| io::Error::other(format!("--root {}: {error}", root.display())))?;
        }
        // A model's paths start at the root, wherever the host was started.
        Workspace::current().map_or(Ok(()), |workspace| env::set_current_dir(workspace.root()))?;
        let grants = Grants { may_attach: flags.attach, debugging_library: library };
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
