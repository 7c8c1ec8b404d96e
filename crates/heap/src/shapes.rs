//! The shapes of the paths to a set of instances.
//!
//! A shape is a root and a list of steps. Shapes form a tree by their common beginnings, and each
//! object's shape is its parent's with one more step, so the cost is one lookup for each object on
//! a path. A step that closes a loop, as `.Next` does in a list, leads back to a shorter shape.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::hash::Hash;

use firsthand_record::Failure;
use firsthand_record::heap::RootKind;
use rustc_hash::FxHashMap;

use crate::describe::{Path, Step};
use crate::search::Search;
use crate::{BitSet, Edge, Field, Graph, NodeId, Origin, OriginId, Piece, Role, Scan, Slot, TypeId};

type ShapeId = u32;
type FieldId = u32;

/// The instances of one type that paths of one shape lead to.
pub(crate) struct Ending {
    shape: ShapeId,
    pub(crate) type_id: TypeId,
    pub(crate) is_durable: bool,
    pub(crate) instances: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Shape {
    Root(u32),
    /// `field` is `None` inside a collection, where the way taken says nothing about the leak.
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
    fields: BTreeSet<FieldId>,
    /// The fields of the loops that start after it.
    run: BTreeSet<FieldId>,
}

pub(crate) struct Shapes<'a, G> {
    graph: &'a G,
    /// For each type, one that stands for all of that name.
    namesake: Vec<TypeId>,
    origins: Interner<(RootKind, Origin)>,
    fields: Interner<Field>,
    shapes: Interner<Shape>,
    variations: Vec<Variations>,
    root_shapes: FxHashMap<OriginId, ShapeId>,
    field_ids: FxHashMap<(TypeId, Slot), FieldId>,
    /// By shape, holder, slot, and whether the step stays inside a collection.
    steps: FxHashMap<(ShapeId, TypeId, Slot, bool), ShapeId>,
}

impl<'a, G: Graph> Shapes<'a, G> {
    pub(crate) fn new(graph: &'a G) -> Self {
        let mut first_named = FxHashMap::default();
        Self {
            graph,
            namesake: graph
                .types()
                .iter()
                .zip(0..)
                .map(|(ty, id)| *first_named.entry(&ty.name).or_insert(id))
                .collect(),
            origins: Interner::default(),
            fields: Interner::default(),
            shapes: Interner::default(),
            variations: Vec::new(),
            root_shapes: FxHashMap::default(),
            field_ids: FxHashMap::default(),
            steps: FxHashMap::default(),
        }
    }

    /// Counts every reached instance under the shape of its path, in an order that depends only on the heap.
    pub(crate) fn trace(&mut self, search: &Search<'_, G>, instances: &BitSet) -> Result<Vec<Ending>, Failure> {
        let graph = self.graph;
        // The objects on a path that have no shape yet, and those of them that a path goes on from.
        let mut pending = BitSet::new(graph.node_count());
        let mut holders = pending.clone();
        for mut node in instances.common(search.reached()) {
            pending.insert(node);
            while let Some(parent) = search.parent(node).filter(|&parent| holders.insert(parent)) {
                pending.insert(parent);
                node = parent;
            }
        }

        let mut counts = FxHashMap::<(ShapeId, TypeId), u64>::default();
        let mut arrive = |node: NodeId, shape: ShapeId, unscanned: &mut Vec<(Piece, ShapeId)>| {
            if instances.contains(node) {
                *counts.entry((shape, graph.type_of(node))).or_default() += 1;
            }
            if holders.contains(node) {
                unscanned.push((Piece::first_of(node), shape));
            }
        };
        let mut unscanned = Vec::new();
        let mut found = Scan::default();
        for durable in [true, false] {
            for root in graph.roots() {
                let starts_a_path = pending.contains(root.node) && search.parent(root.node).is_none();
                if starts_a_path && graph.root_kind(root.origin).is_durable() == durable {
                    pending.remove(root.node);
                    arrive(root.node, self.root_shape(root.origin)?, &mut unscanned);
                }
            }
        }
        while let Some((piece, shape)) = unscanned.pop() {
            graph.scan(&[piece], &mut found)?;
            unscanned.extend(found.rest.drain(..).rev().map(|piece| (piece, shape)));
            for edge in found.edges.drain(..) {
                if pending.contains(edge.to) && search.parent(edge.to) == Some(edge.from) {
                    pending.remove(edge.to);
                    arrive(edge.to, self.step(shape, edge)?, &mut unscanned);
                }
            }
        }
        Ok(self.endings(counts))
    }

    fn endings(&mut self, counts: FxHashMap<(ShapeId, TypeId), u64>) -> Vec<Ending> {
        let mut counts: Vec<_> = counts.into_iter().collect();
        counts.sort_by_key(|&((shape, type_id), _)| (Reverse(shape), &self.graph.types()[type_id as usize].name));
        let mut merged = FxHashMap::<_, u64>::default();
        for ((shape, type_id), count) in counts {
            // An instance that is held through another of its type belongs to the same leak.
            let type_id = self.namesake[type_id as usize];
            *merged.entry((self.fold(shape, type_id, None), type_id)).or_default() += count;
        }
        let mut endings: Vec<_> = (merged.into_iter())
            .map(|((shape, type_id), instances)| Ending {
                shape,
                type_id,
                is_durable: self.origin_of(shape).0.is_durable(),
                instances,
            })
            .collect();
        endings.sort_by_key(|ending| (ending.shape, &self.graph.types()[ending.type_id as usize].name));
        endings
    }

    fn root_shape(&mut self, origin: OriginId) -> Result<ShapeId, Failure> {
        if let Some(&shape) = self.root_shapes.get(&origin) {
            return Ok(shape);
        }
        let named = self.origins.intern((self.graph.root_kind(origin), self.graph.origin(origin)?));
        let shape = self.intern(Shape::Root(named));
        self.root_shapes.insert(origin, shape);
        Ok(shape)
    }

    fn step(&mut self, shape: ShapeId, edge: Edge) -> Result<ShapeId, Failure> {
        let holder = self.graph.type_of(edge.from);
        let is_internal = self.role(holder) == Role::Collection
            && matches!(self.role(self.graph.type_of(edge.to)), Role::Collection | Role::Timer);
        let key = (shape, holder, edge.slot, is_internal);
        if let Some(&next) = self.steps.get(&key) {
            return Ok(next);
        }

        let field = match self.field_ids.get(&(holder, edge.slot)) {
            Some(&field) => field,
            None => self.fields.intern(self.graph.field(holder, edge.slot)?),
        };
        self.field_ids.insert((holder, edge.slot), field);
        let holder = self.namesake[holder as usize];
        let before = self.fold(shape, holder, Some(field));
        let next = self.intern(Shape::Step { before, holder, field: (!is_internal).then_some(field) });
        self.variations[next as usize].fields.insert(field);
        self.steps.insert(key, next);
        Ok(next)
    }

    /// Cuts off the loop, if there is one, that brings `shape` back to a holder like an earlier one.
    ///
    /// `field` is the one by which the path leaves the holder, if it goes on.
    fn fold(&mut self, shape: ShapeId, holder: TypeId, field: Option<FieldId>) -> ShapeId {
        let role = self.role(holder);
        let declarer = |field: FieldId| self.fields[field].declared_in.as_ref();
        let is_own = |role| matches!(role, Role::Plain | Role::Timer);
        // What the loop passes, from just after the earlier holder.
        let (mut passes_own_type, mut passes_callback) = (false, false);
        let mut start = shape;
        for (distance, (earlier, before, earlier_holder)) in self.steps_back(shape).enumerate() {
            let earlier_fields = &self.variations[earlier as usize].fields;
            let same_type = earlier_holder == holder;
            let same_step = same_type && field.is_some_and(|field| earlier_fields.contains(&field));
            let same_base = || {
                field
                    .and_then(declarer)
                    .is_some_and(|ours| earlier_fields.iter().any(|&theirs| declarer(theirs) == Some(ours)))
            };
            let closes_loop = match role {
                // An event or timer in a loop is likely the leak, so it folds only when it repeats.
                Role::Plain | Role::Timer => {
                    same_step || (!passes_callback && (same_type || (!passes_own_type && same_base())))
                }
                // Containers recur in unrelated places, so they fold only when nothing else is between.
                Role::Collection => (same_step && !passes_own_type) || (same_type && distance == 0),
                Role::Array | Role::Delegate => same_step && !passes_own_type,
            };
            if closes_loop {
                start = before;
            }
            let earlier_role = self.role(earlier_holder);
            passes_own_type |= is_own(earlier_role);
            passes_callback |= matches!(earlier_role, Role::Delegate | Role::Timer);
        }

        let mut run = Vec::new();
        for (step, ..) in self.steps_back(shape).take_while(|&(step, ..)| step != start) {
            let variations = &self.variations[step as usize];
            run.extend(variations.fields.iter().chain(&variations.run));
        }
        self.variations[start as usize].run.extend::<Vec<FieldId>>(run);
        start
    }

    /// The steps of a shape from last to first: each as a shape, the shape before it, and its holder.
    fn steps_back(&self, mut shape: ShapeId) -> impl Iterator<Item = (ShapeId, ShapeId, TypeId)> {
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

    pub(crate) fn path(&self, ending: &Ending) -> Path<'_> {
        let types = self.graph.types();
        let fields = |ids: &BTreeSet<FieldId>| ids.iter().map(|&id| &self.fields[id]).collect();
        let mut steps: Vec<_> = (self.steps_back(ending.shape))
            .map(|(shape, _, holder)| {
                let variations = &self.variations[shape as usize];
                Step {
                    holder: &types[holder as usize],
                    fields: fields(&variations.fields),
                    run: fields(&variations.run),
                }
            })
            .collect();
        steps.reverse();
        let (kind, origin) = self.origin_of(ending.shape);
        let first_run = fields(&self.variations[self.root_of(ending.shape) as usize].run);
        Path { kind, origin, first_run, steps, instance: &types[ending.type_id as usize] }
    }

    fn role(&self, type_id: TypeId) -> Role {
        self.graph.types()[type_id as usize].role
    }

    fn intern(&mut self, shape: Shape) -> ShapeId {
        let id = self.shapes.intern(shape);
        self.variations.resize_with(self.shapes.values.len(), Variations::default);
        id
    }
}

/// Numbers values in the order in which they are first seen.
struct Interner<T> {
    values: Vec<T>,
    ids: FxHashMap<T, u32>,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self { values: Vec::new(), ids: FxHashMap::default() }
    }
}

impl<T: Clone + Eq + Hash> Interner<T> {
    fn intern(&mut self, value: T) -> u32 {
        *self.ids.entry(value).or_insert_with_key(|value| {
            self.values.push(value.clone());
            self.values.len() as u32 - 1
        })
    }
}

impl<T> std::ops::Index<u32> for Interner<T> {
    type Output = T;

    fn index(&self, id: u32) -> &T {
        &self.values[id as usize]
    }
}
