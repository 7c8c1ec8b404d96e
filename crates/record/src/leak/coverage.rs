//! What was measured, what was not, and what was left out of the verdict.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Growth;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Metric {
    /// Objects of one type under one holder.
    #[default]
    Instances,
    /// A collection's references, of which many may be to one object.
    Entries,
    /// The bytes of the objects under one holder.
    Bytes,
    Workers,
    Frames,
    /// Those that the browser keeps because their addresses have not been revoked.
    Blobs,
    /// Those that are in a page's document.
    Elements,
    Descriptors,
    Threads,
    Processes,
    Assemblies,
    Classes,
    /// The bytes of a process's memory outside its garbage-collected heap.
    NativeMemory,
}

impl Metric {
    pub fn is_in_bytes(self) -> bool {
        matches!(self, Self::Bytes | Self::NativeMemory)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Instances => "instances",
            Self::Entries => "entries",
            Self::Bytes => "bytes",
            Self::Workers => "workers",
            Self::Frames => "frames",
            Self::Blobs => "blobs",
            Self::Elements => "elements",
            Self::Descriptors => "descriptors",
            Self::Threads => "threads",
            Self::Processes => "processes",
            Self::Assemblies => "assemblies",
            Self::Classes => "classes",
            Self::NativeMemory => "native memory",
        }
    }
}

/// One process of the application, or a page, or one of its workers or frames.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Coverage {
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pid: Option<u32>,
    pub measured: Vec<Metric>,
    pub not_measured: Vec<Omission>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Omission {
    pub metrics: Vec<Metric>,
    pub reason: String,
}

/// An entry of the scenario's `ignore`, or a built-in rule that applied.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Ignored {
    /// The holder that the scenario names, or the rule's name.
    pub holder: String,
    pub reason: String,
    pub is_built_in: bool,
    /// What would have been a leak. A built-in rule lists only what grew most.
    pub growth: Vec<Growth>,
}
