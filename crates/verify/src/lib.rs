//! Whether what a workspace requires has passed: on the tree in question, and without the checks being weakened.
//!
//! ```no_run
//! let workspace = firsthand_workspace::Workspace::current()?;
//! let verified = firsthand_verify::of_tree(&workspace, &workspace.snapshot()?)?;
//! println!("{} requirements are not met", verified.unmet().count());
//! # Ok::<(), firsthand_record::Failure>(())
//! ```
#![forbid(unsafe_code)]

mod accepted;
mod apart;
mod compare;
mod definition;
mod reports;
mod requirements;
mod review;
mod selectors;
mod sources;
mod verification;
mod version;

pub use accepted::{Hands, accept, advance, advance_after_run};
pub use requirements::{required_subjects, shell_word};
pub use verification::{Question, Runner, of_commit, of_tree, verify};

const MAX_NAMED: usize = 3;

/// The first few, and how many more there are.
fn named(names: &[impl AsRef<str>]) -> String {
    let shown: Vec<_> = names.iter().take(MAX_NAMED).map(AsRef::as_ref).collect();
    if names.len() > MAX_NAMED {
        format!("{} and {} more", shown.join(", "), names.len() - MAX_NAMED)
    } else {
        shown.join(", ")
    }
}

/// A regular expression that is compiled when it is first used.
macro_rules! regex {
    ($pattern:expr) => {{
        static COMPILED: std::sync::LazyLock<regex_lite::Regex> =
            std::sync::LazyLock::new(|| regex_lite::Regex::new($pattern).expect("it is valid"));
        &*COMPILED
    }};
}
use regex;
