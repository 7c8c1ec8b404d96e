//! Runs an allowlisted command as evidence.
//!
//! ```no_run
//! use firsthand_run::{Request, run};
//! use firsthand_workspace::Workspace;
//!
//! let request = Request::in_workspace(Workspace::current()?, "tests", None)?;
//! let report = run(&request, None, &mut |_stream, _bytes| {})?;
//! println!("{}", report.citation().unwrap_or_default());
//! # Ok::<(), firsthand_record::Failure>(())
//! ```
#![forbid(unsafe_code)]

mod allowlist;
mod artifacts;
mod capture;
mod editable;
mod execute;
mod listed;
mod report;
mod request;
mod retention;
mod strict_json;
mod subjects;
mod tally;

use firsthand_record::{Failure, ReasonCode, Stage};
use sha2::{Digest, Sha256};

pub use execute::{Echo, catch_interrupts, run};
pub use firsthand_sys::supervise::{Interrupts, Stream};
pub use listed::{Invocation, invocations_in, invocations_of};
pub use request::{LongForm, Request, list};
pub use subjects::subjects;
pub use tally::without_colours;

/// Nothing was run, and nothing was written.
fn refusal(detail: impl Into<String>, hint: impl Into<String>) -> Failure {
    Failure::not_evaluated(ReasonCode::Refused, Some(Stage::Prepare), detail).with_hint(hint)
}

fn sha256(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

/// Such a name is safe as a file's, and in a citation.
fn is_run_id(id: &str) -> bool {
    id.len() <= 64
        && id.starts_with(|first: char| first.is_ascii_alphanumeric())
        && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}

/// A name of any length, as a message can show it.
fn quoted(name: &str) -> String {
    let shown: String = name.chars().take(80).collect();
    format!("`{shown}{}`", if shown.len() < name.len() { "..." } else { "" })
}
