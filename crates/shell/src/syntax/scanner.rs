//! The parser's place in its text: blanks, keywords and here-documents.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use super::words::Within;
use super::{List, Part, Word};

const MAX_DEPTH: usize = 64;
const MAX_BYTES: usize = 16 << 20;
const MAX_WORD_PARTS: usize = 100_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum SyntaxError {
    Malformed,
    PastLimit,
}

pub(super) type Parsed<T> = Result<T, SyntaxError>;

pub(super) struct Document {
    pub(super) delimiter: String,
    pub(super) is_quoted: bool,
    pub(super) strips_tabs: bool,
    pub(super) body: Rc<OnceCell<Word>>,
}

pub(super) struct Parser<'a> {
    pub(super) rest: &'a str,
    depth: usize,
    part_count: &'a Cell<usize>,
    /// Those that begin after the current line.
    pub(super) documents: Vec<Document>,
    /// How many of the outermost steps are on lines that have ended.
    finished_steps: usize,
}

/// Bash runs each whole line before it reads the next, so the commands before an error count.
pub(crate) fn parse(text: &str) -> (List, Option<SyntaxError>) {
    if text.len() > MAX_BYTES {
        return (List::new(), Some(SyntaxError::PastLimit));
    }
    let part_count = &Cell::new(0);
    let (mut parser, mut list) =
        (Parser { rest: text, depth: 0, part_count, documents: Vec::new(), finished_steps: 0 }, List::new());
    let error = parser.whole(&mut list).err();
    if error == Some(SyntaxError::Malformed) {
        list.truncate(parser.finished_steps);
    }
    (list, error)
}

pub(super) fn ends_word(character: char) -> bool {
    matches!(character, ' ' | '\t' | '\n' | ';' | '&' | '|' | '(' | ')' | '<' | '>')
}

impl<'a> Parser<'a> {
    pub(super) fn whole(&mut self, list: &mut List) -> Parsed<()> {
        self.list_into(list)?;
        if self.rest.is_empty() { Ok(()) } else { Err(SyntaxError::Malformed) }
    }

    /// A parser of text that was cut out of ours.
    pub(super) fn inner<'b>(&self, text: &'b str) -> Parser<'b>
    where
        'a: 'b,
    {
        Parser { rest: text, depth: self.depth, part_count: self.part_count, documents: Vec::new(), finished_steps: 0 }
    }

    pub(super) fn note_end_of_line(&mut self, list: &List) {
        self.skip_blanks();
        if self.depth == 0 && self.rest.starts_with('\n') {
            self.finished_steps = list.len();
        }
    }

    pub(super) fn count_part(&self) -> Parsed<()> {
        self.part_count.update(|count| count + 1);
        if self.part_count.get() > MAX_WORD_PARTS { Err(SyntaxError::PastLimit) } else { Ok(()) }
    }

    pub(super) fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.depth += 1;
        let parsed = if self.depth > MAX_DEPTH { Err(SyntaxError::PastLimit) } else { parse(self) };
        self.depth -= 1;
        parsed
    }

    pub(super) fn take(&mut self, bytes: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(bytes);
        taken
    }

    pub(super) fn take_while(&mut self, is_wanted: impl Fn(char) -> bool) -> &'a str {
        self.take(self.rest.find(|character| !is_wanted(character)).unwrap_or(self.rest.len()))
    }

    pub(super) fn take_one(&mut self) -> &'a str {
        self.take(self.rest.chars().next().map_or(0, char::len_utf8))
    }

    pub(super) fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    pub(super) fn eat_any(&mut self, choices: &[&'static str]) -> Option<&'static str> {
        choices.iter().copied().find(|choice| self.eat(choice))
    }

    pub(super) fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(SyntaxError::Malformed) }
    }

    pub(super) fn skip_blanks(&mut self) {
        while self.eat_any(&[" ", "\t", "\\\n"]).is_some() {}
        if self.rest.starts_with('#') {
            self.take_while(|character| character != '\n');
        }
    }

    pub(super) fn skip_lines(&mut self) -> Parsed<()> {
        loop {
            self.skip_blanks();
            if !self.eat("\n") {
                return Ok(());
            }
            std::mem::take(&mut self.documents).into_iter().try_for_each(|document| self.read(document))?;
        }
    }

    pub(super) fn is_at(&self, keyword: &str) -> bool {
        self.rest.strip_prefix(keyword).is_some_and(|rest| rest.chars().next().is_none_or(ends_word))
    }

    pub(super) fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.skip_blanks();
        self.is_at(keyword) && self.eat(keyword)
    }

    pub(super) fn expect_keyword(&mut self, keyword: &str) -> Parsed<()> {
        if self.eat_keyword(keyword) { Ok(()) } else { Err(SyntaxError::Malformed) }
    }

    fn read(&mut self, document: Document) -> Parsed<()> {
        let mut body = String::new();
        while !self.rest.is_empty() {
            if document.strips_tabs {
                self.take_while(|character| character == '\t');
            }
            // In a command substitution, the bracket may follow the delimiter at once.
            let after = self.rest.strip_prefix(&document.delimiter);
            if let Some(after) = after.filter(|after| {
                after.is_empty() || after.starts_with('\n') || (self.depth > 1 && after.starts_with(')'))
            }) {
                self.rest = after.strip_prefix('\n').unwrap_or(after);
                break;
            }
            body.extend([self.take_while(|character| character != '\n'), "\n"]);
            self.eat("\n");
        }
        let word = match document.is_quoted {
            true => vec![Part::Quoted(body)],
            // Bash finds a fault in the body only as it runs the command, and goes on to the next.
            false => {
                // A long body is data, and must not use up what the commands after it need.
                let earlier = self.part_count.get();
                let parts = self.inner(&body).parts(Within::Document);
                self.part_count.set(earlier + 1 + parts.as_ref().map_or(0, |parts| parts.len() / 8));
                parts.unwrap_or_else(|_| vec![Part::Quoted(crate::HOLE.into())])
            }
        };
        document.body.set(word).map_err(|_| SyntaxError::Malformed)
    }
}
