//! The part of a stream that is kept.

use std::collections::VecDeque;

use firsthand_record::run::{Limits, OnOutputLimit};

const MAX_EXCERPT_BYTES: usize = 1 << 20;

/// It never holds more than the cap, however much passes through.
pub(crate) struct Capture {
    head: Vec<u8>,
    head_room: usize,
    tail: VecDeque<u8>,
    tail_room: usize,
    total: u64,
}

pub(crate) struct Kept {
    /// The head, and then the tail.
    pub(crate) bytes: Vec<u8>,
    head_length: usize,
    pub(crate) total: u64,
}

impl Capture {
    pub(crate) fn new(limits: &Limits) -> Self {
        let cap = limits.max_output_bytes as usize;
        let tail_room = if limits.on_output_limit == OnOutputLimit::KeepEnds { cap / 2 } else { 0 };
        Self { head: Vec::new(), head_room: cap - tail_room, tail: VecDeque::new(), tail_room, total: 0 }
    }

    /// Returns what joined the head, which nothing later can displace.
    pub(crate) fn push<'a>(&mut self, bytes: &'a [u8]) -> &'a [u8] {
        self.total += bytes.len() as u64;
        let (head, rest) = bytes.split_at(bytes.len().min(self.head_room - self.head.len()));
        self.head.extend_from_slice(head);
        let rest = &rest[rest.len().saturating_sub(self.tail_room)..];
        self.tail.drain(..(self.tail.len() + rest.len()).saturating_sub(self.tail_room));
        self.tail.extend(rest);
        head
    }

    pub(crate) fn has_overflowed(&self) -> bool {
        self.total > (self.head_room + self.tail_room) as u64
    }

    pub(crate) fn finish(self) -> Kept {
        let (head_length, mut bytes) = (self.head.len(), self.head);
        bytes.extend(&self.tail);
        Kept { bytes, head_length, total: self.total }
    }
}

impl Kept {
    pub(crate) fn tail(&self) -> &[u8] {
        &self.bytes[self.head_length..]
    }

    pub(crate) fn is_truncated(&self) -> bool {
        self.total > self.bytes.len() as u64
    }

    pub(crate) fn exceeds_excerpt(&self) -> bool {
        self.bytes.len() > MAX_EXCERPT_BYTES
    }

    /// Two ends are never joined unmarked, since that would show a line that was not printed.
    pub(crate) fn excerpt(&self) -> String {
        let length = self.bytes.len();
        let spanned = if self.tail().is_empty() { length as u64 } else { self.total };
        let (head, tail) = if self.exceeds_excerpt() {
            (&self.bytes[..MAX_EXCERPT_BYTES / 2], &self.bytes[length - MAX_EXCERPT_BYTES / 2..])
        } else {
            self.bytes.split_at(self.head_length)
        };
        let text = String::from_utf8_lossy;
        match spanned - (head.len() + tail.len()) as u64 {
            0 => text(&self.bytes).into_owned(),
            omitted => format!("{}\n[... {omitted} bytes omitted ...]\n{}", text(head), text(tail)),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn capture(cap: usize, on_output_limit: OnOutputLimit) -> Capture {
        Capture::new(&Limits { timeout_seconds: 1.0, max_output_bytes: cap as u64, on_output_limit, env: None })
    }

    proptest! {
        #[test]
        fn what_is_kept_does_not_depend_on_how_it_arrives(
            chunks in prop::collection::vec(prop::collection::vec(any::<u8>(), 0..40), 0..12),
            cap in 1..100_usize,
            keeps_ends: bool,
        ) {
            let mut capture = capture(cap, if keeps_ends { OnOutputLimit::KeepEnds } else { OnOutputLimit::Stop });
            let written: Vec<u8> = chunks.iter().flat_map(|chunk| capture.push(chunk).to_vec()).collect();
            let mut expected = chunks.concat();
            let (total, tail) = (expected.len(), if keeps_ends { cap / 2 } else { 0 });
            if total > cap {
                expected.drain(cap - tail..total - tail);
            }
            prop_assert_eq!(capture.has_overflowed(), total > cap);
            let kept = capture.finish();
            prop_assert_eq!((kept.total, kept.is_truncated()), (total as u64, total > cap));
            prop_assert_eq!(&[&written, kept.tail()].concat(), &expected);
            prop_assert_eq!(kept.bytes, expected);
        }
    }

    #[test]
    fn a_character_that_spans_the_two_ends_stays_whole() {
        let mut capture = capture(4, OnOutputLimit::KeepEnds);
        capture.push("aéb".as_bytes());
        assert_eq!(capture.finish().excerpt(), "aéb");
    }
}
