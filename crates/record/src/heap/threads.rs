//! The evidence of `heap threads`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Location, Share, Source};
use crate::Evidence;

/// What each thread is doing, and what it holds. It describes, and has no verdict.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Threads {
    pub scope: ThreadsScope,
    pub threads: Vec<ThreadGroup>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "verb", rename = "threads")]
pub struct ThreadsScope {
    #[serde(flatten)]
    pub source: Source,
    pub objects_on_heap: u64,
    pub threads_found: u64,
    pub stacks_found: u64,
    /// What nothing but threads holds. It includes what threads with different stacks share.
    pub bytes_held_by_threads: u64,
    /// The most stacks that are listed.
    pub top_budget: u64,
}

/// The threads that have one stack.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ThreadGroup {
    pub count: u64,
    /// The first few different ones.
    pub names: Vec<String>,
    #[serde(default, rename = "virtual", skip_serializing_if = "super::is_default")]
    pub is_virtual: bool,
    /// The object of one of the threads.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// What only these threads hold, in their locals and thread-locals.
    pub retained_bytes: u64,
    /// The types that take most of that.
    pub contents: Vec<Share>,
    /// Innermost first.
    pub frames: Vec<StackFrame>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct StackFrame {
    pub method: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    /// The largest of its locals that only these threads hold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub locals: Vec<Locals>,
}

/// The objects of one type that a frame has, in all the threads of a group.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Locals {
    /// The largest of them.
    pub id: String,
    #[serde(rename = "type")]
    pub type_name: String,
    pub count: u64,
    pub retained_bytes: u64,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ThreadsFindings {
    threads: Vec<ThreadGroup>,
}

impl Evidence for Threads {
    const SCHEMA: &'static str = "firsthand-threads/1";
    type Scope = ThreadsScope;
    type Findings = ThreadsFindings;

    fn is_observed(&self) -> bool {
        false
    }

    fn to_parts(&self) -> (ThreadsScope, ThreadsFindings) {
        (self.scope.clone(), ThreadsFindings { threads: self.threads.clone() })
    }

    fn from_parts(scope: ThreadsScope, ThreadsFindings { threads }: ThreadsFindings) -> Result<Self, &'static str> {
        Ok(Self { scope, threads })
    }
}
