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

pub mod config;
mod pattern;
mod root;
pub mod time;

pub use config::Config;
pub use pattern::Pattern;
pub use root::{CONFIG_FILE, STATE_FOLDER, Workspace};
