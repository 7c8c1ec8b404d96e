//! From words to arguments: braces, the tilde, substitutions, splitting and globs.

use super::parameters::keys_of;
use super::{Shell, assignment_target};
use crate::files::MAX_TEXT_BYTES;
use crate::syntax::{Part, Source, Word};
use crate::wildcard::{escape, is_pattern, unescape};
use crate::{HOLE, is_known};

const MAX_ALTERNATIVES: usize = 2048;
const MAX_BRACED_BYTES: usize = 4096;

#[derive(Clone)]
enum Piece<'a> {
    Bare(String),
    Other(&'a Part),
}

/// Fields as patterns, in which what was quoted is escaped.
#[derive(Default)]
struct Fields {
    done: Vec<String>,
    current: Option<String>,
    /// What has been built and not yet paid for, in sixty-fourths of a step.
    unpaid: usize,
}

impl Fields {
    fn push(&mut self, pattern: &str) {
        self.unpaid += pattern.len() / 16;
        let current = self.current.get_or_insert_default();
        *current += if current.len() + pattern.len() > MAX_TEXT_BYTES { HOLE } else { pattern };
    }

    fn end(&mut self) {
        self.unpaid += 1;
        self.done.extend(self.current.take());
    }
}

impl Shell {
    pub(super) fn fields(&mut self, words: &[Word]) -> Vec<String> {
        let mut arguments = Vec::new();
        for pieces in words.iter().flat_map(|word| alternatives(word)) {
            for pattern in self.expand(&pieces, true) {
                let (folder, has_globstar) = (self.scope.folder.clone(), self.has_option("globstar"));
                match (is_pattern(&pattern) && is_known(&pattern))
                    .then(|| self.files.glob(&folder, &pattern, has_globstar))
                {
                    Some(Some(found)) if !found.is_empty() || self.has_option("nullglob") => arguments.extend(found),
                    // What matches nothing now may match once an unknown step has run.
                    Some(found) if found.is_none() || self.files.is_unsure() => {
                        arguments.push(unescape(pattern.split(['*', '?', '[']).next().unwrap_or_default()) + HOLE);
                    }
                    _ => arguments.push(unescape(&pattern)),
                }
            }
            if !self.spend(1) {
                return [arguments, vec![HOLE.to_owned()]].concat();
            }
        }
        arguments
    }

    pub(super) fn pattern(&mut self, word: &[Part]) -> String {
        self.expand(&pieces(word), false).join(" ")
    }

    /// With no splitting and no globs.
    pub(super) fn joined(&mut self, word: &[Part]) -> String {
        unescape(&self.pattern(word))
    }

    pub(super) fn assign(&mut self, word: &Word) {
        let Some(target) = assignment_target(word) else { return drop(self.joined(word)) };
        let name = target.trim_end_matches('+');
        let mut values = if name == target { Vec::new() } else { self.array(name).unwrap_or_default() };
        let mut value = pieces(word);
        if let Piece::Bare(text) = &mut value[0] {
            text.replace_range(..=target.len(), "");
        }
        match (word.last(), name.split_once('[')) {
            (Some(Part::Array(elements)), _)
                if elements.iter().any(|element| matches!(&element[0], Part::Bare(text) if text.starts_with('['))) =>
            {
                let pair =
                    |text: String| text[1..].split_once("]=").map(|(key, value)| (key.to_owned(), value.to_owned()));
                let pairs = elements
                    .iter()
                    .map(|element| Some(self.joined(element)).filter(|text| text.starts_with('[')).and_then(pair));
                let keys;
                (keys, values) = pairs.map(|pair| pair.unwrap_or((HOLE.to_owned(), HOLE.to_owned()))).unzip();
                self.set_array(&keys_of(name), keys);
            }
            (Some(Part::Array(elements)), _) => values.extend(self.fields(elements)),
            (_, Some((array, _))) => return self.set(array, HOLE),
            _ => values = vec![values.concat() + &unescape(&self.expand(&value, false).join(" "))],
        }
        self.set_array(name, values);
    }

    fn expand(&mut self, pieces: &[Piece], splits: bool) -> Vec<String> {
        let mut fields = Fields::default();
        for (index, piece) in pieces.iter().enumerate() {
            match piece {
                Piece::Bare(text) => match text.strip_prefix('~').filter(|_| index == 0) {
                    Some(rest) if rest.is_empty() || rest.starts_with('/') => {
                        fields.push(&(escape(&self.variable("HOME")) + rest))
                    }
                    _ if text.is_empty() => {}
                    _ => fields.push(text),
                },
                Piece::Other(Part::Quoted(text)) => fields.push(&escape(text)),
                Piece::Other(Part::Expansion { source, is_quoted }) => {
                    self.substitute(source, *is_quoted, splits, &mut fields)
                }
                Piece::Other(Part::Process { list, is_written }) => {
                    let input = is_written.then(|| std::mem::replace(&mut self.input, HOLE.to_owned()));
                    let (_, text) = self.captured(|shell| shell.in_subshell(|shell| shell.run_list(list)));
                    self.input = input.unwrap_or_else(|| std::mem::take(&mut self.input));
                    fields.push(&self.files.pipe(text));
                }
                Piece::Other(_) => fields.push(HOLE),
            }
        }
        fields.end();
        self.pay_for(&mut fields);
        fields.done
    }

    /// Whether there is still effort left.
    fn pay_for(&mut self, fields: &mut Fields) -> bool {
        let steps = fields.unpaid / 64;
        fields.unpaid %= 64;
        self.spend(steps)
    }

    fn substitute(&mut self, source: &Source, is_quoted: bool, splits: bool, fields: &mut Fields) {
        if !self.pay_for(fields) {
            return fields.push(HOLE);
        }
        let values = match source {
            Source::Parameter(parameter) => self.parameter(parameter),
            Source::Command(list) => {
                let (status, text) = self.captured(|shell| shell.in_subshell(|shell| shell.run_list(list)));
                self.status = status;
                vec![text.trim_end_matches('\n').to_owned()]
            }
            Source::Arithmetic(word) => {
                let expression = self.joined(word);
                vec![self.calculate(&expression).map_or(HOLE.to_owned(), |value| value.to_string())]
            }
        };
        let separators = self.separators();
        for (index, value) in values.iter().enumerate() {
            if index > 0 {
                fields.end();
                if !self.pay_for(fields) {
                    return fields.push(HOLE);
                }
            }
            if is_quoted {
                fields.push(&escape(value));
                continue;
            }
            for (index, field) in value.split(|character| splits && separators.contains(character)).enumerate() {
                if index > 0 {
                    fields.end();
                }
                if !field.is_empty() {
                    fields.push(&field.replace('\\', "\\\\"));
                }
            }
        }
    }
}

fn pieces(word: &[Part]) -> Vec<Piece<'_>> {
    word.iter()
        .map(|part| if let Part::Bare(text) = part { Piece::Bare(text.clone()) } else { Piece::Other(part) })
        .collect()
}

/// Brace expansion. While it works, each part that is not bare text is a private-use character.
fn alternatives(word: &[Part]) -> Vec<Vec<Piece<'_>>> {
    const FIRST_MARK: u32 = 0x10_0000;
    if !word.iter().any(|part| matches!(part, Part::Bare(text) if text.contains('{'))) {
        return vec![pieces(word)];
    }
    let mark = |(index, part): (usize, &Part)| match part {
        Part::Bare(text) => text.clone(),
        _ => char::from_u32(FIRST_MARK + index as u32).map_or(HOLE.to_owned(), String::from),
    };
    let (mut unexpanded, mut expanded) = (vec![word.iter().enumerate().map(mark).collect::<String>()], Vec::new());
    while let Some(text) = unexpanded.pop() {
        if unexpanded.len() + expanded.len() > MAX_ALTERNATIVES || text.len() > MAX_BRACED_BYTES {
            expanded.push(format!("{}{HOLE}", text.split('{').next().unwrap_or_default()));
            break;
        }
        match first_braces(&text) {
            Some(choices) => unexpanded.extend(choices.into_iter().rev()),
            None => expanded.push(text),
        }
    }
    let unmark = |text: String| {
        let mut pieces = Vec::new();
        for character in text.chars() {
            match (
                (character as u32).checked_sub(FIRST_MARK).and_then(|index| word.get(index as usize)),
                pieces.last_mut(),
            ) {
                (Some(part), _) => pieces.push(Piece::Other(part)),
                (None, Some(Piece::Bare(bare))) => bare.push(character),
                (None, _) => pieces.push(Piece::Bare(character.to_string())),
            }
        }
        pieces
    };
    expanded.into_iter().map(unmark).collect()
}

/// The text with each choice of its first braces that close and offer any.
fn first_braces(text: &str) -> Option<Vec<String>> {
    let mut open: Vec<Vec<usize>> = Vec::new();
    for (at, character) in text.char_indices() {
        match character {
            '{' => open.push(vec![at]),
            ',' => open.last_mut().into_iter().for_each(|cuts| cuts.push(at)),
            '}' => {
                let Some(mut cuts) = open.pop() else { continue };
                cuts.push(at);
                let choices: Vec<_> = cuts.windows(2).map(|pair| text[pair[0] + 1..pair[1]].to_owned()).collect();
                if let Some(choices) = if let [only] = &choices[..] { sequence(only) } else { Some(choices) } {
                    return Some(
                        choices.iter().map(|choice| [&text[..cuts[0]], choice, &text[at + 1..]].concat()).collect(),
                    );
                }
            }
            _ => {}
        }
    }
    None
}

/// `1..9`, `01..10..2` or `a..f`.
fn sequence(text: &str) -> Option<Vec<String>> {
    let mut bounds = text.split("..");
    let (first, last) = (bounds.next()?, bounds.next()?);
    let step = bounds.next().map_or(Some(1), |step| step.trim_start_matches('-').parse::<usize>().ok())?.max(1);
    let (from, to, is_letters) = match (first.parse::<i32>(), last.parse::<i32>(), first.as_bytes(), last.as_bytes()) {
        (Ok(from), Ok(to), ..) => (from, to, false),
        (Err(_), Err(_), [from], [to]) => (i32::from(*from), i32::from(*to), true),
        _ => return None,
    };
    let width = if first.starts_with('0') && first != "0" { first.len().max(last.len()) } else { 0 };
    let values = (0..=i64::from(from.abs_diff(to))).step_by(step).take(MAX_ALTERNATIVES + 2);
    let spell = |value: i64| if is_letters { char::from(value as u8).to_string() } else { format!("{value:0width$}") };
    Some(values.map(|offset| spell(i64::from(from) + if from <= to { offset } else { -offset })).collect())
}
