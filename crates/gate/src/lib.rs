//! The gate that agent hosts ask before and after each tool call.
//!
//! It denies only what it can prove, never approves, and never rewrites a call. [`serve_hook`] speaks
//! the hosts' protocols, and [`commands`] has what a person runs.
//!
//! ```no_run
//! let explained = firsthand_gate::commands::explain("sed -i s/a/b/ src/*.py", Some("alice".to_owned()))?;
//! for ruling in explained.findings.rulings {
//!     println!("{:?}: {}", ruling.decision, ruling.message);
//! }
//! # Ok::<(), firsthand_record::Failure>(())
//! ```
#![forbid(unsafe_code)]

mod admission;
mod changes;
pub mod commands;
mod hook;
mod hosts;
mod ids;
mod json;
mod notices;
mod ownership;
mod provenance;
mod repetition;
mod watch;

#[cfg(fuzzing)]
pub use hook::fuzzing;
pub use hook::serve_hook;
pub use hosts::Host;

use firsthand_record::gate::{Decision, Rule, Ruling};
use firsthand_verify::shell_word;

fn ruling(decision: Decision, rule: Rule, message: impl AsRef<str>) -> Ruling {
    Ruling { decision, rule, message: firsthand_record::inert(message.as_ref()) }
}
