//! firsthand's commands as MCP tools, over standard input and output.
//!
//! Each call is a `firsthand --json` process of its own. So its record and its rules are those of the
//! command line, and a cancelled call ends as on Ctrl-C. The process of a heap question stays for the next one.
//!
//! ```no_run
//! use firsthand_mcp::{Grants, serve};
//!
//! serve("firsthand".into(), Grants { may_attach: false, may_show_values: false, debugging_library: None })?;
//! # Ok::<(), std::io::Error>(())
//! ```
#![forbid(unsafe_code)]

mod abridge;
mod call;
mod open_heap;
mod server;
mod tools;
mod transport;

pub use crate::server::serve;

/// What whoever started the server allows, beyond the workspace's config.
#[derive(Debug, Clone)]
pub struct Grants {
    /// Whether running processes may be paused and read.
    pub may_attach: bool,
    /// Whether the strings, numbers and keys in a heap may be shown.
    pub may_show_values: bool,
    /// The .NET debugging library to use, or its folder, if no installed one matches.
    pub debugging_library: Option<String>,
}
