//! The evidence of `replace --leftovers`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Digest, SCHEMA};
use crate::Evidence;

/// The siblings and backups that earlier replacements left in a workspace.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Leftovers {
    pub scope: Search,
    pub leftovers: Vec<Leftover>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "verb", rename = "leftovers")]
pub struct Search {
    pub folders_searched: u64,
    /// They may hold more. With any of these, finding none is no result.
    pub folders_unreadable: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Leftover {
    pub relpath: String,
    /// Null, as the digest is, unless it is a regular file that could be opened.
    pub size_bytes: Option<u64>,
    /// Also null if it is larger than `max_bytes`.
    pub digest: Option<Digest>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct LeftoversFindings {
    leftovers: Vec<Leftover>,
}

impl Evidence for Leftovers {
    const SCHEMA: &'static str = SCHEMA;
    type Scope = Search;
    type Findings = LeftoversFindings;

    fn is_observed(&self) -> bool {
        !self.leftovers.is_empty()
    }

    fn to_parts(&self) -> (Search, LeftoversFindings) {
        (self.scope.clone(), LeftoversFindings { leftovers: self.leftovers.clone() })
    }

    fn from_parts(scope: Search, LeftoversFindings { leftovers }: LeftoversFindings) -> Result<Self, &'static str> {
        if leftovers.is_empty() && !scope.folders_unreadable.is_empty() {
            return Err("none was found, but not every folder was searched");
        }
        Ok(Self { scope, leftovers })
    }
}
