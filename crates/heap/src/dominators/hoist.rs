//! Dominators on every core, for the usual heap that is wide and shallow.
//!
//! It starts from a spanning tree, and hoists each edge's target to the nearest ancestor that it has
//! in common with the source, until none moves. A node's dominators never stop being its ancestors,
//! so the order of the moves does not matter and the result is exact. On a deep heap that can take
//! quadratic time, so it has a budget.

use std::hint::black_box;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};

use rayon::prelude::*;

use super::{RANKS_PER_TASK, Rank, TOP};
use crate::bitset::bit;
use crate::search::BATCH;

/// For each node and edge. That many take about as long as Semi-NCA does.
const STEPS: usize = 24;
/// A round costs one step for this many nodes and edges, even if it has nothing to do.
const SKIPS_PER_STEP: usize = 8;
/// How many ancestors of a batch's nodes are loaded ahead.
const LOOKAHEAD: usize = 4;

/// An edge that is not in the tree.
#[derive(Clone, Copy)]
pub(super) struct Crossing {
    source: Rank,
    target: Rank,
    /// Their common ancestor, as last found. It holds until a node is hoisted past it.
    meeting: Rank,
}

impl Crossing {
    pub(super) fn new(source: Rank, target: Rank) -> Self {
        Self { source, target, meeting: Rank::MAX }
    }
}

struct Tree<'a> {
    parents: &'a [Rank],
    above: Vec<AtomicU32>,
    /// A bit for each node that has lost a descendant in the last round, and in this one.
    was_passed: Vec<u64>,
    is_passed: Vec<AtomicU64>,
    steps: AtomicUsize,
    budget: usize,
}

/// `parents` is a spanning tree, and `crossings` has all other edges, in tasks. `None` if it gave up.
pub(super) fn dominators(parents: &[Rank], mut crossings: Vec<Vec<Crossing>>) -> Option<Vec<Rank>> {
    let size = parents.len() + crossings.iter().map(Vec::len).sum::<usize>();
    let mut tree = Tree {
        parents,
        above: parents.par_iter().with_min_len(RANKS_PER_TASK).map(|&parent| AtomicU32::new(parent)).collect(),
        was_passed: Vec::new(),
        is_passed: Vec::new(),
        steps: AtomicUsize::new(0),
        budget: STEPS * size,
    };
    loop {
        tree.is_passed = bytemuck::zeroed_vec(parents.len().div_ceil(64));
        tree.spend(size / SKIPS_PER_STEP)?;
        crossings.par_iter_mut().try_for_each(|crossings| tree.revisit(crossings))?;
        tree.was_passed = tree.is_passed.drain(..).map(AtomicU64::into_inner).collect();
        if tree.was_passed.iter().all(|&word| word == 0) {
            return Some(tree.above.into_iter().map(AtomicU32::into_inner).collect());
        }
    }
}

impl Tree<'_> {
    fn above(&self, rank: Rank) -> Rank {
        self.above[rank as usize].load(Relaxed)
    }

    fn spend(&self, steps: usize) -> Option<()> {
        (self.steps.fetch_add(steps, Relaxed) < self.budget).then_some(())
    }

    fn revisit(&self, crossings: &mut Vec<Crossing>) -> Option<()> {
        let is_due = |crossing: &&mut Crossing| {
            crossing.meeting == Rank::MAX
                || self.was_passed[crossing.meeting as usize / 64] & bit(crossing.meeting) != 0
        };
        let mut due: Vec<_> = crossings.iter_mut().filter(is_due).collect();
        let (mut steps, mut cut) = (0, Vec::new());
        for batch in due.chunks_mut(BATCH) {
            self.load_ancestors(batch.iter().map(|crossing| crossing.target));
            if self.was_passed.is_empty() {
                black_box(batch.iter().fold(0, |all, crossing| all ^ self.parents[crossing.target as usize]));
            } else {
                // The source of an edge that has left the tree is as far away as its target.
                self.load_ancestors(batch.iter().map(|crossing| crossing.source));
            }

            for crossing in batch {
                steps += self.hoist(crossing, &mut cut);
                if steps > RANKS_PER_TASK {
                    self.spend(std::mem::take(&mut steps))?;
                }
            }
        }
        crossings.reserve_exact(cut.len());
        crossings.extend(cut);
        self.spend(steps)
    }

    /// Climbing from a whole batch together overlaps the cache misses.
    fn load_ancestors(&self, ranks: impl Iterator<Item = Rank>) {
        let mut ahead = [TOP; BATCH];
        ahead.iter_mut().zip(ranks).for_each(|(slot, rank)| *slot = rank);
        (0..LOOKAHEAD).for_each(|_| ahead.iter_mut().for_each(|rank| *rank = self.above(*rank)));
        black_box(&ahead);
    }

    /// Returns the steps that it took. An edge that leaves the tree is added to `cut`.
    fn hoist(&self, crossing: &mut Crossing, cut: &mut Vec<Crossing>) -> usize {
        let Crossing { source, target, .. } = *crossing;
        let before = self.above(target);
        // An ancestor has a lower rank, so the higher of the two cannot be the common one.
        let (mut low, mut high, mut steps) = (source.min(before), source.max(before), 1);
        while low != high && low != TOP {
            let above = self.above(high);
            (low, high, steps) = (above.min(low), above.max(low), steps + 1);
        }
        crossing.meeting = low;
        if low < before {
            let mut passed = self.above[target as usize].fetch_min(low, Relaxed);
            if passed > low && passed == self.parents[target as usize] {
                cut.push(Crossing::new(passed, target));
            }
            while passed > low {
                // Reading first keeps the cores from taking a busy cache line from each other.
                let word = &self.is_passed[passed as usize / 64];
                if word.load(Relaxed) & bit(passed) == 0 {
                    word.fetch_or(bit(passed), Relaxed);
                }
                (passed, steps) = (self.above(passed), steps + 1);
            }
        }
        steps
    }
}
