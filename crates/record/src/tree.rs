//! The working tree that a command or scenario ran on.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Tree {
    Digested {
        /// Of the tracked and unignored files, as `sha256:HEX`.
        before: String,
        after: String,
        /// How many `after` covers.
        files: u64,
        /// The first few that appeared, changed or vanished in between, from the repository's root.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        changed: Vec<String>,
    },
    Unknown {
        /// Why there is no digest.
        unknown: String,
    },
}

impl Tree {
    pub fn changed(&self) -> &[String] {
        if let Self::Digested { changed, .. } = self { changed } else { &[] }
    }
}
