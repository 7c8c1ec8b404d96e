//! A search of the whole heap, from which several questions are answered.

use std::sync::OnceLock;

use firsthand_record::Failure;

use crate::dominators::Dominators;
use crate::search::Search;
use crate::shapes::Shapes;
use crate::trace::trace;
use crate::{BitSet, Graph, NodeId, Progress};

/// What is reachable and by which paths, with the dominator tree once it is asked for.
pub struct Survey<'a, G> {
    pub(crate) graph: &'a G,
    pub(crate) progress: &'a dyn Progress,
    pub(crate) search: Search<'a, G>,
    /// The index and bits of each word of nodes, as they were reached.
    order: Vec<(u32, u64)>,
    dominators: OnceLock<Result<Dominators, Failure>>,
}

impl<'a, G: Graph> Survey<'a, G> {
    pub fn of(graph: &'a G, progress: &'a dyn Progress) -> Result<Self, Failure> {
        let mut search = Search::new(graph, progress).keeping_paths();
        let mut order = Vec::new();
        for durable in [true, false] {
            search.add_roots(|is_durable| is_durable == durable);
            search.run_through(|word| {
                order.push((word.index, word.bits));
                word.bits
            })?;
        }
        Ok(Self { graph, progress, search, order, dominators: OnceLock::new() })
    }

    /// The bytes that would be freed with the object, or `None` for garbage.
    pub fn retained_bytes(&self, node: NodeId) -> Result<Option<u64>, Failure> {
        let tree = self.dominators()?;
        Ok(tree.rank_of(node).map(|rank| tree.retained[rank as usize]))
    }

    pub(crate) fn reached(&self) -> &BitSet {
        self.search.reached()
    }

    pub(crate) fn dominators(&self) -> Result<&Dominators, Failure> {
        let compute = || {
            self.progress.begin("finding retained sizes", 0);
            Dominators::of(self.graph, &self.search, &self.order)
        };
        self.dominators.get_or_init(compute).as_ref().map_err(Failure::clone)
    }

    /// The shapes of the paths to `instances`, counted apart for each group.
    pub(crate) fn shapes_to(
        &self,
        instances: &BitSet,
        group_of: impl Fn(NodeId) -> u32,
    ) -> Result<Shapes<'a, G>, Failure> {
        self.progress.begin("tracing paths", 0);
        let mut shapes = Shapes::new(self.graph, vec![false; self.graph.types().len()]);
        trace(self.graph, &self.search, instances, &mut shapes, |shapes, shape, node| {
            shapes.count_instances(shape, self.graph.type_of(node), group_of(node), 1);
        })?;
        Ok(shapes)
    }
}
