//! The snapshot's table of strings, left where it is in the file.

use std::borrow::Cow;
use std::ops::Range;

use crate::content::{self, MAX_NAME_BYTES};

pub(super) struct Strings<'a> {
    file: &'a [u8],
    /// Inside the quotes.
    places: Vec<Range<usize>>,
}

impl<'a> Strings<'a> {
    /// Reads the array whose bracket is just before `at`, and returns where it ends.
    pub(super) fn parse(file: &'a [u8], mut at: usize) -> Option<(Self, usize)> {
        let mut places = Vec::new();
        let next = |at: usize| Some(at + file.get(at..)?.iter().position(|byte| !byte.is_ascii_whitespace())?);
        loop {
            at = next(at)?;
            match (file[at], places.is_empty()) {
                (b']', _) => return Some((Self { file, places }, at + 1)),
                (b',', false) => at = next(at + 1).filter(|&at| file[at] == b'"')?,
                (b'"', true) => {}
                _ => return None,
            }
            let start = at + 1;
            at = start;
            loop {
                at += memchr::memchr2(b'"', b'\\', file.get(at..)?)?;
                if file[at] == b'"' {
                    break;
                }
                at += 2;
            }
            places.push(start..at);
            at += 1;
        }
    }

    pub(super) fn len(&self) -> usize {
        self.places.len()
    }

    /// Still escaped, which is enough to compare it with another or with plain ASCII.
    #[inline]
    pub(super) fn raw(&self, index: u32) -> &'a [u8] {
        &self.file[self.places[index as usize].clone()]
    }

    pub(super) fn get(&self, index: u32) -> Cow<'a, str> {
        let Range { start, end } = self.places[index as usize];
        let raw = self.raw(index);
        let unescaped = (raw.len() <= MAX_NAME_BYTES && raw.contains(&b'\\'))
            .then(|| serde_json::from_slice::<String>(&self.file[start - 1..=end]).ok());
        unescaped.flatten().map_or_else(|| content::name(raw), Cow::Owned)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_name_is_cut_since_any_number_of_nodes_can_share_it() {
        let file = format!("\"{}\"]", "\\n".repeat(100_000));
        assert_eq!(Strings::parse(file.as_bytes(), 0).unwrap().0.get(0).len(), 4096);
    }
}
