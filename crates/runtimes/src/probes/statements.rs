//! The calls and assignments in a piece of JavaScript, Java, C# or a language like them.
//!
//! A runtime says only which function allocated an object, and not which one stored it. The text is enough to find
//! the statement, so this is no parser.

use std::ops::Range;

use firsthand_heap::Location;

const KEYWORDS: [&str; 12] =
    ["if", "for", "foreach", "while", "switch", "catch", "function", "return", "async", "typeof", "else", "await"];

/// The search for a subject ends here, in case its brackets do not match.
const MAX_SUBJECT_TOKENS: usize = 200;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Action {
    /// Of the function, method or constructor with that name. The name is empty in `f()()`.
    Call(String),
    /// `a += b` or `a[key] = b`.
    Addition,
    Assignment,
}

#[derive(Debug, Clone)]
pub struct Statement {
    pub action: Action,
    /// The names before the method or the equals sign: `a` and `b` in `a.b.push(c)`.
    pub subject: Vec<String>,
    /// The names among a call's arguments.
    pub arguments: Vec<String>,
    pub location: Location,
}

/// A statement that has no location yet, and its offset in the text.
pub(crate) struct Found {
    statement: Statement,
    pub(crate) offset: usize,
}

impl Found {
    pub(crate) fn at(self, location: Location) -> Statement {
        Statement { location, ..self.statement }
    }
}

/// All that a source file has.
pub fn statements_in(file: &str, text: &str) -> Vec<Statement> {
    let text: Vec<_> = text.encode_utf16().collect();
    let breaks: Vec<_> = (0..text.len()).filter(|&offset| text[offset] == u16::from(b'\n')).collect();
    let statement = |found: Found| {
        let line = breaks.partition_point(|&end| end < found.offset) as u32 + 1;
        found.at(Location { file: file.to_owned(), line })
    };
    find_statements(&text, 0..text.len(), &[]).into_iter().map(statement).collect()
}

/// Those within `range` of a script's UTF-16 text, leaving out the functions that are nested there.
pub(crate) fn find_statements(text: &[u16], range: Range<usize>, nested: &[Range<usize>]) -> Vec<Found> {
    let is_whole_file = range.start == 0 && range.end >= text.len();
    let tokens = tokens(text, range, nested);
    let word = |index: usize| tokens.get(index).map_or("", |(_, word)| word.as_str());
    let found = |index: usize| {
        let (action, end) = match (word(index), word(index + 1)) {
            (name, "(") if is_name(name) && !KEYWORDS.contains(&name) => (Action::Call(name.to_owned()), index + 1),
            (")" | "]", "(") => (Action::Call(String::new()), index),
            ("=" | "??=" | "||=", _) if index == 0 || word(index - 1) != "]" => (Action::Assignment, index),
            ("=" | "+=" | "??=" | "||=", _) => (Action::Addition, index),
            _ => return None,
        };
        let (mut subject, mut start, mut depth) = (Vec::new(), end, 0);
        while let Some(before) = start.checked_sub(1) {
            match word(before) {
                // The condition of an `if` is no part of the statement after it.
                "]" | ")" if depth == 0 && start < end && is_name(word(start)) => break,
                "]" | ")" => depth += 1,
                "[" | "(" if depth > 0 => depth -= 1,
                _ if depth > 0 && end - before < MAX_SUBJECT_TOKENS => {}
                "." | "?." | "!" => {}
                name if is_name(name) && !KEYWORDS.contains(&name) && (start == end || !is_name(word(start))) => {
                    subject.push(name.to_owned())
                }
                _ => break,
            }
            start = before;
        }
        let is_type = |before: &str| before == ">" || (is_name(before) && !KEYWORDS.contains(&before));
        if let Action::Call(name) = &action {
            subject.drain(..if name.is_empty() { subject.len() } else { 1 });
        } else if start.checked_sub(1).is_some_and(|before| is_type(word(before)))
            && subject.len() == 1
            && action == Action::Assignment
        {
            return None;
        }
        subject.reverse();
        let mut depth = 0;
        let inside = (index + 1..).take(MAX_SUBJECT_TOKENS).map(word).take_while(|&word| {
            depth += i32::from(word == "(") - i32::from(word == ")");
            depth > 0
        });
        let arguments = inside.filter(|word| is_name(word)).map(str::to_owned).collect();
        let location = Location { file: String::new(), line: 0 };
        Some(Found { statement: Statement { action, subject, arguments, location }, offset: tokens[index].0 })
    };
    // A function's own name and parameters are no call.
    let body = tokens.iter().position(|(_, word)| word == "{" || word == "=>").filter(|_| !is_whole_file).unwrap_or(0);
    (body..tokens.len()).filter_map(found).collect()
}

fn is_name(word: &str) -> bool {
    word.starts_with(is_in_name)
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || "_$#".contains(c)
}

/// Names, operators and brackets with their offsets. Comments and the contents of strings are left out.
fn tokens(text: &[u16], range: Range<usize>, nested: &[Range<usize>]) -> Vec<(usize, String)> {
    let end = range.end.min(text.len());
    let at = |offset: usize| text[..end].get(offset).and_then(|&unit| char::from_u32(unit.into())).unwrap_or(' ');
    let until = |from: usize, is_end: &dyn Fn(usize) -> bool| (from..end).find(|&offset| is_end(offset)).unwrap_or(end);
    let is_operator = |c: char| "=+-*<>!?|&%^".contains(c);
    let (mut tokens, mut offset) = (Vec::new(), range.start);
    while offset < end {
        let (start, first) = (offset, at(offset));
        if let Some(function) = nested.iter().find(|function| function.contains(&start)) {
            tokens.push((start, ";".to_owned()));
            offset = function.end;
            continue;
        }
        offset = match (first, at(start + 1)) {
            ('/', '/') => until(start, &|offset| at(offset) == '\n'),
            ('/', '*') => until(start + 3, &|offset| (at(offset - 1), at(offset)) == ('*', '/')) + 1,
            ('"' | '\'' | '`', _) => {
                let mut inside = start + 1;
                while inside < end && at(inside) != first && (at(inside) != '\n' || first == '`') {
                    inside += 1 + usize::from(at(inside) == '\\');
                }
                tokens.push((start, "\"".to_owned()));
                inside + 1
            }
            _ if first.is_whitespace() => start + 1,
            (_, second) => {
                let stop = match first {
                    '?' if second == '.' => start + 2,
                    _ if is_in_name(first) => until(start, &|offset| !is_in_name(at(offset))),
                    _ if is_operator(first) => until(start, &|offset| !is_operator(at(offset))),
                    _ => start + 1,
                };
                tokens.push((start, String::from_utf16_lossy(&text[start..stop])));
                stop
            }
        };
    }
    tokens
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_has_its_lines_and_arguments_and_a_declaration_is_no_assignment() {
        let source =
            "class A {\r\n  static List<int> all = new();\r\n  void Go() { if (x) all.Add(Make(this.fit), 2); }\r\n}";
        let found = statements_in("a.cs", source);
        let add = found.iter().find(|statement| statement.action == Action::Call("Add".into())).unwrap();
        assert_eq!(
            (add.location.line, add.subject.join("."), add.arguments.join(" ")),
            (3, "all".into(), "Make this fit 2".into())
        );
        assert!(found.iter().all(|statement| statement.action != Action::Assignment), "{found:?}");
    }

    #[test]
    fn calls_and_assignments_are_found_outside_comments_strings_and_nested_functions() {
        let source = "function go(a) { const m = new Meter(); // no(1)\n if (a == 'no(2)') this.all?.[k(a)].push(m);\n\
                      on(() => no(3)); /* no(4) */ log += a; return by.name[a] = last = 1 }";
        let (text, nested): (Vec<_>, _) = (source.encode_utf16().collect(), source.find("() => no").unwrap());
        let shown = |Found { statement: Statement { action, subject, .. }, .. }| match action {
            Action::Call(name) => format!("{}:{name}", subject.join(".")),
            Action::Addition => format!("{}+=", subject.join(".")),
            Action::Assignment => format!("{}=", subject.join(".")),
        };
        let found = find_statements(&text, 1..text.len(), &[nested..nested + 11, 0..0]);
        assert_eq!(
            Vec::from_iter(found.into_iter().map(shown)),
            [":Meter", ":k", "this.all:push", ":on", "log+=", "by.name+=", "last="]
        );
    }
}
