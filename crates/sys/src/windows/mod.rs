//! The Windows side of every interface in this crate.

pub(crate) mod calls;
mod exposure;
pub(crate) mod fatal;
pub(crate) mod files;
pub(crate) mod helper;
mod host;
mod identity;
mod inspect;
mod job;
mod node_signal;
mod nt;
pub(crate) mod paths;
mod pause;
mod process;
pub(crate) mod security;
mod sockets;
pub(crate) mod supervise;

pub(crate) use std::alloc::System as HugePageAllocator;

pub use host::{available_memory, host_name, is_superuser, login_name, survive_file_size_limit};
pub(crate) use identity::{NO_SUCH_PROCESS, pids_and_parents};
pub use identity::{listing, parent_id, process_exists};
pub use process::Process;

pub use crate::plain::{boot_id, own_executable, pid_namespace, ptrace_scope, writers};
pub(crate) use crate::plain::{room, turn_file};
