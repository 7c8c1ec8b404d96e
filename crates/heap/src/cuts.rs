//! A small set of holders whose removal frees every instance.
//!
//! The shortest paths name the first holders. The heap is then searched again without those, and whatever still leads
//! to an instance names more, until a search reaches none.

use std::cmp::Reverse;

use firsthand_record::Failure;
use firsthand_record::heap::{Holder, Remedy, Retention};
use rustc_hash::FxHashMap;

use crate::blame::{Blame, Removal};
use crate::paths::{Paths, Tier};
use crate::search::Search;
use crate::severed::{Reference, Severed};
use crate::shapes::{Count, Ending, Shapes};
use crate::trace::trace;
use crate::{BitSet, Edge, Graph, Heap, NodeId, RootsQuery, Scan, TypeId};

/// With more path shapes than this, as strings have, there is no small set to find.
const MAX_SHAPES: usize = 1000;
/// Each round searches the heap, so a large heap gets fewer of them.
const MIN_ROUNDS: usize = 6;
const MAX_ROUNDS: usize = 64;
const NODES_IN_ALL_ROUNDS: usize = 1 << 23;
/// Each listed holder has a bit in a [`Mask`].
const MAX_LISTED: usize = Mask::BITS as usize - 1;

/// The listed holders without which an object is still reachable. The top bit says that it is reachable at all.
type Mask = u32;

/// The objects that a question is about.
pub(crate) struct Instances {
    pub(crate) nodes: BitSet,
    /// By type.
    pub(crate) is_wanted: Vec<bool>,
    /// Objects that no search for them needs to enter.
    pub(crate) bystanders: Option<BitSet>,
}

impl Instances {
    pub(crate) fn trace<'a>(&'a self, graph: &'a dyn Graph, paths: &Paths) -> Result<Shapes<'a>, Failure> {
        let mut shapes = Shapes::of_types(graph, &self.is_wanted);
        trace(graph, paths, &self.nodes, &mut shapes, |shapes, shape, node| {
            shapes.count_instances(shape, graph.type_of(node), 0, Count::one(node, 0));
        })?;
        Ok(shapes)
    }
}

/// What the search for the shortest paths has left.
pub(crate) struct FirstSearch<'a> {
    pub(crate) shapes: Shapes<'a>,
    pub(crate) paths: Paths,
    /// The retained instances, and what only they hold.
    pub(crate) held: &'a BitSet,
    /// The objects that several references from outside `held` lead to.
    pub(crate) repeated: Option<BitSet>,
}

/// The references that one name and one remedy stand for.
struct Cut {
    /// The largest of its shapes. It is described only if it may be listed.
    shape: Option<Retention>,
    instances: u64,
    is_further: bool,
    references: Vec<Reference>,
}

pub(crate) struct Cuts<'a> {
    graph: &'a dyn Graph,
    instances: &'a Instances,
    query: &'a RootsQuery,
    all: Vec<Cut>,
    by_name: FxHashMap<(String, Option<Remedy>, Option<TypeId>), usize>,
    severed: Severed,
    /// The search that reached no instance, if there was one.
    last: Option<Paths>,
    /// No search was needed to show that the cuts are enough.
    is_evident: bool,
}

impl<'a> Cuts<'a> {
    pub(crate) fn find(
        heap: &'a Heap,
        instances: &'a Instances,
        first: FirstSearch<'_>,
        query: &'a RootsQuery,
    ) -> Result<Self, Failure> {
        let (graph, FirstSearch { mut shapes, paths, held, repeated }) = (heap.graph(), first);
        let mut first = repeated.map(|repeated| (paths, repeated));
        let (all, by_name) = Default::default();
        let severed = Severed::new(graph.node_count());
        let mut cuts = Self { graph, instances, query, all, by_name, severed, last: None, is_evident: false };
        for round in 0..(NODES_IN_ALL_ROUNDS / graph.node_count().max(1)).clamp(MIN_ROUNDS, MAX_ROUNDS) {
            let mut endings = shapes.endings();
            endings.retain(|ending| shapes.is_durable(ending.shape));
            cuts.is_evident = round == 0 && endings.is_empty();
            if endings.is_empty() || endings.len() > MAX_SHAPES {
                break;
            }
            cuts.add(&shapes, endings, round > 0);
            cuts.is_evident =
                first.take().is_some_and(|(paths, repeated)| cuts.is_only_way(&shapes, &paths, held, repeated));
            if cuts.is_evident {
                break;
            }

            let mut search = Search::new(graph, heap.progress())
                .keeping_paths()
                .passing_over(instances.bystanders.as_ref())
                .without(cuts.severed.clone());
            for tier in Tier::DURABLE {
                search.add_roots(tier);
                search.run_through(|word| word.bits & !instances.nodes.words[word.index as usize])?;
            }
            let paths = search.into_paths();
            if instances.nodes.common(&paths.reached).next().is_none() {
                cuts.finish(paths);
                break;
            }
            shapes = instances.trace(graph, &paths)?;
        }
        Ok(cuts)
    }

    fn add(&mut self, shapes: &Shapes<'_>, mut endings: Vec<Ending>, is_further: bool) {
        // For each shape, the cuts that take the references that lead to it, and whether they empty their holders.
        let mut takers = vec![Vec::<(usize, bool)>::new(); shapes.shapes.values().len()];
        endings.sort_by_key(|ending| Reverse(ending.count.instances));
        for ending in &endings {
            let path = shapes.path(ending);
            // An instance that another holds goes with that one, or else turns up in the next round.
            if path.steps.iter().any(|step| self.instances.is_wanted[step.type_id as usize])
                && endings.len() > 1
                && !is_further
            {
                continue;
            }
            let Blame { position, remedy, removal, .. } = Blame::of(&path);
            let callback = (remedy == Some(Remedy::StopTimer)).then(|| path.callback(position));
            let index = *self.by_name.entry((path.holder_name(position), remedy, callback)).or_insert_with(|| {
                let may_be_listed = self.all.iter().filter(|cut| cut.is_further == is_further).count() < MAX_LISTED;
                let shape = may_be_listed.then(|| path.describe(self.query.max_hops));
                self.all.push(Cut { shape, instances: 0, is_further, references: Vec::new() });
                self.all.len() - 1
            });
            self.all[index].instances += ending.count.instances;
            let (shape, empties) = match removal {
                Removal::Root => (path.root_shape, false),
                Removal::Field(step) => (path.steps[step].shape, false),
                Removal::Contents(step) => (path.steps[step].shape, true),
            };
            takers[shape as usize].push((index, empties));
        }
        for (shape, reference) in shapes.taken.iter().flatten() {
            for &(index, empties) in &takers[*shape as usize] {
                let reference = match *reference {
                    Reference::Field(node, _) if empties => Reference::Contents(node),
                    reference => reference,
                };
                if self.severed.add(reference, index as u32) {
                    self.all[index].references.push(reference);
                }
            }
        }
    }

    /// Whether there is one cut, and nothing between it and an instance has a second referrer. That is the usual leak.
    fn is_only_way(&self, shapes: &Shapes<'_>, paths: &Paths, held: &BitSet, mut repeated: BitSet) -> bool {
        let sources = &self.severed.sources;
        let is_left = |&(_, reference): &(_, Reference)| match reference {
            Reference::Field(from, slot) => {
                sources.contains(from) && self.severed.holders_of_edge(&Edge { from, slot, to: from }).next().is_none()
            }
            _ => false,
        };
        if self.all.len() != 1 || shapes.taken.iter().flatten().any(is_left) {
            return false;
        }
        Tier::DURABLE
            .into_iter()
            .flat_map(|tier| paths.roots(self.graph, tier, |_| true))
            .for_each(|root| _ = repeated.insert(root.node));
        let mut passed = BitSet::new(self.graph.node_count());
        self.instances.nodes.common(held).all(|instance| {
            let parent = |&node: &NodeId| paths.parent(node).filter(|&parent| !sources.contains(parent));
            let way = std::iter::successors(Some(instance), parent);
            !way.take_while(|&node| passed.insert(node)).any(|node| repeated.contains(node))
        })
    }

    /// A cut is not needed if a later one has made all of its objects unreachable.
    fn finish(&mut self, last: Paths) {
        let is_reached = |reference: &Reference| match *reference {
            Reference::Root(_) => true,
            Reference::Field(node, _) | Reference::Contents(node) => last.reached.contains(node),
        };
        self.all.retain(|cut| cut.references.iter().any(is_reached));
        self.last = Some(last);
    }

    pub(crate) fn count(&self) -> u64 {
        self.all.len() as u64
    }

    /// Whether the removal of all the cuts is known to free every instance.
    pub(crate) fn is_complete(&self) -> bool {
        self.last.is_some() || self.is_evident
    }

    /// The listed holders, and the references of all. `held` has the instances and what only they hold.
    pub(crate) fn into_holders(
        mut self,
        held: &BitSet,
        instances: u64,
        bytes: u64,
    ) -> Result<(Vec<Holder>, Vec<Vec<Reference>>), Failure> {
        self.all.sort_by_key(|cut| Reverse((cut.shape.is_some(), cut.instances)));
        let listed = self.all.iter().filter(|cut| cut.shape.is_some()).count().min(self.query.sample).min(MAX_LISTED);
        let freed = match self.all.len() {
            _ if listed == 0 => Vec::new(),
            1 if self.is_complete() => vec![(instances, bytes)],
            _ => self.freed_alone(listed, held)?,
        };
        let holder = |(cut, (frees_alone, frees_alone_bytes)): (&mut Cut, _)| {
            let shape = Retention { instances: cut.instances, ..cut.shape.take()? };
            Some(Holder { shape, further: cut.is_further, frees_alone, frees_alone_bytes })
        };
        let holders = self.all.iter_mut().zip(freed).filter_map(holder).collect();
        Ok((holders, self.all.into_iter().map(|cut| cut.references).collect()))
    }

    /// The instances and bytes that each of the first `listed` cuts frees by itself.
    ///
    /// One pass answers for all of them: each object gets the set of cuts that some path to it avoids. What the last
    /// search reached avoids them all, so only the rest of the heap is visited.
    fn freed_alone(&self, listed: usize, held: &BitSet) -> Result<Vec<(u64, u64)>, Failure> {
        let graph = self.graph;
        let mut severed = Severed::new(graph.node_count());
        for (cut, number) in self.all.iter().zip(0..).take(listed) {
            cut.references.iter().for_each(|&reference| _ = severed.add(reference, number));
        }
        let whole = Search::new(graph, &()).into_paths();
        let outside = self.last.as_ref().map_or(&whole.reached, |last| &last.reached);
        let mut masks: Vec<Mask> = vec![0; graph.node_count()];
        let mut is_queued = BitSet::new(graph.node_count());
        let arrive = |node: NodeId, mask: Mask, masks: &mut [Mask], queue: &mut Vec<NodeId>, is_queued: &mut BitSet| {
            if !outside.contains(node) && mask & !masks[node as usize] != 0 {
                masks[node as usize] |= mask;
                queue.extend(is_queued.insert(node).then_some(node));
            }
        };

        // The way in is through the roots, and through the references that the last search passed over.
        let mut queue = Vec::from_iter(self.severed.sources.common(outside));
        for root in Tier::DURABLE.into_iter().flat_map(|tier| whole.roots(graph, tier, |_| true)) {
            let mask = severed.holder_of_root(&root).map_or(Mask::MAX, |cut| !(1 << cut));
            arrive(root.node, mask, &mut masks, &mut queue, &mut is_queued);
        }
        let mut found = Scan::default();
        while !queue.is_empty() {
            let mut level = std::mem::take(&mut queue);
            level.sort_unstable();
            for batch in level.chunks(1024) {
                batch.iter().for_each(|&node| _ = is_queued.remove(node));
                whole.scan_whole(graph, batch.iter().copied(), &mut found)?;
                for edge in found.edges.drain(..) {
                    let mask = if outside.contains(edge.from) { Mask::MAX } else { masks[edge.from as usize] };
                    let mask = severed.holders_of_edge(&edge).fold(mask, |mask, cut| mask & !(1 << cut));
                    arrive(edge.to, mask, &mut masks, &mut queue, &mut is_queued);
                }
            }
        }

        let mut freed = vec![(0, 0); listed];
        for node in held.iter().filter(|&node| masks[node as usize] != Mask::MAX) {
            let (instances, bytes) = (u64::from(self.instances.nodes.contains(node)), graph.size_of(node));
            for (_, sum) in freed.iter_mut().enumerate().filter(|(cut, _)| masks[node as usize] >> cut & 1 == 0) {
                *sum = (sum.0 + instances, sum.1 + bytes);
            }
        }
        Ok(freed)
    }
}
