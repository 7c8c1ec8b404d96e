//! One shape, with the names of its types and fields. All that a record says about a path is derived from this.

use firsthand_record::heap::RootKind;

use crate::shapes::{Count, ShapeId};
use crate::{Access, Field, Graph, Maker, Nature, Origin, Role, Type, TypeId};

/// After this many of a library's objects in a row, what came before them no longer explains what follows.
pub(crate) const FRAMEWORK_RUN: usize = 3;

/// A *position* on a path is the index of a step and means its holder. One past the last step means the instance.
pub(crate) struct Path<'a> {
    pub(crate) graph: &'a dyn Graph,
    pub(crate) kind: RootKind,
    pub(crate) origin: Origin,
    /// The shape of the object at position 0.
    pub(crate) root_shape: ShapeId,
    /// The holder and field of the global variable that the path starts at, if that is no root of the graph.
    pub(crate) variable: Option<(TypeId, &'a Field)>,
    /// The loops that start at the root's object.
    pub(crate) first_run: Run<'a>,
    pub(crate) steps: Vec<Step<'a>>,
    /// The instances.
    pub(crate) count: Count,
}

pub(crate) struct Step<'a> {
    /// The shape that it leads to.
    pub(crate) shape: ShapeId,
    pub(crate) type_id: TypeId,
    pub(crate) holder: &'a Type,
    pub(crate) maker: Maker,
    /// How many objects there are at this position, on the paths to any instance.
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

impl<'a> Step<'a> {
    pub(crate) fn display_name(&self) -> &'a str {
        self.fields[0].stands_for.as_deref().unwrap_or(self.holder.display_name())
    }

    /// Whether its holder is an object of a library, other than a collection, a callback or a timer.
    pub(crate) fn is_framework(&self) -> bool {
        self.holder.role == Role::Plain && !self.maker.is_own()
    }

    fn is_variable(&self) -> bool {
        let field = self.fields[0];
        self.holder.role == Role::Globals && field.access == Access::Implicit && field.declared_in.is_some()
    }

    fn is_named_field(&self) -> bool {
        self.fields[0].stands_for.is_some()
            || (self.fields[0].access == Access::Member && !self.holder.role.is_container())
    }

    /// Whether the application's code can name its field. An object literal may be anyone's, and counts.
    fn is_own_field(&self) -> bool {
        let is_own = match self.holder.role {
            Role::Untyped => true,
            Role::Plain => self.maker.is_own(),
            _ => self.holder.nature == Nature::EventTable,
        };
        self.is_variable() || self.fields[0].stands_for.is_some() || (is_own && self.fields[0].access == Access::Member)
    }
}

impl<'a> Path<'a> {
    /// Drops the way to the last global variable that the path passes: it says only how the runtime
    /// keeps code loaded. It stays if it leads to many copies of the variable, as leaked code has.
    pub(crate) fn starting_at_global(mut self) -> Self {
        let is_single = |index: usize| self.objects_at(index + 1) == 1;
        let is_soft = |step: &Step<'_>| step.fields[0].access == Access::Soft;
        let is_lasting = |index: usize| match self.kind {
            RootKind::SoftReference => !self.steps[..index].iter().any(is_soft),
            ref kind => kind.is_durable(),
        };
        let last = self.steps.iter().rposition(Step::is_variable);
        let last =
            last.filter(|&index| is_lasting(index) && (is_single(index) || !self.steps[index].run.fields.is_empty()));
        let Some(step) = last.and_then(|index| self.steps.drain(..=index).next_back()) else { return self };
        let Field { name, declared_in, .. } = step.fields[0].clone();
        let member = name.rsplit([' ', '.']).next().unwrap_or_default().to_owned();
        Self {
            kind: if self.kind.is_durable() { RootKind::StaticField } else { self.kind },
            origin: Origin { label: name, holder: declared_in.unwrap_or_default(), member },
            root_shape: step.shape,
            variable: Some((step.type_id, step.fields[0])),
            first_run: step.run,
            ..self
        }
    }

    pub(crate) fn instance_type(&self) -> TypeId {
        self.graph.type_of(self.count.example)
    }

    pub(crate) fn instance(&self) -> &'a Type {
        &self.graph.types()[self.instance_type() as usize]
    }

    pub(crate) fn objects_at(&self, position: usize) -> u64 {
        self.steps.get(position).map_or(self.count.instances, |step| step.holders)
    }

    /// Whether the path starts at a variable that the application declares.
    pub(crate) fn has_own_root(&self) -> bool {
        match self.variable {
            Some((holder, variable)) => self.graph.is_own_variable(holder, variable),
            None => !self.origin.member.is_empty() && !self.graph.is_dependency(&self.origin.holder),
        }
    }

    /// How many of a library's objects lie between a position and the application's last object before it.
    pub(crate) fn framework_before(&self, position: usize) -> usize {
        let steps = self.steps[..position].iter().rev();
        steps.take_while(|step| !step.maker.is_own()).filter(|step| step.is_framework()).count()
    }

    /// The last field on the path that is not inside a collection, whoever declares it.
    pub(crate) fn nearest_field(&self) -> String {
        let last = self.steps.iter().rposition(Step::is_named_field);
        last.map_or_else(|| self.origin.label.clone(), |index| self.field_name(index))
    }

    /// The field that holds what is at a position: the nearest that the application could change, or else a library's.
    pub(crate) fn holding_field(&self, position: usize) -> String {
        self.holding_step(position).map_or_else(|| self.origin.label.clone(), |index| self.field_name(index))
    }

    /// The step that has that field. None if it is the root.
    pub(crate) fn holding_step(&self, position: usize) -> Option<usize> {
        let before = &self.steps[..position];
        let is_near = |start: usize| before[start..].iter().filter(|step| step.is_framework()).count() < FRAMEWORK_RUN;
        if let Some(index) = before.iter().rposition(Step::is_own_field).filter(|&index| is_near(index + 1)) {
            return Some(index);
        }
        // A library's static says nothing of what is several objects away from it.
        let objects = before.iter().filter(|step| step.holder.role == Role::Plain).count();
        let root_explains =
            if self.has_own_root() { is_near(0) } else { !self.origin.member.is_empty() && objects <= 1 };
        let library_field =
            before.iter().rposition(|step| step.holder.role == Role::Plain && step.maker < Maker::Runtime);
        library_field.filter(|_| !root_explains && self.kind != RootKind::Stack)
    }

    /// The emitter whose table of events is at a position. One that only a handle holds, as `process`, goes by its type.
    pub(crate) fn emitter(&self, table: usize) -> String {
        match table.checked_sub(1) {
            Some(0) if self.origin.member.is_empty() => self.steps[0].holder.name.clone(),
            emitter => self.holding_field(emitter.unwrap_or(0)),
        }
    }

    fn field_name(&self, index: usize) -> String {
        let Step { holder, fields, .. } = &self.steps[index];
        match fields[0] {
            Field { stands_for: Some(variable), .. } => variable.clone(),
            Field { name, access: Access::Member, .. } if holder.nature == Nature::EventTable => {
                format!("event {name} of {}", self.emitter(index))
            }
            Field { name, access: Access::Member, .. } if holder.label.is_some() => {
                format!("{} in {}", name.trim_start_matches("StateMachine."), holder.display_name())
            }
            Field { name, access: Access::Member, .. } => format!("{}.{name}", holder.name),
            Field { name, .. } if self.steps[index].is_variable() => name.clone(),
            _ => holder.name.clone(),
        }
    }
}
