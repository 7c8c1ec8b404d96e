//! Finding every object, by stepping through each region from its start.

use std::sync::{Mutex, PoisonError};

use bytemuck::{Pod, Zeroable};
use firsthand_heap::{NodeId, Progress, TypeId};
use firsthand_record::{Classification, Failure, Stage};
use firsthand_sys::prefetch;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::inconsistent;
use super::index::{Cell, Index, Region, WORDS_PER_CELL};
use super::layout::{Layout, Size};
use super::protocol::Regions;
use crate::memory::Memory;
use crate::parts::split;

/// The collector borrows the low bits of an object's first word.
const METHOD_TABLE_MASK: u64 = !7;
/// The tag of every type whose id does not fit in one.
const ESCAPE: u16 = u16::MAX;
/// In words.
const READ_AHEAD: usize = 192;
const FREE: TypeId = TypeId::MAX;
const MAX_OBJECTS: usize = u32::MAX as usize - 64;

/// Eight bytes of the heap, at any alignment.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub(super) struct Word([u8; 8]);

impl Word {
    #[inline(always)]
    pub(super) fn get(self) -> u64 {
        u64::from_le_bytes(self.0)
    }
}

/// The objects of a heap, without their names.
pub(super) struct Objects<'a> {
    pub(super) words: &'a [Word],
    pub(super) index: Index,
    pub(super) layouts: Vec<Layout>,
    /// Each node's type.
    tags: Vec<u16>,
    types: FxHashMap<u64, Stride>,
}

impl Objects<'_> {
    #[inline]
    pub(super) fn type_of(&self, node: NodeId) -> TypeId {
        match self.tags[node as usize] {
            ESCAPE => self.read_type(node),
            tag => tag.into(),
        }
    }

    #[cold]
    fn read_type(&self, node: NodeId) -> TypeId {
        self.types[&(self.words[self.index.position(node)].get() & METHOD_TABLE_MASK)].type_id
    }

    #[inline]
    pub(super) fn size_in_words(&self, node: NodeId) -> usize {
        let size = self.layouts[self.type_of(node) as usize].size;
        size.in_words(if size.component == 0 { 0 } else { self.words[self.index.position(node) + 1].get() })
    }

    /// The object that an address points into.
    pub(super) fn containing(&self, address: u64) -> Option<NodeId> {
        let node = self.index.node_up_to(address)?;
        (self.index.position_of(address)? < self.index.position(node) + self.size_in_words(node)).then_some(node)
    }
}

/// What the walk needs to know about a method table.
#[derive(Clone, Copy)]
struct Stride {
    size: Size,
    type_id: TypeId,
}

/// The strides that one thread has met. Where the next object is depends on this lookup, and a
/// general hash table takes twice as long over it.
struct Known {
    /// Open addressing, with 0 for an empty slot. The length is a power of two.
    slots: Vec<(u64, Stride)>,
    count: usize,
}

impl Default for Known {
    fn default() -> Self {
        Self::with_slots(1 << 12)
    }
}

impl Known {
    fn with_slots(slots: usize) -> Self {
        Self { slots: vec![(0, Stride { size: Size { base: 0, component: 0 }, type_id: FREE }); slots], count: 0 }
    }

    /// The slot that has the method table, or else the empty one that it would go in.
    #[inline]
    fn slot_of(&self, method_table: u64) -> usize {
        let mut slot = (method_table.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as usize;
        loop {
            slot &= self.slots.len() - 1;
            if self.slots[slot].0 == method_table || self.slots[slot].0 == 0 {
                return slot;
            }
            slot += 1;
        }
    }

    #[inline]
    fn get(&self, method_table: u64) -> Option<Stride> {
        let (key, stride) = self.slots[self.slot_of(method_table)];
        (key != 0).then_some(stride)
    }

    fn insert(&mut self, method_table: u64, stride: Stride) {
        if self.count * 4 > self.slots.len() {
            let full = std::mem::replace(self, Self::with_slots(self.slots.len() * 2));
            full.slots.into_iter().filter(|&(key, _)| key != 0).for_each(|(key, stride)| self.insert(key, stride));
        }
        let slot = self.slot_of(method_table);
        self.slots[slot] = (method_table, stride);
        self.count += 1;
    }
}

struct Walk<'a, M> {
    words: &'a [Word],
    regions: &'a Regions,
    memory: &'a M,
    found: Mutex<(FxHashMap<u64, Stride>, Vec<Layout>)>,
}

/// `placed` says where in `bytes` each of `regions` is, and `memory` has the method tables.
pub(super) fn walk<'a>(
    bytes: &'a [u8],
    placed: Vec<Region>,
    regions: &Regions,
    memory: &(impl Memory + Sync),
    progress: &dyn Progress,
) -> Result<Objects<'a>, Failure> {
    // A minidump's memory starts at any byte of the file, but goes on in whole pages.
    let lead = placed.first().map_or(0, |region| region.position % 8);
    let is_aligned = placed.iter().all(|region| region.position % 8 == lead);
    if !is_aligned || !placed.is_sorted_by(|a, b| a.position + a.len() <= b.position) {
        return Err(inconsistent("its regions are misplaced in the file"));
    }
    let words = bytemuck::cast_slice(bytes[lead..].as_chunks::<8>().0);
    let walk = Walk { words, regions, memory, found: Mutex::default() };
    progress.begin("finding objects", placed.iter().map(|region| region.len() as u64).sum());

    let mut cells: Vec<Cell> = bytemuck::zeroed_vec(placed.iter().map(Region::cell_count).sum());
    let mut cells_by_region = split(&mut cells, placed.iter().map(Region::cell_count));
    let known_to_thread: Vec<Mutex<Known>> = (0..rayon::current_num_threads()).map(|_| Mutex::default()).collect();
    let tags_by_region = (placed.par_iter().zip(&mut cells_by_region).with_max_len(1))
        .map(|(region, cells)| {
            let known = &known_to_thread[rayon::current_thread_index().unwrap_or(0)];
            let tags = walk.region(region, cells, &mut known.lock().unwrap_or_else(PoisonError::into_inner));
            progress.advance(region.len() as u64);
            tags
        })
        .collect::<Vec<_>>()
        .into_iter()
        .collect::<Result<Vec<_>, _>>()?;

    let counts: Vec<_> = tags_by_region.iter().map(Vec::len).collect();
    let total = counts.iter().sum();
    if total > MAX_OBJECTS {
        let detail = format!("the heap has {total} objects, and the limit is {MAX_OBJECTS}");
        return Err(
            Failure::error(Classification::LimitExceeded, Stage::Walk, detail).with_hint("read it when it is smaller")
        );
    }
    let (mut positions, mut tags) = (vec![0; total], vec![0; total]);
    let firsts = counts.iter().scan(0, |next, count| Some(std::mem::replace(next, *next + *count as NodeId)));
    let parts = (split(&mut positions, counts.iter().copied()), split(&mut tags, counts.iter().copied()));
    (&placed, cells_by_region, tags_by_region, firsts.collect::<Vec<_>>(), parts.0, parts.1).into_par_iter().for_each(
        |(region, cells, region_tags, first, positions, tags)| {
            tags.copy_from_slice(&region_tags);
            number(region, first, cells, positions);
        },
    );

    let (types, layouts) = walk.found.into_inner().unwrap_or_else(PoisonError::into_inner);
    Ok(Objects { words, index: Index::new(&placed, cells, positions), layouts, tags, types })
}

/// Gives a region's objects their ids, from `first` on, and notes where each one is.
fn number(region: &Region, first: NodeId, cells: &mut [Cell], positions: &mut [u32]) {
    let mut count = 0;
    for (cell, position) in cells.iter_mut().zip((region.position / 8..).step_by(WORDS_PER_CELL)) {
        cell.first = first + count as NodeId;
        let mut starts = cell.starts;
        while starts != 0 {
            positions[count] = (position as u32).wrapping_add(starts.trailing_zeros());
            starts &= starts - 1;
            count += 1;
        }
    }
}

impl<M: Memory> Walk<'_, M> {
    /// Marks the start of each object in `cells`, and returns their tags.
    fn region(&self, region: &Region, cells: &mut [Cell], known: &mut Known) -> Result<Vec<u16>, Failure> {
        let words = &self.words[region.position / 8..][..region.len() / 8];
        let word_at = |address: u64| (address - region.addresses.start) as usize / 8;
        let broken = |at: usize, problem: &str| {
            inconsistent(format!("{problem} at {:#x}", region.addresses.start + at as u64 * 8))
        };
        let gaps =
            &self.regions.gaps[self.regions.gaps.partition_point(|gap| gap.addresses.start < region.addresses.start)..];
        let gaps = gaps.iter().take_while(|gap| gap.addresses.start < region.addresses.end);
        let stops = gaps.map(|gap| (word_at(gap.addresses.start), word_at(gap.addresses.end), gap.is_in_use));

        let mut tags = Vec::with_capacity((words.len() / 3).min(1 << 18));
        let mut at = 0;
        for (stop, resume, is_in_use) in stops.chain([(words.len(), words.len(), false)]) {
            let filled = &words[..stop];
            while let Some(&[first_word, length]) = filled.get(at..at + 2) {
                // Each step waits for the one before, so the processor does not read ahead by itself.
                prefetch(words, at + READ_AHEAD);
                prefetch(words, at + READ_AHEAD + 8);
                let method_table = first_word.get() & METHOD_TABLE_MASK;
                let stride = match known.get(method_table) {
                    Some(stride) => stride,
                    None if is_in_use && is_being_allocated(&filled[at..]) => {
                        at = stop;
                        break;
                    }
                    None => self.learn(method_table, known).ok_or_else(|| broken(at, "there is no valid object"))?,
                };
                if stride.type_id != FREE {
                    cells[at / WORDS_PER_CELL].starts |= 1 << (at % WORDS_PER_CELL);
                    tags.push(stride.type_id.min(ESCAPE.into()) as u16);
                }
                at += stride.size.in_words(length.get());
            }
            if at != stop {
                return Err(broken(stop, "an object runs past the end of its space"));
            }
            at = resume.min(words.len());
        }
        Ok(tags)
    }

    #[cold]
    fn learn(&self, method_table: u64, known: &mut Known) -> Option<Stride> {
        let (strides, layouts) = &mut *self.found.lock().unwrap_or_else(PoisonError::into_inner);
        let stride = match strides.get(&method_table) {
            Some(&stride) => stride,
            None => {
                let layout = Layout::read(self.memory, method_table)?;
                let mut stride = Stride { size: layout.size, type_id: FREE };
                if method_table != self.regions.free_method_table {
                    stride.type_id = layouts.len() as TypeId;
                    layouts.push(layout);
                }
                strides.insert(method_table, stride);
                stride
            }
        };
        known.insert(method_table, stride);
        Some(stride)
    }
}

/// A thread takes the space for an object first, and then writes its length and its type.
fn is_being_allocated(words: &[Word]) -> bool {
    words.iter().enumerate().all(|(index, word)| word.get() == 0 || index == 1)
}

#[cfg(test)]
mod tests;
