//! Breadth-first search from roots, on every core.
//!
//! Each level is visited in order of node id, which is the order of the objects in memory. A node's
//! parent is the lowest of those that reach it first, so the paths do not depend on the threads.

use std::mem;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Mutex, PoisonError};

use firsthand_record::Failure;
use rayon::prelude::*;

use crate::bitset::{BitSet, Word, bit};
use crate::{Graph, NodeId, Piece, Progress, Scan};

/// Objects scanned at once: enough to hide the latency of memory, few enough to stay in the cache.
const BATCH: usize = 128;
/// A level with fewer nodes is not worth waking other threads for.
const PARALLEL_LEVEL: u64 = 1024;
const PIECES_PER_TASK: usize = 4;

pub(crate) struct Search<'a, G> {
    marks: Marks<'a, G>,
    progress: &'a dyn Progress,
    level: Vec<Word>,
    /// Kept between levels, because a long list has a level for each node.
    worker: Worker,
}

/// What the threads share while they expand a level.
struct Marks<'a, G> {
    graph: &'a G,
    /// The nodes of this level and of earlier ones.
    reached: BitSet,
    /// The nodes of the next level.
    next: Vec<AtomicU64>,
    /// The indexes of the words of `next` that finished tasks made non-zero.
    touched: Mutex<Vec<u32>>,
    /// The complement of each node's parent, so that zeroed memory means none. Empty if not wanted.
    parents: Vec<AtomicU32>,
}

#[derive(Default)]
struct Worker {
    batch: Vec<Piece>,
    found: Scan,
    touched: Vec<u32>,
}

impl<'a, G: Graph> Search<'a, G> {
    pub(crate) fn new(graph: &'a G, progress: &'a dyn Progress) -> Self {
        let reached = BitSet::new(graph.node_count());
        let next = bytemuck::zeroed_vec(reached.words.len());
        progress.begin("following references", graph.node_count() as u64);
        let marks = Marks { graph, reached, next, touched: Mutex::default(), parents: Vec::new() };
        Self { marks, progress, level: Vec::new(), worker: Worker::default() }
    }

    pub(crate) fn keeping_paths(mut self) -> Self {
        self.marks.parents = bytemuck::zeroed_vec(self.marks.graph.node_count());
        self
    }

    pub(crate) fn reached(&self) -> &BitSet {
        &self.marks.reached
    }

    /// The node before this one on its path. A root has none.
    pub(crate) fn parent(&self, node: NodeId) -> Option<NodeId> {
        let stored = self.marks.parents[node as usize].load(Relaxed);
        (stored != 0).then_some(!stored)
    }

    /// Queues the objects of the roots that `is_wanted` picks by their durability.
    pub(crate) fn add_roots(&mut self, is_wanted: impl Fn(bool) -> bool) {
        let graph = self.marks.graph;
        for root in graph.roots() {
            if !self.marks.reached.contains(root.node) && is_wanted(graph.root_kind(root.origin).is_durable()) {
                self.resume_from(root.node);
            }
        }
    }

    /// Queues a node, even one that was reached and held back.
    pub(crate) fn resume_from(&mut self, node: NodeId) {
        self.marks.queue(node, &mut self.worker.touched);
    }

    /// Searches to exhaustion.
    pub(crate) fn run(&mut self) -> Result<(), Failure> {
        self.run_through(|word| word.bits)
    }

    /// Searches to exhaustion. `gate` sees each node as it is reached, and returns those to go on from.
    pub(crate) fn run_through(&mut self, mut gate: impl FnMut(Word) -> u64) -> Result<(), Failure> {
        let mut unreported = 0;
        loop {
            let size = self.take_level(&mut gate);
            if size == 0 {
                self.progress.advance(unreported);
                return Ok(());
            }
            let marks = &self.marks;
            if size < PARALLEL_LEVEL {
                marks.expand(&self.level, &mut self.worker)?;
            } else {
                let words_per_task = (self.level.len() / (8 * rayon::current_num_threads())).clamp(1, 512);
                marks.in_parallel(&self.level, words_per_task, Marks::expand)?;
            }
            unreported += size;
            if unreported >= PARALLEL_LEVEL {
                self.progress.advance(mem::take(&mut unreported));
            }
        }
    }

    /// Makes the next level the current one, and returns how many of its nodes passed the gate.
    fn take_level(&mut self, gate: &mut impl FnMut(Word) -> u64) -> u64 {
        let Marks { reached, next, touched: from_tasks, .. } = &mut self.marks;
        let touched = &mut self.worker.touched;
        touched.append(from_tasks.get_mut().unwrap_or_else(PoisonError::into_inner));
        if touched.len() > 1 + next.len() / 32 {
            // Reading every word is now cheaper than sorting.
            touched.clear();
            touched.extend((0..next.len() as u32).filter(|&index| *next[index as usize].get_mut() != 0));
        } else {
            touched.sort_unstable();
        }

        self.level.clear();
        let mut size = 0;
        for index in touched.drain(..) {
            let bits = mem::take(next[index as usize].get_mut());
            reached.words[index as usize] |= bits;
            let bits = gate(Word { index, bits });
            size += u64::from(bits.count_ones());
            self.level.push(Word { index, bits });
        }
        size
    }
}

impl<G: Graph> Marks<'_, G> {
    fn expand(&self, words: &[Word], worker: &mut Worker) -> Result<(), Failure> {
        let mut batch = mem::take(&mut worker.batch);
        for (position, word) in words.iter().enumerate() {
            batch.extend(word.clone().map(Piece::first_of));
            if batch.len() >= BATCH || position + 1 == words.len() {
                self.follow(&batch, worker)?;
                batch.clear();
            }
        }
        worker.batch = batch;

        match mem::take(&mut worker.found.rest) {
            rest if rest.is_empty() => Ok(()),
            rest if rest.len() <= PIECES_PER_TASK => self.follow(&rest, worker),
            rest => self.in_parallel(&rest, PIECES_PER_TASK, Self::follow),
        }
    }

    fn in_parallel<T: Sync>(
        &self,
        items: &[T],
        per_task: usize,
        work: fn(&Self, &[T], &mut Worker) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        items.par_chunks(per_task).try_for_each_init(Worker::default, |worker, chunk| {
            work(self, chunk, worker)?;
            self.touched.lock().unwrap_or_else(PoisonError::into_inner).append(&mut worker.touched);
            Ok(())
        })
    }

    fn follow(&self, pieces: &[Piece], worker: &mut Worker) -> Result<(), Failure> {
        self.graph.scan(pieces, &mut worker.found)?;
        let edges = &mut worker.found.edges;
        // Whether a target is new cannot be predicted, so this filter has no branch.
        let mut fresh = 0;
        for position in 0..edges.len() {
            let edge = edges[position];
            edges[fresh] = edge;
            fresh += usize::from(!self.reached.contains(edge.to));
        }
        for edge in &edges[..fresh] {
            if let Some(parent) = self.parents.get(edge.to as usize) {
                parent.fetch_max(!edge.from, Relaxed);
            }
            self.queue(edge.to, &mut worker.touched);
        }
        edges.clear();
        Ok(())
    }

    #[inline]
    fn queue(&self, node: NodeId, touched: &mut Vec<u32>) {
        if self.next[node as usize / 64].fetch_or(bit(node), Relaxed) == 0 {
            touched.push(node / 64);
        }
    }
}
