//! The library on real files. These tests start no process, which would hold their files open for a moment.

mod effects;
mod faults;
mod leftovers;
#[cfg(unix)]
mod linux;
mod meddling;
mod probe;
mod records;
mod requests;
mod support;
#[cfg(windows)]
mod windows;
mod windows_facts;
#[cfg(unix)]
mod workspace;
