//! What is on the heap, type by type.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::iter::Sum;
use std::ops::AddAssign;

use firsthand_record::Failure;
use firsthand_record::heap::{Census, CensusRow, CensusScope, CensusVerb, Limit, Retained};
use rayon::prelude::*;

use crate::bitset::blocks;
use crate::{BitSet, Graph, Heap, Matching};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CensusQuery {
    /// How many of the largest types to list.
    pub top: usize,
    /// Type names, each with the most reachable instances that it may have.
    pub limits: Vec<(String, u64)>,
    pub matching: Matching,
}

impl Default for CensusQuery {
    fn default() -> Self {
        Self { top: 25, limits: Vec::new(), matching: Matching::Subtypes }
    }
}

/// Counts the objects and bytes of each type, reachable apart from garbage.
pub fn census(heap: &Heap, query: &CensusQuery) -> Result<Census, Failure> {
    let graph = heap.graph();
    let selections = query.limits.iter().map(|(typed, _)| heap.select(typed, query.matching));
    let selections = selections.collect::<Result<Vec<_>, _>>()?;
    let tallies = heap.tallies()?;
    let total: Tally = tallies.iter().sum();

    let mut by_name = BTreeMap::<&str, Tally>::new();
    for (ty, tally) in graph.types().iter().zip(tallies).filter(|(_, tally)| tally.has_objects()) {
        *by_name.entry(&ty.name).or_default() += tally;
    }
    let types_on_heap = by_name.len() as u64;

    let (mut limits, mut expected) = (Vec::new(), BTreeMap::<&str, u64>::new());
    for ((typed, max), selection) in query.limits.iter().zip(&selections) {
        let mut selected = vec![Tally::default(); selection.names.len()];
        for (&type_id, &index) in selection.types.iter().zip(&selection.name_indexes) {
            selected[index] += &tallies[type_id as usize];
        }
        let count = selected.iter().sum::<Tally>().reachable.objects;
        limits.push(Limit { type_name: typed.clone(), max: *max, count });
        for (name, tally) in selection.names.iter().zip(selected) {
            by_name.entry(name).or_insert(tally);
            expected.entry(name).and_modify(|lowest| *lowest = (*lowest).min(*max)).or_insert(*max);
        }
    }
    if !limits.iter().any(Limit::is_exceeded)
        && let Some(doubt) = selections.iter().find_map(|selection| selection.doubt.clone())
    {
        return Err(doubt);
    }

    let mut ranked: Vec<_> = by_name.into_iter().collect();
    ranked.sort_by_key(|(_, tally)| Reverse((tally.reachable.bytes, tally.garbage.bytes)));
    let listed = ranked.iter().enumerate().filter(|(rank, (name, _))| *rank < query.top || expected.contains_key(name));
    let rows: Vec<_> = listed.map(|(_, (name, tally))| tally.row(name, expected.get(name).copied())).collect();

    let bytes_on_heap = total.reachable.bytes + total.garbage.bytes;
    let scope = CensusScope {
        verb: CensusVerb::Census,
        source: graph.source().clone(),
        roots_enumerated: graph.roots().len() as u64,
        objects_on_heap: total.reachable.objects + total.garbage.objects,
        objects_reachable: total.reachable.objects,
        bytes_on_heap,
        bytes_reachable: total.reachable.bytes,
        retained_share_pct: (1000.0 * total.reachable.bytes as f64 / bytes_on_heap.max(1) as f64).round() / 10.0,
        types_on_heap,
        types_reported: rows.len() as u64,
        top_budget: query.top as u64,
        limits,
    };
    Ok(Census { scope, rows })
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Amount {
    pub(crate) objects: u64,
    pub(crate) bytes: u64,
}

impl AddAssign for Amount {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.objects += other.objects;
        self.bytes += other.bytes;
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Tally {
    pub(crate) reachable: Amount,
    garbage: Amount,
}

impl Tally {
    fn has_objects(&self) -> bool {
        self.reachable.objects + self.garbage.objects > 0
    }

    fn row(&self, name: &str, expected: Option<u64>) -> CensusRow {
        let reachable = Retained {
            type_name: name.to_owned(),
            count: self.reachable.objects,
            expected: expected.unwrap_or(0),
            bytes: self.reachable.bytes,
            roots: Vec::new(),
        };
        CensusRow { reachable, garbage_count: self.garbage.objects, garbage_bytes: self.garbage.bytes }
    }
}

impl AddAssign<&Self> for Tally {
    fn add_assign(&mut self, other: &Self) {
        self.reachable += other.reachable;
        self.garbage += other.garbage;
    }
}

impl<'a> Sum<&'a Self> for Tally {
    fn sum<I: Iterator<Item = &'a Self>>(tallies: I) -> Self {
        let mut sum = Self::default();
        tallies.for_each(|tally| sum += tally);
        sum
    }
}

pub(crate) fn tally_types(graph: &dyn Graph, reachable: &BitSet) -> Vec<Tally> {
    // The garbage and the reachable part are indexed by a bit, since a branch could not be predicted.
    let empty = || (vec![[Amount::default(); 2]; graph.types().len()], Vec::new(), Vec::new());
    // Each task has a tally for every type, so there should be few tasks.
    let per_task = blocks(graph).len() / (8 * rayon::current_num_threads());
    let parts =
        blocks(graph).with_min_len(per_task.max(4)).fold(empty, |(mut amounts, mut types, mut sizes), block| {
            graph.types_of(block.clone(), &mut types);
            graph.sizes_of(block.clone(), &mut sizes);
            for ((node, type_id), bytes) in block.zip(types.drain(..)).zip(sizes.drain(..)) {
                amounts[type_id as usize][usize::from(reachable.contains(node))] += Amount { objects: 1, bytes };
            }
            (amounts, types, sizes)
        });
    let mut tallies = vec![Tally::default(); graph.types().len()];
    for (amounts, ..) in parts.collect::<Vec<_>>() {
        tallies
            .iter_mut()
            .zip(amounts)
            .for_each(|(tally, [garbage, reachable])| *tally += &Tally { reachable, garbage });
    }
    tallies
}
