//! Words: quotes, escapes and expansions.

use super::scanner::{Parsed, Parser, SyntaxError, ends_word};
use super::{List, Parameter, Part, Source, Word, take_delimited};

const OPERATORS: [&str; 22] = [
    ":-", ":=", ":+", ":?", "-", "=", "+", "?", "##", "#", "%%", "%", "//", "/#", "/%", "/", "^^", "^", ",,", ",", ":",
    "@",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Within {
    Command,
    DoubleQuotes,
    /// A here-document or an arithmetic expression, which runs to the end of the text.
    Document,
    /// A part of `${...}`, which ends at one of these characters.
    Braces(&'static str),
}

impl Within {
    fn is_quoted(self) -> bool {
        matches!(self, Self::DoubleQuotes | Self::Document)
    }

    fn ends_at(self, character: char) -> bool {
        match self {
            Self::Command => ends_word(character),
            Self::DoubleQuotes => character == '"',
            Self::Document => false,
            Self::Braces(closers) => closers.contains(character),
        }
    }
}

fn push_text(word: &mut Word, text: &str, is_quoted: bool) {
    match (word.last_mut(), is_quoted) {
        (Some(Part::Quoted(last)), true) | (Some(Part::Bare(last)), false) => last.push_str(text),
        (_, true) => word.push(Part::Quoted(text.to_owned())),
        (_, false) => word.push(Part::Bare(text.to_owned())),
    }
}

/// Whether a bracket after it would begin a pattern such as `!(a|b)`, whose matches are not worked out.
fn opens_extended_glob(word: &Word) -> bool {
    matches!(word.last(), Some(Part::Bare(text)) if text.ends_with(['?', '*', '+', '@', '!']))
}

/// Where the bracket closes that `inside` follows.
fn closing_bracket(inside: &str) -> Option<usize> {
    let mut depth = 0;
    inside.find(|character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        depth < 0
    })
}

impl<'a> Parser<'a> {
    pub(super) fn parts(&mut self, within: Within) -> Parsed<Word> {
        let (mut word, is_quoted) = (Word::new(), within.is_quoted());
        while let Some(character) = self.rest.chars().next() {
            self.count_part()?;
            if within == Within::Command
                && let Some(opener) = self.eat_any(&["<(", ">("])
            {
                word.push(Part::Process { list: self.bracketed_list()?, is_written: opener == ">(" });
            } else if within == Within::Command && character == '(' && opens_extended_glob(&word) {
                word.push(Part::Quoted(crate::HOLE.to_owned()));
                self.take(closing_bracket(&self.rest[1..]).ok_or(SyntaxError::Malformed)? + 2);
            } else if within.ends_at(character) {
                break;
            } else if self.eat("\\") {
                let is_kept =
                    is_quoted && !self.rest.starts_with(|next| "$`\\\n".contains(next) || within.ends_at(next));
                match if is_kept { "\\" } else { self.take_one() } {
                    "\n" => {}
                    escaped => push_text(&mut word, escaped, true),
                }
            } else if !is_quoted && self.eat("'") {
                push_text(&mut word, self.take_while(|next| next != '\''), true);
                self.expect("'")?;
            } else if !is_quoted && self.eat("$'") {
                push_text(&mut word, &decode_escapes(self.take_escaped_until('\'')?), true);
            } else if !is_quoted && self.eat_any(&["\"", "$\""]).is_some() {
                let inside = self.parts(Within::DoubleQuotes)?;
                self.expect("\"")?;
                word.extend(if inside.is_empty() { vec![Part::Quoted(String::new())] } else { inside });
            } else if let Some(source) = self.expansion()? {
                word.push(Part::Expansion { source, is_quoted });
            } else {
                push_text(&mut word, self.take_one(), is_quoted);
                let plain = self.take_while(|next| !"\\'\"$`".contains(next) && !within.ends_at(next));
                push_text(&mut word, plain, is_quoted);
            }
        }
        Ok(word)
    }

    fn take_escaped_until(&mut self, closer: char) -> Parsed<&'a str> {
        let length = self.rest.len();
        Some(take_delimited(&mut self.rest, closer)).filter(|text| text.len() < length).ok_or(SyntaxError::Malformed)
    }

    fn bracketed_list(&mut self) -> Parsed<List> {
        // A line break in here does not begin the here-documents of the line around it.
        let outer = std::mem::take(&mut self.documents);
        let list = self.nested(Self::list)?;
        self.documents.splice(..0, outer);
        self.expect(")").map(|()| list)
    }

    /// Takes `((...))`, unless the two brackets close apart, and so are subshells.
    pub(super) fn double_brackets(&mut self) -> Option<&'a str> {
        let inside = self.rest.strip_prefix("((")?;
        let end = closing_bracket(inside)?;
        self.rest = inside[end..].strip_prefix("))")?;
        Some(&inside[..end])
    }

    pub(super) fn expression(&self, text: &str) -> Parsed<Word> {
        self.inner(text).nested(|parser| parser.parts(Within::Document))
    }

    fn expansion(&mut self) -> Parsed<Option<Source>> {
        let start = self.rest;
        if self.eat("`") {
            let text = self.take_escaped_until('`')?.replace("\\`", "`").replace("\\$", "$").replace("\\\\", "\\");
            let mut list = List::new();
            self.inner(&text).nested(|parser| parser.whole(&mut list))?;
            return Ok(Some(Source::Command(list)));
        }
        Ok(Some(if !self.eat("$") {
            return Ok(None);
        } else if let Some(expression) = self.double_brackets() {
            Source::Arithmetic(self.expression(expression)?)
        } else if self.eat("(") {
            Source::Command(self.bracketed_list()?)
        } else if self.eat("{") {
            Source::Parameter(Box::new(self.nested(Self::parameter)?))
        } else {
            let name = if self.rest.starts_with(|c: char| c.is_ascii_digit()) {
                self.take_one()
            } else {
                self.parameter_name()
            };
            if name.is_empty() {
                self.rest = start;
                return Ok(None);
            }
            Source::Parameter(Box::new(Parameter { name: name.to_owned(), ..Parameter::default() }))
        }))
    }

    fn parameter_name(&mut self) -> &'a str {
        let special = self.eat_any(&["@", "*", "#", "?", "$", "!", "-"]);
        special.unwrap_or_else(|| self.take_while(|character| character.is_ascii_alphanumeric() || character == '_'))
    }

    fn parameter(&mut self) -> Parsed<Parameter> {
        let is_alone = self.rest.get(1..2) == Some("}");
        let prefix = if is_alone { "" } else { self.eat_any(&["#", "!"]).unwrap_or_default() };
        let mut parameter = Parameter { prefix, name: self.parameter_name().to_owned(), ..Parameter::default() };
        if self.eat("[") {
            parameter.index = Some(self.parts(Within::Braces("]"))?);
            self.expect("]")?;
        }
        parameter.operator = self.eat_any(&OPERATORS).unwrap_or_default();
        let is_replacing = parameter.operator.starts_with('/');
        parameter.operand = self.parts(Within::Braces(if is_replacing { "/}" } else { "}" }))?;
        if self.eat("/") {
            parameter.replacement = self.parts(Within::Braces("}"))?;
        }
        self.expect("}").map(|()| parameter)
    }
}

/// What stands for a zero byte in a stream, since the real one is a hole.
pub(crate) const ZERO: char = '\u{1}';

/// The escapes of `$'...'`, `echo -e` and `printf`.
pub(crate) fn decode_escapes(text: &str) -> String {
    let (mut decoded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('\\') {
        decoded += before;
        let (radix, skip, most) = match after.chars().next() {
            Some('x') => (16, 1, 2),
            Some('u') => (16, 1, 4),
            _ => (8, 0, 3),
        };
        let digits = after[skip..].chars().take(most).take_while(|digit| digit.is_digit(radix)).count();
        let numbered = u32::from_str_radix(&after[skip..skip + digits], radix).ok().and_then(char::from_u32);
        let named =
            "ntrae\\'\"".find(after.chars().next().unwrap_or('?')).and_then(|at| "\n\t\r\x07\x1b\\'\"".chars().nth(at));
        let (character, length) = match (numbered, named) {
            (Some(numbered), _) => (numbered.max(ZERO), skip + digits),
            (_, Some(named)) => (named, 1),
            _ => ('\\', 0),
        };
        decoded.push(character);
        rest = &after[length..];
    }
    decoded + rest
}
