//! `firsthand hook` as an executable of its own, which starts in half the time. `init` installs it.
#![forbid(unsafe_code)]

use std::process::ExitCode;

fn main() -> ExitCode {
    firsthand_gate::serve_hook(std::env::args_os().skip(1)).into()
}
