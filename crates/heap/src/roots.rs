//! Who holds the instances of a type.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use firsthand_record::Failure;
use firsthand_record::heap::{Retained, Roots, RootsScope, RootsVerb};

use crate::bitset::{BitSet, Word, bit};
use crate::search::Search;
use crate::select::Selector;
use crate::shapes::Shapes;
use crate::trace::trace;
use crate::{Graph, NodeId, Progress};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RootsQuery {
    pub type_name: String,
    /// How many path shapes to list.
    pub sample: usize,
    /// How many hops of each to show.
    pub max_hops: usize,
}

/// Finds every instance of a type, and counts the shapes of the paths that hold them.
pub fn roots(graph: &impl Graph, query: &RootsQuery, progress: &dyn Progress) -> Result<Roots, Failure> {
    let names = Selector::new(graph).select(&query.type_name)?;
    let group_of_type: Vec<_> = graph.types().iter().map(|ty| names.binary_search(&ty.name).ok()).collect();
    let group_of = |node| group_of_type[graph.type_of(node) as usize];
    let instances = BitSet::of_all(graph.node_count(), |node| group_of(node).is_some());

    // The whole heap is searched even for a type with no instance: a reference that leads nowhere is
    // what gives away a heap with a part missing.
    let mut search = Search::new(graph, progress).keeping_paths();
    let bytes = search_from_durable_roots(graph, &mut search, &instances, group_of, names.len())?;
    search.add_roots(|is_durable| !is_durable);
    search.run()?;

    progress.begin("tracing paths", 0);
    let mut shapes = Shapes::new(graph, group_of_type.iter().map(Option::is_some).collect());
    trace(graph, &search, &instances, &mut shapes, |shapes, shape, node| {
        shapes.count_instances(shape, graph.type_of(node), 0, 1);
    })?;
    let mut endings = shapes.endings();
    let mut retained: Vec<_> = (names.iter().zip(bytes))
        .map(|(name, bytes)| Retained { type_name: name.clone(), count: 0, expected: 0, bytes, roots: Vec::new() })
        .collect();
    let group_of_ending = |type_id: u32| group_of_type[type_id as usize].expect("a path ends at an instance");
    for ending in endings.iter().filter(|ending| ending.is_durable) {
        retained[group_of_ending(ending.type_id)].count += ending.instances;
    }
    let (instances_reachable, path_shapes) = (endings.iter().map(|ending| ending.instances).sum(), endings.len());

    // What the budget cuts first is what does not bear on the verdict.
    endings.sort_by_key(|ending| Reverse((ending.is_durable, ending.instances)));
    endings.truncate(query.sample);
    endings.sort_by_key(|ending| Reverse(ending.instances));
    for ending in &endings {
        let retention = shapes.describe(ending, query.max_hops);
        retained[group_of_ending(ending.type_id)].roots.push(retention);
    }
    retained.sort_by_key(|ty| Reverse(ty.count));

    let scope = RootsScope {
        verb: RootsVerb::Roots,
        source: graph.source().clone(),
        type_name: query.type_name.clone(),
        objects_on_heap: graph.node_count() as u64,
        instances_on_heap: instances.count(),
        instances_reachable,
        instances_durably_retained: retained.iter().map(|ty| ty.count).sum(),
        paths_resolved: endings.iter().map(|ending| ending.instances).sum(),
        path_shapes: path_shapes as u64,
        sample_budget: query.sample as u64,
        max_hops_budget: query.max_hops as u64,
    };
    Ok(Roots { scope, retained })
}

/// Searches from the durable roots, and returns the bytes that each group of instances retains.
///
/// The search stops at instances until it has nowhere else to go. So a path runs through another
/// instance only where it must, and whatever is reached afterwards is held only through instances.
fn search_from_durable_roots<G: Graph>(
    graph: &G,
    search: &mut Search<'_, G>,
    instances: &BitSet,
    group_of: impl Fn(NodeId) -> Option<usize>,
    group_count: usize,
) -> Result<Vec<u64>, Failure> {
    let mut bytes = vec![0; group_count];
    let mut held_back = BTreeMap::<usize, Vec<NodeId>>::new();
    let mut current = None;
    search.add_roots(|is_durable| is_durable);
    loop {
        search.run_through(|mut word| {
            for node in (Word { index: word.index, bits: word.bits & instances.words[word.index as usize] }) {
                if let Some(group) = group_of(node).filter(|&group| Some(group) != current) {
                    held_back.entry(group).or_default().push(node);
                    word.bits &= !bit(node);
                }
            }
            if let Some(group) = current {
                bytes[group] += word.clone().map(|node| graph.size_of(node)).sum::<u64>();
            }
            word.bits
        })?;
        let Some((group, nodes)) = held_back.pop_first() else { return Ok(bytes) };
        current = Some(group);
        nodes.into_iter().for_each(|node| search.resume_from(node));
    }
}
