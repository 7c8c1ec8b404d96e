//! Editing a host's JSON settings, with their layout, comments and line ends kept.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstObject, CstRootNode};

use crate::hosts::Host;

pub(super) const BOM: &str = "\u{feff}";

pub(in crate::commands) struct Settings<'a> {
    old: &'a str,
    root: CstRootNode,
    pub(super) top: CstObject,
}

impl<'a> Settings<'a> {
    pub(super) fn parse(old: &'a str, host: Host) -> Result<Self, String> {
        let text = old.strip_prefix(BOM).unwrap_or(old);
        // Only Gemini reads comments. Any other host would ignore the whole file, our entries too.
        if host != Host::Gemini && !text.trim().is_empty() {
            serde_json::from_str::<serde::de::IgnoredAny>(text)
                .map_err(|error| format!("it is not valid JSON: {error}"))?;
        }
        let strict = ParseOptions {
            allow_loose_object_property_names: false,
            allow_trailing_commas: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            ..ParseOptions::default()
        };
        let root = CstRootNode::parse(text, &strict).map_err(|error| format!("it is not valid JSON: {error}"))?;
        Ok(Self { old, top: root.object_value_or_create().ok_or("it is not a JSON object")?, root })
    }

    /// The object under that key, which is added if there is none.
    pub(super) fn section(&self, name: &str) -> Result<CstObject, String> {
        let names = self.top.properties().into_iter().filter_map(|key| key.name()?.decoded_value().ok());
        if names.filter(|found| found == name).count() > 1 {
            return Err(format!("it has `{name}` twice"));
        }
        self.top.object_value_or_create(name).ok_or(format!("its `{name}` is not an object"))
    }

    /// The text, after a change to that section or none. None if nothing is left in it.
    pub(super) fn finish(self, section: &str, has_changed: bool) -> Option<String> {
        if !has_changed {
            return Some(self.old.to_owned());
        } else if self.top.object_value(section).is_some_and(|section| section.properties().is_empty()) {
            self.top.get(section).into_iter().for_each(|key| key.remove());
        }
        let new = self.root.to_string();
        let is_bare = ["{}", "{\"version\":1}"].contains(&new.split_whitespace().collect::<String>().as_str());
        (!is_bare).then(|| format!("{}{new}", if self.old.starts_with(BOM) { BOM } else { "" }))
    }
}

/// The value under those keys, if the settings can be read and it is true or false.
pub(in crate::commands) fn switch(text: &str, host: Host, keys: &str) -> Option<bool> {
    let (settings, mut keys) = (Settings::parse(text, host).ok()?, keys.split('.'));
    let last = keys.next_back()?;
    let section = keys.try_fold(settings.top.clone(), |section, key| section.object_value(key))?;
    Some(section.get(last)?.value()?.as_boolean_lit()?.value())
}

pub(super) fn text_of(object: &CstObject, key: &str) -> Option<String> {
    object.get(key)?.value()?.as_string_lit()?.decoded_value().ok()
}
