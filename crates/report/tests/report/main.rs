//! Logs and records in, a report out.

mod baselines;
mod clusters;
mod gaps;
mod paths;
mod records;
mod sarif;
mod support;
mod taxonomy;
