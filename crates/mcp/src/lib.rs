//! firsthand's commands as MCP tools, over standard input and output.
//!
//! Each call is a `firsthand --json` process of its own. So its record and its rules are those of the
//! command line, a heap's memory goes back when it is answered, and a cancelled call ends as on Ctrl-C.
//!
//! ```no_run
//! use firsthand_mcp::{Grants, serve};
//!
//! serve("firsthand".into(), Grants { may_attach: false, debugging_library: None })?;
//! # Ok::<(), std::io::Error>(())
//! ```
#![forbid(unsafe_code)]

mod abridge;
mod call;
mod server;
mod tools;
mod transport;

pub use crate::server::serve;

/// What whoever started the server allows, beyond the workspace's config.
#[derive(Debug, Clone)]
pub struct Grants {
    /// Whether running processes may be paused and read.
    pub may_attach: bool,
    /// The .NET debugging library to use, or its folder, if no installed one matches.
    pub debugging_library: Option<String>,
}
