//! Between an object's address, its node id and its place among the bytes of the heap.
//!
//! A bit for each word of the heap says whether an object starts there. A node's id is the number
//! of such bits before its own, so ids are dense and in order of address.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use firsthand_heap::NodeId;

/// The collector's regions are multiples of 4 MB, within a range of 256 GB.
const GRANULE_BITS: u32 = 22;
const GRANULES: usize = 1 << 16;
pub(super) const WORDS_PER_CELL: usize = 32;

/// A stretch of the target's memory that holds objects.
#[derive(Debug, Clone)]
pub(super) struct Region {
    pub(super) addresses: Range<u64>,
    /// Where it is in the dump or the copy, in bytes.
    pub(super) position: usize,
}

impl Region {
    pub(super) fn len(&self) -> usize {
        (self.addresses.end - self.addresses.start) as usize
    }

    pub(super) fn cell_count(&self) -> usize {
        (self.len() / 8).div_ceil(WORDS_PER_CELL)
    }
}

/// The starts of objects in 32 words. With the count beside them, a lookup misses the cache once.
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Cell {
    pub(super) starts: u32,
    /// The id of the first object at or after this cell.
    pub(super) first: NodeId,
}

/// A word of the heap, numbered as the cells cover them.
pub(super) type Spot = u64;

#[derive(Clone, Copy)]
struct Span {
    start: u64,
    len: u64,
    first_spot: Spot,
    /// In words.
    position: usize,
}

pub(super) struct Index {
    /// In order of both address and position. There is at least one.
    spans: Vec<Span>,
    /// For each granule, the span that an address in it is most likely in.
    guesses: Box<[u32; GRANULES]>,
    cells: Vec<Cell>,
    /// The low half of each node's position in words.
    positions: Vec<u32>,
    /// The first node past each multiple of 2^32 words.
    wraps: Vec<NodeId>,
}

impl Index {
    /// `cells` has those of each region in turn.
    pub(super) fn new(regions: &[Region], cells: Vec<Cell>, positions: Vec<u32>) -> Self {
        let mut guesses = bytemuck::zeroed_box::<[u32; GRANULES]>();
        let (mut spans, mut first_spot) = (Vec::new(), 0);
        for region in regions {
            let Range { start, end } = region.addresses;
            for granule in (start >> GRANULE_BITS..=(end - 1) >> GRANULE_BITS).take(GRANULES) {
                guesses[granule as usize % GRANULES] = spans.len() as u32;
            }
            spans.push(Span { start, len: end - start, first_spot, position: region.position / 8 });
            first_spot += (region.cell_count() * WORDS_PER_CELL) as u64;
        }
        let mut index = Self { spans, guesses, cells, positions, wraps: Vec::new() };
        index.wraps = (1..).map_while(|multiple: usize| index.first_node_from(multiple << 32)).collect();
        index
    }

    fn first_node_from(&self, position: usize) -> Option<NodeId> {
        let span = self.spans.iter().find(|span| span.position + span.len as usize / 8 > position)?;
        Some(self.rank(span.first_spot + position.saturating_sub(span.position) as u64))
    }

    pub(super) fn node_count(&self) -> usize {
        self.positions.len()
    }

    /// In words.
    #[inline]
    pub(super) fn position(&self, node: NodeId) -> usize {
        let low = self.positions[node as usize] as usize;
        if self.wraps.is_empty() { low } else { low + (self.wraps.partition_point(|&first| first <= node) << 32) }
    }

    #[inline]
    fn span_of(&self, address: u64) -> Option<&Span> {
        let guess = &self.spans[self.guesses[(address >> GRANULE_BITS) as usize % GRANULES] as usize];
        if address.wrapping_sub(guess.start) < guess.len { Some(guess) } else { self.search_span(address) }
    }

    #[cold]
    fn search_span(&self, address: u64) -> Option<&Span> {
        let span = &self.spans[self.spans.partition_point(|span| span.start <= address).checked_sub(1)?];
        (address - span.start < span.len).then_some(span)
    }

    /// The position, in words, of the word that has this address in it.
    pub(super) fn position_of(&self, address: u64) -> Option<usize> {
        self.span_of(address).map(|span| span.position + (address - span.start) as usize / 8)
    }

    pub(super) fn address(&self, node: NodeId) -> u64 {
        let position = self.position(node);
        let span = &self.spans[self.spans.partition_point(|span| span.position <= position) - 1];
        span.start + 8 * (position - span.position) as u64
    }

    /// The first half of a lookup. It starts to fetch what [`Self::node_in`] will read.
    #[inline]
    pub(super) fn spot_of(&self, address: u64) -> Option<Spot> {
        let span = self.span_of(address).filter(|_| address.is_multiple_of(8))?;
        let spot = span.first_spot + (address - span.start) / 8;
        firsthand_sys::prefetch(&self.cells, spot as usize / WORDS_PER_CELL);
        Some(spot)
    }

    /// The second half of a lookup: the node, and whether one really starts there.
    #[inline]
    pub(super) fn node_in(&self, spot: Spot) -> (NodeId, bool) {
        let starts = self.cells[spot as usize / WORDS_PER_CELL].starts;
        (self.rank(spot), starts >> (spot % WORDS_PER_CELL as u64) & 1 != 0)
    }

    /// The number of objects that start before the spot.
    #[inline]
    fn rank(&self, spot: Spot) -> NodeId {
        let cell = self.cells[spot as usize / WORDS_PER_CELL];
        cell.first + (cell.starts & ((1 << (spot % WORDS_PER_CELL as u64)) - 1)).count_ones()
    }

    pub(super) fn node_at(&self, address: u64) -> Option<NodeId> {
        let (node, is_start) = self.node_in(self.spot_of(address)?);
        is_start.then_some(node)
    }

    /// The last object that starts at or before an address in the heap.
    pub(super) fn node_up_to(&self, address: u64) -> Option<NodeId> {
        let (next, is_start) = self.node_in(self.spot_of(address & !7)?);
        next.checked_sub((!is_start).into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_beyond_32_gigabytes_keep_their_high_bits() {
        // The second region straddles the boundary, and the third lies two further on.
        let words = [8, (1 << 32) - 3, (3 << 32) + 8];
        let regions: Vec<_> = (words.iter().zip(1_u64..))
            .map(|(word, number)| Region { addresses: number << 38..(number << 38) + 48, position: word * 8 })
            .collect();
        let expected: Vec<usize> = words.iter().flat_map(|&word| [word, word + 3]).collect();
        let cells = (0..3).map(|region| Cell { starts: 0b1001, first: 2 * region }).collect();
        let index = Index::new(&regions, cells, expected.iter().map(|&word| word as u32).collect());

        assert_eq!((0..6).map(|node| index.position(node)).collect::<Vec<_>>(), expected);
        // All three regions share a granule.
        assert_eq!(index.node_at((1 << 38) + 24), Some(1));
        assert_eq!(index.node_at((2 << 38) + 8), None);
        assert_eq!(index.node_up_to((2 << 38) + 9), Some(2));
    }
}
