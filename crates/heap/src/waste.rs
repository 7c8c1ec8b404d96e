//! Memory that holds little or nothing.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::hash::BuildHasher;

use firsthand_record::Failure;
use firsthand_record::heap::{Waste, WasteKind, WasteScope, Wasted};
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::collections::Gauge;
use crate::ids::id_at_end_of;
use crate::paths::Paths;
use crate::shapes::{Count, Shapes};
use crate::trace::trace;
use crate::{BitSet, Entries, Graph, Heap, Nature, NodeId, Role, Type};

/// A collection is near-empty if at most one part in this many of it is in use. One that has just doubled is half full.
const PARTS_IN_USE: u64 = 4;
const NO_ARRAYS: &str = "nor does it have the contents of buffers, so duplicate arrays were not looked for";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WasteQuery {
    pub min_wasted_bytes: u64,
    /// How many findings to list.
    pub top: usize,
}

/// Finds near-empty collections, duplicate arrays and boxed numbers, by the field that holds them.
pub fn waste(heap: &Heap, query: &WasteQuery) -> Result<Waste, Failure> {
    let (graph, paths) = (heap.graph(), heap.paths()?);
    heap.progress().begin("looking for waste", 0);
    let (spare, copies) = (near_empty(graph, paths)?, duplicate_arrays(graph, paths));
    let mut wasteful = reachable_of(graph, paths, |ty| ty.nature == Nature::Boxed);
    spare.keys().chain(&copies).for_each(|&node| _ = wasteful.insert(node));

    let (mut shapes, mut counts) = (Shapes::new(graph), FxHashMap::default());
    trace(graph, paths, &wasteful, &mut shapes, |_, shape, node| {
        let type_id = graph.type_of(node);
        let (kind, bytes) = match graph.types()[type_id as usize].nature {
            Nature::Boxed => (WasteKind::BoxedNumber, graph.size_of(node)),
            _ => spare.get(&node).map_or_else(
                || (WasteKind::DuplicateArray, graph.size_of(node)),
                |&bytes| (WasteKind::NearEmptyCollection, bytes),
            ),
        };
        *counts.entry((shape, type_id, kind as u32)).or_insert(Count::NONE) += Count::one(node, bytes);
    })?;
    counts
        .into_iter()
        .for_each(|((shape, type_id, kind), count)| _ = shapes.count_instances(shape, type_id, kind, count));

    let mut by_field = BTreeMap::<_, Wasted>::new();
    for ending in shapes.endings() {
        let (path, kind) = (shapes.path(&ending), WasteKind::ALL[ending.group as usize]);
        let key = (kind, path.holding_field(path.steps.len()), &path.instance().name);
        let finding = by_field.entry(key).or_insert_with_key(|(_, holder, type_name)| Wasted {
            kind,
            type_name: (*type_name).clone(),
            holder: holder.clone(),
            count: 0,
            wasted_bytes: 0,
            id: id_at_end_of(&path),
        });
        finding.count += ending.count.instances;
        finding.wasted_bytes += ending.count.bytes;
    }
    let wasted_bytes = by_field.values().map(|finding| finding.wasted_bytes).sum();
    let mut findings: Vec<_> =
        by_field.into_values().filter(|finding| finding.wasted_bytes >= query.min_wasted_bytes).collect();
    findings.sort_by_key(|finding| Reverse(finding.wasted_bytes));

    let mut source = graph.source().clone();
    source.limitations.extend(graph.missing_values().map(|missing| format!("{missing}; {NO_ARRAYS}")));
    let scope = WasteScope {
        source,
        objects_on_heap: graph.node_count() as u64,
        wasted_bytes,
        min_wasted_bytes: query.min_wasted_bytes,
        findings_found: findings.len() as u64,
        top_budget: query.top as u64,
    };
    findings.truncate(query.top);
    Ok(Waste { scope, findings })
}

fn reachable_of(graph: &dyn Graph, paths: &Paths, is_wanted: impl Fn(&Type) -> bool) -> BitSet {
    let mut nodes = BitSet::of_types(graph, &graph.types().iter().map(is_wanted).collect::<Vec<_>>());
    nodes.intersect(&paths.reached);
    nodes
}

/// The bytes that each near-empty collection wastes.
fn near_empty(graph: &dyn Graph, paths: &Paths) -> Result<FxHashMap<NodeId, u64>, Failure> {
    let is_collection = |ty: &Type| ty.nature == Nature::Ordinary && ty.role.is_container() && !ty.name.ends_with(']');
    let gauge = |(ty, type_id)| Ok(if is_collection(ty) { Gauge::of(&graph.layout(type_id)?) } else { None });
    let gauges = graph.types().iter().zip(0..).map(gauge).collect::<Result<Vec<_>, Failure>>()?;
    let wasted = |node: NodeId| {
        let gauge = gauges[graph.type_of(node) as usize].as_ref();
        let Entries { length, capacity, .. } =
            gauge.map_or_else(|| graph.entries(node, 0), |gauge| gauge.read(graph, node))?;
        match capacity? {
            (_, bytes) if length == 0 => Some((node, bytes + graph.size_of(node))),
            (room, bytes) => (length * PARTS_IN_USE <= room).then(|| (node, bytes - bytes / room * length)),
        }
    };
    let collections: Vec<_> = reachable_of(graph, paths, is_collection).iter().collect();
    Ok(collections.into_par_iter().filter_map(wasted).collect())
}

/// Every array that is equal to an earlier one. A string's is left to `dups`, and a collection's storage is its own.
fn duplicate_arrays(graph: &dyn Graph, paths: &Paths) -> Vec<NodeId> {
    let is_storage = |node: NodeId| {
        paths.parent(node).is_some_and(|owner| {
            let ty = &graph.types()[graph.type_of(owner) as usize];
            (ty.role == Role::Collection && ty.nature != Nature::CollectionPart) || graph.text(owner).is_some()
        })
    };
    let key = |node: NodeId| Some((graph.type_of(node), graph.array_bytes(node)?));
    let arrays: Vec<_> = reachable_of(graph, paths, |ty| ty.role == Role::Array).iter().collect();
    let hashed = arrays
        .into_par_iter()
        .filter_map(|node| Some((FxBuildHasher.hash_one(key(node).filter(|_| !is_storage(node))?), node)));
    let mut hashed: Vec<_> = hashed.collect();
    hashed.par_sort_unstable();
    let copies = hashed
        .par_chunk_by(|a, b| a.0 == b.0)
        .flat_map_iter(|alike| alike[1..].iter().map(|&(_, node)| node).filter(|&node| key(node) == key(alike[0].1)));
    copies.collect()
}
