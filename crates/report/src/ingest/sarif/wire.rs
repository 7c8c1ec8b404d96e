//! The parts of a SARIF log that are read, but for its results.
//!
//! `version` may come last, so one set of types takes both 2.1.0 and 1.0.0. Their keys do not clash.

use std::collections::HashMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::message::Message;
use super::results::Results;

pub(in crate::ingest) const VERSIONS: [&str; 2] = ["2.1.0", "1.0.0"];

#[derive(Deserialize)]
pub(in crate::ingest) struct Log {
    pub(super) version: Option<String>,
    pub(super) runs: Option<Vec<Run>>,
}

impl Log {
    pub(in crate::ingest) fn parse(text: &str) -> serde_json::Result<Self> {
        serde_json::from_str(text)
    }

    pub(in crate::ingest) fn is_supported(&self) -> bool {
        self.version.as_deref().is_some_and(|version| VERSIONS.contains(&version)) && self.runs.is_some()
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Run {
    pub(super) tool: Option<Tool>,
    pub(super) results: Option<Results>,
    pub(super) invocations: Option<Vec<Invocation>>,
    pub(super) artifacts: Option<Vec<Artifact>>,
    pub(super) original_uri_base_ids: Option<HashMap<Box<str>, ArtifactLocation>>,
    pub(super) logical_locations: Option<LogicalLocations>,
    pub(super) external_property_file_references: Option<HashMap<String, IgnoredAny>>,
    // 1.0.0
    pub(super) rules: Option<HashMap<String, Descriptor>>,
    pub(super) tool_notifications: Option<Vec<Notification>>,
    pub(super) configuration_notifications: Option<Vec<Notification>>,
}

#[derive(Deserialize)]
pub(super) struct Tool {
    pub(super) driver: Option<Component>,
    pub(super) extensions: Option<Vec<Component>>,
    // 1.0.0
    pub(super) name: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Component {
    pub(super) name: Option<String>,
    pub(super) guid: Option<String>,
    pub(super) rules: Option<Vec<Descriptor>>,
    pub(super) notifications: Option<Vec<Descriptor>>,
    pub(super) global_message_strings: Option<HashMap<String, Message>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Descriptor {
    pub(super) id: Option<String>,
    pub(super) guid: Option<String>,
    pub(super) short_description: Option<Message>,
    pub(super) full_description: Option<Message>,
    pub(super) help_uri: Option<String>,
    pub(super) default_configuration: Option<Configuration>,
    #[serde(alias = "messageFormats")]
    pub(super) message_strings: Option<HashMap<String, Message>>,
    // 1.0.0
    pub(super) default_level: Option<Level>,
}

/// A level or a kind. 1.0.0 has as levels what 2.1.0 has as kinds.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "camelCase", field_identifier)]
pub(super) enum Level {
    Error,
    Warning,
    Note,
    None,
    Default,
    Fail,
    Open,
    Review,
    Pass,
    NotApplicable,
    Informational,
    #[serde(other)]
    Unknown,
}

#[derive(Deserialize)]
pub(super) struct Configuration {
    pub(super) level: Option<Level>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Invocation {
    pub(super) execution_successful: Option<bool>,
    pub(super) process_start_failure_message: Option<String>,
    pub(super) exit_code_description: Option<String>,
    pub(super) tool_execution_notifications: Option<Vec<Notification>>,
    pub(super) tool_configuration_notifications: Option<Vec<Notification>>,
    pub(super) rule_configuration_overrides: Option<Vec<Override>>,
    pub(super) notification_configuration_overrides: Option<Vec<Override>>,
}

#[derive(Deserialize)]
pub(super) struct Override {
    pub(super) descriptor: Reference,
    pub(super) configuration: Configuration,
}

#[derive(Deserialize)]
pub(super) struct Notification {
    pub(super) descriptor: Option<Reference>,
    pub(super) level: Option<Level>,
    pub(super) message: Option<Message>,
}

/// To a rule, or to the component that has one.
#[derive(Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Reference {
    #[serde(alias = "name")]
    pub(super) id: Option<String>,
    pub(super) index: Option<i32>,
    pub(super) guid: Option<String>,
    pub(super) tool_component: Option<Box<Reference>>,
}

#[derive(Deserialize)]
pub(super) struct Artifact {
    pub(super) location: Option<ArtifactLocation>,
}

#[derive(Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ArtifactLocation {
    pub(super) uri: Option<Box<str>>,
    pub(super) uri_base_id: Option<Box<str>>,
    pub(super) index: Option<i32>,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub(super) enum LogicalLocations {
    Listed(Vec<LogicalLocation>),
    /// In 1.0.0, where a result has the whole name itself.
    Keyed(IgnoredAny),
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct LogicalLocation {
    pub(super) fully_qualified_name: Option<String>,
    pub(super) name: Option<String>,
    pub(super) index: Option<i32>,
}

/// An index of -1 means none.
pub(super) fn at<T>(items: Option<&[T]>, index: Option<i32>) -> Option<&T> {
    items?.get(usize::try_from(index?).ok()?)
}
