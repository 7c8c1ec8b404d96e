//! The evidence of `heap show`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Location, Retention, Source};
use crate::Evidence;

/// The inside of one object. It describes, and has no verdict.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Show {
    pub scope: ShowScope,
    pub object: ShownObject,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "verb", rename = "show")]
pub struct ShowScope {
    #[serde(flatten)]
    pub source: Source,
    pub objects_on_heap: u64,
    pub shows_values: bool,
    pub fields_found: u64,
    pub children_found: u64,
    /// The most children that are listed, and the most entries.
    pub top_budget: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ShownObject {
    #[serde(flatten)]
    pub item: Item,
    /// The size of the object alone.
    pub bytes: u64,
    /// Where the application's source has its type or function.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    /// Its shortest path. Garbage has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retention: Option<Retention>,
    pub fields: Vec<NamedItem>,
    /// The largest objects that it alone keeps alive. A collection's are its entries, and not its storage.
    pub children: Vec<Item>,
    /// How many entries it has, if it is an array or a collection.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub length: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub capacity: Option<u64>,
    /// The first few.
    pub entries: Vec<ShownEntry>,
}

/// An object or a plain value.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Item {
    /// Only an object has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// For a plain value: `null`, `boolean`, `character`, `number` or `text`.
    #[serde(rename = "type")]
    pub type_name: String,
    /// What would be freed with it. Garbage and plain values have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retained_bytes: Option<u64>,
    /// Only with `--show-values`. A string is in quotes, and is cut after 200 characters.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct NamedItem {
    /// Empty for the one value of an entry.
    pub name: String,
    #[serde(flatten)]
    pub item: Item,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ShownEntry {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub index: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<Item>,
    /// One, or the fields of a struct.
    pub values: Vec<NamedItem>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ShowFindings {
    object: ShownObject,
}

impl Evidence for Show {
    const SCHEMA: &'static str = "firsthand-show/1";
    type Scope = ShowScope;
    type Findings = ShowFindings;

    fn is_observed(&self) -> bool {
        false
    }

    fn to_parts(&self) -> (ShowScope, ShowFindings) {
        (self.scope.clone(), ShowFindings { object: self.object.clone() })
    }

    fn from_parts(scope: ShowScope, ShowFindings { object }: ShowFindings) -> Result<Self, &'static str> {
        Ok(Self { scope, object })
    }
}
