//! Growth between two heaps, which need not be open at once.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use firsthand_record::Failure;
use firsthand_record::heap::{Diff, DiffScope, Retention, Sample, ShapeGrowth, TypeGrowth};

use crate::census::reachable_by_name;
use crate::{BitSet, Graph, Survey};

const SHAPES_PER_TYPE: usize = 3;
/// A type can have a million shapes, and putting one into words takes far longer than counting it.
const DESCRIBED_PER_TYPE: usize = 1000;
const MAX_HOPS: usize = 40;

/// What a comparison needs from one heap.
#[derive(Debug, Clone)]
pub struct Profile {
    pub sample: Sample,
    /// The reachable objects and bytes of each type.
    types: BTreeMap<String, (u64, u64)>,
    /// For the types that were traced, by type and then by what a shape keeps from heap to heap.
    shapes: BTreeMap<String, BTreeMap<u64, CountedShape>>,
}

#[derive(Debug, Clone, Default)]
struct CountedShape {
    instances: u64,
    described: Option<Retention>,
}

impl Profile {
    pub fn of<G: Graph>(survey: &Survey<'_, G>) -> Self {
        let types = reachable_by_name(survey.graph, survey.reached());
        let (objects_reachable, bytes_reachable) =
            types.values().fold((0, 0), |sum, one| (sum.0 + one.0, sum.1 + one.1));
        let sample = Sample { source: survey.graph.source().clone(), objects_reachable, bytes_reachable };
        Self { sample, types, shapes: BTreeMap::new() }
    }

    /// Heaps of two runtimes have no type in common, so everything would seem to have grown.
    pub fn check_comparable(&self, other: &Self) -> Result<(), Failure> {
        let [ours, theirs] = [self, other].map(|profile| &profile.sample.source.runtime);
        if ours.split(' ').next() == theirs.split(' ').next() {
            return Ok(());
        }
        Err(Failure::usage(format!("one heap is from {ours} and the other from {theirs}"))
            .with_hint("pass two dumps of one app"))
    }

    /// Adds the path shapes of the types that gained instances in `growth`.
    pub fn trace<G: Graph>(&mut self, survey: &Survey<'_, G>, growth: &Diff) -> Result<(), Failure> {
        let graph = survey.graph;
        let grown: BTreeSet<_> = growth.types.iter().filter(|ty| ty.count_growth > 0).map(|ty| &ty.type_name).collect();
        let is_wanted: Vec<_> = graph.types().iter().map(|ty| grown.contains(&ty.name)).collect();
        let instances = BitSet::of_all(graph.node_count(), |node| is_wanted[graph.type_of(node) as usize]);
        let shapes = survey.shapes_to(&instances, |_| 0)?;
        let mut endings = shapes.endings();
        endings.sort_by_key(|ending| (ending.type_id, Reverse(ending.instances)));
        for of_type in endings.chunk_by(|a, b| a.type_id == b.type_id) {
            let counted = self.shapes.entry(graph.types()[of_type[0].type_id as usize].name.clone()).or_default();
            for (rank, ending) in of_type.iter().enumerate() {
                let shape = counted.entry(shapes.identity(ending)).or_default();
                shape.instances += ending.instances;
                if rank < DESCRIBED_PER_TYPE && shape.described.is_none() {
                    shape.described = Some(shapes.describe(ending, MAX_HOPS));
                }
            }
        }
        Ok(())
    }
}

/// The `top` types that grew most. They have shapes once both profiles have traced an earlier result.
pub fn diff(before: &Profile, after: &Profile, top: usize) -> Diff {
    let names: BTreeSet<_> = before.types.keys().chain(after.types.keys()).collect();
    let growth = |name: &String| {
        let [old, new] = [before, after].map(|profile| profile.types.get(name).copied().unwrap_or_default());
        let gained = |(identity, shape): (&u64, &CountedShape)| {
            let described = shape.described.as_ref()?;
            let instances_before =
                before.shapes.get(name).and_then(|shapes| shapes.get(identity)).map_or(0, |old| old.instances);
            let growth = shape.instances.checked_sub(instances_before).filter(|&growth| growth > 0)?;
            Some(ShapeGrowth {
                shape: Retention { instances: shape.instances, ..described.clone() },
                instances_before,
                growth,
            })
        };
        let mut shapes: Vec<_> = after.shapes.get(name).into_iter().flatten().filter_map(gained).collect();
        shapes.sort_by(|a, b| (b.growth, &a.shape.path).cmp(&(a.growth, &b.shape.path)));
        shapes.truncate(SHAPES_PER_TYPE);
        (old != new).then(|| TypeGrowth {
            type_name: name.clone(),
            count_before: old.0,
            count_after: new.0,
            count_growth: new.0.wrapping_sub(old.0).cast_signed(),
            bytes_growth: new.1.wrapping_sub(old.1).cast_signed(),
            shapes,
        })
    };
    let mut types: Vec<_> = names.into_iter().filter_map(growth).collect();
    types.sort_by_key(|ty| Reverse(ty.bytes_growth));
    let (before, after) = (before.sample.clone(), after.sample.clone());
    let scope = DiffScope { before, after, types_changed: types.len() as u64, top_budget: top as u64 };
    types.truncate(top);
    Diff { scope, types }
}
