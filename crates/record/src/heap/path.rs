//! The shape of a path from a root to the instances that it holds.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};

/// One way in which instances are held.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Retention {
    pub kind: RootKind,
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
}

impl Retention {
    /// The field or variable that the cut is in, or else the last on the path.
    pub fn holding_field(&self) -> String {
        let hops = self.cut.and_then(|cut| self.path.get(..=cut.hop)).unwrap_or(&self.path);
        let Some((last, before)) = hops.split_last() else { return self.holder.clone() };
        let holder = before.iter().rev().find_map(|hop| hop.leads_to.as_deref()).unwrap_or_default();
        format!("{holder}{}", last.reference.split(['[', '|']).next().unwrap_or_default())
    }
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

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Remedy {
    Unsubscribe,
    StopTimer,
    Remove,
    Clear,
    FreeHandle,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum RootKind {
    StaticField,
    StaticEvent,
    Timer,
    ThreadLocal,
    GcHandle,
    Stack,
    Finalizer,
    /// A sort of root that firsthand does not know.
    Unsupported(String),
}

impl RootKind {
    const KNOWN: [Self; 7] = [
        Self::StaticField,
        Self::StaticEvent,
        Self::Timer,
        Self::ThreadLocal,
        Self::GcHandle,
        Self::Stack,
        Self::Finalizer,
    ];
    const UNSUPPORTED: &str = "unsupported-root:";

    /// An unknown root is durable, so that it can never make a leak look clean.
    pub fn is_durable(&self) -> bool {
        !matches!(self, Self::Stack | Self::Finalizer)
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
            "description": "All but `stack` and `finalizer` are durable.",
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
