//! The records of `verify` and `accept`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::gate::Findings;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Verification {
    /// The digest of what was asked about: the working tree as it is now, or the commit of `--commit`.
    pub tree: String,
    /// How many files that covers.
    pub files: u64,
    /// The commit of `--commit`, or else `HEAD`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<Commit>,
    /// In the order of `[stop] require`.
    pub requirements: Vec<Requirement>,
    /// What the checks were compared with, to see whether they were weakened.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub compared_with: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub weakenings: Vec<Weakening>,
    /// For the reviewer: since `--base`, or else since `HEAD` or the commit's parent.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changed_tests: Vec<ChangedTest>,
    /// Over the same span as `changed_tests`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub authors: Vec<Author>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Commit {
    pub id: String,
    pub title: String,
    /// Whether `tree` is exactly this commit's content. If not, the verdict says nothing of the commit.
    pub is_the_tree: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Requirement {
    /// As `[stop] require` has it.
    pub id: String,
    pub kind: Kind,
    pub status: Standing,
    pub because: String,
    /// The command that settles it, from the workspace's root.
    pub command: String,
    /// When the run that `status` rests on ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ran_at: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub took_ms: Option<u64>,
    /// As that run's test runner reported them. Absent if it made no report that firsthand knows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tests: Option<TestCounts>,
    /// That run's report, for a command.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub report: Option<String>,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TestCounts {
    pub passed: u64,
    pub failed: u64,
    pub skipped: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Run,
    Leak,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    /// Its last run on this tree was clean.
    Fresh,
    /// It ran, but not on this tree, or not as it is now defined.
    Stale,
    /// Its last run on this tree was not clean.
    Failed,
    NeverRun,
    /// It passed, but it checks less than it did.
    Weakened,
}

/// A change that makes a check easier to pass.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Weakening {
    pub kind: WeakeningKind,
    /// The file that changed, from the repository's root. Absent where only a runner's report shows it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// The one requirement that it concerns, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub requirement: Option<String>,
    pub detail: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum WeakeningKind {
    TestRemoved,
    TestSkipped,
    /// What selects or runs the tests has changed.
    RunnerChanged,
    ProtectedFileChanged,
    /// The runner reports fewer tests, or more skipped ones.
    FewerTestsRan,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ChangedTest {
    pub path: String,
    pub name: String,
    pub change: TestChange,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum TestChange {
    Added,
    Edited,
    /// Or moved to another file.
    Renamed,
    Skipped,
    Removed,
}

/// Who changed some files.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Author {
    /// Absent for changes that no agent's call is known to have made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub holder: Option<String>,
    pub paths: Vec<String>,
}

/// The record of `accept`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Acceptance {
    /// The digest of the tree whose checks are now the ones to compare with.
    pub tree: String,
    pub accepted: Vec<Weakening>,
}

impl Standing {
    pub fn name(self) -> &'static str {
        ["fresh", "stale", "failed", "never run", "weakened"][self as usize]
    }
}

impl TestChange {
    pub fn name(self) -> &'static str {
        ["added", "edited", "renamed", "skipped", "removed"][self as usize]
    }
}

impl TestCounts {
    pub fn ran(self) -> u64 {
        self.passed.saturating_add(self.failed)
    }
}

impl std::fmt::Display for TestCounts {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} passed", self.passed)?;
        let others = [(self.failed, "failed"), (self.skipped, "skipped")];
        others.into_iter().filter(|(count, _)| *count > 0).try_for_each(|(count, what)| write!(f, ", {count} {what}"))
    }
}

impl std::fmt::Display for Weakening {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.path.iter().try_for_each(|path| write!(f, "{path}: "))?;
        f.write_str(&self.detail)
    }
}

impl Verification {
    pub fn unmet(&self) -> impl Iterator<Item = &Requirement> {
        self.requirements.iter().filter(|requirement| requirement.status != Standing::Fresh)
    }
}

impl Findings for Verification {
    const SCHEMA: &'static str = "firsthand-verify/1";

    fn is_observed(&self) -> bool {
        self.unmet().next().is_some()
    }
}

impl Findings for Acceptance {
    const SCHEMA: &'static str = "firsthand-accept/1";
}
