//! The snapshot's long arrays of whole numbers, which are nearly all of its bytes.

use rayon::prelude::*;

use crate::content::Content;
use crate::parts::split;

const CHUNK_BYTES: usize = 1 << 20;

pub(super) struct Numbers {
    /// One that does not fit is `u32::MAX` here.
    pub(super) values: Vec<u32>,
    /// Those, by index.
    large: Vec<(usize, u64)>,
}

impl Numbers {
    /// Parses what stands between the brackets of an array. Fails with the offset of the part that has a defect.
    pub(super) fn parse(content: &Content, inside: std::ops::Range<usize>) -> Result<Self, usize> {
        // Each chunk but the last ends just after a comma.
        let (mut chunks, mut start) = (Vec::new(), inside.start);
        while !content[start..inside.end].trim_ascii_start().is_empty() {
            let from = (start + CHUNK_BYTES).min(inside.end);
            let end = memchr::memchr(b',', &content[from..inside.end]).map_or(inside.end, |comma| from + comma + 1);
            chunks.push(start..end);
            start = end;
        }
        let count = |chunk: &std::ops::Range<usize>| {
            memchr::memchr_iter(b',', &content[chunk.clone()]).count() + usize::from(chunk.end == start)
        };
        let counts: Vec<_> = chunks.par_iter().map(count).collect();

        let mut values = vec![0; counts.iter().sum()];
        let firsts: Vec<_> =
            counts.iter().scan(0, |next, count| Some(std::mem::replace(next, *next + count))).collect();
        let parts = (chunks, split(&mut values, counts.iter().copied()), firsts).into_par_iter().map(
            |(chunk, values, first)| {
                let large = parse_chunk(&content[chunk.clone()], values, first).ok_or(chunk.start);
                content.release(chunk);
                large
            },
        );
        let large = parts.collect::<Result<Vec<_>, _>>()?.concat();
        Ok(Self { values, large })
    }

    #[inline]
    pub(super) fn wide(&self, index: usize) -> u64 {
        match self.values[index] {
            u32::MAX => self.large.binary_search_by_key(&index, |large| large.0).map_or(0, |found| self.large[found].1),
            value => value.into(),
        }
    }
}

fn parse_chunk(mut text: &[u8], values: &mut [u32], first: usize) -> Option<Vec<(usize, u64)>> {
    let mut large = Vec::new();
    for (value, index) in values.iter_mut().zip(first..) {
        let (number, length) = short_number(text).or_else(|| any_number(text))?;
        text = &text[length..];
        *value = number.min(u32::MAX.into()) as u32;
        if *value == u32::MAX {
            large.push((index, number));
        }
    }
    text.is_empty().then_some(large)
}

/// One to eight digits and then a comma, perhaps after a line feed: eight bytes are converted at once.
#[inline(always)]
fn short_number(text: &[u8]) -> Option<(u64, usize)> {
    let text: &[u8; 10] = text.first_chunk()?;
    let digits = u64::from_le_bytes(*text.first_chunk()?) ^ 0x3030_3030_3030_3030;
    let not_digits = (digits | digits.wrapping_add(0x0606_0606_0606_0606)) & 0xf0f0_f0f0_f0f0_f0f0;
    let length = (not_digits.trailing_zeros() / 8) as usize;
    let end = if text[length] == b'\n' { length + 1 } else { length };
    if length == 0 || text[end] != b',' {
        return None;
    }
    let digits = digits << (64 - 8 * length);
    let pairs = (digits.wrapping_mul(10) + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let quads = (pairs.wrapping_mul(100) + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    Some(((quads.wrapping_mul(10_000) + (quads >> 32)) & 0xffff_ffff, end + 1))
}

fn any_number(text: &[u8]) -> Option<(u64, usize)> {
    let end = text.iter().position(|&byte| byte == b',');
    let number = str::from_utf8(text[..end.unwrap_or(text.len())].trim_ascii()).ok()?.parse().ok()?;
    Some((number, end.map_or(text.len(), |comma| comma + 1)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Option<Vec<u64>> {
        let numbers = Numbers::parse(&Content::Unpacked(text.into()), 0..text.len()).ok()?;
        Some((0..numbers.values.len()).map(|index| numbers.wide(index)).collect())
    }

    #[test]
    fn numbers_of_every_length_and_spacing_are_read() {
        let lengths = (0..19).flat_map(|power| {
            [10_u64.pow(power) - 1, 10_u64.pow(power), 1_234_567_890_123_456_789 / 10_u64.pow(power)]
        });
        let numbers: Vec<_> = lengths.chain([u32::MAX.into()]).cycle().take(300_000).collect();
        for separator in [",", "\n,", "\r\n,", ",\n    "] {
            let text = numbers.iter().map(u64::to_string).collect::<Vec<_>>().join(separator);
            assert!(parse(&text).is_some_and(|parsed| parsed == numbers), "{separator:?}");
        }
        assert_eq!(parse(" \n"), Some(Vec::new()));
    }

    #[test]
    fn anything_else_is_refused() {
        for defect in ["", "-1", "1.5", "1 2", "1:", "\0", "null", "99999999999999999999"] {
            assert_eq!(parse(&format!("1,2,{defect},4444,5555,6666")), None, "{defect:?}");
        }
        assert_eq!(parse("1,2,"), None);
    }
}
