//! Following the search's paths down from the roots to the instances.
//!
//! The search keeps only each node's parent. Reading the parents' references once more recovers the
//! fields, and gives each object on a path its parent's shape with one more step.

use firsthand_record::Failure;

use crate::paths::{Paths, Tier};
use crate::search::BATCH;
use crate::shapes::{ShapeId, Shapes};
use crate::{BitSet, Graph, NodeId, Piece, Scan};

/// Calls `count` with each reached instance and the shape of its path.
pub(crate) fn trace(
    graph: &dyn Graph,
    paths: &Paths,
    instances: &BitSet,
    shapes: &mut Shapes<'_>,
    mut count: impl FnMut(&mut Shapes<'_>, ShapeId, NodeId),
) -> Result<(), Failure> {
    // The objects on a path that have no shape yet, and those of them that a path goes on from.
    let (mut pending, holders) = nodes_on_paths(graph.node_count(), paths, instances);
    let mut arrive = |node: NodeId, shape: ShapeId, shapes: &mut Shapes<'_>, unscanned: &mut Vec<(Piece, ShapeId)>| {
        if instances.contains(node) {
            count(shapes, shape, node);
        }
        if holders.contains(node) {
            shapes.count_holder(shape);
            unscanned.push((Piece::first_of(node), shape));
        }
    };
    let mut unscanned = Vec::new();
    for tier in Tier::ALL {
        for root in paths.roots(graph, tier, |node| pending.contains(node) && paths.parent(node).is_none()) {
            if pending.remove(root.node) {
                arrive(root.node, shapes.root(root)?, shapes, &mut unscanned);
            }
        }
    }

    let (mut batch, mut batch_shapes, mut found) = (Vec::new(), Vec::new(), Scan::default());
    while !unscanned.is_empty() {
        batch.clear();
        batch_shapes.clear();
        for (piece, shape) in unscanned.drain(unscanned.len().saturating_sub(BATCH)..) {
            batch.push(piece);
            batch_shapes.push(shape);
        }
        paths.scan(graph, &batch, &mut found)?;
        // What a scan finds is mostly in the order of its pieces.
        let mut cursor = 0;
        let mut shape_of = |holder: NodeId| {
            while batch[cursor].node != holder {
                cursor = if cursor + 1 == batch.len() { 0 } else { cursor + 1 };
            }
            batch_shapes[cursor]
        };
        unscanned.extend(found.rest.drain(..).map(|piece| (piece, shape_of(piece.node))));
        found.edges.retain(|edge| pending.contains(edge.to) && paths.parent(edge.to) == Some(edge.from));
        for edge in found.edges.drain(..) {
            if pending.remove(edge.to) {
                arrive(edge.to, shapes.step(shape_of(edge.from), edge)?, shapes, &mut unscanned);
            }
        }
    }
    Ok(())
}

/// All nodes on the paths to the reached instances, and those of them that are a parent there.
fn nodes_on_paths(node_count: usize, paths: &Paths, instances: &BitSet) -> (BitSet, BitSet) {
    let (mut all, mut holders) = (BitSet::new(node_count), BitSet::new(node_count));
    let mut reached = instances.common(&paths.reached).peekable();
    let mut climbing = Vec::new();
    while reached.peek().is_some() {
        // Many paths climb together, so that their cache misses overlap.
        climbing.extend(reached.by_ref().take(8 * BATCH));
        while !climbing.is_empty() {
            for node in &mut climbing {
                all.insert(*node);
                *node = paths.parent(*node).unwrap_or(NodeId::MAX);
            }
            climbing.retain(|&parent| parent != NodeId::MAX && holders.insert(parent));
        }
    }
    (all, holders)
}
