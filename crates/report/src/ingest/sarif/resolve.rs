//! What a result's references mean, by the standard's procedures.

use std::collections::HashMap;

use super::results::RuleUse;
use super::wire::{
    ArtifactLocation, Component, Descriptor, Level, LogicalLocation, LogicalLocations, Reference, Run, at,
};
use crate::paths;

/// A longer chain of `uriBaseId` is a loop.
const MAX_BASES: usize = 32;

/// A run's rules, with the driver's first.
pub(super) struct Rules<'a> {
    run: &'a Run,
    components: Vec<&'a Component>,
    /// By id and by GUID, with the component that has each.
    named: HashMap<(usize, &'a str), &'a Descriptor>,
    /// By invocation and rule.
    overridden_levels: HashMap<(i32, &'a str), Level>,
}

#[derive(Clone, Copy)]
pub(super) struct Resolved<'a> {
    pub(super) descriptor: Option<&'a Descriptor>,
    component: Option<&'a Component>,
}

impl<'a> Resolved<'a> {
    pub(super) fn template(self, id: &str) -> Option<&'a str> {
        let own = self.descriptor.and_then(|rule| rule.message_strings.as_ref()?.get(id));
        own.or_else(|| self.component?.global_message_strings.as_ref()?.get(id))?.template()
    }
}

impl<'a> Rules<'a> {
    pub(super) fn of(run: &'a Run) -> Self {
        let tool = run.tool.iter();
        let components: Vec<_> =
            tool.flat_map(|tool| tool.driver.iter().chain(tool.extensions.iter().flatten())).collect();
        let mut named = HashMap::new();
        for (place, component) in components.iter().enumerate() {
            for rule in component.rules.iter().flatten().rev() {
                named.extend(rule.id.iter().chain(&rule.guid).map(|name| ((place, &**name), rule)));
            }
        }
        let mut rules = Self { run, components, named, overridden_levels: HashMap::new() };
        for (number, invocation) in (0..).zip(run.invocations.iter().flatten()) {
            for change in invocation.rule_configuration_overrides.iter().flatten() {
                let id = rules.find(None, None, &change.descriptor).descriptor.and_then(|rule| rule.id.as_deref());
                let level = change.configuration.level;
                let key = id.or(change.descriptor.id.as_deref()).map(|id| (number, id));
                rules.overridden_levels.extend(key.zip(level));
            }
        }
        rules
    }

    pub(super) fn resolve(&self, used: &RuleUse) -> Resolved<'a> {
        let keyed = || self.run.rules.as_ref()?.get(used.key.as_deref().or(used.id.as_deref())?);
        let found =
            || self.find(used.id.as_deref(), used.index, used.reference.as_deref().unwrap_or(&Reference::default()));
        keyed().map_or_else(found, |rule| Resolved { descriptor: Some(rule), component: None })
    }

    /// A result may give the id and the index beside its reference, or in it.
    fn find(&self, id: Option<&str>, index: Option<i32>, reference: &Reference) -> Resolved<'a> {
        let home = reference.tool_component.as_deref().and_then(|wanted| self.place_of(wanted)).unwrap_or(0);
        let id = id.or(reference.id.as_deref());
        let parent = id.and_then(|id| Some(id.rsplit_once('/')?.0));
        // Tools do write an index that disagrees with the id, and then the id is right.
        let indexed = at(self.components.get(home).and_then(|home| home.rules.as_deref()), reference.index.or(index))
            .filter(|rule| id.is_none() || [id, parent].contains(&rule.id.as_deref()));
        let named = |place| {
            let mut names = [reference.guid.as_deref(), id, parent].into_iter().flatten();
            names.find_map(|name| self.named.get(&(place, name))).map(|&rule| (place, rule))
        };
        let found = indexed.map(|rule| (home, rule)).or_else(|| named(home));
        let found = found.or_else(|| (0..self.components.len()).find_map(named));
        let place = found.map_or(home, |(place, _)| place);
        Resolved { descriptor: found.map(|(_, rule)| rule), component: self.components.get(place).copied() }
    }

    fn place_of(&self, wanted: &Reference) -> Option<usize> {
        let is_it = |component: &&Component| match &wanted.guid {
            Some(_) => component.guid == wanted.guid,
            None => component.name == wanted.id,
        };
        let extension = wanted.index.and_then(|index| usize::try_from(index).ok()?.checked_add(1));
        extension.or_else(|| self.components.iter().position(is_it))
    }

    pub(super) fn level(&self, used: &'a RuleUse, id: &str, rule: Option<&'a Descriptor>) -> Level {
        let is_failure = matches!(used.kind, None | Some(Level::Fail | Level::Unknown));
        let only_invocation = self.run.invocations.as_ref().is_some_and(|all| all.len() == 1).then_some(0);
        let id = rule.and_then(|rule| rule.id.as_deref()).unwrap_or(id);
        let overridden = || self.overridden_levels.get(&(used.invocation.or(only_invocation)?, id)).copied();
        let default = || rule?.default_configuration.as_ref().map_or(rule?.default_level, |set| set.level);
        let stated = used.level.filter(|&level| level != Level::Default).or((!is_failure).then_some(Level::None));
        stated.or_else(overridden).or_else(default).unwrap_or(Level::Warning)
    }
}

/// Empty if it names no file. A base that the log does not define stands for the root.
pub(super) fn path(run: &Run, location: &ArtifactLocation) -> String {
    let listed = at(run.artifacts.as_deref(), location.index).and_then(|artifact| artifact.location.as_ref());
    let location = listed
        .filter(|listed| location.uri.is_none() || listed.uri == location.uri && location.uri_base_id.is_none())
        .unwrap_or(location);
    let Some(uri) = &location.uri else { return String::new() };
    let (mut path, mut base_id) = (paths::from_uri(uri).into_owned(), location.uri_base_id.as_ref());
    for _ in 0..MAX_BASES {
        let Some(id) = base_id.filter(|_| !paths::is_absolute(&path)) else { break };
        let base = run.original_uri_base_ids.as_ref().and_then(|bases| bases.get(id));
        // Some tools write the base itself where its id belongs.
        let folder = base.map_or(Some(id).filter(|id| paths::is_absolute(id)), |base| base.uri.as_ref());
        if let Some(folder) = folder.filter(|folder| !folder.is_empty()) {
            path = format!("{}/{path}", paths::from_uri(folder).trim_end_matches('/'));
        }
        base_id = base.and_then(|base| base.uri_base_id.as_ref());
    }
    path
}

pub(super) fn logical_name(run: &Run, location: &LogicalLocation) -> Option<String> {
    let listed = match &run.logical_locations {
        Some(LogicalLocations::Listed(all)) => at(Some(all), location.index),
        _ => None,
    };
    let both = || [Some(location), listed].into_iter().flatten();
    let qualified = both().find_map(|one| one.fully_qualified_name.as_ref());
    qualified.or_else(|| both().find_map(|one| one.name.as_ref())).cloned()
}
