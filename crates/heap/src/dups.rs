//! Equal strings that are stored more than once.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::hash::BuildHasher;

use firsthand_record::Failure;
use firsthand_record::heap::{Duplicate, Dups, DupsScope};
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::text::excerpt;
use crate::{BitSet, Graph, Heap, NodeId, Text};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DupsQuery {
    pub min_wasted_bytes: u64,
    /// How many findings to list.
    pub top: usize,
    pub shows_values: bool,
}

/// The strings that have one value.
struct Copies {
    nodes: Vec<NodeId>,
    wasted_bytes: u64,
}

pub fn dups(heap: &Heap, query: &DupsQuery) -> Result<Dups, Failure> {
    let (graph, paths) = (heap.graph(), heap.paths()?);
    heap.progress().begin("comparing strings", 0);
    let reached = (0..graph.node_count() as NodeId).into_par_iter().filter(|&node| paths.reached.contains(node));
    let mut strings: Vec<_> =
        reached.filter_map(|node| Some((FxBuildHasher.hash_one(graph.text(node)?.content), node))).collect();
    strings.par_sort_unstable();

    let groups = strings.par_chunk_by(|a, b| a.0 == b.0).filter(|alike| alike.len() > 1).flat_map_iter(|alike| {
        let mut texts: Vec<_> = alike.iter().filter_map(|&(_, node)| Some((graph.text(node)?, node))).collect();
        texts.sort_unstable();
        let copies = |equal: &[(Text<'_>, NodeId)]| Copies {
            nodes: equal.iter().map(|&(_, node)| node).collect(),
            wasted_bytes: wasted_bytes(graph, equal),
        };
        texts.chunk_by(|a, b| a.0.is_equal_to(&b.0)).filter(|equal| equal.len() > 1).map(copies).collect::<Vec<_>>()
    });
    let values: Vec<_> = groups.collect();
    let (mut duplicated, mut value_of) = (BitSet::new(graph.node_count()), vec![0; graph.node_count()]);
    for (copies, value) in values.iter().zip(0..) {
        for &node in &copies.nodes {
            duplicated.insert(node);
            value_of[node as usize] = value;
        }
    }

    let shapes = heap.shapes_to(&duplicated, |node| value_of[node as usize])?;
    let (mut holder_names, mut holders) = (FxHashMap::default(), BTreeMap::<(u32, String), u64>::new());
    for ending in shapes.endings() {
        let holder = holder_names.entry(ending.shape).or_insert_with(|| shapes.path(&ending).nearest_field());
        *holders.entry((ending.group, holder.clone())).or_default() += ending.count.instances;
    }
    let mut holders: Vec<_> = holders.into_iter().collect();
    holders.sort_by_cached_key(|&((value, _), count)| {
        (Reverse(values[value as usize].wasted_bytes), values[value as usize].nodes[0], Reverse(count))
    });
    holders.dedup_by_key(|((value, _), _)| *value);

    // A value that wastes enough is a finding. The others add up by the field that holds them.
    let (mut findings, mut lesser) = (Vec::new(), BTreeMap::<String, Duplicate>::new());
    for ((value, holder), _) in holders {
        let Copies { ref nodes, wasted_bytes } = values[value as usize];
        let (first, count) = (nodes[0], nodes.len() as u64);
        let finding = || Duplicate {
            type_name: graph.types()[graph.type_of(first) as usize].name.clone(),
            count: 0,
            distinct_values: 0,
            wasted_bytes: 0,
            holder: holder.clone(),
            value: graph.text(first).filter(|_| query.shows_values).map(|text| excerpt(&text.decoded())),
        };
        let finding = if wasted_bytes >= query.min_wasted_bytes {
            findings.push(finding());
            findings.last_mut().expect("one was just added")
        } else {
            lesser.entry(holder.clone()).or_insert_with(finding)
        };
        (finding.count, finding.distinct_values) = (finding.count + count, finding.distinct_values + 1);
        finding.wasted_bytes += wasted_bytes;
    }
    findings.extend(lesser.into_values().filter(|finding| finding.wasted_bytes >= query.min_wasted_bytes));
    findings.sort_by_key(|finding| Reverse(finding.wasted_bytes));

    let mut source = graph.source().clone();
    source.limitations.extend(graph.uncompared_text().map(str::to_owned));
    let scope = DupsScope {
        source,
        objects_on_heap: graph.node_count() as u64,
        strings_compared: strings.len() as u64,
        wasted_bytes: values.iter().map(|copies| copies.wasted_bytes).sum(),
        min_wasted_bytes: query.min_wasted_bytes,
        findings_found: findings.len() as u64,
        top_budget: query.top as u64,
    };
    findings.truncate(query.top);
    Ok(Dups { scope, findings })
}

/// The strings are in order of their storage, which those that share it waste nothing on.
fn wasted_bytes(graph: &dyn Graph, equal: &[(Text<'_>, NodeId)]) -> u64 {
    let copy = |pair: &[(Text<'_>, NodeId)]| {
        let own_storage = pair[1].0.storage.filter(|&storage| Some(storage) != pair[0].0.storage);
        graph.size_of(pair[1].1) + own_storage.map_or(0, |storage| graph.size_of(storage))
    };
    equal.windows(2).map(copy).sum()
}
