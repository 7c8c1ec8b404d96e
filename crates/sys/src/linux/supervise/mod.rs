//! Containing a command with two subreapers.
//!
//! ```text
//! this process -> backstop -> keeper -> the command, in a session of its own
//! ```
//!
//! The keeper is a subreaper, so whatever the command orphans becomes its child. When the command
//! exits, its time is up, or this process asks or dies, the keeper kills and reaps until it has no
//! child left. The backstop does the same if the keeper is killed. A pid namespace would need
//! neither, but the command would see other pids and users, and could not reach a process outside.

pub(crate) mod alarm;
mod calls;
mod children;
mod keeper;
mod launch;
mod message;
mod output;
mod tree;

pub use output::Output;
pub use tree::Tree;

pub use crate::unix::host::platform;
pub use crate::unix::interrupts::Interrupts;
pub(crate) use crate::unix::program::find_program;
