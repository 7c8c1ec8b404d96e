//! What is on the heap, type by type.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::AddAssign;

use firsthand_record::Failure;
use firsthand_record::heap::{Census, CensusRow, CensusScope, CensusVerb, Limit, Retained};
use rayon::prelude::*;

use crate::search::Search;
use crate::select::Selector;
use crate::{BitSet, Graph, NodeId, Progress};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CensusQuery {
    /// How many of the largest types to list.
    pub top: usize,
    /// Type names, each with the most reachable instances that it may have.
    pub limits: Vec<(String, u64)>,
}

/// Counts the objects and bytes of each type, reachable apart from garbage.
pub fn census(graph: &impl Graph, query: &CensusQuery, progress: &dyn Progress) -> Result<Census, Failure> {
    let mut limited_names = Vec::new();
    if !query.limits.is_empty() {
        let selector = Selector::new(graph);
        limited_names = query.limits.iter().map(|(typed, _)| selector.select(typed)).collect::<Result<_, _>>()?;
    }

    let mut search = Search::new(graph, progress);
    search.add_roots(|_| true);
    search.run()?;

    let mut by_name = tally_names(graph, search.reached());
    let mut total = Tally::default();
    by_name.values().for_each(|&tally| total += tally);
    let types_on_heap = by_name.len() as u64;

    let mut limits = Vec::new();
    let mut expected = BTreeMap::<&str, u64>::new();
    for ((typed, max), names) in query.limits.iter().zip(&limited_names) {
        let mut count = 0;
        for name in names {
            count += by_name.entry(name).or_default().objects[REACHABLE];
            expected.entry(name).and_modify(|lowest| *lowest = (*lowest).min(*max)).or_insert(*max);
        }
        limits.push(Limit { type_name: typed.clone(), max: *max, count });
    }

    let mut ranked: Vec<_> = by_name.into_iter().collect();
    ranked.sort_by_key(|(_, tally)| Reverse((tally.bytes[REACHABLE], tally.bytes[GARBAGE])));
    let listed = ranked.iter().enumerate().filter(|(rank, (name, _))| *rank < query.top || expected.contains_key(name));
    let rows: Vec<_> = listed.map(|(_, (name, tally))| tally.row(name, expected.get(name).copied())).collect();

    let bytes_on_heap = total.bytes.iter().sum::<u64>();
    let scope = CensusScope {
        verb: CensusVerb::Census,
        source: graph.source().clone(),
        roots_enumerated: graph.roots().len() as u64,
        objects_on_heap: total.objects.iter().sum(),
        objects_reachable: total.objects[REACHABLE],
        bytes_on_heap,
        bytes_reachable: total.bytes[REACHABLE],
        retained_share_pct: (1000.0 * total.bytes[REACHABLE] as f64 / bytes_on_heap.max(1) as f64).round() / 10.0,
        types_on_heap,
        types_reported: rows.len() as u64,
        top_budget: query.top as u64,
        limits,
    };
    Ok(Census { scope, rows })
}

const GARBAGE: usize = 0;
const REACHABLE: usize = 1;

#[derive(Debug, Clone, Copy, Default)]
struct Tally {
    objects: [u64; 2],
    bytes: [u64; 2],
}

impl Tally {
    fn row(&self, name: &str, expected: Option<u64>) -> CensusRow {
        let reachable = Retained {
            type_name: name.to_owned(),
            count: self.objects[REACHABLE],
            expected: expected.unwrap_or(0),
            bytes: self.bytes[REACHABLE],
            roots: Vec::new(),
        };
        CensusRow { reachable, garbage_count: self.objects[GARBAGE], garbage_bytes: self.bytes[GARBAGE] }
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        for side in [GARBAGE, REACHABLE] {
            self.objects[side] += other.objects[side];
            self.bytes[side] += other.bytes[side];
        }
    }
}

/// The objects and bytes of each type that has any reachable.
pub(crate) fn reachable_by_name(graph: &impl Graph, reachable: &BitSet) -> BTreeMap<String, (u64, u64)> {
    let tallies = tally_names(graph, reachable).into_iter().filter(|(_, tally)| tally.objects[REACHABLE] > 0);
    tallies.map(|(name, tally)| (name.to_owned(), (tally.objects[REACHABLE], tally.bytes[REACHABLE]))).collect()
}

fn tally_names<'a>(graph: &'a impl Graph, reachable: &BitSet) -> BTreeMap<&'a str, Tally> {
    let mut by_name = BTreeMap::<&str, Tally>::new();
    for (ty, tally) in
        graph.types().iter().zip(tally_types(graph, reachable)).filter(|(_, tally)| tally.objects != [0, 0])
    {
        *by_name.entry(&ty.name).or_default() += tally;
    }
    by_name
}

fn tally_types(graph: &impl Graph, reachable: &BitSet) -> Vec<Tally> {
    let empty = || vec![Tally::default(); graph.types().len()];
    // Each task has a tally for every type, so there should be few tasks.
    let per_task = (graph.node_count() / (8 * rayon::current_num_threads())).max(1 << 14);
    let nodes = (0..graph.node_count() as NodeId).into_par_iter().with_min_len(per_task);
    let parts = nodes.fold(empty, |mut tallies, node| {
        let (tally, side) = (&mut tallies[graph.type_of(node) as usize], usize::from(reachable.contains(node)));
        tally.objects[side] += 1;
        tally.bytes[side] += graph.size_of(node);
        tallies
    });
    let sum = parts.reduce_with(|mut sum, part| {
        sum.iter_mut().zip(part).for_each(|(sum, part)| *sum += part);
        sum
    });
    sum.unwrap_or_else(empty)
}
