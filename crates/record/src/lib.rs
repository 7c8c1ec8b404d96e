//! The record that every firsthand command writes.
//!
//! A [`Record`] holds either [`Evidence`] or a [`Failure`], never both. The execution state, the
//! verdict and the exit code are computed from whichever it holds, so none of them can be claimed
//! without the observations that earn it.
//!
//! ```
//! use firsthand_record::{Collector, Failure, Record, Stage, State, heap::Roots};
//!
//! let failure = Failure::unreadable(Stage::OpenTarget, "no process 4213");
//! let record = Record::<Roots>::new(Collector::default(), Err(failure));
//! assert_eq!(record.state(), State::NotEvaluated);
//! ```
#![forbid(unsafe_code)]

pub mod doctor;
mod failure;
pub mod gate;
pub mod heap;
pub mod history;
pub mod leak;
mod record;
pub mod replace;
pub mod report;
pub mod run;
mod text;
pub mod time;
mod tree;
pub mod verify;

pub use failure::{Classification, Failure, Fault, Reason, ReasonCode, Stage};
pub use record::{Collector, Evidence, Execution, Mode, NoCommand, Record, State};
pub use text::{ascii_json, inert, line_at};
pub use tree::Tree;

/// The JSON Schema of each kind of record, with the stem of its file name.
pub fn schemas() -> Vec<(&'static str, schemars::Schema)> {
    let mut schemas = vec![
        ("heap-roots", Record::<heap::Roots>::schema()),
        ("heap-census", Record::<heap::Census>::schema()),
        ("heap-suspects", Record::<heap::Suspects>::schema()),
        ("heap-dups", Record::<heap::Dups>::schema()),
        ("heap-show", Record::<heap::Show>::schema()),
        ("heap-holders", Record::<heap::Holders>::schema()),
        ("heap-threads", Record::<heap::Threads>::schema()),
        ("heap-waste", Record::<heap::Waste>::schema()),
        ("heap-diff", Record::<heap::Diff>::schema()),
        ("leak", leak::schema()),
        ("replace", replace::schema()),
        ("report", report::schema()),
        ("run", run::schema()),
    ];
    schemas.extend(gate::schemas());
    schemas
}
