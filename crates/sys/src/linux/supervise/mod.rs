//! Running a command so that none of its descendants outlives it.
//!
//! ```text
//! this process -> backstop -> keeper -> the command, in a session of its own
//! ```
//!
//! The keeper is a subreaper, so whatever the command orphans becomes its child. When the command
//! exits, its time is up, or this process asks or dies, the keeper kills and reaps until it has no
//! child left. The backstop does the same if the keeper is killed. A pid namespace would need
//! neither, but the command would see other pids and users, and could not reach a process outside.
//!
//! ```
//! use firsthand_sys::supervise::{Ending, Launch, Stream};
//! use std::io::Write;
//!
//! let mut cat = Launch { has_input: true, ..Launch::new(&["cat"], "/".as_ref())? }.start()?;
//! cat.input.as_ref().unwrap().write_all(b"ping")?;
//! assert_eq!(cat.output.read()?, Some((Stream::Stdout, &b"ping"[..])));
//! cat.tree.stop();
//! let outcome = cat.tree.wait();
//! assert_eq!((outcome.ending, outcome.killed, outcome.is_all_gone), (Ending::Stopped, 1, true));
//! # Ok::<(), std::io::Error>(())
//! ```

mod calls;
mod children;
mod host;
mod interrupts;
mod keeper;
mod launch;
mod message;
mod output;
mod tree;

pub use host::{effective_user, platform};
pub use interrupts::Interrupts;
pub use launch::{Launch, Supervised};
pub use output::{Output, Stream};
pub use tree::{Ending, Outcome, Tree};
