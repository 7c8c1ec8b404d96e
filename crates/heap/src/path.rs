//! One shape, with the names of its types and fields.

use std::hash::{DefaultHasher, Hash, Hasher};

use firsthand_record::heap::RootKind;

use crate::{Access, Field, Origin, Role, Type};

pub(crate) struct Path<'a> {
    pub(crate) kind: RootKind,
    pub(crate) origin: Origin,
    /// The loops that start at the root's object.
    pub(crate) first_run: Run<'a>,
    pub(crate) steps: Vec<Step<'a>>,
    pub(crate) instance: &'a Type,
    pub(crate) instances: u64,
}

pub(crate) struct Step<'a> {
    pub(crate) holder: &'a Type,
    /// How many objects there are at this place, on the paths to any instance.
    pub(crate) holders: u64,
    /// At least one, and more only inside a collection.
    pub(crate) fields: Vec<&'a Field>,
    /// The loops that start after this step.
    pub(crate) run: Run<'a>,
}

pub(crate) struct Run<'a> {
    pub(crate) fields: Vec<&'a Field>,
    /// It can end at another type than it starts at.
    pub(crate) changes_type: bool,
}

impl Path<'_> {
    /// Drops the way to the last global variable that the path passes: it says only how the runtime
    /// keeps code loaded. It stays if it leads to many copies of the variable, as leaked code has.
    pub(crate) fn starting_at_global(mut self) -> Self {
        let is_single = |index: usize| self.steps.get(index + 1).map_or(self.instances, |next| next.holders) == 1;
        let is_variable =
            |step: &Step<'_>| step.holder.role == Role::Globals && step.fields[0].access == Access::Implicit;
        let last = self.steps.iter().rposition(|step| is_variable(step) && step.fields[0].declared_in.is_some());
        let last = last
            .filter(|&index| self.kind.is_durable() && (is_single(index) || !self.steps[index].run.fields.is_empty()));
        let Some(Step { fields, run, .. }) = last.and_then(|index| self.steps.drain(..=index).next_back()) else {
            return self;
        };
        let Field { name, declared_in, .. } = fields[0].clone();
        let member = name.rsplit([' ', '.']).next().unwrap_or_default().to_owned();
        let origin = Origin { label: name, holder: declared_in.unwrap_or_default(), member };
        Self { kind: RootKind::StaticField, origin, first_run: run, ..self }
    }

    pub(crate) fn holding_field(&self) -> String {
        let is_own = |step: &&Step<'_>| !step.holder.role.is_container() && step.fields[0].access == Access::Member;
        let own = self.steps.iter().rfind(is_own);
        own.map_or_else(|| self.origin.label.clone(), |step| format!("{}.{}", step.holder.name, step.fields[0].name))
    }

    pub(crate) fn identity(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (&self.kind, &self.origin.label).hash(&mut hasher);
        for (index, step) in self.steps.iter().enumerate() {
            let next = self.steps.get(index + 1).map_or(self.instance, |next| next.holder);
            let field = if step.holder.role.hides_way_to(next.role) { "" } else { &step.fields[0].name };
            (&step.holder.name, field).hash(&mut hasher);
        }
        hasher.finish()
    }
}
