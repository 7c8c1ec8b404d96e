//! The shape of a path from a root to the instances that it holds.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};

/// One way in which instances are held.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Retention {
    /// One of the instances, for `heap show` and `heap holders`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// What a baseline knows the shape by. It is the same in every version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    pub kind: RootKind,
    /// The field, event or timer that holds the instances.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub held_by: Option<String>,
    /// The type above the instance.
    pub holder: String,
    /// The holder's field, or `[]` for an array's element.
    pub member: String,
    pub via: Via,
    pub instances: u64,
    pub path: Vec<Hop>,
    /// The reference that most likely should not be there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cut: Option<Cut>,
    /// The first hop that a reader would recognise. Those before it are a framework's own.
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub shown_from: usize,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub locations: Vec<HopLocation>,
}

impl Retention {
    /// The rule under which a report lists it.
    pub fn rule(&self) -> &'static str {
        match (self.cut, &self.kind) {
            (Some(cut), _) => cut.remedy.rule(),
            (None, RootKind::Timer) => Remedy::StopTimer.rule(),
            (None, RootKind::StaticEvent) => Remedy::Unsubscribe.rule(),
            (None, _) => Remedy::Clear.rule(),
        }
    }

    /// The holder's name. A record of version 0.1.0 has none, and gets the field that its cut is in.
    pub fn holder_name(&self) -> String {
        let hops = self.cut.and_then(|cut| self.path.get(..=cut.hop)).unwrap_or(&self.path);
        self.held_by.clone().unwrap_or_else(|| Hop::field_at_end_of(hops))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Location {
    pub file: String,
    /// From 1, or 0 where only the file is known.
    pub line: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.line == 0 { f.write_str(&self.file) } else { write!(f, "{}:{}", self.file, self.line) }
    }
}

/// Where the application's source has the variable, type or function that a hop names.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct HopLocation {
    /// An index into `path`.
    pub hop: usize,
    #[serde(flatten)]
    pub location: Location,
}

/// Whether an event handler or a timer's callback is on the path.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Via {
    Delegate,
    Reference,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Cut {
    /// An index into `path`.
    pub hop: usize,
    pub remedy: Remedy,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Remedy {
    Unsubscribe,
    StopTimer,
    Remove,
    Clear,
    FreeHandle,
    EndThread,
}

impl Remedy {
    /// The rule under which a report lists a leak that has this remedy.
    pub fn rule(self) -> &'static str {
        match self {
            Self::StopTimer => "RUNTIME-LEAK-TIMER",
            Self::Unsubscribe => "RUNTIME-LEAK-SUBSCRIPTION",
            _ => "RUNTIME-LEAK",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum RootKind {
    StaticField,
    StaticEvent,
    Timer,
    ThreadLocal,
    GcHandle,
    /// A local of a virtual thread that is waiting.
    ParkedThread,
    Stack,
    Finalizer,
    /// The path passes a reference that the collector clears when memory runs short.
    SoftReference,
    /// A sort of root that firsthand does not know.
    Unsupported(String),
}

impl RootKind {
    const KNOWN: [Self; 9] = [
        Self::StaticField,
        Self::StaticEvent,
        Self::Timer,
        Self::ThreadLocal,
        Self::GcHandle,
        Self::ParkedThread,
        Self::Stack,
        Self::Finalizer,
        Self::SoftReference,
    ];
    const UNSUPPORTED: &str = "unsupported-root:";

    /// An unknown root is durable, so that it can never make a leak look clean.
    pub fn is_durable(&self) -> bool {
        !matches!(self, Self::Stack | Self::Finalizer | Self::SoftReference)
    }
}

impl fmt::Display for RootKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::StaticField => "static-field",
            Self::StaticEvent => "static-event",
            Self::Timer => "timer",
            Self::ThreadLocal => "thread-local",
            Self::GcHandle => "gc-handle",
            Self::ParkedThread => "parked-thread",
            Self::SoftReference => "soft-reference",
            Self::Stack => "stack",
            Self::Finalizer => "finalizer",
            Self::Unsupported(sort) => return write!(f, "{}{sort}", Self::UNSUPPORTED),
        })
    }
}

impl From<RootKind> for String {
    fn from(kind: RootKind) -> Self {
        kind.to_string()
    }
}

impl TryFrom<String> for RootKind {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if let Some(sort) = text.strip_prefix(Self::UNSUPPORTED) {
            return Ok(Self::Unsupported(sort.to_owned()));
        }
        let known = Self::KNOWN.into_iter().find(|kind| kind.to_string() == text);
        known.ok_or_else(|| format!("unknown root kind {text:?}"))
    }
}

impl JsonSchema for RootKind {
    fn schema_name() -> Cow<'static, str> {
        "RootKind".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        schemars::json_schema!({
            "description": "All but `stack`, `finalizer` and `soft-reference` are durable.",
            "type": "string",
            "anyOf": [{ "enum": Self::KNOWN }, { "pattern": format!("^{}", Self::UNSUPPORTED) }],
        })
    }
}

/// One reference on a path, written `reference -> type`. A run that is folded is written `(.Next)*`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(into = "String", from = "String")]
pub struct Hop {
    pub reference: String,
    pub leads_to: Option<String>,
}

impl Hop {
    const ARROW: &str = " -> ";

    /// The last of these references, after the type that has it.
    pub fn field_at_end_of(hops: &[Self]) -> String {
        let Some((last, before)) = hops.split_last() else { return String::new() };
        let holder = before.iter().rev().find_map(|hop| hop.leads_to.as_deref()).unwrap_or_default();
        format!("{holder}{}", last.reference.split(['[', '|']).next().unwrap_or_default())
    }
}

impl From<Hop> for String {
    fn from(hop: Hop) -> Self {
        match hop.leads_to {
            Some(type_name) => hop.reference + Hop::ARROW + &type_name,
            None => hop.reference,
        }
    }
}

impl From<String> for Hop {
    fn from(text: String) -> Self {
        match text.rsplit_once(Self::ARROW) {
            Some((reference, type_name)) => Self { reference: reference.into(), leads_to: Some(type_name.into()) },
            None => Self { reference: text, leads_to: None },
        }
    }
}
