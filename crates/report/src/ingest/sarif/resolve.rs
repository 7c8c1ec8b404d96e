//! What a result's references mean, by the standard's procedures.

use std::collections::HashMap;

use super::results::RuleUse;
use super::wire::{
    ArtifactLocation, Component, Descriptor, Invocation, Level, LogicalLocation, LogicalLocations, Notification,
    Override, Reference, Run, at,
};
use crate::paths;

/// A longer chain of `uriBaseId` is a loop.
const MAX_BASES: usize = 32;

/// The standard describes rules and notifications alike, in lists of their own.
#[derive(Clone, Copy)]
pub(super) enum Described {
    Rules,
    Notifications,
}

impl Described {
    fn by(self, component: &Component) -> Option<&[Descriptor]> {
        match self {
            Self::Rules => component.rules.as_deref(),
            Self::Notifications => component.notifications.as_deref(),
        }
    }

    fn overrides_in(self, invocation: &Invocation) -> Option<&[Override]> {
        match self {
            Self::Rules => invocation.rule_configuration_overrides.as_deref(),
            Self::Notifications => invocation.notification_configuration_overrides.as_deref(),
        }
    }
}

/// A run's descriptors of one kind, with the driver's first.
pub(super) struct Descriptors<'a> {
    run: &'a Run,
    kind: Described,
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

impl<'a> Descriptors<'a> {
    pub(super) fn of(run: &'a Run, kind: Described) -> Self {
        let tool = run.tool.iter();
        let components: Vec<_> =
            tool.flat_map(|tool| tool.driver.iter().chain(tool.extensions.iter().flatten())).collect();
        let mut named = HashMap::new();
        for (place, component) in components.iter().enumerate() {
            for rule in kind.by(component).unwrap_or_default().iter().rev() {
                named.extend(rule.id.iter().chain(&rule.guid).map(|name| ((place, &**name), rule)));
            }
        }
        let mut rules = Self { run, kind, components, named, overridden_levels: HashMap::new() };
        for (number, invocation) in (0..).zip(run.invocations.iter().flatten()) {
            for change in kind.overrides_in(invocation).unwrap_or_default() {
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
        let indexed = at(self.components.get(home).and_then(|home| self.kind.by(home)), reference.index.or(index))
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

    /// What a notification of that invocation says, if its level is `error`: its own, or else the one that it inherits.
    pub(super) fn error_in(&self, invocation: i32, notification: &'a Notification) -> Option<String> {
        let reference = notification.descriptor.as_ref();
        let resolved = reference.map(|reference| self.find(None, None, reference));
        let descriptor = resolved.and_then(|resolved| resolved.descriptor);
        let id = descriptor.and_then(|found| found.id.as_deref()).or_else(|| reference?.id.as_deref());
        let overridden = || self.overridden_levels.get(&(invocation, id?)).copied();
        let default = || descriptor?.default_configuration.as_ref()?.level;
        let text = notification.message.as_ref().map(|message| message.text(|id| resolved?.template(id)));
        (notification.level.or_else(overridden).or_else(default)? == Level::Error)
            .then(|| text.filter(|text| !text.is_empty()).map_or("it reports an error".into(), String::from))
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
