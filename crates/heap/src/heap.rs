//! An open heap, and what has been worked out about it so far.

use std::sync::{Arc, OnceLock};

use firsthand_record::Failure;
use firsthand_record::heap::Sample;
use rustc_hash::FxHashMap;

use crate::census::{Tally, tally_types};
use crate::dominators::Dominators;
use crate::paths::Paths;
use crate::referrers::Referrers;
use crate::search::Search;
use crate::select::Names;
use crate::shapes::{Count, Shapes};
use crate::trace::trace;
use crate::{BitSet, Graph, Matching, NodeId, Progress};

/// The owner of a graph, and of the bytes that the graph reads from.
pub trait Reader: Send + Sync {
    fn graph(&self) -> &dyn Graph;
}

/// A result that is worked out when it is first needed. A failure is kept too.
pub(crate) struct Cached<T>(OnceLock<Result<T, Failure>>);

impl<T> Default for Cached<T> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<T> Cached<T> {
    pub(crate) fn get_or(&self, compute: impl FnOnce() -> Result<T, Failure>) -> Result<&T, Failure> {
        self.0.get_or_init(compute).as_ref().map_err(Failure::clone)
    }

    pub(crate) fn if_ready(&self) -> Option<&T> {
        self.0.get()?.as_ref().ok()
    }
}

/// A heap that answers any number of questions. Each costly step is taken once, by the first question that needs it.
pub struct Heap {
    reader: Box<dyn Reader>,
    progress: Arc<dyn Progress>,
    reachable: Cached<BitSet>,
    paths: Cached<Paths>,
    dominators: Cached<Dominators>,
    tallies: Cached<Vec<Tally>>,
    referrers: Cached<Option<Referrers>>,
    pub(crate) retained_by_name: Cached<FxHashMap<String, u64>>,
    pub(crate) names: Names,
}

impl Heap {
    /// For each object, on a heap with a few references to each.
    pub const BYTES_TO_PREPARE: u64 = 100;

    pub fn new(reader: impl Reader + 'static, progress: Arc<dyn Progress>) -> Self {
        Self {
            reader: Box::new(reader),
            progress,
            reachable: Cached::default(),
            paths: Cached::default(),
            dominators: Cached::default(),
            tallies: Cached::default(),
            referrers: Cached::default(),
            retained_by_name: Cached::default(),
            names: Names::default(),
        }
    }

    pub fn graph(&self) -> &dyn Graph {
        self.reader.graph()
    }

    /// Follows every reference, and fails if one leads to no object. The first question does so otherwise.
    pub fn validate(&self) -> Result<(), Failure> {
        self.paths().map(drop)
    }

    /// Takes every costly step now, so that the questions that follow are quick. It needs [`Self::BYTES_TO_PREPARE`].
    pub fn prepare(&self) -> Result<(), Failure> {
        let paths = self.paths()?;
        // Each has long stretches that use one core.
        let (retained, referrers) = std::thread::scope(|scope| {
            let referrers = scope.spawn(|| {
                // A name that cannot be looked up fails the question that has it, and no other.
                let _ = self.matching("", Matching::Subtypes);
                self.referrers.get_or(|| Referrers::of(self.graph(), paths)).and(self.tallies()).map(drop)
            });
            (
                self.retained_by_name().map(drop),
                referrers.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            )
        });
        retained.and(referrers)
    }

    /// Only a heap that has been prepared has them. Building them takes longer than one question takes without.
    pub(crate) fn referrers(&self) -> Option<&Referrers> {
        self.referrers.if_ready()?.as_ref()
    }

    /// The bytes that would be freed with the object, or `None` for garbage.
    pub fn retained_bytes(&self, node: NodeId) -> Result<Option<u64>, Failure> {
        let tree = self.dominators()?;
        Ok(tree.rank_of(node).map(|rank| tree.retained[rank as usize]))
    }

    /// What was read, and how much of it is reachable.
    pub fn sample(&self) -> Result<Sample, Failure> {
        let total = self.tallies()?.iter().sum::<Tally>().reachable;
        let source = self.graph().source().clone();
        Ok(Sample { source, objects_reachable: total.objects, bytes_reachable: total.bytes })
    }

    pub(crate) fn progress(&self) -> &dyn Progress {
        &*self.progress
    }

    /// A search that keeps no paths is quicker, so it is used until a question needs them.
    pub(crate) fn reachable(&self) -> Result<&BitSet, Failure> {
        if let Some(paths) = self.paths.if_ready() {
            return Ok(&paths.reached);
        }
        self.reachable.get_or(|| Ok(Search::new(self.graph(), self.progress()).run_from_all_roots()?.reached))
    }

    /// The shortest path to every reachable object.
    pub(crate) fn paths(&self) -> Result<&Paths, Failure> {
        self.paths.get_or(|| Search::new(self.graph(), self.progress()).keeping_paths().run_from_all_roots())
    }

    pub(crate) fn dominators(&self) -> Result<&Dominators, Failure> {
        self.dominators.get_or(|| {
            let paths = self.paths()?;
            self.progress.begin("finding retained sizes", 0);
            Dominators::of(self.graph(), paths)
        })
    }

    /// By type.
    pub(crate) fn tallies(&self) -> Result<&[Tally], Failure> {
        self.tallies.get_or(|| Ok(tally_types(self.graph(), self.reachable()?))).map(Vec::as_slice)
    }

    /// The shapes of the paths to `instances`, counted apart for each group.
    pub(crate) fn shapes_to(
        &self,
        instances: &BitSet,
        group_of: impl Fn(NodeId) -> u32,
    ) -> Result<Shapes<'_>, Failure> {
        let (graph, paths) = (self.graph(), self.paths()?);
        self.progress.begin("tracing paths", 0);
        let mut shapes = Shapes::new(graph);
        trace(graph, paths, instances, &mut shapes, |shapes, shape, node| {
            shapes.count_instances(shape, graph.type_of(node), group_of(node), Count::one(node, graph.size_of(node)));
        })?;
        Ok(shapes)
    }
}
