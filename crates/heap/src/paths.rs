//! What a search leaves behind: the objects that it reached, and the references that it went by.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use firsthand_record::Failure;
use firsthand_record::heap::RootKind;
use rayon::prelude::*;

use crate::bitset::Word;
use crate::severed::Severed;
use crate::{BitSet, Edge, Graph, NodeId, OriginId, Piece, Root, Scan};

pub(crate) const WORDS_PER_TASK: usize = 256;

/// Roots are searched in this order, each tier to exhaustion, so that an object is named by the firmest of its holders.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tier {
    Firm,
    /// Durable, but more likely to be a second holder than the first.
    Doubtful,
    Transient,
}

impl Tier {
    pub(crate) const DURABLE: [Self; 2] = [Self::Firm, Self::Doubtful];
    pub(crate) const ALL: [Self; 3] = [Self::Firm, Self::Doubtful, Self::Transient];

    fn of(graph: &dyn Graph, origin: OriginId) -> Self {
        match graph.root_kind(origin) {
            _ if graph.is_inferred(origin) => Self::Doubtful,
            RootKind::ParkedThread | RootKind::Unsupported(_) => Self::Doubtful,
            kind if kind.is_durable() => Self::Firm,
            _ => Self::Transient,
        }
    }
}

pub(crate) struct Paths {
    pub(crate) reached: BitSet,
    /// The complement of each node's parent, so that zeroed memory means none. Empty if paths are not kept.
    pub(crate) parents: Vec<AtomicU32>,
    /// The nodes in the order in which they were reached, if paths are kept.
    pub(crate) order: Vec<Word>,
    /// The references that the search was told to pass over.
    pub(crate) severed: Option<Severed>,
    pub(crate) soft: Option<SoftlyHeld>,
}

/// What only soft references lead to.
pub(crate) struct SoftlyHeld {
    /// All that is reachable without them.
    pub(crate) strong: BitSet,
    /// Those that led to new objects, in order of holder, and their holders as a set.
    pub(crate) edges: Vec<Edge>,
    pub(crate) holders: BitSet,
}

impl Paths {
    /// The node before this one on its path. A root has none.
    #[inline]
    pub(crate) fn parent(&self, node: NodeId) -> Option<NodeId> {
        let stored = self.parents[node as usize].load(Relaxed);
        (stored != 0).then_some(!stored)
    }

    pub(crate) fn strongly_reached(&self) -> &BitSet {
        self.soft.as_ref().map_or(&self.reached, |soft| &soft.strong)
    }

    /// The roots of one tier, of those whose objects `is_wanted` picks.
    pub(crate) fn roots(&self, graph: &dyn Graph, tier: Tier, is_wanted: impl Fn(NodeId) -> bool) -> Vec<Root> {
        let is_severed =
            |root: &Root| self.severed.as_ref().is_some_and(|severed| severed.holder_of_root(root).is_some());
        let runs = graph.roots().chunk_by(|a, b| a.origin == b.origin);
        let of_tier = runs.filter(|run| Tier::of(graph, run[0].origin) == tier).flatten();
        of_tier.filter(|root| is_wanted(root.node) && !is_severed(root)).copied().collect()
    }

    /// [`Graph::scan`], without the severed references and with the soft ones that were followed.
    #[inline]
    pub(crate) fn scan(&self, graph: &dyn Graph, pieces: &[Piece], found: &mut Scan) -> Result<(), Failure> {
        graph.scan(pieces, found)?;
        if let Some(severed) = &self.severed
            && pieces.iter().any(|piece| severed.sources.contains(piece.node))
        {
            found.edges.retain(|edge| severed.holders_of_edge(edge).next().is_none());
        }
        if let Some(SoftlyHeld { edges, holders, .. }) = &self.soft {
            for piece in pieces.iter().filter(|piece| holders.contains(piece.node) && piece.index == 0) {
                let own = &edges[edges.partition_point(|edge| edge.from < piece.node)..];
                found.edges.extend(own.iter().take_while(|edge| edge.from == piece.node));
            }
        }
        Ok(())
    }

    /// Has `digest` make something of the references of each block of `nodes`, on all cores.
    pub(crate) fn scan_all<T: Send>(
        &self,
        graph: &dyn Graph,
        nodes: &BitSet,
        digest: impl Fn(&mut Vec<Edge>) -> T + Sync,
    ) -> Result<Vec<T>, Failure> {
        let blocks =
            nodes.words.par_chunks(WORDS_PER_TASK).enumerate().filter(|(_, words)| words.iter().any(|&word| word != 0));
        let digests = blocks.map_init(Scan::default, |found, (block, words)| {
            let nodes =
                words.iter().zip((block * WORDS_PER_TASK) as u32..).flat_map(|(&bits, index)| Word { index, bits });
            found.edges.clear();
            self.scan_whole(graph, nodes, found)?;
            Ok(digest(&mut found.edges))
        });
        digests.collect()
    }

    /// Adds all the references of these objects to `found`.
    pub(crate) fn scan_whole(
        &self,
        graph: &dyn Graph,
        nodes: impl Iterator<Item = NodeId>,
        found: &mut Scan,
    ) -> Result<(), Failure> {
        let pieces: Vec<_> = nodes.map(Piece::first_of).collect();
        pieces.chunks(crate::search::BATCH).try_for_each(|batch| self.scan(graph, batch, found))?;
        std::mem::take(&mut found.rest).chunks(4).try_for_each(|batch| self.scan(graph, batch, found))
    }
}
