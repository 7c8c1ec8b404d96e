//! Running a command so that none of its descendants outlives it.
//!
//! Linux has subreapers for that, and Windows has jobs. macOS has only process groups, which a
//! descendant can leave, so there [`Outcome::is_all_gone`] is never true.
//!
//! ```
//! # #[cfg(target_os = "linux")] {
//! use firsthand_sys::supervise::{Ending, Launch, Stream};
//! use std::io::Write;
//!
//! let mut cat = Launch { has_input: true, ..Launch::new(&["cat"], "/".as_ref())? }.start()?;
//! cat.input.as_ref().unwrap().write_all(b"ping")?;
//! assert_eq!(cat.output.read()?, Some((Stream::Stdout, &b"ping"[..])));
//! cat.tree.stop();
//! let outcome = cat.tree.wait();
//! assert_eq!((outcome.ending, outcome.killed, outcome.is_all_gone), (Ending::Stopped, 1, true));
//! # }
//! # Ok::<(), std::io::Error>(())
//! ```

mod launch;
mod outcome;
#[cfg(not(target_os = "linux"))]
pub(crate) mod watched;

pub use launch::{Launch, Supervised, is_same_variable};
pub use outcome::{Ending, Outcome, Stream};

pub use crate::native::supervise::{Interrupts, Output, Tree, platform};
