//! Who holds the instances of a type.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use firsthand_record::Failure;
use firsthand_record::heap::{Retained, Roots, RootsScope, RootsVerb};

use crate::bitset::{BitSet, Word, bit};
use crate::cuts::{Cuts, FirstSearch, Instances};
use crate::paths::Tier;
use crate::search::Search;
use crate::{Graph, Heap, Matching, NodeId, Reference};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RootsQuery {
    pub type_name: String,
    pub matching: Matching,
    /// How many path shapes to list, and how many holders.
    pub sample: usize,
    /// How many hops of each to show.
    pub max_hops: usize,
}

impl RootsQuery {
    pub fn of(type_name: impl Into<String>) -> Self {
        Self { type_name: type_name.into(), matching: Matching::Subtypes, sample: 10, max_hops: 40 }
    }
}

/// Finds every instance of a type, the shapes of the paths that hold them, and the holders that must all let go.
pub fn roots(heap: &Heap, query: &RootsQuery) -> Result<Roots, Failure> {
    roots_with_references(heap, query).map(|(roots, _)| roots)
}

/// The same, with the references that each holder stands for. The listed holders come first, in their order.
pub fn roots_with_references(heap: &Heap, query: &RootsQuery) -> Result<(Roots, Vec<Vec<Reference>>), Failure> {
    let (graph, selection) = (heap.graph(), heap.select(&query.type_name, query.matching)?);
    let group_of_type = selection.by_type(graph.types().len());
    let is_wanted: Vec<_> = group_of_type.iter().map(Option::is_some).collect();
    let nodes = BitSet::of_types(graph, &is_wanted);
    let bystanders =
        heap.referrers().map_or(Ok(None), |referrers| referrers.bystanders(graph, heap.paths()?, &nodes))?;
    let instances = Instances { nodes, is_wanted, bystanders };
    let group_of = |node| group_of_type[graph.type_of(node) as usize];

    // The whole heap is searched even for a type with no instance: a reference that leads nowhere is
    // what gives away a heap with a part missing.
    let mut search = Search::new(graph, heap.progress())
        .keeping_paths()
        .noting_repeats()
        .passing_over(instances.bystanders.as_ref());
    let Durable { bytes, held, repeated } =
        search_from_durable_roots(graph, &mut search, &instances.nodes, group_of, selection.names.len())?;
    search.add_roots(Tier::Transient);
    search.run()?;
    search.run_through_soft_references(|word| word.bits)?;

    heap.progress().begin("tracing paths", 0);
    let paths = search.into_paths();
    let shapes = instances.trace(graph, &paths)?;
    let mut endings: Vec<_> =
        shapes.endings().into_iter().map(|ending| (ending, shapes.is_durable(ending.shape))).collect();
    let mut retained: Vec<_> = (selection.names.iter().zip(bytes))
        .map(|(name, bytes)| Retained { type_name: name.clone(), count: 0, expected: 0, bytes, roots: Vec::new() })
        .collect();
    let group_of_ending = |example: NodeId| group_of(example).expect("a path ends at an instance");
    for (ending, _) in endings.iter().filter(|(_, is_durable)| *is_durable) {
        retained[group_of_ending(ending.count.example)].count += ending.count.instances;
    }
    let instances_durably_retained = retained.iter().map(|ty| ty.count).sum();
    let source = selection.source(graph, instances_durably_retained > 0)?;
    let instances_reachable = endings.iter().map(|(ending, _)| ending.count.instances).sum();
    let path_shapes = endings.len() as u64;

    // What the budget cuts first is what does not bear on the verdict.
    endings.sort_by_key(|(ending, is_durable)| Reverse((*is_durable, ending.count.instances)));
    endings.truncate(query.sample);
    endings.sort_by_key(|(ending, _)| Reverse(ending.count.instances));
    for (ending, _) in &endings {
        retained[group_of_ending(ending.count.example)].roots.push(shapes.path(ending).describe(query.max_hops));
    }
    retained.sort_by_key(|ty| Reverse(ty.count));

    let total_bytes = retained.iter().map(|ty| ty.bytes).sum();
    let cuts = Cuts::find(heap, &instances, FirstSearch { shapes, paths, held: &held, repeated }, query)?;
    let (holders_found, holders_complete) = (cuts.count(), cuts.is_complete());
    let (holders, references) = cuts.into_holders(&held, instances_durably_retained, total_bytes)?;
    let scope = RootsScope {
        verb: RootsVerb::Roots,
        source,
        type_name: query.type_name.clone(),
        exact: query.matching == Matching::Exact,
        objects_on_heap: graph.node_count() as u64,
        instances_on_heap: instances.nodes.count(),
        instances_reachable,
        instances_durably_retained,
        paths_resolved: endings.iter().map(|(ending, _)| ending.count.instances).sum(),
        path_shapes,
        holders_found,
        holders_complete,
        sample_budget: query.sample as u64,
        max_hops_budget: query.max_hops as u64,
    };
    Ok((Roots { scope, retained, holders }, references))
}

struct Durable {
    /// What each group of instances retains.
    bytes: Vec<u64>,
    /// All those objects.
    held: BitSet,
    /// The objects that several references lead to, other than from those.
    repeated: Option<BitSet>,
}

/// Searches from the durable roots.
///
/// The search stops at instances until it has nowhere else to go. So a path runs through another
/// instance only where it must, and whatever is reached afterwards is held only through instances.
fn search_from_durable_roots(
    graph: &dyn Graph,
    search: &mut Search<'_>,
    instances: &BitSet,
    group_of: impl Fn(NodeId) -> Option<usize>,
    group_count: usize,
) -> Result<Durable, Failure> {
    let (mut bytes, mut held) = (vec![0; group_count], BitSet::new(graph.node_count()));
    let mut held_back = BTreeMap::<usize, Vec<NodeId>>::new();
    let (mut tiers, mut current, mut repeated) = (Tier::DURABLE.into_iter(), None, None);
    loop {
        if let Some(tier) = tiers.next() {
            search.add_roots(tier);
        } else if let Some((group, nodes)) = held_back.pop_first() {
            (current, repeated) = (Some(group), repeated.or_else(|| search.take_repeated()));
            nodes.into_iter().for_each(|node| search.resume_from(node));
        } else {
            return Ok(Durable { bytes, held, repeated: repeated.or_else(|| search.take_repeated()) });
        }
        search.run_through(|mut word| {
            for node in (Word { index: word.index, bits: word.bits & instances.words[word.index as usize] }) {
                if let Some(group) = group_of(node).filter(|&group| Some(group) != current) {
                    held_back.entry(group).or_default().push(node);
                    word.bits &= !bit(node);
                }
            }
            if let Some(group) = current {
                bytes[group] += word.clone().map(|node| graph.size_of(node)).sum::<u64>();
                held.words[word.index as usize] |= word.bits;
            }
            word.bits
        })?;
    }
}
