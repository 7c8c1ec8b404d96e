//! Sets of nodes.

use std::ops::Range;

use rayon::prelude::*;

use crate::{Graph, NodeId};

/// How many neighbouring nodes a loop over the whole heap takes at once.
pub(crate) const BLOCK: usize = 1 << 12;

/// All the nodes, a block at a time.
pub(crate) fn blocks(graph: &dyn Graph) -> impl IndexedParallelIterator<Item = Range<NodeId>> + use<> {
    let count = graph.node_count();
    let block = move |index: usize| (index * BLOCK) as NodeId..count.min((index + 1) * BLOCK) as NodeId;
    (0..count.div_ceil(BLOCK)).into_par_iter().map(block)
}

/// A set of nodes, at a bit for each node of the graph.
#[derive(Debug, Clone)]
pub struct BitSet {
    pub(crate) words: Vec<u64>,
}

impl BitSet {
    pub fn new(node_count: usize) -> Self {
        Self { words: vec![0; node_count.div_ceil(64)] }
    }

    pub(crate) fn of(node_count: usize, nodes: impl IntoIterator<Item = NodeId>) -> Self {
        let mut set = Self::new(node_count);
        nodes.into_iter().for_each(|node| _ = set.insert(node));
        set
    }

    /// The objects of the types that `is_wanted` marks.
    pub fn of_types(graph: &dyn Graph, is_wanted: &[bool]) -> Self {
        let mut set = Self::new(graph.node_count());
        (set.words.par_chunks_mut(BLOCK / 64), blocks(graph)).into_par_iter().for_each_init(
            Vec::new,
            |types, (words, nodes)| {
                types.clear();
                graph.types_of(nodes, types);
                for (word, types) in words.iter_mut().zip(types.chunks(64)) {
                    *word = types.iter().rfold(0, |word, &type_id| word << 1 | u64::from(is_wanted[type_id as usize]));
                }
            },
        );
        set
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

    pub fn iter(&self) -> impl Iterator<Item = NodeId> {
        self.words.iter().zip(0..).flat_map(|(&bits, index)| Word { index, bits })
    }

    pub(crate) fn intersect(&mut self, other: &Self) {
        self.words.iter_mut().zip(&other.words).for_each(|(ours, theirs)| *ours &= theirs);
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
