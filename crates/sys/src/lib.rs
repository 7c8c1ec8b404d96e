//! The operating system and processor calls that firsthand makes, behind safe interfaces.
#![allow(unsafe_code)]

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
compile_error!("firsthand runs on Linux x64 only");

mod bytes;
mod linux;
mod processor;

pub use bytes::{Buffer, Bytes};
pub use linux::*;
pub use processor::prefetch;
