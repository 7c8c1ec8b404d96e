//! The gate that agent hosts ask before and after each tool call.
//!
//! It denies only what it can prove, never approves, and never rewrites a call. [`serve_hook`] speaks
//! the hosts' protocols, and [`commands`] has what a person runs.
#![forbid(unsafe_code)]

mod admission;
mod changes;
pub mod commands;
mod hook;
mod hosts;
mod ids;
mod json;
mod provenance;
mod repetition;

pub use hook::serve_hook;
pub use hosts::Host;

use firsthand_record::gate::{Decision, Rule, Ruling};

fn ruling(decision: Decision, rule: Rule, message: impl AsRef<str>) -> Ruling {
    Ruling { decision, rule, message: firsthand_record::inert(message.as_ref()) }
}
