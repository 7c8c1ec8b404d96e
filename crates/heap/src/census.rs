//! What is on the heap, type by type.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::iter::Sum;
use std::ops::AddAssign;

use firsthand_record::Failure;
use firsthand_record::heap::{Census, CensusRow, CensusScope, CensusVerb, Grouping, Limit, Retained, Share};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::bitset::blocks;
use crate::interner::Interner;
use crate::{BitSet, Graph, Heap, Matching};

/// How many types describe what something holds.
const SHARES: usize = 3;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CensusQuery {
    /// How many of the largest types to list.
    pub top: usize,
    /// Type names, each with the most reachable instances that it may have.
    pub limits: Vec<(String, u64)>,
    /// The name or pattern that the list is limited to. With this or a grouping, the rows have retained sizes.
    pub type_name: Option<String>,
    pub grouping: Option<Grouping>,
    pub matching: Matching,
}

impl Default for CensusQuery {
    fn default() -> Self {
        Self { top: 25, limits: Vec::new(), type_name: None, grouping: None, matching: Matching::Subtypes }
    }
}

/// Counts the objects and bytes of each type, reachable apart from garbage.
pub fn census(heap: &Heap, query: &CensusQuery) -> Result<Census, Failure> {
    let graph = heap.graph();
    let select = |typed: &String| heap.select(typed, query.matching);
    let selections = query.limits.iter().map(|(typed, _)| select(typed)).collect::<Result<Vec<_>, _>>()?;
    let filter = query.type_name.as_ref().map(select).transpose()?;

    // The name of each type's row, if it has one.
    let groups = query.grouping.map(|grouping| group_names(graph, grouping)).transpose()?;
    let filtered = filter.as_ref().map(|filter| (&filter.names, filter.by_type(graph.types().len())));
    let row_name = |index: usize| {
        let name = filtered
            .as_ref()
            .map_or(Some(&graph.types()[index].name), |(names, by_type)| Some(&names[by_type[index]?]))?;
        Some(groups.as_ref().map_or(name, |groups| &groups[index]).as_str())
    };
    let row_names: Vec<_> = (0..graph.types().len()).map(row_name).collect();
    let is_by_type_name = row_names.iter().zip(graph.types()).all(|(name, ty)| name.is_none_or(|name| name == ty.name));
    let retained = match (&filter, &groups) {
        (None, None) => None,
        _ if is_by_type_name && is_whole_by_name(graph, &row_names) => Some(Cow::Borrowed(heap.retained_by_name()?)),
        _ => Some(Cow::Owned(retained_by_row(heap, &row_names)?)),
    };

    let tallies = heap.tallies()?;
    let mut by_name = BTreeMap::<&str, Tally>::new();
    for (name, tally) in row_names.iter().zip(tallies).filter(|(_, tally)| tally.has_objects()) {
        name.iter().for_each(|name| *by_name.entry(name).or_default() += tally);
    }
    let (types_on_heap, total) = (by_name.len() as u64, tallies.iter().sum::<Tally>());

    let (mut limits, mut expected) = (Vec::new(), BTreeMap::<&str, u64>::new());
    for ((typed, max), selection) in query.limits.iter().zip(&selections) {
        let mut selected = vec![Tally::default(); selection.names.len()];
        for (&type_id, &index) in selection.types.iter().zip(&selection.name_indexes) {
            selected[index] += &tallies[type_id as usize];
        }
        let count = selected.iter().sum::<Tally>().reachable.objects;
        limits.push(Limit { type_name: typed.clone(), max: *max, count });
        for (name, tally) in selection.names.iter().zip(selected).filter(|_| groups.is_none()) {
            by_name.entry(name).or_insert(tally);
            expected.entry(name).and_modify(|lowest| *lowest = (*lowest).min(*max)).or_insert(*max);
        }
    }
    if !limits.iter().any(Limit::is_exceeded)
        && let Some(doubt) = selections.iter().find_map(|selection| selection.doubt.clone())
    {
        return Err(doubt);
    }

    let retained_of = |name: &str| retained.as_ref().and_then(|retained| retained.get(name).copied());
    let mut ranked: Vec<_> = by_name.into_iter().collect();
    ranked.sort_by_cached_key(|(name, tally)| Reverse((retained_of(name), tally.reachable.bytes, tally.garbage.bytes)));
    let (listed, unlisted): (Vec<_>, Vec<_>) =
        ranked.iter().enumerate().partition(|(rank, (name, _))| *rank < query.top || expected.contains_key(name));
    let row = |(_, (name, tally)): (_, &(&str, Tally))| CensusRow {
        retained_bytes: retained_of(name),
        ..tally.row(name, expected.get(name).copied())
    };
    let rows: Vec<_> = listed.into_iter().map(row).collect();

    let bytes_on_heap = total.reachable.bytes + total.garbage.bytes;
    let scope = CensusScope {
        verb: CensusVerb::Census,
        source: filter.as_ref().map_or_else(|| Ok(graph.source().clone()), |filter| filter.source(graph, true))?,
        roots_enumerated: graph.roots().len() as u64,
        objects_on_heap: total.reachable.objects + total.garbage.objects,
        objects_reachable: total.reachable.objects,
        bytes_on_heap,
        bytes_reachable: total.reachable.bytes,
        retained_share_pct: (1000.0 * total.reachable.bytes as f64 / bytes_on_heap.max(1) as f64).round() / 10.0,
        type_name: query.type_name.clone(),
        grouped_by: query.grouping,
        types_on_heap,
        bytes_unlisted: unlisted.iter().map(|(_, (_, tally))| tally.reachable.bytes).sum(),
        types_reported: rows.len() as u64,
        top_budget: query.top as u64,
        limits,
    };
    Ok(Census { scope, rows })
}

/// Whether every type that shares a row's name is in that row.
fn is_whole_by_name(graph: &dyn Graph, row_names: &[Option<&str>]) -> bool {
    let listed: FxHashSet<_> = row_names.iter().flatten().copied().collect();
    row_names.iter().zip(graph.types()).all(|(name, ty)| name.is_some() || !listed.contains(&*ty.name))
}

fn group_names(graph: &dyn Graph, grouping: Grouping) -> Result<Vec<String>, Failure> {
    let refusal = || {
        Failure::usage(format!("the types of {} cannot be grouped in that way", graph.source().runtime))
            .with_hint("use --by module")
    };
    graph.groups(grouping)?.ok_or_else(refusal)
}

impl Heap {
    pub(crate) fn retained_by_name(&self) -> Result<&FxHashMap<String, u64>, Failure> {
        self.retained_by_name
            .get_or(|| retained_by_row(self, &Vec::from_iter(self.graph().types().iter().map(|ty| Some(&*ty.name)))))
    }
}

fn retained_by_row(heap: &Heap, row_names: &[Option<&str>]) -> Result<FxHashMap<String, u64>, Failure> {
    let mut rows = Interner::default();
    let row_of_type: Vec<_> = row_names.iter().map(|&name| rows.intern(name)).collect();
    let sums = heap.dominators()?.retained_by_group(heap.graph(), &row_of_type, rows.values().len());
    Ok(rows.values().iter().zip(sums).filter_map(|(name, bytes)| Some(((*name)?.to_owned(), bytes))).collect())
}

pub(crate) fn largest_shares(amounts: BTreeMap<&str, Amount>) -> Vec<Share> {
    let share =
        |(name, Amount { objects, bytes }): (&str, _)| Share { type_name: name.to_owned(), count: objects, bytes };
    let mut shares: Vec<_> = amounts.into_iter().map(share).collect();
    shares.sort_by_key(|share| Reverse(share.bytes));
    shares.truncate(SHARES);
    shares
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
        CensusRow {
            reachable,
            garbage_count: self.garbage.objects,
            garbage_bytes: self.garbage.bytes,
            retained_bytes: None,
        }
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
