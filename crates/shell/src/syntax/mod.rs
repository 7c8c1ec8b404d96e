//! Bash's grammar.

mod commands;
mod scanner;
mod words;

use std::cell::OnceCell;
use std::rc::Rc;

pub(crate) use self::scanner::{SyntaxError, parse};
pub(crate) use self::words::{ZERO, decode_escapes};

pub(crate) type Word = Vec<Part>;
pub(crate) type List = Vec<Step>;

#[derive(Debug)]
pub(crate) enum Part {
    /// Text in which patterns and braces are active.
    Bare(String),
    Quoted(String),
    Expansion {
        source: Source,
        is_quoted: bool,
    },
    /// `<(...)`, or with `is_written` `>(...)`.
    Process {
        list: List,
        is_written: bool,
    },
    /// The `(...)` of an assignment.
    Array(Vec<Word>),
}

#[derive(Debug)]
pub(crate) enum Source {
    Parameter(Box<Parameter>),
    Command(List),
    Arithmetic(Word),
}

/// `${PREFIX NAME [INDEX] OPERATOR OPERAND / REPLACEMENT}`.
#[derive(Debug, Default)]
pub(crate) struct Parameter {
    pub(crate) prefix: &'static str,
    pub(crate) name: String,
    pub(crate) index: Option<Word>,
    pub(crate) operator: &'static str,
    pub(crate) operand: Word,
    pub(crate) replacement: Word,
}

/// A pipeline, and how it is joined to the one before.
#[derive(Debug)]
pub(crate) struct Step {
    /// The status that it runs after: true for `&&`, and false for `||`.
    pub(crate) needs: Option<bool>,
    pub(crate) is_negated: bool,
    /// Whether `&` follows it.
    pub(crate) is_background: bool,
    pub(crate) stages: Vec<Stage>,
}

#[derive(Debug)]
pub(crate) struct Stage {
    pub(crate) command: Command,
    pub(crate) redirects: Vec<Redirect>,
}

#[derive(Debug)]
pub(crate) enum Command {
    /// Its first words may be assignments.
    Simple(Vec<Word>),
    Group(List),
    Subshell(List),
    If {
        condition: List,
        then: List,
        otherwise: List,
    },
    /// `while`, `until`, and `for ((...))` once its start has run.
    Loop {
        condition: List,
        continues_on: bool,
        body: List,
        step: List,
    },
    For {
        name: String,
        words: Option<Vec<Word>>,
        body: List,
    },
    Case {
        word: Word,
        arms: Vec<(Vec<Word>, List)>,
    },
    Function {
        name: String,
        body: Rc<Stage>,
    },
    /// `[[ ... ]]`.
    Test(Vec<Word>),
    Arithmetic(Word),
}

#[derive(Debug)]
pub(crate) struct Redirect {
    /// The descriptor, if one is named.
    pub(crate) number: Option<u32>,
    pub(crate) operator: &'static str,
    /// That of a here-document comes after the end of the line.
    pub(crate) target: Rc<OnceCell<Word>>,
}

impl From<Command> for Step {
    fn from(command: Command) -> Self {
        Self {
            needs: None,
            is_negated: false,
            is_background: false,
            stages: vec![Stage { command, redirects: Vec::new() }],
        }
    }
}

pub(crate) fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// The name that `text` assigns to, with any index and `+`.
pub(crate) fn assigned_name(text: &str) -> Option<&str> {
    let (name, _) = text.split_once('=')?;
    is_name(name.trim_end_matches('+').split('[').next()?).then_some(name)
}

/// Takes text up to a delimiter that has no backslash before it.
pub(crate) fn take_delimited<'a>(rest: &mut &'a str, delimiter: char) -> &'a str {
    let mut is_escaped = false;
    let end = rest.find(|character| {
        let ends = character == delimiter && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        ends
    });
    let (taken, after) = rest.split_at(end.unwrap_or(rest.len()));
    *rest = after.strip_prefix(delimiter).unwrap_or(after);
    taken
}
