//! What the readers that scan objects in place have in common.

use firsthand_heap::Piece;

const ELEMENTS_PER_PIECE: usize = 512;

/// The piece's part of an array. The first piece adds the others to `rest`.
#[inline]
pub(crate) fn elements_of(piece: Piece, length: usize, rest: &mut Vec<Piece>) -> std::ops::Range<usize> {
    if length > ELEMENTS_PER_PIECE && piece.index == 0 {
        rest.extend((1..length.div_ceil(ELEMENTS_PER_PIECE) as u32).map(|index| Piece { index, ..piece }));
    }
    let first = piece.index as usize * ELEMENTS_PER_PIECE;
    first..length.min(first + ELEMENTS_PER_PIECE)
}

#[inline]
pub(crate) fn pack(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

#[inline]
pub(crate) fn unpack(both: u64) -> (u32, u32) {
    ((both >> 32) as u32, both as u32)
}
