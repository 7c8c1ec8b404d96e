//! The library on real files. These tests start no process, which would hold their files open for a moment.
// macOS has no adapter.
#![cfg(not(target_os = "macos"))]

mod effects;
mod faults;
mod leftovers;
#[cfg(target_os = "linux")]
mod linux;
mod meddling;
mod probe;
mod records;
mod requests;
mod support;
#[cfg(windows)]
mod windows;
mod windows_facts;
#[cfg(target_os = "linux")]
mod workspace;
