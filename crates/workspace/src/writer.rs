//! Who writes: a holder, or one of its subagents.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::digest;

const COLOURS: [&str; 32] = [
    "amber", "azure", "beige", "black", "blue", "bronze", "brown", "coral", "cream", "cyan", "gold", "green", "grey",
    "hazel", "indigo", "ivory", "jade", "lemon", "lilac", "lime", "mint", "navy", "olive", "orange", "pearl", "pink",
    "plum", "red", "ruby", "silver", "teal", "white",
];
const ANIMALS: [&str; 64] = [
    "ant", "badger", "bat", "bear", "beaver", "bee", "bison", "camel", "carp", "cat", "cobra", "crab", "crane", "crow",
    "deer", "dove", "duck", "eagle", "eel", "elk", "falcon", "ferret", "finch", "fox", "frog", "gecko", "goat",
    "goose", "gull", "hare", "hawk", "heron", "horse", "ibis", "koala", "lark", "lemur", "lion", "llama", "lynx",
    "mole", "moose", "moth", "mouse", "newt", "otter", "owl", "panda", "puma", "quail", "raven", "robin", "seal",
    "shark", "sloth", "stork", "swan", "tiger", "toad", "trout", "whale", "wolf", "wren", "yak",
];
/// A name with at least this many hexadecimal digits in a row is taken for a host's id, which nobody can remember.
const ID_DIGITS: usize = 12;

#[derive(Debug, Default, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Writer {
    pub holder: String,
    /// The ids of the subagents from the conversation down to this one, with `/` between them. Empty for the
    /// conversation itself.
    pub subagent: String,
}

/// Whether one of two subagents of a conversation started the other, or they are the same.
pub(crate) fn are_in_line(a: &str, b: &str) -> bool {
    let is_above = |upper: &str, lower: &str| {
        upper.is_empty() || lower.strip_prefix(upper).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    is_above(a, b) || is_above(b, a)
}

/// A name that a person can read and say: the id itself if it is one, and otherwise two words that follow from it.
pub fn readable_name(id: &str) -> String {
    if !id.split(|c: char| !c.is_ascii_hexdigit()).any(|digits| digits.len() >= ID_DIGITS) {
        return id.to_owned();
    }
    let number = digest(&[id]) as usize;
    format!("{}-{}", COLOURS[number % COLOURS.len()], ANIMALS[number / COLOURS.len() % ANIMALS.len()])
}

impl Writer {
    pub fn of(holder: &str) -> Self {
        Self { holder: holder.to_owned(), subagent: String::new() }
    }

    /// Whether the two count as one writer. A parent and its child do, and siblings do not.
    pub fn is_one_with(&self, other: &Self) -> bool {
        self.holder == other.holder && are_in_line(&self.subagent, &other.subagent)
    }

    /// Such as `alice`, `jade-otter` or `jade-otter/red-wren`.
    pub fn name(&self) -> String {
        let subagents = self.subagent.split('/').filter(|id| !id.is_empty());
        [&*self.holder].into_iter().chain(subagents).map(readable_name).collect::<Vec<_>>().join("/")
    }
}

/// The readable name, and the holder's id too where that differs.
impl fmt::Display for Writer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.name();
        if name.starts_with(&self.holder) { f.write_str(&name) } else { write!(f, "{name} ({})", self.holder) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parent_and_its_descendants_are_one_writer_and_siblings_are_not() {
        let pairs = [("", "a"), ("a", "a"), ("a/b", "a"), ("a", "b"), ("a", "ab"), ("a/b", "a/c")];
        assert_eq!(pairs.map(|(a, b)| are_in_line(a, b)), [true, true, true, false, false, false]);
    }
}
