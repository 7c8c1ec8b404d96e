//! The records of `firsthand history` and `firsthand undo`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::gate::Findings;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Changes {
    /// The newest first.
    pub changes: Vec<Change>,
    /// How many earlier ones the history has.
    pub unlisted: u64,
}

/// What one call changed in one checkout.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    pub id: String,
    pub time: String,
    /// Whose call made it. It is null if no one call is more likely than another, or if none was under way.
    pub holder: Option<String>,
    /// The holder's readable name, with its subagent's after a `/`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Whether it cannot be known whose it is, because calls overlapped or none was under way.
    pub uncertain: bool,
    /// The holders whose calls could have made an uncertain change.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub candidates: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// The id of the change that this one undid.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undoes: Option<String>,
    /// The root of its checkout.
    pub worktree: String,
    /// From that root.
    pub paths: Vec<String>,
    /// One for each of `paths`.
    pub files: Vec<ChangedFile>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ChangedFile {
    pub path: String,
    pub kind: ChangeKind,
    /// False if what it was before was too large, or could not be read or stored.
    pub kept: bool,
    /// The names of those whose uncommitted work this discarded. `the user` stands for any person.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub discarded: Vec<String>,
    /// A unified diff, with `--diff`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ChangeKind {
    Added,
    Modified,
    Deleted,
}

impl Findings for Changes {
    const SCHEMA: &'static str = "firsthand-history/1";
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Undoing {
    /// The id of the change that was asked for.
    pub undone: String,
    /// The id of the change that this undo is itself. Absent if it wrote nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The root of the checkout that the paths are from.
    pub worktree: String,
    pub restored: Vec<String>,
    /// Those that were already as they had been before the change.
    pub unchanged: Vec<String>,
    /// Those that have been changed since.
    pub conflicts: Vec<String>,
    /// Those that the calling agent may not write, since they are protected or another's.
    pub barred: Vec<String>,
    /// Those that were left as they are, since their earlier bytes were not kept or their present ones cannot be.
    pub not_kept: Vec<String>,
    /// Whether it was turned down, with nothing changed.
    pub refused: bool,
}

impl Findings for Undoing {
    const SCHEMA: &'static str = "firsthand-undo/1";

    fn is_observed(&self) -> bool {
        self.refused || !self.not_kept.is_empty()
    }
}
