//! Reading the references out of objects.
//!
//! A search spends most of its time here. A batch goes through four loops: each starts the loads
//! that the next one needs, and filters by arithmetic where a branch could not be predicted.

use firsthand_heap::{BitSet, Edge, NodeId, Piece, Scan, Slot};
use firsthand_sys::prefetch;
use rustc_hash::FxHashSet;

use super::layout::Run;
use super::walk::{Objects, Word};
use crate::scanning::{elements_of, pack, unpack};

// A slot below these is a field's offset in words. In an array it is that of the first element.
pub(super) const WEAK_TABLE_SLOT: Slot = 1 << 30;
pub(super) const LOADER_ALLOCATOR_SLOT: Slot = WEAK_TABLE_SLOT + 1;
/// The first of one slot for each source of roots.
pub(super) const STATIC_SLOTS: Slot = WEAK_TABLE_SLOT + 2;

/// How far into an array its first elements reach, in words.
const ARRAY_REACH: u32 = 7;

pub(super) struct Scanner {
    by_type: Vec<Summary>,
    /// By type. An object of a collectible type keeps its assembly loaded.
    loader_allocators: Vec<Option<NodeId>>,
    /// References that an object's layout does not show, in order of `from`.
    hidden: Vec<Edge>,
    /// The references by which an array stores static fields. Each is a root or a hidden reference already, under its name.
    shadowed: FxHashSet<(NodeId, NodeId)>,
    /// The objects that have references of either sort.
    has_hidden: BitSet,
}

/// The part of a layout that is needed for every object.
#[derive(Clone, Copy)]
struct Summary {
    /// Empty if there are no references.
    first_run: Run,
    /// The last word worth fetching ahead.
    reach: u32,
    /// In words, and 0 for what is no array.
    stride: u16,
    has_more_runs: bool,
    is_collectible: bool,
}

impl Scanner {
    pub(super) fn new(objects: &Objects<'_>, loader_allocators: Vec<Option<NodeId>>) -> Self {
        let by_type = objects.layouts.iter().zip(&loader_allocators).map(|(layout, allocator)| {
            let first_run = layout.runs.first().copied().unwrap_or(Run { start: 0, count: 0 });
            let stride = (layout.size.component / 8) as u16;
            Summary {
                first_run,
                reach: if stride == 0 { (first_run.start + first_run.count).saturating_sub(1) } else { ARRAY_REACH },
                stride,
                has_more_runs: layout.runs.len() > 1,
                is_collectible: allocator.is_some(),
            }
        });
        let has_hidden = BitSet::new(objects.index.node_count());
        Self {
            by_type: by_type.collect(),
            loader_allocators,
            hidden: Vec::new(),
            shadowed: FxHashSet::default(),
            has_hidden,
        }
    }

    pub(super) fn add_hidden(&mut self, edges: Vec<Edge>) {
        for edge in &edges {
            self.has_hidden.insert(edge.from);
        }
        self.hidden.extend(edges);
        self.hidden.sort_by_key(|edge| edge.from);
    }

    pub(super) fn shadow(&mut self, storage: NodeId, value: NodeId) {
        self.has_hidden.insert(storage);
        self.shadowed.insert((storage, value));
    }

    /// Fails with an object that refers to something that is no object.
    pub(super) fn scan(&self, objects: &Objects<'_>, pieces: &[Piece], found: &mut Scan) -> Result<(), NodeId> {
        let Scan { edges, rest, scratch: [holders, pointers] } = found;
        let (holders, is_special) = self.find_holders(objects, pieces, holders, edges);
        let count = self.read_pointers(objects, pieces, holders, pointers, rest);
        let pointers = &mut pointers[..count];
        for [address, source] in &mut *pointers {
            *address = objects.index.spot_of(*address).ok_or(unpack(*source).0)?;
        }

        let (mut all_are_objects, first_edge) = (true, edges.len());
        edges.extend(pointers.iter().map(|&[spot, source]| {
            let ((from, slot), (to, is_object)) = (unpack(source), objects.index.node_in(spot));
            all_are_objects &= is_object;
            Edge { from, slot, to }
        }));
        if is_special {
            let is_shadowed =
                |edge: &mut Edge| self.has_hidden.contains(edge.from) && self.shadowed.contains(&(edge.from, edge.to));
            edges.extract_if(first_edge.., is_shadowed).for_each(drop);
        }
        if all_are_objects {
            return Ok(());
        }
        let dangling = pointers.iter().find(|&&[spot, _]| !objects.index.node_in(spot).1);
        dangling.map_or(Ok(()), |&[_, source]| Err(unpack(source).0))
    }

    /// Lists each piece that has references as its position, and its index in `pieces` with its type.
    /// Also says whether any has references that its layout does not tell.
    #[inline]
    fn find_holders<'a>(
        &self,
        objects: &Objects<'_>,
        pieces: &[Piece],
        holders: &'a mut Vec<[u64; 2]>,
        edges: &mut Vec<Edge>,
    ) -> (&'a [[u64; 2]], bool) {
        let holders = with_room(holders, pieces.len());
        let (mut count, mut is_special) = (0, false);
        for (piece, index) in pieces.iter().zip(0..) {
            let type_id = objects.type_of(piece.node);
            let summary = &self.by_type[type_id as usize];
            if summary.is_collectible | self.has_hidden.contains(piece.node) {
                is_special = true;
                if piece.index == 0 {
                    self.add_implicit(piece.node, self.loader_allocators[type_id as usize], edges);
                }
            }
            let (position, is_holder) = (objects.index.position(piece.node), usize::from(summary.first_run.count != 0));
            // What has no references fetches the first word of the heap instead, which is in the cache.
            prefetch(objects.words, is_holder * (position + 1));
            prefetch(objects.words, is_holder * (position + summary.reach as usize));
            holders[count] = [position as u64, pack(index, type_id)];
            count += is_holder;
        }
        (&holders[..count], is_special)
    }

    #[cold]
    fn add_implicit(&self, from: NodeId, loader_allocator: Option<NodeId>, edges: &mut Vec<Edge>) {
        let hidden = &self.hidden[self.hidden.partition_point(|edge| edge.from < from)..];
        edges.extend(hidden.iter().take_while(|edge| edge.from == from));
        edges.extend(loader_allocator.map(|to| Edge { from, slot: LOADER_ALLOCATOR_SLOT, to }));
    }

    /// Lists each reference that is not null as its address, and its holder with its slot.
    #[inline]
    fn read_pointers(
        &self,
        objects: &Objects<'_>,
        pieces: &[Piece],
        holders: &[[u64; 2]],
        pointers: &mut Vec<[u64; 2]>,
        rest: &mut Vec<Piece>,
    ) -> usize {
        let mut count = 0;
        for &[position, index_and_type] in holders {
            let (index, type_id) = unpack(index_and_type);
            let (piece, summary) = (pieces[index as usize], &self.by_type[type_id as usize]);
            let (object, first_run) = (&objects.words[position as usize..], summary.first_run);
            let (stride, source) = (usize::from(summary.stride), pack(piece.node, first_run.start));
            if stride == 0 && !summary.has_more_runs {
                count =
                    take(pointers, count, &object[first_run.start as usize..][..first_run.count as usize], source, 1);
                continue;
            }

            let elements = if stride == 0 { 0..1 } else { elements_of(piece, object[1].get() as u32 as usize, rest) };
            if stride == 1 {
                count = take(pointers, count, &object[first_run.start as usize..][elements], source, 0);
                continue;
            }
            for element in elements {
                for run in &objects.layouts[type_id as usize].runs {
                    count = take(
                        pointers,
                        count,
                        &object[element * stride + run.start as usize..][..run.count as usize],
                        pack(piece.node, run.start),
                        1,
                    );
                }
            }
        }
        count
    }
}

/// Adds the words that are not null to the first `count` pointers, and returns how many that makes.
#[inline]
fn take(pointers: &mut Vec<[u64; 2]>, mut count: usize, words: &[Word], mut source: u64, slot_step: u64) -> usize {
    let pointers = with_room(pointers, count + words.len());
    for address in words.iter().map(|word| word.get()) {
        pointers[count] = [address, source];
        count += usize::from(address != 0);
        source += slot_step;
    }
    count
}

/// The buffer keeps its length between scans, so that it can be written past its last kept entry.
#[inline]
fn with_room(buffer: &mut Vec<[u64; 2]>, length: usize) -> &mut [[u64; 2]] {
    if buffer.len() < length {
        buffer.resize(length.next_power_of_two(), [0; 2]);
    }
    buffer
}
