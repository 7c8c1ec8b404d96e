//! The operating system and processor calls that firsthand makes, behind safe interfaces.
//!
//! On Windows there is only [`swap`].
#![allow(unsafe_code)]

#[cfg(not(any(all(target_os = "linux", target_arch = "x86_64"), windows)))]
compile_error!("firsthand runs on Linux x64 only");

#[cfg(target_os = "linux")]
mod bytes;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
mod processor;
pub mod swap;

#[cfg(target_os = "linux")]
pub use {
    bytes::{Buffer, Bytes},
    linux::*,
    processor::prefetch,
};
