//! Globs, and whether two of them match a common path. To match a path is to meet its literal glob.

use std::ops::RangeInclusive;

const MAX_ALTERNATIVES: usize = 64;

/// A step of a glob. A path is a sequence of names, as a name is of characters.
#[derive(Clone)]
pub(crate) enum Step<T> {
    AnyNumber,
    One(T),
}

#[derive(Clone)]
pub(crate) enum Character {
    Exact(char),
    Class { ranges: Vec<RangeInclusive<char>>, is_negated: bool },
}

type Name = Vec<Step<Character>>;
pub(crate) type Glob = Vec<Step<Name>>;

pub(crate) fn meet(a: &Glob, b: &Glob) -> bool {
    intersect(a, b, |a, b| intersect(a, b, characters_meet))
}

pub(crate) fn literal(path: &str) -> Glob {
    let name = |name: &str| Step::One(name.chars().map(|c| Step::One(Character::Exact(c))).collect());
    path.split('/').filter(|name| !name.is_empty()).map(name).collect()
}

pub(crate) fn compile(text: &str) -> Result<Vec<Glob>, &'static str> {
    let glob = |text: &String| {
        let step = |name| if name == "**" { Ok(Step::AnyNumber) } else { compile_name(name).map(Step::One) };
        let mut glob = text.split('/').filter(|name| !name.is_empty()).map(step).collect::<Result<Glob, _>>()?;
        // `src/**` is what is in `src`, and not a file of that name.
        if let Some(Step::AnyNumber) = glob.last() {
            glob.push(Step::One(vec![Step::AnyNumber]));
        }
        Ok(glob)
    };
    let mut alternatives = Vec::new();
    expand_braces(text, &mut alternatives)?;
    alternatives.iter().map(glob).collect()
}

fn expand_braces(text: &str, alternatives: &mut Vec<String>) -> Result<(), &'static str> {
    // The first closing brace ends an innermost group.
    let (mut cuts, mut characters) = (Vec::new(), text.char_indices());
    while let Some((at, character)) = characters.next() {
        match character {
            '\\' => drop(characters.next()),
            '{' => cuts = vec![at],
            ',' if !cuts.is_empty() => cuts.push(at),
            '}' if !cuts.is_empty() => {
                cuts.push(at);
                let choose = |pair: &[usize]| [&text[..cuts[0]], &text[pair[0] + 1..pair[1]], &text[at + 1..]].concat();
                return cuts.windows(2).try_for_each(|pair| expand_braces(&choose(pair), alternatives));
            }
            _ => {}
        }
    }
    alternatives.push(text.to_owned());
    match (cuts.is_empty(), alternatives.len() <= MAX_ALTERNATIVES) {
        (false, _) => Err("has a `{` that is not closed"),
        (_, false) => Err("has more than 64 alternatives"),
        _ => Ok(()),
    }
}

fn compile_name(text: &str) -> Result<Name, &'static str> {
    let (mut name, mut rest) = (Vec::new(), text.chars().peekable());
    while let Some(character) = rest.next() {
        name.push(match character {
            '*' => Step::AnyNumber,
            '?' => Step::One(Character::Class { ranges: Vec::new(), is_negated: true }),
            '\\' => {
                let escaped = rest.next().filter(|next| !next.is_alphanumeric());
                Step::One(Character::Exact(escaped.ok_or("has a `\\` that escapes nothing; put `/` between names")?))
            }
            '[' => {
                let is_negated = rest.next_if(|next| ['!', '^'].contains(next)).is_some();
                let mut members = Vec::from_iter(rest.next());
                members.extend(std::iter::from_fn(|| rest.next_if(|&next| next != ']')));
                rest.next().ok_or("has a `[` that is not closed")?;
                let (mut ranges, mut members) = (Vec::new(), &members[..]);
                while let [low, '-', high, rest @ ..] | [low @ high, rest @ ..] = members {
                    ranges.push(*low..=*high);
                    members = rest;
                }
                if ranges.iter().any(RangeInclusive::is_empty) {
                    return Err("has a range that runs backwards");
                }
                Step::One(Character::Class { ranges, is_negated })
            }
            other => Step::One(Character::Exact(other)),
        });
    }
    Ok(name)
}

impl Character {
    fn admits(&self, character: char) -> bool {
        match self {
            Self::Exact(exact) => *exact == character,
            Self::Class { ranges, is_negated } => ranges.iter().any(|range| range.contains(&character)) != *is_negated,
        }
    }
}

fn characters_meet(a: &Character, b: &Character) -> bool {
    match (a, b) {
        (Character::Exact(exact), other) | (other, Character::Exact(exact)) => other.admits(*exact),
        (Character::Class { ranges, .. }, Character::Class { ranges: others, .. }) => {
            // The lowest character that they share begins a range, or follows one.
            let edges = ranges.iter().chain(others).flat_map(|range| [*range.start() as u32, *range.end() as u32 + 1]);
            edges.chain([1]).filter_map(char::from_u32).any(|edge| a.admits(edge) && b.admits(edge))
        }
    }
}

/// Whether some sequence matches both, by the positions that the two can reach together.
fn intersect<T>(a: &[Step<T>], b: &[Step<T>], meet: impl Fn(&T, &T) -> bool) -> bool {
    let (mut row, mut next) = (vec![false; b.len() + 2], vec![false; b.len() + 2]);
    row[0] = true;
    for i in 0..=a.len() {
        for j in 0..=b.len() {
            match (a.get(i), b.get(j)) {
                _ if !row[j] => {}
                (None, None) => return true,
                (Some(Step::AnyNumber), _) | (_, Some(Step::AnyNumber)) => (row[j + 1], next[j]) = (true, true),
                (Some(Step::One(x)), Some(Step::One(y))) => next[j + 1] |= meet(x, y),
                _ => {}
            }
        }
        std::mem::swap(&mut row, &mut next);
        next.fill(false);
    }
    false
}
