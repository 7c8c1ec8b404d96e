//! The shell's patterns, and those of `grep` and `sed`.

use regex_lite::{Regex, RegexBuilder};

use crate::is_small_product;

/// Matching recurses at each `*`.
const MAX_PATTERN_BYTES: usize = 4096;
const CLASSES: [(&str, &str); 6] = [
    ("[:alpha:]", "a-zA-Z"),
    ("[:digit:]", "0-9"),
    ("[:alnum:]", "a-zA-Z0-9"),
    ("[:upper:]", "A-Z"),
    ("[:lower:]", "a-z"),
    ("[:space:]", " \t\n"),
];

/// A pattern of `*`, `?` and `[...]`, in which a backslash makes the next character plain.
pub(crate) struct Wildcard(glob::Pattern);

impl Wildcard {
    /// None if it is too long to follow.
    pub(crate) fn new(pattern: &str) -> Option<Self> {
        if pattern.len() > MAX_PATTERN_BYTES {
            return None;
        }
        let pattern = CLASSES.iter().fold(pattern.to_owned(), |text, (name, members)| text.replace(name, members));
        let (mut translated, mut rest) = (String::new(), pattern.chars().peekable());
        while let Some(character) = rest.next() {
            match character {
                '\\' => translated += &glob::Pattern::escape(&String::from_iter(rest.next())),
                '*' if translated.ends_with('*') => {}
                '[' if rest.next_if_eq(&'^').is_some() => translated += "[!",
                other => translated.push(other),
            }
        }
        // The shell takes a pattern that it cannot read for plain text.
        let plain = |_| glob::Pattern::new(&glob::Pattern::escape(&pattern));
        Some(Self(glob::Pattern::new(&translated).or_else(plain).unwrap_or_default()))
    }

    pub(crate) fn matches(&self, text: &str) -> bool {
        self.0.matches(text)
    }
}

/// None if that would take too long to tell.
pub(crate) fn matches(pattern: &str, text: &str) -> Option<bool> {
    Wildcard::new(pattern)
        .filter(|_| is_small_product(pattern.len(), text.len()))
        .map(|wildcard| wildcard.matches(text))
}

/// With a `/`, the line has to match the whole path, and otherwise its last name. None if it is not followed.
pub(crate) fn ignore_line_matches(line: &str, path: &str) -> Option<bool> {
    const MAX_BYTES: usize = 256;
    let is_anchored = line.contains('/');
    if line.len() > MAX_BYTES
        || line.matches('{').count() > 2
        || line.contains('\\')
        || is_anchored && path.starts_with(['/', '.'])
    {
        return None;
    } else if let Some((start, rest)) = line.split_once('{') {
        let (choices, end) = rest.split_once('}').filter(|(choices, _)| !choices.contains(['{', '/']))?;
        let each = choices.split(',').map(|choice| ignore_line_matches(&[start, choice, end].concat(), path));
        return each.collect::<Option<Vec<_>>>().map(|each| each.contains(&true));
    }
    let subject = if is_anchored { path } else { path.rsplit('/').next()? };
    let by_names = glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
    Some(glob::Pattern::new(&line.trim_start_matches('/').replace("[^", "[!")).ok()?.matches_with(subject, by_names))
}

pub(crate) fn escape(text: &str) -> String {
    text.chars().flat_map(|c| "*?[]\\".contains(c).then_some('\\').into_iter().chain([c])).collect()
}

pub(crate) fn unescape(pattern: &str) -> String {
    let mut rest = pattern.chars();
    std::iter::from_fn(|| rest.next().and_then(|c| if c == '\\' { rest.next() } else { Some(c) })).collect()
}

pub(crate) fn is_pattern(pattern: &str) -> bool {
    let (mut rest, mut is_first_bracket) = (pattern.chars(), true);
    while let Some(character) = rest.next() {
        match character {
            '\\' => drop(rest.next()),
            '*' | '?' => return true,
            '[' if std::mem::take(&mut is_first_bracket) && rest.as_str().contains(']') => return true,
            _ => {}
        }
    }
    false
}

/// A basic expression in the extended syntax, where the backslash has the opposite meaning.
pub(crate) fn extended(basic: &str) -> String {
    let (mut translated, mut rest) = (String::new(), basic.chars());
    let is_swapped = |character| "(){}|+?".contains(character);
    while let Some(character) = rest.next() {
        match (character, if character == '\\' { rest.next() } else { None }) {
            (_, Some(next)) if is_swapped(next) => translated.push(next),
            (_, Some(next)) => translated.extend(['\\', next]),
            (plain, None) if is_swapped(plain) => translated.extend(['\\', plain]),
            (other, None) => translated.push(other),
        }
    }
    translated
}

/// Its size is limited to some 250 states, since a search can visit each at every byte.
pub(crate) fn regex(extended: &str, ignores_case: bool) -> Option<Regex> {
    let built = RegexBuilder::new(extended).case_insensitive(ignores_case).size_limit(1 << 13).build();
    built.ok().filter(|_| crate::is_known(extended))
}
