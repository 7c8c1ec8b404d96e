//! Sets of nodes.

use rayon::prelude::*;

use crate::NodeId;

/// A set of nodes, at a bit for each node of the graph.
#[derive(Debug, Clone)]
pub struct BitSet {
    pub(crate) words: Vec<u64>,
}

impl BitSet {
    pub fn new(node_count: usize) -> Self {
        Self { words: vec![0; node_count.div_ceil(64)] }
    }

    pub(crate) fn of_all(node_count: usize, is_member: impl Fn(NodeId) -> bool + Sync) -> Self {
        let word = |index: usize| {
            let nodes = index * 64..node_count.min(index * 64 + 64);
            nodes.fold(0, |word, node| word | u64::from(is_member(node as NodeId)) << (node % 64))
        };
        Self { words: (0..node_count.div_ceil(64)).into_par_iter().with_min_len(1024).map(word).collect() }
    }

    #[inline]
    pub fn contains(&self, node: NodeId) -> bool {
        self.words[node as usize / 64] & bit(node) != 0
    }

    /// Returns whether the node was new to the set.
    #[inline]
    pub fn insert(&mut self, node: NodeId) -> bool {
        let was_absent = !self.contains(node);
        self.words[node as usize / 64] |= bit(node);
        was_absent
    }

    /// Returns whether the node was in the set.
    #[inline]
    pub(crate) fn remove(&mut self, node: NodeId) -> bool {
        let was_present = self.contains(node);
        self.words[node as usize / 64] &= !bit(node);
        was_present
    }

    pub(crate) fn count(&self) -> u64 {
        self.words.iter().map(|word| u64::from(word.count_ones())).sum()
    }

    pub(crate) fn common<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = NodeId> + 'a {
        let words = self.words.iter().zip(&other.words).zip(0..);
        words.flat_map(|((ours, theirs), index)| Word { index, bits: ours & theirs })
    }
}

#[inline]
pub(crate) fn bit(node: NodeId) -> u64 {
    1 << (node % 64)
}

/// Some of 64 neighbouring nodes. It iterates over them in order.
#[derive(Debug, Clone)]
pub(crate) struct Word {
    pub(crate) index: u32,
    pub(crate) bits: u64,
}

impl Iterator for Word {
    type Item = NodeId;

    #[inline]
    fn next(&mut self) -> Option<NodeId> {
        (self.bits != 0).then(|| {
            let node = self.index * 64 + self.bits.trailing_zeros();
            self.bits &= self.bits - 1;
            node
        })
    }
}
