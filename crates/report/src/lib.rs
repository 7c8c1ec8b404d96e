//! Joins static and runtime findings into one ranked report.
//!
//! [`Reading`] takes in one SARIF log or record, with its paths made relative to a [`Root`] and its rules mapped by a
//! [`Taxonomy`]. [`assess`] clusters and ranks what was read. An input that cannot be read is no error: it is a gap in
//! the report's coverage, and a report with a gap is never clean.
//!
//! ```
//! use firsthand_record::{State, report::Severity};
//! use firsthand_report::{Context, Policy, Reading, Root, Taxonomy, assess};
//!
//! let context = Context { root: Root::new(["/repo"], []), taxonomy: Taxonomy::built_in() };
//! let reading = Reading::of("lint.sarif", &b"{}"[..], &context);
//! let report = assess(vec![reading], &Policy { fail_on: Some(Severity::P1), line_tol: 3, baseline: None });
//! assert_eq!(report.execution().state(), State::NotEvaluated);
//! ```
#![forbid(unsafe_code)]

mod baseline;
mod fingerprint;
mod ingest;
mod paths;
mod sarif;
mod score;
mod taxonomy;

pub use baseline::Baseline;
pub use ingest::{Context, Reading};
pub use paths::Root;
pub use sarif::{is_our_sarif, write_sarif};
pub use score::{Policy, assess};
pub use taxonomy::Taxonomy;
