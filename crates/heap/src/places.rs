//! Every reachable object, counted by where it is held, under keys that mean the same in the next heap.

use std::hash::{DefaultHasher, Hash, Hasher};

use firsthand_record::Failure;
use firsthand_record::heap::{Retention, RootKind, Sample};
use rustc_hash::FxHashMap;

use crate::path::Step;
use crate::shapes::{Ending, Shape, ShapeId, Shapes};
use crate::trace::trace;
use crate::{Access, BitSet, Graph, Maker, Origin, Profile, Role, Survey, TypeId};

const MAX_HOPS: usize = 40;

/// The objects of one type that one field holds, through whatever collections, at the end of one path.
#[derive(Debug, Clone, Copy)]
pub struct Place {
    /// Equal for the same place in any heap of the program.
    pub key: u64,
    /// Also equal for places that differ only in the properties of untyped objects, which may be a table's keys.
    pub loose_key: u64,
    pub type_id: TypeId,
    /// 0 for a holder in a [`Places::chain`].
    pub instances: u64,
    shape: ShapeId,
}

pub struct Places<'a, G> {
    pub graph: &'a G,
    pub sample: Sample,
    /// Each key once.
    pub all: Vec<Place>,
    survey: &'a Survey<'a, G>,
    shapes: Shapes<'a, G>,
    /// For each shape, a key for the field that it ends in.
    field_keys: Vec<u64>,
    loose_field_keys: Vec<u64>,
    type_keys: Vec<u64>,
}

fn key_of(parts: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    parts.hash(&mut hasher);
    hasher.finish()
}

impl<'a, G: Graph> Places<'a, G> {
    /// The places of the types that `is_wanted` picks.
    pub fn of(survey: &'a Survey<'a, G>, is_wanted: impl Fn(TypeId) -> bool + Sync) -> Result<Self, Failure> {
        let graph = survey.graph;
        let instances = BitSet::of_all(graph.node_count(), |node| is_wanted(graph.type_of(node)));
        let mut shapes = Shapes::new(graph, vec![false; graph.types().len()]);
        // Folding is too slow to do for every object of a heap, so equal ones are counted first.
        let mut counts = FxHashMap::<_, u64>::default();
        trace(graph, &survey.search, &instances, &mut shapes, |_, shape, node| {
            *counts.entry((shape, graph.type_of(node))).or_default() += 1;
        })?;
        for ((shape, type_id), instances) in counts {
            shapes.count_instances(shape, type_id, 0, instances);
        }

        let type_keys: Vec<_> = graph.types().iter().map(|ty| key_of(&ty.name)).collect();
        let [field_keys, loose_field_keys] =
            [false, true].map(|is_loose| field_keys(graph, &shapes, &type_keys, is_loose));
        let sample = Profile::of(survey).sample;
        let mut places =
            Self { graph, sample, all: Vec::new(), survey, shapes, field_keys, loose_field_keys, type_keys };
        let endings = places.shapes.endings().into_iter();
        let mut all: Vec<_> = endings.map(|end| places.place(end.shape, end.type_id, end.instances)).collect();
        // The commonest shape stands for those that share its key.
        all.sort_by_key(|place| (place.key, !place.instances));
        all.dedup_by(|later, first| {
            let is_same = later.key == first.key;
            first.instances += if is_same { later.instances } else { 0 };
            is_same
        });
        places.all = all;
        Ok(places)
    }

    fn place(&self, shape: ShapeId, type_id: TypeId, instances: u64) -> Place {
        let [key, loose_key] = [&self.field_keys, &self.loose_field_keys]
            .map(|keys| key_of((keys[shape as usize], self.type_key(type_id))));
        Place { key, loose_key, type_id, instances, shape }
    }

    /// Equal for types of one name, in any heap.
    pub fn type_key(&self, type_id: TypeId) -> u64 {
        self.type_keys[type_id as usize]
    }

    /// The places on the way to this one, from the root's object to the place itself.
    pub fn chain(&self, place: &Place) -> Vec<Place> {
        let holders = self.shapes.steps_back(place.shape).map(|(_, before, holder)| self.place(before, holder, 0));
        let mut chain: Vec<_> = [*place].into_iter().chain(holders).collect();
        chain.reverse();
        chain
    }

    /// Equal for the places that one field holds, and for the two ends of a linked list.
    pub fn holder_key(&self, place: &Place) -> u64 {
        let path = self.shapes.path(&ending(place));
        let is_list = path.instance.role == Role::Plain
            && !path.steps.last().map_or(&path.first_run, |step| &step.run).fields.is_empty();
        match path.steps.last() {
            None if is_list => key_of((&path.origin.holder, &path.instance.name)),
            Some(step) if is_list && !step.holder.role.is_container() => {
                key_of((&step.holder.name, &path.instance.name))
            }
            _ => self.field_keys[place.shape as usize],
        }
    }

    /// It traces the type again by itself, or its path would list the fields that lead to other types too.
    pub fn describe(&self, place: &Place) -> Result<Retention, Failure> {
        let alone = Self::of(self.survey, |type_id| type_id == place.type_id)?;
        let same = alone.all.iter().find(|same| same.key == place.key);
        let (shapes, place) = same.map_or((&self.shapes, place), |same| (&alone.shapes, same));
        Ok(shapes.describe(&ending(place), MAX_HOPS))
    }

    pub fn origin(&self, place: &Place) -> Origin {
        self.shapes.path(&ending(place)).origin
    }

    /// Whether nothing on its path is the application's, from the root to its own type.
    pub fn is_platforms(&self, place: &Place) -> bool {
        let path = self.shapes.path(&ending(place));
        let is_platforms_root = match path.origin.holder.split(' ').find(|word| word.contains('.')) {
            Some(owner) => self.graph.is_library(owner),
            None => path.kind != RootKind::StaticField && path.origin.member.is_empty(),
        };
        is_platforms_root && self.chain(place).iter().all(|place| self.graph.maker(place.type_id) >= Maker::Platform)
    }

    /// The nearest field or variable that the application could change, or else the nearest holder with a name.
    pub fn holding_field(&self, place: &Place) -> String {
        let path = self.shapes.path(&ending(place));
        let makers = || self.shapes.steps_back(place.shape).map(|(.., holder)| self.graph.maker(holder));
        let nearest = |is_wanted: fn(&Step<'_>, Maker) -> bool| {
            let (step, _) = path.steps.iter().rev().zip(makers()).find(|&(step, maker)| is_wanted(step, maker))?;
            let (holder, field) = (&step.holder.name, step.fields[0]);
            Some(if field.access == Access::Member { format!("{holder}.{}", field.name) } else { holder.clone() })
        };
        let own = nearest(|step, maker| {
            step.fields[0].access == Access::Member
                && (step.holder.role == Role::Untyped || (step.holder.role == Role::Plain && maker <= Maker::Generated))
        });
        // A library's static says nothing of what is several objects away from it.
        let objects = path.steps.iter().filter(|step| step.holder.role == Role::Plain).count();
        let is_far = objects > 1 && self.graph.is_library(&path.origin.holder);
        let is_named = (!path.origin.member.is_empty() && !is_far) || !path.kind.is_durable();
        let any =
            || nearest(|step, maker| step.holder.role == Role::Plain && maker < Maker::Runtime).filter(|_| !is_named);
        own.or_else(any).unwrap_or_else(|| path.origin.label.clone())
    }
}

fn ending(place: &Place) -> Ending {
    Ending { shape: place.shape, type_id: place.type_id, group: 0, is_durable: true, instances: place.instances.max(1) }
}

/// What differs between two heaps for no reason of the program's is left out: the inside of a collection
/// or a delegate, the frame that has a local, and the platform's way to the first thing of the application's.
fn field_keys<G: Graph>(graph: &G, shapes: &Shapes<'_, G>, type_keys: &[u64], is_loose: bool) -> Vec<u64> {
    // Each with whether its path has come to the application.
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
                let step = (type_keys[holder as usize], field);
                match graph.types()[holder as usize].role {
                    Role::Array | Role::Collection => (way, is_own),
                    Role::Untyped if is_loose && field.is_none_or(|field| field.access != Access::Implicit) => {
                        (way, is_own)
                    }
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
