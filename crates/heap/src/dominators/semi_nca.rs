//! Dominators by the Semi-NCA algorithm of Georgiadis, Tarjan and Werneck, which is fast on any
//! shape but uses one core. Its ranks are in depth-first order.

use std::hint::black_box;

use firsthand_record::{Classification, Failure, Stage};
use rayon::prelude::*;

use super::{Rank, TOP};
use crate::bitset::Word;
use crate::paths::{Paths, WORDS_PER_TASK};
use crate::search::BATCH;
use crate::{Graph, NodeId};

/// By node. The traversal wants both at once.
#[derive(Clone, Copy, bytemuck::Zeroable)]
struct Vertex {
    first_edge: u32,
    /// [`TOP`] until it is visited.
    rank: Rank,
}

/// The node of each rank, and the rank of its dominator.
pub(super) fn dominators(graph: &dyn Graph, paths: &Paths) -> Result<(Vec<NodeId>, Vec<Rank>), Failure> {
    let (mut vertices, mut targets) = references(graph, paths)?;
    let roots = targets.len()..targets.len() + graph.roots().len();
    targets.extend(graph.roots().iter().map(|root| root.node));
    let Traversal { nodes, parents, semis, late_edges } =
        traverse(&mut vertices, &targets, roots, paths.reached.count());
    drop((vertices, targets));
    Ok((nodes, nearest_dominators(parents, semis, late_edges)))
}

/// The references of the reached nodes, in order of node. There is one vertex more, for the end.
fn references(graph: &dyn Graph, paths: &Paths) -> Result<(Vec<Vertex>, Vec<NodeId>), Failure> {
    let reached = &paths.reached;
    let mut vertices: Vec<Vertex> = bytemuck::zeroed_vec(reached.words.len() * 64 + 1);
    let tasks = reached.words.par_chunks(WORDS_PER_TASK).zip(vertices.par_chunks_mut(WORDS_PER_TASK * 64)).enumerate();
    let parts = tasks.map_init(Default::default, |found, (task, (words, vertices))| {
        let first_word = (task * WORDS_PER_TASK) as u32;
        paths.scan_whole(
            graph,
            words.iter().zip(first_word..).flat_map(|(&bits, index)| Word { index, bits }),
            found,
        )?;

        // A counting sort by holder, which leaves each vertex at the start of its own.
        let place = |node: NodeId| (node - first_word * 64) as usize;
        found.edges.iter().for_each(|edge| vertices[place(edge.from)].first_edge += 1);
        vertices.iter_mut().fold(0, |end, vertex| {
            vertex.first_edge += end;
            vertex.first_edge
        });
        let mut targets = vec![0; found.edges.len()];
        for edge in found.edges.drain(..).rev() {
            vertices[place(edge.from)].first_edge -= 1;
            targets[vertices[place(edge.from)].first_edge as usize] = edge.to;
        }
        Ok(targets)
    });
    let parts = parts.collect::<Result<Vec<_>, Failure>>()?;

    let total = parts.iter().map(Vec::len).sum::<usize>();
    if total + graph.roots().len() > u32::MAX as usize {
        let detail = format!("the heap has {total} references, and retained sizes are limited to {}", u32::MAX);
        return Err(Failure::error(Classification::LimitExceeded, Stage::Walk, detail).with_hint("use `heap census`"));
    }
    let mut targets = Vec::with_capacity(total + graph.roots().len());
    for (part, vertices) in parts.into_iter().zip(vertices.chunks_mut(WORDS_PER_TASK * 64)) {
        vertices.iter_mut().for_each(|vertex| vertex.first_edge += targets.len() as u32);
        targets.extend(part);
    }
    vertices[reached.words.len() * 64].first_edge = total as u32;
    Ok((vertices, targets))
}

struct Traversal {
    nodes: Vec<NodeId>,
    parents: Vec<Rank>,
    /// The lowest rank with an edge to each.
    semis: Vec<Rank>,
    /// The target and source of each edge that comes from a higher rank.
    late_edges: Vec<[Rank; 2]>,
}

fn traverse(vertices: &mut [Vertex], targets: &[NodeId], roots: std::ops::Range<usize>, count: u64) -> Traversal {
    let starting_with = |first: u32| {
        let mut values = Vec::with_capacity(count as usize + 1);
        values.push(first);
        values
    };
    let (mut nodes, mut parents, mut semis) = (starting_with(NodeId::MAX), starting_with(TOP), starting_with(TOP));
    let mut late_edges = Vec::with_capacity(targets.len().saturating_sub(count as usize));
    let mut stack = Vec::new();
    let (mut rank, mut edges) = (TOP, roots.start as u32..roots.end as u32);
    loop {
        let Some(edge) = edges.next() else {
            let Some(resumed) = stack.pop() else { return Traversal { nodes, parents, semis, late_edges } };
            (rank, edges) = resumed;
            continue;
        };
        let node = targets[edge as usize];
        match vertices[node as usize].rank {
            TOP => {
                let child = nodes.len() as Rank;
                vertices[node as usize].rank = child;
                nodes.push(node);
                parents.push(rank);
                semis.push(rank);
                let own_edges = vertices[node as usize].first_edge..vertices[node as usize + 1].first_edge;
                if !own_edges.is_empty() {
                    // Looking at its first targets together overlaps their cache misses.
                    let first = targets[own_edges.start as usize..own_edges.end as usize].iter().take(8);
                    black_box(first.fold(0, |all, &target| all ^ vertices[target as usize].rank));
                    stack.extend((!edges.is_empty()).then_some((rank, edges)));
                    (rank, edges) = (child, own_edges);
                }
            }
            target if target < rank => late_edges.push([target, rank]),
            target => {
                semis[target as usize] = semis[target as usize].min(if target == rank { Rank::MAX } else { rank })
            }
        }
    }
}

fn nearest_dominators(mut parents: Vec<Rank>, mut semis: Vec<Rank>, mut late_edges: Vec<[Rank; 2]>) -> Vec<Rank> {
    late_edges.par_sort_unstable_by_key(|&[target, _]| !target);
    // The forest of the ranks that are done: each one's ancestor, and the lowest semidominator below that.
    let mut forest: Vec<[Rank; 2]> = parents.iter().zip(&semis).map(|(&parent, &semi)| [parent, semi]).collect();
    let mut path = Vec::new();
    for edges in late_edges.chunks(BATCH) {
        let ancestor = |rank: Rank| forest[rank as usize][0];
        black_box(edges.iter().fold(0, |all, &[_, source]| all ^ ancestor(source)));
        black_box(edges.iter().fold(0, |all, &[_, source]| all ^ ancestor(ancestor(source))));
        for &[target, source] in edges {
            let mut rank = source;
            while forest[rank as usize][0] > target {
                path.push(rank);
                rank = forest[rank as usize][0];
            }
            let [root, mut lowest] = forest[rank as usize];
            for rank in path.drain(..).rev() {
                lowest = lowest.min(forest[rank as usize][1]);
                forest[rank as usize] = [root, lowest];
            }
            let semi = semis[target as usize].min(lowest);
            (semis[target as usize], forest[target as usize][1]) = (semi, semi);
        }
    }
    // The dominator is the nearest one above the parent that is no lower in the tree than the semidominator.
    for rank in 1..parents.len() {
        while parents[rank] > semis[rank] {
            parents[rank] = parents[parents[rank] as usize];
        }
    }
    parents
}
