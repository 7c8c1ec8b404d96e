//! For each reachable object, the objects that refer to it.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use firsthand_record::Failure;
use rayon::prelude::*;

use crate::paths::Paths;
use crate::{BitSet, Edge, Graph, NodeId, Scan};

/// A part of the heap is worth searching by itself if it has at most one in this many objects.
const PARTS_OF_HEAP: usize = 16;

/// It has those that the search did not go by. An object's parent is its one other referrer.
pub(crate) struct Referrers {
    /// By node, where its referrers end in `all`.
    ends: Vec<u32>,
    all: Vec<NodeId>,
}

impl Referrers {
    /// None for a heap with more references than can be numbered.
    pub(crate) fn of(graph: &dyn Graph, paths: &Paths) -> Result<Option<Self>, Failure> {
        let parts = paths.scan_all(graph, &paths.reached, |edges| {
            edges.retain(|edge| paths.parent(edge.to) != Some(edge.from));
            edges.iter().map(|&Edge { from, to, .. }| [to, from]).collect::<Vec<_>>()
        })?;
        let Ok(total) = u32::try_from(parts.iter().map(Vec::len).sum::<usize>()) else { return Ok(None) };

        // A counting sort, which leaves each node's counter at the end of its referrers.
        let mut ends: Vec<AtomicU32> = bytemuck::zeroed_vec(graph.node_count());
        parts.par_iter().for_each(|part| part.iter().for_each(|&[to, _]| _ = ends[to as usize].fetch_add(1, Relaxed)));
        ends.iter_mut().fold(0, |start, count| start + std::mem::replace(count.get_mut(), start));
        let all: Vec<AtomicU32> = bytemuck::zeroed_vec(total as usize);
        parts.into_par_iter().for_each(|part| {
            part.into_iter()
                .for_each(|[to, from]| all[ends[to as usize].fetch_add(1, Relaxed) as usize].store(from, Relaxed));
        });
        let [ends, all] = [ends, all].map(|numbers| numbers.into_iter().map(AtomicU32::into_inner).collect());
        Ok(Some(Self { ends, all }))
    }

    /// In no order, and once for each reference.
    pub(crate) fn of_node(&self, node: NodeId, paths: &Paths) -> impl Iterator<Item = NodeId> {
        let start = node.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        self.all[start as usize..self.ends[node as usize] as usize].iter().copied().chain(paths.parent(node))
    }

    /// The reachable objects that have no bearing on what holds `instances`, or on what only they hold.
    /// None if those are not nearly all.
    ///
    /// A search that leaves them out finds the same paths to the instances, since it has every object that leads to
    /// one. It also finds the same bytes: it has all that lies below an instance in the tree of shortest paths, and a
    /// path to each referrer of that.
    pub(crate) fn bystanders(
        &self,
        graph: &dyn Graph,
        paths: &Paths,
        instances: &BitSet,
    ) -> Result<Option<BitSet>, Failure> {
        let (mut budget, mut involved) = (graph.node_count() / PARTS_OF_HEAP + 64, BitSet::new(graph.node_count()));
        let mut is_spent = |count: usize| budget.checked_sub(count).map(|left| budget = left).is_none();
        let mut level: Vec<_> = instances.common(&paths.reached).collect();
        let mut unvisited = level.clone();
        while let Some(node) = unvisited.pop() {
            if involved.insert(node) {
                unvisited.extend(self.of_node(node, paths).filter(|&referrer| !involved.contains(referrer)));
                if is_spent(1) {
                    return Ok(None);
                }
            }
        }
        let (mut below, mut found) = (instances.clone(), Scan::default());
        while !level.is_empty() {
            paths.scan_whole(graph, level.drain(..), &mut found)?;
            let children = found.edges.drain(..).filter(|edge| paths.parent(edge.to) == Some(edge.from));
            level.extend(children.map(|edge| edge.to).filter(|&child| below.insert(child)));
            for start in level.iter().flat_map(|&node| self.of_node(node, paths).chain([node])) {
                let path = std::iter::successors(Some(start), |&node| paths.parent(node));
                if is_spent(path.take_while(|&node| involved.insert(node)).count()) {
                    return Ok(None);
                }
            }
        }
        involved.words.iter_mut().zip(&paths.reached.words).for_each(|(word, reached)| *word = reached & !*word);
        Ok(Some(involved))
    }
}
