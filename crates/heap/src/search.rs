//! Breadth-first search from roots, on several cores.
//!
//! Each level is visited in order of node id, which is the order of the objects in memory. A node's
//! parent is the lowest of those that reach it first, so the paths do not depend on the threads.

use std::hint::black_box;
use std::mem;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};

use firsthand_record::Failure;
use rayon::prelude::*;

use crate::bitset::{BitSet, Word, bit};
use crate::paths::{Paths, SoftlyHeld, Tier};
use crate::severed::Severed;
use crate::{Edge, Graph, NodeId, Piece, Progress, Scan};

/// Objects scanned at once: enough to hide the latency of memory, few enough to stay in the cache.
pub(crate) const BATCH: usize = 128;
/// A level with fewer nodes is not worth waking other threads for.
const PARALLEL_LEVEL: u64 = 1024;
const PIECES_PER_TASK: usize = 4;
/// Each has a bit for every node, and more would wait for memory anyway.
const MAX_WORKERS: usize = 8;

pub(crate) struct Search<'a> {
    shared: Shared<'a>,
    progress: &'a dyn Progress,
    level: Vec<Word>,
    /// The first also does whatever is not worth dividing.
    workers: Vec<Worker>,
}

/// What the workers share while they expand a level.
struct Shared<'a> {
    graph: &'a dyn Graph,
    /// It has the nodes of this level and of earlier ones.
    paths: Paths,
}

/// Aligned so that two never share a cache line.
#[repr(align(128))]
struct Worker {
    /// The nodes that it has found for the next level, and the indexes of the words that they are in.
    next: BitSet,
    touched: Vec<u32>,
    batch: Vec<Piece>,
    found: Scan,
    /// The edges in `found` that lead to new nodes.
    fresh: Vec<Edge>,
    /// The nodes that it has come to a second time, if the search notes those.
    repeated: Option<BitSet>,
    is_alone: bool,
}

impl<'a> Search<'a> {
    pub(crate) fn new(graph: &'a dyn Graph, progress: &'a dyn Progress) -> Self {
        progress.begin("following references", graph.node_count() as u64);
        let nodes = || BitSet::new(graph.node_count());
        let worker = |_| {
            let (touched, batch, found, fresh) = Default::default();
            Worker { next: nodes(), touched, batch, found, fresh, repeated: None, is_alone: true }
        };
        let workers = (0..rayon::current_num_threads().min(MAX_WORKERS)).map(worker).collect();
        let paths = Paths { reached: nodes(), parents: Vec::new(), order: Vec::new(), severed: None, soft: None };
        Self { shared: Shared { graph, paths }, progress, level: Vec::new(), workers }
    }

    pub(crate) fn keeping_paths(mut self) -> Self {
        self.shared.paths.parents = bytemuck::zeroed_vec(self.shared.graph.node_count());
        self
    }

    /// Until [`Self::take_repeated`], it notes the nodes that several references lead to.
    pub(crate) fn noting_repeats(mut self) -> Self {
        self.workers.iter_mut().for_each(|worker| worker.repeated = Some(BitSet::new(self.shared.graph.node_count())));
        self
    }

    pub(crate) fn take_repeated(&mut self) -> Option<BitSet> {
        self.workers.iter_mut().filter_map(|worker| worker.repeated.take()).reduce(|mut all, more| {
            all.words.iter_mut().zip(more.words).for_each(|(all, more)| *all |= more);
            all
        })
    }

    pub(crate) fn without(mut self, severed: Severed) -> Self {
        self.shared.paths.severed = Some(severed);
        self
    }

    /// They count as reached, and are not searched.
    pub(crate) fn passing_over(mut self, bystanders: Option<&BitSet>) -> Self {
        bystanders.into_iter().for_each(|bystanders| self.shared.paths.reached.clone_from(bystanders));
        self
    }

    pub(crate) fn reached(&self) -> &BitSet {
        &self.shared.paths.reached
    }

    pub(crate) fn into_paths(self) -> Paths {
        self.shared.paths
    }

    /// Queues the objects of a tier's roots.
    pub(crate) fn add_roots(&mut self, tier: Tier) {
        for root in self.shared.paths.roots(self.shared.graph, tier, |node| !self.reached().contains(node)) {
            self.resume_from(root.node);
        }
    }

    pub(crate) fn run_from_all_roots(mut self) -> Result<Paths, Failure> {
        let (mut order, keeps_paths) = (Vec::new(), !self.shared.paths.parents.is_empty());
        let mut note = |word: Word| {
            order.extend(keeps_paths.then(|| word.clone()));
            word.bits
        };
        for tier in Tier::ALL {
            self.add_roots(tier);
            self.run_through(&mut note)?;
        }
        self.run_through_soft_references(note)?;
        Ok(Paths { order, ..self.into_paths() })
    }

    /// Goes on to what is only softly held. Every root must have been searched from.
    pub(crate) fn run_through_soft_references(&mut self, mut gate: impl FnMut(Word) -> u64) -> Result<(), Failure> {
        let (mut untried, mut taken, mut strong) = (self.shared.graph.soft_references().to_vec(), Vec::new(), None);
        loop {
            let reached = &self.shared.paths.reached;
            untried.retain(|edge| !reached.contains(edge.to));
            let fresh: Vec<_> = untried.iter().filter(|edge| reached.contains(edge.from)).copied().collect();
            if fresh.is_empty() {
                break;
            }
            strong.get_or_insert_with(|| reached.clone());
            taken.extend_from_slice(&fresh);
            self.workers[0].fresh = fresh;
            self.workers[0].take_fresh(&self.shared);
            self.run_through(&mut gate)?;
        }
        taken.sort_by_key(|edge| edge.from);
        self.shared.paths.soft = strong.map(|strong| {
            let holders = BitSet::of(self.shared.graph.node_count(), taken.iter().map(|edge| edge.from));
            SoftlyHeld { strong, edges: taken, holders }
        });
        Ok(())
    }

    /// Queues a node, even one that was reached and held back.
    pub(crate) fn resume_from(&mut self, node: NodeId) {
        self.workers[0].queue(node / 64, bit(node));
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
            let Self { shared, level, workers, .. } = self;
            if size < PARALLEL_LEVEL {
                workers[0].expand(shared, level)?;
            } else {
                let words_per_task = (level.len() / (16 * workers.len())).clamp(1, 512);
                divide(workers, level, words_per_task, |worker, words| worker.expand(shared, words))?;
            }
            if !workers[0].found.rest.is_empty() {
                let rest = mem::take(&mut workers[0].found.rest);
                divide(workers, &rest, PIECES_PER_TASK, |worker, pieces| worker.follow(shared, pieces))?;
            }
            unreported += size;
            if unreported >= PARALLEL_LEVEL {
                self.progress.advance(mem::take(&mut unreported));
            }
        }
    }

    /// Makes the next level the current one, and returns how many of its nodes passed the gate.
    fn take_level(&mut self, gate: &mut impl FnMut(Word) -> u64) -> u64 {
        let Worker { next: BitSet { words: next }, touched, .. } = &mut self.workers[0];
        if touched.len() > 1 + next.len() / 32 {
            // Reading every word is now cheaper than sorting.
            touched.clear();
            touched.extend((0..next.len() as u32).filter(|&index| next[index as usize] != 0));
        } else {
            touched.sort_unstable();
        }

        self.level.clear();
        let mut size = 0;
        for index in touched.drain(..) {
            let bits = mem::take(&mut next[index as usize]);
            self.shared.paths.reached.words[index as usize] |= bits;
            let bits = gate(Word { index, bits });
            size += u64::from(bits.count_ones());
            self.level.push(Word { index, bits });
        }
        size
    }
}

/// The objects that no root leads to, each with whether another such object refers to it.
pub fn unreached(graph: &dyn Graph) -> Result<Vec<(NodeId, bool)>, Failure> {
    let paths = Search::new(graph, &()).run_from_all_roots()?;
    let nodes = (0..graph.node_count() as NodeId).filter(|&node| !paths.reached.contains(node));
    let nodes = BitSet::of(graph.node_count(), nodes);
    let targets = paths.scan_all(graph, &nodes, |edges| edges.iter().map(|edge| edge.to).collect::<Vec<_>>())?;
    let referred_to = BitSet::of(graph.node_count(), targets.into_iter().flatten());
    Ok(nodes.iter().map(|node| (node, referred_to.contains(node))).collect())
}

/// Has the workers take tasks in turn, and leaves all that they found with the first.
fn divide<T: Sync>(
    workers: &mut [Worker],
    items: &[T],
    per_task: usize,
    work: impl Fn(&mut Worker, &[T]) -> Result<(), Failure> + Sync,
) -> Result<(), Failure> {
    if items.len() <= per_task {
        return work(&mut workers[0], items);
    }
    let taken = AtomicUsize::new(0);
    workers.par_iter_mut().with_max_len(1).try_for_each(|worker| {
        worker.is_alone = false;
        while let Some(task) = items.chunks(per_task).nth(taken.fetch_add(1, Relaxed)) {
            work(worker, task)?;
        }
        Ok(())
    })?;

    let [first, others @ ..] = workers else { unreachable!("there is a worker for each thread") };
    first.is_alone = true;
    for other in others {
        first.found.rest.append(&mut other.found.rest);
        for index in other.touched.drain(..) {
            first.queue(index, mem::take(&mut other.next.words[index as usize]));
        }
    }
    Ok(())
}

impl Worker {
    fn expand(&mut self, shared: &Shared<'_>, words: &[Word]) -> Result<(), Failure> {
        let mut batch = mem::take(&mut self.batch);
        for (position, word) in words.iter().enumerate() {
            batch.extend(word.clone().map(Piece::first_of));
            if batch.len() >= BATCH || position + 1 == words.len() {
                self.follow(shared, &batch)?;
                batch.clear();
            }
        }
        self.batch = batch;
        Ok(())
    }

    #[inline]
    fn follow(&mut self, shared: &Shared<'_>, pieces: &[Piece]) -> Result<(), Failure> {
        shared.paths.scan(shared.graph, pieces, &mut self.found)?;
        for edges in self.found.edges.chunks(64) {
            // Whether a target is new cannot be predicted, so it goes into a mask and not a branch.
            let is_new = |edge: &Edge| u64::from(!shared.paths.reached.contains(edge.to));
            let bits = edges.iter().rev().fold(0, |bits, edge| bits << 1 | is_new(edge));
            self.fresh.extend(Word { index: 0, bits }.map(|position| edges[position as usize]));
            if let Some(repeated) = &mut self.repeated {
                let known = Word { index: 0, bits: !bits & (u64::MAX >> (64 - edges.len())) };
                known.for_each(|position| _ = repeated.insert(edges[position as usize].to));
            }
        }
        self.found.edges.clear();
        self.take_fresh(shared);
        Ok(())
    }

    #[inline]
    fn take_fresh(&mut self, shared: &Shared<'_>) {
        for position in 0..self.fresh.len() {
            let node = self.fresh[position].to;
            self.queue(node / 64, bit(node));
        }
        if !shared.paths.parents.is_empty() {
            self.record_parents(&shared.paths.parents);
        }
        self.fresh.clear();
    }

    #[inline]
    fn record_parents(&self, parents: &[AtomicU32]) {
        let claims = self.fresh.iter().map(|edge| (&parents[edge.to as usize], !edge.from));
        if self.is_alone {
            claims.for_each(|(parent, claim)| parent.store(parent.load(Relaxed).max(claim), Relaxed));
        } else {
            // Plain loads overlap their cache misses, which the atomic writes would take one at a time.
            black_box(claims.clone().fold(0, |all, (parent, _)| all ^ parent.load(Relaxed)));
            for (parent, claim) in claims {
                parent.fetch_max(claim, Relaxed);
            }
        }
    }

    #[inline]
    fn queue(&mut self, index: u32, bits: u64) {
        let word = &mut self.next.words[index as usize];
        if *word == 0 {
            self.touched.push(index);
        }
        if let Some(repeated) = self.repeated.as_mut().filter(|_| *word & bits != 0) {
            repeated.words[index as usize] |= *word & bits;
        }
        *word |= bits;
    }
}
