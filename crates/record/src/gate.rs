//! The records of the gate's commands, and the entries of the journal.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Evidence, Record};

/// The top-level keys of a record whose state follows from them alone.
pub trait Findings: Clone + Serialize + DeserializeOwned + JsonSchema {
    const SCHEMA: &'static str;

    fn is_observed(&self) -> bool {
        false
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Found<F> {
    pub scope: Scope,
    pub findings: F,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Scope {
    /// What was asked, such as `lease acquire`.
    pub verb: String,
    /// The workspace's root or, for `alive`, the host's name.
    pub place: String,
    pub time: String,
}

impl<F: Findings> Evidence for Found<F> {
    const SCHEMA: &'static str = F::SCHEMA;
    type Scope = Scope;
    type Findings = F;

    fn is_observed(&self) -> bool {
        self.findings.is_observed()
    }

    fn to_parts(&self) -> (Scope, F) {
        (self.scope.clone(), self.findings.clone())
    }

    fn from_parts(scope: Scope, findings: F) -> Result<Self, &'static str> {
        Ok(Self { scope, findings })
    }
}

pub(crate) fn schemas() -> [(&'static str, schemars::Schema); 12] {
    [
        ("accept", Record::<Found<crate::verify::Acceptance>>::schema()),
        ("alive", Record::<Found<Alive>>::schema()),
        ("doctor", Record::<Found<crate::doctor::Examination>>::schema()),
        ("explain", Record::<Found<Explanation>>::schema()),
        ("history", Record::<Found<crate::history::Changes>>::schema()),
        ("undo", Record::<Found<crate::history::Undoing>>::schema()),
        ("init", Record::<Found<Installation>>::schema()),
        ("lease", Record::<Found<Leasing>>::schema()),
        ("log", Record::<Found<Log>>::schema()),
        ("override", Record::<Found<Override>>::schema()),
        ("status", Record::<Found<Status>>::schema()),
        ("verify", Record::<Found<crate::verify::Verification>>::schema()),
    ]
}

/// One thing that the gate has to say about a call.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Ruling {
    pub decision: Decision,
    pub rule: Rule,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    /// It is journalled, and the agent is not told.
    Observe,
    Warn,
    Deny,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    LeaseConflict,
    Protected,
    UnknownFootprint,
    BrokenPredicate,
    UncheckedCollisions,
    ChangedInLease,
    Provenance,
    Repetition,
    UnresolvedError,
    /// A turn ended without fresh evidence for what `[stop] require` lists.
    Unverified,
    /// A call would revert, delete, stash or blindly overwrite another agent's uncommitted work.
    Ownership,
    /// A call would write a whole file that has changed since the agent read it.
    StaleRead,
    /// A call would stage another agent's files, switch its branch or take its stash.
    SharedGitState,
    /// A call discarded work that its agent did not write.
    DiscardedWork,
    /// Another has changed a file that has this agent's uncommitted work.
    OwnWorkChanged,
    /// Another worktree has changed the same file.
    WorktreeOverlap,
    /// What a call could destroy could not be kept.
    NotKept,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Lease {
    pub holder: String,
    pub pattern: String,
    pub kind: LeaseKind,
    pub expires_at: String,
    pub expires_in_ms: u64,
    /// The process that it ends with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pid: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum LeaseKind {
    Exclusive,
    Shared,
    /// Taken by writing the file, until the turn ends.
    Claim,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Leasing {
    /// Who asked. `list` has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub holder: Option<String>,
    /// Those that were granted, renewed, released or listed.
    pub leases: Vec<Lease>,
    /// Those of others that stood in the way.
    pub conflicts: Vec<Lease>,
    /// Whether the request was turned down, with nothing changed.
    pub refused: bool,
}

impl Findings for Leasing {
    const SCHEMA: &'static str = "firsthand-lease/1";

    fn is_observed(&self) -> bool {
        self.refused
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Alive {
    pub verdict: Liveness,
    pub pid: u32,
    pub because: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Liveness {
    Alive,
    Gone,
}

impl Findings for Alive {
    const SCHEMA: &'static str = "firsthand-alive/1";

    fn is_observed(&self) -> bool {
        self.verdict == Liveness::Gone
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Status {
    pub holders: Vec<Holder>,
    /// Until when protection is lifted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub override_until: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Holder {
    pub holder: String,
    /// The holder itself, or two words that stand for a host's id.
    #[serde(default)]
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    /// The root of the workspace that it works in. A holder that works in several is listed for each.
    #[serde(default)]
    pub worktree: String,
    /// Absent outside git, and while `HEAD` is detached.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// The files there that have its uncommitted changes, from the checkout's root.
    #[serde(default)]
    pub files: Vec<String>,
    /// Whether all that is required has passed on that tree. Absent if nothing is required, or it cannot be told.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verified: Option<bool>,
    pub verdict: Progress,
    pub because: String,
    /// Absent if no process is recorded, or it cannot be probed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub process: Option<Liveness>,
    pub leases: Vec<Lease>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Progress {
    Advancing,
    Spinning,
    Stalled,
    /// Its turn has ended, and its changes are not committed.
    Waiting,
}

impl Findings for Status {
    const SCHEMA: &'static str = "firsthand-status/1";
}

/// Paths are from the workspace's root if they are inside it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Explanation {
    pub writes: Vec<String>,
    /// Folders that are written whole, and have too many files to list.
    pub trees: Vec<String>,
    /// Why it may write more than that.
    pub unknown: Vec<String>,
    /// What the gate would say now.
    pub rulings: Vec<Ruling>,
}

impl Findings for Explanation {
    const SCHEMA: &'static str = "firsthand-explain/1";

    fn is_observed(&self) -> bool {
        self.rulings.iter().any(|ruling| ruling.decision == Decision::Deny)
    }
}

#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Installation {
    pub hosts: Vec<HostSettings>,
    /// The project's test commands, if this call wrote them into `firsthand.toml` as required.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub required: Vec<Suite>,
    /// What the user has yet to do, apart from any one host.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub next_steps: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Suite {
    pub id: String,
    pub argv: Vec<String>,
    /// The file that shows that the project has it.
    pub found_in: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct HostSettings {
    pub host: String,
    pub part: Part,
    pub file: String,
    /// A second file with the same hooks, which the host also reads in subfolders and other worktrees.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub also_in: Option<String>,
    pub changed: bool,
    /// What the user has yet to do.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_step: Option<String>,
}

/// What `init` can put into a host's settings.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Part {
    Hooks,
    Mcp,
    Skill,
}

impl Findings for Installation {
    const SCHEMA: &'static str = "firsthand-init/1";
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Override {
    /// Absent once protection applies again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until: Option<String>,
}

impl Findings for Override {
    const SCHEMA: &'static str = "firsthand-override/1";
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Log {
    /// The oldest first.
    pub entries: Vec<Entry>,
    /// How many earlier ones the journal has.
    pub unlisted: u64,
    pub damaged_lines: u64,
}

impl Findings for Log {
    const SCHEMA: &'static str = "firsthand-log/1";
}

/// A line of the journal.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Entry {
    pub time: String,
    #[serde(flatten)]
    pub event: Event,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Event {
    Ruled {
        holder: String,
        host: String,
        tool: String,
        #[serde(flatten)]
        ruling: Ruling,
    },
    /// A command's record. Of a large or private one, only `schema`, `execution`, `collector` and `verdict`.
    Ran { record: serde_json::Value },
}
