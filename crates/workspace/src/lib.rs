//! A workspace: the folder whose config, leases and journal a command answers to.
//!
//! ```
//! use firsthand_workspace::Pattern;
//!
//! let api: Pattern = "src/api".parse()?;
//! assert!(api.matches("src/api/users.py") && !api.matches("src/api2/users.py"));
//! assert!(api.overlaps(&"**/*.py".parse()?));
//! # Ok::<(), String>(())
//! ```
#![forbid(unsafe_code)]

mod attempting;
mod attempts;
mod backup;
mod caller;
mod checkout;
pub mod config;
mod conversation;
pub mod git;
mod glob;
mod journal;
mod lease_index;
mod leases;
mod liveness;
mod migration;
mod pattern;
mod protection;
mod root;
pub mod sealed;
mod sightings;
mod stamp;
mod state;
mod tokens;
mod tree;
mod writer;

use std::hash::Hasher;

pub use attempting::{Attempted, Attempting};
pub use attempts::{Attempt, Details, Subject, TestReport};
pub use caller::{Caller, HOLDER_VARIABLE, SERVER_FLAG, holder_from_environment, server_ticket};
pub use checkout::Checkout;
pub use config::Config;
pub use conversation::{CallUnderWay, Conversation, Evidence, Outcome, StoredConversation, Turn};
pub use firsthand_record::time;
pub use lease_index::LeaseIndex;
pub use leases::{Ending, Lease, Leases};
pub use liveness::{Probed, ProcessMark};
pub use pattern::Pattern;
pub use protection::{ALLOWLIST_VARIABLE, Bar, EXECUTABLES, Protected, users_host_file};
pub use root::{CONFIG_FILE, STATE_FOLDER, Workspace, relative_to};
pub use sightings::Sightings;
pub use stamp::Stamp;
pub use state::{LeaseTable, State, lock_folder};
pub use tree::Snapshot;
#[cfg(fuzzing)]
pub use tree::fuzzing;
pub use writer::{Writer, readable_name};

/// The same in every process and version.
pub fn digest(texts: &[&str]) -> u64 {
    let mut hasher = siphasher::sip::SipHasher13::new();
    for text in texts {
        hasher.write(text.as_bytes());
        hasher.write_u8(0xff);
    }
    hasher.finish()
}
