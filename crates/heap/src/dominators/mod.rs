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
use crate::paths::Paths;
use crate::{Graph, NodeId};

/// A reachable object's place in the order of the search, where each comes after its dominator.
pub(crate) type Rank = u32;
/// Above all roots.
pub(crate) const TOP: Rank = 0;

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

    /// For each group, the retained sizes of those of its objects that no other of them dominates.
    pub(crate) fn retained_by_group(&self, graph: &dyn Graph, group_of_type: &[u32], groups: usize) -> Vec<u64> {
        let group_of = |&node: &NodeId| {
            if node == NodeId::MAX { groups as u32 } else { group_of_type[graph.type_of(node) as usize] }
        };
        let group_of_rank: Vec<_> = self.nodes.par_iter().with_min_len(RANKS_PER_TASK).map(group_of).collect();
        let (mut first_child, mut next_sibling) = (vec![TOP; self.nodes.len()], vec![TOP; self.nodes.len()]);
        for rank in (1..self.nodes.len()).rev() {
            next_sibling[rank] = std::mem::replace(&mut first_child[self.dominators[rank] as usize], rank as Rank);
        }
        // How many objects of each group lie on the way down to the current one.
        let (mut entered, mut sums) = (vec![0_u32; groups + 1], vec![0; groups + 1]);
        let mut rank = first_child[TOP as usize] as usize;
        while rank != TOP as usize {
            let group = group_of_rank[rank] as usize;
            sums[group] += if entered[group] == 0 { self.retained[rank] } else { 0 };
            entered[group] += 1;
            let mut next = first_child[rank];
            while next == TOP && rank != TOP as usize {
                entered[group_of_rank[rank] as usize] -= 1;
                (next, rank) = (next_sibling[rank], self.dominators[rank] as usize);
            }
            rank = next as usize;
        }
        sums
    }

    /// Every reachable object, with its rank and its dominator's.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (usize, NodeId, usize)> {
        (1..self.nodes.len()).map(|rank| (rank, self.nodes[rank], self.dominators[rank] as usize))
    }
}

/// The edges that the search did not take.
fn crossings(graph: &dyn Graph, paths: &Paths, ranks: &[Rank]) -> Result<Vec<Vec<Crossing>>, Failure> {
    paths.scan_all(graph, &paths.reached, |edges| {
        // Loading them all first overlaps the cache misses.
        let parents: Vec<_> = edges.iter().map(|edge| paths.parent(edge.to)).collect();
        let mut kept = 0;
        for (index, parent) in parents.into_iter().enumerate() {
            let edge = edges[index];
            edges[kept] = edge;
            kept += usize::from(parent.unwrap_or(edge.from) != edge.from);
        }
        edges[..kept].iter().map(|edge| Crossing::new(ranks[edge.from as usize], ranks[edge.to as usize])).collect()
    })
}
