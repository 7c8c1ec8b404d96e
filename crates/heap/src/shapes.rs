//! The shapes of paths, folded so that one leak is one shape.
//!
//! A shape is a root and a list of steps, and shapes form a tree by their common beginnings. A step
//! that closes a loop, as `.Next` does in a list, leads back to a shorter shape.

use std::ops::AddAssign;

use firsthand_record::Failure;
use firsthand_record::heap::RootKind;
use rustc_hash::FxHashMap;

use crate::describe::MAX_ALTERNATIVES;
use crate::interner::Interner;
use crate::path::{Path, Run, Step};
use crate::{Access, Edge, Field, Graph, Nature, NodeId, Origin, OriginId, Reference, Role, Root, Slot, TypeId};

/// A heap with thousands of types can have millions of different steps, most of them taken once.
const MAX_REMEMBERED_STEPS: usize = 1 << 15;

pub(crate) type ShapeId = u32;
type FieldId = u32;

/// The instances of one type that paths of one shape lead to.
#[derive(Clone, Copy)]
pub(crate) struct Ending {
    pub(crate) shape: ShapeId,
    pub(crate) type_id: TypeId,
    pub(crate) group: u32,
    pub(crate) count: Count,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Count {
    pub(crate) instances: u64,
    pub(crate) bytes: u64,
    /// The first of them in memory.
    pub(crate) example: NodeId,
}

impl Count {
    pub(crate) const NONE: Self = Self { instances: 0, bytes: 0, example: NodeId::MAX };

    pub(crate) fn one(example: NodeId, bytes: u64) -> Self {
        Self { instances: 1, bytes, example }
    }
}

impl AddAssign for Count {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.instances += other.instances;
        self.bytes += other.bytes;
        self.example = self.example.min(other.example);
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Shape {
    Root(u32),
    /// `field` is `None` where the holder hides it.
    Step {
        before: ShapeId,
        holder: TypeId,
        field: Option<FieldId>,
    },
}

/// What the paths of one shape do not have in common.
#[derive(Default)]
struct Variations {
    /// The fields of the last step.
    fields: Vec<FieldId>,
    /// The fields of the loops that start after it.
    run: Vec<FieldId>,
    run_changes_type: bool,
    /// How many objects have this shape.
    objects: u64,
    /// Its paths pass a soft reference.
    is_soft: bool,
}

pub(crate) struct Shapes<'a> {
    pub(crate) graph: &'a dyn Graph,
    /// By type, whether its instances are those that the paths lead to. Empty if the paths lead to any.
    is_wanted: &'a [bool],
    counts: FxHashMap<(ShapeId, TypeId, u32), Count>,
    /// The references that the paths took, each with the shape that it led to, if they are kept.
    pub(crate) taken: Option<Vec<(ShapeId, Reference)>>,
    /// For each type, one that stands for all that a reader could not tell from it.
    namesake: Vec<TypeId>,
    pub(crate) origins: Interner<(RootKind, Origin)>,
    pub(crate) fields: Interner<Field>,
    /// For each field, a number for the type that declares it.
    declarers: Vec<Option<u32>>,
    declarer_names: Interner<String>,
    pub(crate) shapes: Interner<Shape>,
    variations: Vec<Variations>,
    root_shapes: FxHashMap<OriginId, ShapeId>,
    field_ids: FxHashMap<(TypeId, Slot), FieldId>,
    /// By shape, holder, slot, and whether the step stays inside a collection.
    steps: FxHashMap<(ShapeId, TypeId, Slot, bool), ShapeId>,
}

impl<'a> Shapes<'a> {
    /// For the paths to the instances of the types that `is_wanted` marks. It keeps the references that they take.
    pub(crate) fn of_types(graph: &'a dyn Graph, is_wanted: &'a [bool]) -> Self {
        Self { is_wanted, taken: Some(Vec::new()), ..Self::new(graph) }
    }

    pub(crate) fn new(graph: &'a dyn Graph) -> Self {
        let mut first_named = FxHashMap::default();
        let namesake = graph.types().iter().zip(0..).map(|(ty, id)| match (ty.nature, ty.role) {
            // Their places in the source tell these apart.
            (Nature::Function, _) | (_, Role::Globals) => id,
            _ => *first_named.entry(ty).or_insert(id),
        });
        Self {
            graph,
            is_wanted: &[],
            counts: FxHashMap::default(),
            taken: None,
            namesake: namesake.collect(),
            origins: Interner::default(),
            fields: Interner::default(),
            declarers: Vec::new(),
            declarer_names: Interner::default(),
            shapes: Interner::default(),
            variations: Vec::new(),
            root_shapes: FxHashMap::default(),
            field_ids: FxHashMap::default(),
            steps: FxHashMap::default(),
        }
    }

    pub(crate) fn root(&mut self, root: Root) -> Result<ShapeId, Failure> {
        let shape = match self.root_shapes.get(&root.origin) {
            Some(&shape) => shape,
            None => {
                let named = self.origins.intern((self.graph.root_kind(root.origin), self.graph.origin(root.origin)?));
                let shape = self.intern(Shape::Root(named));
                self.root_shapes.insert(root.origin, shape);
                shape
            }
        };
        self.note_taken(shape, Reference::Root(root));
        Ok(shape)
    }

    /// The shape of a path of `shape` that goes on along `edge`.
    pub(crate) fn step(&mut self, shape: ShapeId, edge: Edge) -> Result<ShapeId, Failure> {
        let next = self.shape_after(shape, edge)?;
        self.note_taken(next, Reference::Field(edge.from, edge.slot));
        Ok(next)
    }

    #[inline]
    fn note_taken(&mut self, shape: ShapeId, reference: Reference) {
        if let Some(taken) = self.taken.as_mut().filter(|taken| taken.last() != Some(&(shape, reference))) {
            taken.push((shape, reference));
        }
    }

    fn shape_after(&mut self, shape: ShapeId, edge: Edge) -> Result<ShapeId, Failure> {
        let holder = self.graph.type_of(edge.from);
        let is_internal = self.role(holder).hides_way_to(self.role(self.graph.type_of(edge.to)));
        let key = (shape, holder, edge.slot, is_internal);
        if let Some(&next) = self.steps.get(&key) {
            return Ok(next);
        }

        let field = self.field(holder, edge.slot)?;
        let (holder, declarer) = (self.namesake[holder as usize], self.declarers[field as usize]);
        let is_related = |_, fields: &[FieldId]| {
            declarer.is_some() && fields.iter().any(|&earlier| self.declarers[earlier as usize] == declarer)
        };
        let before = self.loop_start(shape, holder, Some(field), is_related);
        self.note_run(before, shape, holder);
        let next = self.intern(Shape::Step { before, holder, field: (!is_internal).then_some(field) });
        add_field(&mut self.variations[next as usize].fields, field);
        self.variations[next as usize].is_soft = self.variations[before as usize].is_soft || self.is_soft(field);
        if self.steps.len() == MAX_REMEMBERED_STEPS {
            self.steps.clear();
        }
        self.steps.insert(key, next);
        Ok(next)
    }

    /// Counts an object that a path goes on from.
    pub(crate) fn count_holder(&mut self, shape: ShapeId) {
        self.variations[shape as usize].objects += 1;
    }

    /// Counts instances whose path has `shape`. One that is held through another belongs to the same leak.
    /// Returns the shape and the type that they were counted under.
    pub(crate) fn count_instances(
        &mut self,
        shape: ShapeId,
        type_id: TypeId,
        group: u32,
        count: Count,
    ) -> (ShapeId, TypeId) {
        let type_id = self.namesake[type_id as usize];
        let start =
            self.loop_start(shape, type_id, None, |earlier, _| self.is_wanted.get(earlier as usize) == Some(&true));
        self.note_run(start, shape, type_id);
        *self.counts.entry((start, type_id, group)).or_insert(Count::NONE) += count;
        (start, type_id)
    }

    pub(crate) fn is_durable(&self, shape: ShapeId) -> bool {
        self.origin_of(shape).0.is_durable() && !self.variations[shape as usize].is_soft
    }

    /// In an order that depends only on the heap.
    pub(crate) fn endings(&self) -> Vec<Ending> {
        let ending = |(&(shape, type_id, group), &count)| Ending { shape, type_id, group, count };
        let mut endings: Vec<_> = self.counts.iter().map(ending).collect();
        endings.sort_unstable_by_key(|ending| {
            (ending.shape, ending.group, &self.graph.types()[ending.type_id as usize].name, ending.count.example)
        });
        endings
    }

    /// Where the loop begins that brings `shape` back to a holder like an earlier one, or else `shape`.
    ///
    /// `field` is the one by which the path leaves the holder, if it goes on. `is_related` says
    /// whether an earlier holder of another type, left by one of those fields, is like this one.
    fn loop_start(
        &self,
        shape: ShapeId,
        holder: TypeId,
        field: Option<FieldId>,
        is_related: impl Fn(TypeId, &[FieldId]) -> bool,
    ) -> ShapeId {
        // What the loop passes, from just after the earlier holder.
        let (mut passes_own_type, mut passes_callback, mut passes_closure) = (false, false, false);
        let mut start = shape;
        for (earlier, before, earlier_holder) in self.steps_back(shape) {
            // A loop that hid a soft reference would make what lies beyond it look durable.
            let is_soft_step = self.variations[earlier as usize].is_soft && !self.variations[before as usize].is_soft;
            if is_soft_step && !field.is_some_and(|field| self.is_soft(field)) {
                break;
            }
            let earlier_fields = &self.variations[earlier as usize].fields;
            let same_type = earlier_holder == holder;
            let same_step = same_type && field.is_some_and(|field| earlier_fields.contains(&field));
            let closes_loop = match self.role(holder) {
                // An event or timer in a loop is likely the leak, so it folds only when it repeats.
                Role::Plain | Role::Timer if passes_callback => same_step,
                Role::Plain | Role::Timer => {
                    same_type || (!passes_own_type && is_related(earlier_holder, earlier_fields))
                }
                // Containers recur in unrelated places, so they fold only when nothing else is between.
                Role::Collection if earlier == shape => same_type,
                Role::Collection | Role::Array | Role::Delegate => same_step && !passes_own_type && !passes_closure,
                Role::Untyped => same_step && !passes_own_type && !passes_callback,
                Role::Globals => same_step,
            };
            if closes_loop {
                start = before;
            }
            passes_own_type |= matches!(self.role(earlier_holder), Role::Plain | Role::Timer | Role::Globals);
            passes_closure |= self.graph.types()[earlier_holder as usize].nature == crate::Nature::Function;
            passes_callback |= matches!(self.role(earlier_holder), Role::Delegate | Role::Timer);
        }
        start
    }

    /// Records that a loop leads from `start` through the rest of `shape` to an object of type `end`.
    fn note_run(&mut self, start: ShapeId, mut shape: ShapeId, end: TypeId) {
        while let Shape::Step { before, holder, .. } = self.shapes[shape]
            && shape != start
        {
            // A shape is newer than every one that it goes on from.
            let (older, newer) = self.variations.split_at_mut(shape as usize);
            let (kept, cut) = (&mut older[start as usize], &newer[0]);
            cut.fields.iter().chain(&cut.run).for_each(|&field| add_field(&mut kept.run, field));
            kept.run_changes_type |= before == start && holder != end;
            shape = before;
        }
    }

    pub(crate) fn path(&self, ending: &Ending) -> Path<'_> {
        let types = self.graph.types();
        let fields = |ids: &[FieldId]| ids.iter().map(|&id| &self.fields[id]).collect();
        let run_after = |shape: ShapeId| {
            let variations = &self.variations[shape as usize];
            Run { fields: fields(&variations.run), changes_type: variations.run_changes_type }
        };
        let step = |(shape, before, holder): (ShapeId, ShapeId, TypeId)| Step {
            shape,
            type_id: holder,
            holder: &types[holder as usize],
            maker: self.graph.maker(holder),
            holders: self.variations[before as usize].objects,
            fields: fields(&self.variations[shape as usize].fields),
            run: run_after(shape),
        };
        let mut steps: Vec<_> = self.steps_back(ending.shape).map(step).collect();
        steps.reverse();
        let (kind, origin) = self.origin_of(ending.shape);
        let kind = if self.variations[ending.shape as usize].is_soft { RootKind::SoftReference } else { kind.clone() };
        let (graph, origin, root_shape) = (self.graph, origin.clone(), self.root_of(ending.shape));
        let first_run = run_after(root_shape);
        Path { graph, kind, origin, root_shape, variable: None, first_run, steps, count: ending.count }
            .starting_at_global()
    }

    /// The steps of a shape from last to first: each as a shape, the shape before it, and its holder.
    pub(crate) fn steps_back(&self, mut shape: ShapeId) -> impl Iterator<Item = (ShapeId, ShapeId, TypeId)> {
        std::iter::from_fn(move || match self.shapes[shape] {
            Shape::Root(_) => None,
            Shape::Step { before, holder, .. } => Some((std::mem::replace(&mut shape, before), before, holder)),
        })
    }

    fn root_of(&self, shape: ShapeId) -> ShapeId {
        self.steps_back(shape).last().map_or(shape, |(_, before, _)| before)
    }

    fn origin_of(&self, shape: ShapeId) -> &(RootKind, Origin) {
        match self.shapes[self.root_of(shape)] {
            Shape::Root(origin) => &self.origins[origin],
            Shape::Step { .. } => unreachable!("every shape begins at a root"),
        }
    }

    fn field(&mut self, holder: TypeId, slot: Slot) -> Result<FieldId, Failure> {
        if let Some(&id) = self.field_ids.get(&(holder, slot)) {
            return Ok(id);
        }
        let id = self.fields.intern(self.graph.field(holder, slot)?);
        if id as usize == self.declarers.len() {
            self.declarers.push(self.fields[id].declared_in.clone().map(|name| self.declarer_names.intern(name)));
        }
        self.field_ids.insert((holder, slot), id);
        Ok(id)
    }

    fn is_soft(&self, field: FieldId) -> bool {
        self.fields[field].access == Access::Soft
    }

    fn role(&self, type_id: TypeId) -> Role {
        self.graph.types()[type_id as usize].role
    }

    fn intern(&mut self, shape: Shape) -> ShapeId {
        let id = self.shapes.intern(shape);
        if id as usize == self.variations.len() {
            self.variations.push(Variations::default());
        }
        id
    }
}

/// It keeps more than can be shown only so that the display can say that there are more.
fn add_field(fields: &mut Vec<FieldId>, field: FieldId) {
    if fields.len() < 4 * MAX_ALTERNATIVES && !fields.contains(&field) {
        fields.push(field);
    }
}
