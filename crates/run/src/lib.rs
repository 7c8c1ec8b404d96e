//! Runs an allowlisted command as evidence.
#![forbid(unsafe_code)]
