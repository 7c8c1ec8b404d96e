//! Every reachable object, counted by where it is held, under keys that mean the same in the next heap.

use std::cmp::Reverse;
use std::hash::{DefaultHasher, Hash, Hasher};

use firsthand_record::Failure;
use firsthand_record::heap::{Retention, RootKind, Sample};
use rustc_hash::FxHashMap;

use crate::describe::MAX_HOPS;
use crate::path::Path;
use crate::shapes::{Count, Ending, Shape, ShapeId, Shapes};
use crate::trace::trace;
use crate::{Access, BitSet, Graph, Heap, Maker, NodeId, Origin, Role, TypeId};

/// How many objects of a place are traced again to describe it.
const MAX_EXAMPLES: usize = 4096;

/// The objects of one type that one field holds, through whatever collections, at the end of one path.
#[derive(Debug, Clone, Copy)]
pub struct Place {
    /// Equal for the same place in any heap of the program.
    pub key: u64,
    /// Also equal for places that differ only in the properties of untyped objects, which may be a table's keys.
    pub loose_key: u64,
    pub type_id: TypeId,
    /// 0 for a holder in a [`Places::chain`], as is `bytes`.
    pub instances: u64,
    /// The size of the objects themselves.
    pub bytes: u64,
    shape: ShapeId,
    example: NodeId,
}

impl Place {
    /// One of its objects.
    pub fn example(&self) -> NodeId {
        self.example
    }
}

pub struct Places<'a> {
    pub graph: &'a dyn Graph,
    pub sample: Sample,
    /// Each key once.
    pub all: Vec<Place>,
    heap: &'a Heap,
    pub(crate) shapes: Shapes<'a>,
    /// For each shape, a key for the field that it ends in.
    pub(crate) field_keys: Vec<u64>,
    loose_field_keys: Vec<u64>,
    type_keys: Vec<u64>,
    /// By the key of a place.
    examples: FxHashMap<u64, Vec<NodeId>>,
}

pub(crate) fn key_of(parts: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    parts.hash(&mut hasher);
    hasher.finish()
}

/// A count of objects, and an evenly spread choice of them.
struct Sampled {
    count: Count,
    examples: Vec<NodeId>,
    /// One less than the distance between two examples, which is a power of two.
    skipped: u64,
}

impl Sampled {
    #[inline]
    fn add(&mut self, node: NodeId, bytes: u64) {
        if self.count.instances & self.skipped == 0 {
            if self.examples.len() == MAX_EXAMPLES {
                self.examples = self.examples.iter().copied().step_by(2).collect();
                self.skipped = 2 * self.skipped + 1;
            }
            self.examples.push(node);
        }
        self.count += Count::one(node, bytes);
    }
}

impl<'a> Places<'a> {
    /// The places of the types that `is_wanted` picks. What is only softly held is left out, since it can be collected.
    pub fn of(heap: &'a Heap, is_wanted: impl Fn(TypeId) -> bool) -> Result<Self, Failure> {
        let is_wanted: Vec<_> = (0..heap.graph().types().len() as TypeId).map(is_wanted).collect();
        let mut objects = BitSet::of_types(heap.graph(), &is_wanted);
        objects.intersect(heap.paths()?.strongly_reached());
        Self::of_objects(heap, &objects)
    }

    pub(crate) fn of_objects(heap: &'a Heap, objects: &BitSet) -> Result<Self, Failure> {
        let (graph, paths) = (heap.graph(), heap.paths()?);
        heap.progress().begin("tracing paths", 0);
        let mut shapes = Shapes::new(graph);
        // Folding is too slow to do for every object of a heap, so equal ones are counted first.
        let mut counts = FxHashMap::default();
        trace(graph, paths, objects, &mut shapes, |_, shape, node| {
            let empty = || Sampled { count: Count::NONE, examples: Vec::new(), skipped: 0 };
            counts.entry((shape, graph.type_of(node))).or_insert_with(empty).add(node, graph.size_of(node));
        })?;
        let fold = |((shape, type_id), sampled): (_, Sampled)| {
            (shapes.count_instances(shape, type_id, 0, sampled.count), sampled.examples)
        };
        let examples: Vec<_> = counts.into_iter().map(fold).collect();

        let type_keys = type_keys(graph);
        let [field_keys, loose_field_keys] = [false, true].map(|is_loose| field_keys(&shapes, &type_keys, is_loose));
        let mut places = Self {
            graph,
            sample: heap.sample()?,
            all: Vec::new(),
            heap,
            shapes,
            field_keys,
            loose_field_keys,
            type_keys,
            examples: FxHashMap::default(),
        };
        for ((shape, type_id), nodes) in examples {
            let key = places.place(shape, type_id, Count::NONE).key;
            places.examples.entry(key).or_default().extend(nodes);
        }
        let endings = places.shapes.endings().into_iter();
        let mut all: Vec<_> = endings.map(|end| places.place(end.shape, end.type_id, end.count)).collect();
        // The commonest shape stands for those that share its key.
        all.sort_by_key(|place| (place.key, !place.instances));
        all.dedup_by(|later, first| {
            let is_same = later.key == first.key;
            if is_same {
                (first.instances, first.bytes) = (first.instances + later.instances, first.bytes + later.bytes);
            }
            is_same
        });
        places.all = all;
        Ok(places)
    }

    fn place(&self, shape: ShapeId, type_id: TypeId, Count { instances, bytes, example }: Count) -> Place {
        let [key, loose_key] = [&self.field_keys, &self.loose_field_keys]
            .map(|keys| key_of((keys[shape as usize], self.type_key(type_id))));
        Place { key, loose_key, type_id, instances, bytes, shape, example }
    }

    fn path(&self, place: &Place) -> Path<'_> {
        let count = Count { instances: place.instances.max(1), bytes: place.bytes, example: place.example };
        self.shapes.path(&Ending { shape: place.shape, type_id: place.type_id, group: 0, count })
    }

    /// Equal for types of one name, in any heap.
    pub fn type_key(&self, type_id: TypeId) -> u64 {
        self.type_keys[type_id as usize]
    }

    /// The places on the way to this one, from the root's object to the place itself.
    pub fn chain(&self, place: &Place) -> Vec<Place> {
        // A holder's example is the nearest object of its type on the path to the example that follows it.
        let paths = self.heap.paths().expect("the places were found from the paths");
        let mut example = place.example;
        let holders = self.shapes.steps_back(place.shape).map(|(_, before, holder)| {
            let mut earlier = std::iter::successors(paths.parent(example), |&node| paths.parent(node));
            let is_holder = |&node: &NodeId| self.type_key(self.graph.type_of(node)) == self.type_key(holder);
            example = earlier.find(is_holder).unwrap_or(example);
            self.place(before, holder, Count { example, ..Count::NONE })
        });
        let mut chain: Vec<_> = [*place].into_iter().chain(holders).collect();
        chain.reverse();
        chain
    }

    /// The key of the [`Holding`](crate::Holding) that the place is a part of.
    pub fn holding_key(&self, place: &Place) -> u64 {
        self.field_keys[place.shape as usize]
    }

    /// The place that says most about a holding: that of its entries, or else the largest.
    pub fn main_place(&self, holding_key: u64) -> Option<&Place> {
        let entries = |place: &Place| {
            if place.instances > 1 && self.is_entry(place.shape, place.type_id) { place.instances } else { 0 }
        };
        let places = self.all.iter().filter(|place| self.holding_key(place) == holding_key);
        let most = places.clone().map(entries).max()?;
        // A map has as many keys as values, and the values say more.
        let telling = |place: &Place| {
            (most > 0).then(|| (Reverse(self.graph.maker(place.type_id)), self.graph.text(place.example).is_none()))
        };
        places.filter(|place| 2 * entries(place) >= most).max_by_key(|place| (telling(place), place.bytes))
    }

    /// Equal for the places that one field holds, and for the two ends of a linked list.
    pub fn holder_key(&self, place: &Place) -> u64 {
        let (path, instance) = (self.path(place), &self.graph.types()[place.type_id as usize]);
        let is_list = instance.role == Role::Plain
            && !path.steps.last().map_or(&path.first_run, |step| &step.run).fields.is_empty();
        match path.steps.last() {
            None if is_list => key_of((&path.origin.holder, &instance.name)),
            Some(step) if is_list && !step.holder.role.is_container() => key_of((&step.holder.name, &instance.name)),
            _ => self.holding_key(place),
        }
    }

    /// It traces some of the place's objects again by themselves, or the path would list the fields that lead to
    /// other places too.
    pub fn describe(&self, place: &Place) -> Result<Retention, Failure> {
        let examples = self.examples.get(&place.key).map_or(std::slice::from_ref(&place.example), Vec::as_slice);
        let shapes = self.heap.shapes_to(&BitSet::of(self.graph.node_count(), examples.iter().copied()), |_| 0)?;
        let commonest = shapes.endings().into_iter().rev().max_by_key(|ending| ending.count.instances);
        let path = commonest.map_or_else(|| self.path(place), |ending| shapes.path(&ending));
        Ok(Retention { instances: place.instances.max(1), ..path.describe(MAX_HOPS) })
    }

    /// The place's objects or, if they are thousands, an evenly spread choice of them.
    pub fn examples(&self, place: &Place) -> &[NodeId] {
        self.examples.get(&place.key).map_or(&[], Vec::as_slice)
    }

    /// Whether its path starts at a variable that the application declares.
    pub fn has_own_root(&self, place: &Place) -> bool {
        self.path(place).has_own_root()
    }

    pub fn origin(&self, place: &Place) -> Origin {
        self.path(place).origin
    }

    /// Whether nothing on its path is the application's, from the root to its own type.
    pub fn is_platforms(&self, place: &Place) -> bool {
        let path = self.path(place);
        let is_platforms_root = match path.origin.holder.split(' ').find(|word| word.contains('.')) {
            Some(owner) => self.graph.is_library(owner),
            None => path.kind != RootKind::StaticField && path.origin.member.is_empty(),
        };
        let holders = self.shapes.steps_back(place.shape).map(|(.., holder)| holder);
        is_platforms_root && holders.chain([place.type_id]).all(|type_id| !self.graph.maker(type_id).is_own())
    }

    /// The nearest field or variable that the application could change, or else the nearest holder with a name.
    pub fn holding_field(&self, place: &Place) -> String {
        let path = self.path(place);
        path.holding_field(path.steps.len())
    }
}

pub(crate) fn type_keys(graph: &dyn Graph) -> Vec<u64> {
    graph.types().iter().map(|ty| key_of((&ty.name, &ty.label))).collect()
}

/// For each shape, a key for the field that it ends in.
///
/// What differs between two heaps for no reason of the program's is left out: the inside of a collection
/// or a delegate, the frame that has a local, and the platform's way to the first thing of the application's.
pub(crate) fn field_keys(shapes: &Shapes<'_>, type_keys: &[u64], is_loose: bool) -> Vec<u64> {
    let graph = shapes.graph;
    // Each key comes with whether its path has reached anything of the application's.
    let mut keys = Vec::<(u64, bool)>::new();
    for &shape in shapes.shapes.values() {
        keys.push(match shape {
            Shape::Root(origin) => match &shapes.origins[origin] {
                (RootKind::Stack, _) => (0, false),
                (_, origin) => (key_of(&origin.label), !origin.member.is_empty() && !graph.is_library(&origin.holder)),
            },
            Shape::Step { before, holder, field } => {
                let (field, (way, is_own)) = (field.map(|field| &shapes.fields[field]), keys[before as usize]);
                let is_declared = field.is_some_and(|field| field.declared_in.is_some());
                let access = field.map(|field| field.access);
                let step = (type_keys[holder as usize], field);
                match graph.types()[holder as usize].role {
                    _ if field.is_some_and(|field| field.stands_for.is_some()) => (key_of(field), true),
                    Role::Array | Role::Collection => (way, is_own),
                    Role::Untyped if access == Some(Access::Element) => (way, is_own),
                    Role::Untyped if is_loose && access != Some(Access::Implicit) => (way, is_own),
                    Role::Delegate if is_declared => (way, is_own),
                    Role::Globals if is_declared => (key_of(step), true),
                    _ if !is_own && graph.maker(holder) == Maker::Application => (key_of(step), true),
                    _ => (key_of((way, step)), is_own),
                }
            }
        });
    }
    keys.into_iter().map(|(key, _)| key).collect()
}
