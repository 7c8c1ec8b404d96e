//! Whether a change discards what an author wrote, or merely builds on it.
//!
//! It counts words, and not lines. A formatter then loses nothing, a rename loses little, and an overwrite loses all.

use std::collections::HashMap;

/// How often each word occurs.
pub(crate) struct Words<'a>(HashMap<&'a [u8], usize>);

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric()).filter(|word| !word.is_empty())
}

pub(crate) fn differs_only_in_layout(before: &[u8], after: &[u8]) -> bool {
    words(before).eq(words(after))
}

impl<'a> Words<'a> {
    /// The words that `text` has more often than `other`.
    pub(crate) fn only_in(text: &'a [u8], other: &[u8]) -> Self {
        let mut counts: HashMap<_, usize> = HashMap::new();
        words(text).for_each(|word| *counts.entry(word).or_default() += 1);
        for word in words(other) {
            if let Some(count) = counts.get_mut(word) {
                *count = count.saturating_sub(1);
            }
        }
        counts.retain(|_, count| *count > 0);
        Self(counts)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether these include at least half of `written`.
    pub(crate) fn has_most_of(&self, written: &Words) -> bool {
        let shared: usize =
            written.0.iter().map(|(word, count)| self.0.get(word).map_or(0, |own| *own.min(count))).sum();
        shared > 0 && 2 * shared >= written.0.values().sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_is_lost_when_most_of_its_words_go() {
        let (committed, edited) = ("let a = 1;", "let a = 1;\nlet total = price * count + tax;");
        let is_lost = |after: &str| {
            Words::only_in(edited.as_bytes(), after.as_bytes())
                .has_most_of(&Words::only_in(edited.as_bytes(), committed.as_bytes()))
        };
        assert_eq!([committed, "", "let a = 2;\nlet other = 3;"].map(is_lost), [true; 3]);
        let built_on = [
            "let a=1\r\nlet total=price*count+tax",
            "let a = 1;\nlet sum = price * count + tax;",
            "let total = price * count + tax;",
        ];
        assert_eq!(built_on.map(is_lost), [false; 3]);
    }
}
