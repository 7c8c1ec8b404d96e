//! The operating system and processor calls that firsthand makes, behind safe interfaces.
//!
//! Each system has one module, which is chosen here and must have all that is exported below.
//! What a system cannot do is an error of kind `Unsupported`, or `None`.
//!
//! ```
//! let ours = firsthand_sys::listing(std::process::id()).expect("we are in the process table");
//! assert!(!ours.has_exited && ours.parent == firsthand_sys::parent_id());
//! ```
#![allow(unsafe_code)]

#[cfg(not(any(all(any(target_os = "linux", windows), target_arch = "x86_64"), target_os = "macos")))]
compile_error!("firsthand is for Linux x64, Windows x64 and macOS");

mod bytes;
pub mod files;
pub mod last_words;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(target_os = "macos", path = "macos/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod native;
pub mod paths;
#[cfg(not(target_os = "linux"))]
mod plain;
mod process;
mod processor;
pub mod room;
pub mod supervise;
pub mod swap;
pub mod turn;
#[cfg(unix)]
mod unix;
mod usage;

pub use bytes::{Buffer, Bytes};
pub use native::{
    Process, available_memory, boot_id, host_name, is_superuser, listing, login_name, own_executable, parent_id,
    pid_namespace, process_exists, ptrace_scope, survive_file_size_limit,
};
pub use process::{AttachError, Listing, Mapping, Registers, Signal, Thread, family};
pub use processor::prefetch;
pub use usage::{DescriptorKind, MemoryArea, Usage, program_name};

/// Starting this program again, to do what could crash it or must outlive it.
pub mod helper {
    pub use crate::native::helper::{Channel, Loan, outlasting_us, report_for_duty, start};
}
