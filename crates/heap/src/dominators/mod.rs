//! The dominator tree, and the size that each object retains.
//!
//! An object dominates another if every path from a root to the other passes it. Nothing here
//! recurses, because a list is as deep as it is long.

mod hoist;
mod semi_nca;

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use firsthand_record::Failure;
use rayon::prelude::*;

use self::hoist::Crossing;
use crate::bitset::Word;
use crate::paths::Paths;
use crate::{Graph, NodeId, Scan};

/// A reachable object's place in the order of the search, where each comes after its dominator.
pub(crate) type Rank = u32;
/// Above all roots.
pub(crate) const TOP: Rank = 0;

const WORDS_PER_TASK: usize = 256;
const RANKS_PER_TASK: usize = 1 << 14;

pub(crate) struct Dominators {
    /// By rank, as are the next two.
    pub(crate) nodes: Vec<NodeId>,
    pub(crate) dominators: Vec<Rank>,
    pub(crate) retained: Vec<u64>,
    /// By node. Garbage has [`TOP`].
    ranks: Vec<Rank>,
}

impl Dominators {
    pub(crate) fn of(graph: &dyn Graph, paths: &Paths) -> Result<Self, Failure> {
        let mut nodes = Vec::with_capacity(paths.reached.count() as usize + 1);
        nodes.push(NodeId::MAX);
        paths.order.iter().for_each(|word| nodes.extend(word.clone()));
        let ranks: Vec<AtomicU32> = bytemuck::zeroed_vec(graph.node_count());
        let by_rank = || nodes.par_iter().with_min_len(RANKS_PER_TASK);
        by_rank().enumerate().skip(1).for_each(|(rank, &node)| ranks[node as usize].store(rank as Rank, Relaxed));
        let ranks: Vec<_> = ranks.into_iter().map(AtomicU32::into_inner).collect();
        let rank_of = |node: NodeId| ranks.get(node as usize).copied().unwrap_or(TOP);

        let parent = |&node: &NodeId| if node == NodeId::MAX { TOP } else { paths.parent(node).map_or(TOP, rank_of) };
        let mut dominators: Vec<_> = by_rank().map(parent).collect();
        graph.roots().iter().for_each(|root| dominators[rank_of(root.node) as usize] = TOP);
        if let Some(hoisted) = hoist::dominators(&dominators, crossings(graph, paths, &ranks)?) {
            dominators = hoisted;
        } else {
            let (nodes, above) = semi_nca::dominators(graph, paths)?;
            for (&node, above) in nodes.iter().zip(above) {
                dominators[rank_of(node) as usize] = rank_of(nodes[above as usize]);
            }
        }

        let mut retained: Vec<_> =
            by_rank().map(|&node| if node == NodeId::MAX { 0 } else { graph.size_of(node) }).collect();
        for rank in (1..nodes.len()).rev() {
            retained[dominators[rank] as usize] += retained[rank];
        }
        Ok(Self { nodes, dominators, retained, ranks })
    }

    pub(crate) fn rank_of(&self, node: NodeId) -> Option<Rank> {
        Some(self.ranks[node as usize]).filter(|&rank| rank != TOP)
    }

    /// The dominators of a rank, nearest first.
    pub(crate) fn dominators_of(&self, rank: Rank) -> impl Iterator<Item = Rank> {
        let above = |&rank: &Rank| Some(self.dominators[rank as usize]).filter(|&above| above != TOP);
        std::iter::successors(above(&rank), above)
    }

    /// Every reachable object, with its rank and its dominator's.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (usize, NodeId, usize)> {
        (1..self.nodes.len()).map(|rank| (rank, self.nodes[rank], self.dominators[rank] as usize))
    }
}

/// The edges that the search did not take.
fn crossings(graph: &dyn Graph, paths: &Paths, ranks: &[Rank]) -> Result<Vec<Vec<Crossing>>, Failure> {
    let tasks = paths.reached.words.par_chunks(WORDS_PER_TASK).enumerate();
    let parts = tasks.map_init(Scan::default, |found, (task, words)| {
        scan_words(graph, paths, words, (task * WORDS_PER_TASK) as u32, found)?;
        // Loading them all first overlaps the cache misses.
        let parents: Vec<_> = found.edges.iter().map(|edge| paths.parent(edge.to)).collect();
        let mut kept = 0;
        for (index, parent) in parents.into_iter().enumerate() {
            let edge = found.edges[index];
            found.edges[kept] = edge;
            kept += usize::from(parent.unwrap_or(edge.from) != edge.from);
        }
        found.edges.truncate(kept);
        Ok(found
            .edges
            .drain(..)
            .map(|edge| Crossing::new(ranks[edge.from as usize], ranks[edge.to as usize]))
            .collect())
    });
    parts.collect()
}

/// Adds all the edges of the nodes in some words of a set to `found`.
fn scan_words(
    graph: &dyn Graph,
    paths: &Paths,
    words: &[u64],
    first_word: u32,
    found: &mut Scan,
) -> Result<(), Failure> {
    let nodes = words.iter().zip(first_word..).flat_map(|(&bits, index)| Word { index, bits });
    paths.scan_whole(graph, nodes, found)
}
