//! Python and JavaScript. They are always unknown, but a file that a one-off script names is known too.

use std::collections::BTreeMap;

use super::Call;
use super::effects::unknown;
use crate::interpreter::{Shell, Status};

/// `P` is a path, and `W` a mode that writes.
const IDIOMS: [&str; 17] = [
    "open ( P , W",
    "open ( P , mode = W",
    "P ) . write_text",
    "P . write_text",
    "P ) . write_bytes",
    "P ) . unlink",
    "P . unlink",
    "P ) . touch",
    "os . remove ( P )",
    "os . unlink ( P )",
    "writeFileSync ( P ,",
    "appendFileSync ( P ,",
    "unlinkSync ( P )",
    "rmSync ( P )",
    "rmSync ( P ,",
    "rmtree ( P )",
    "rmtree ( P ,",
];
/// With one of these, a statement may not run, or may run elsewhere.
const BRANCHING: [&str; 7] = ["chdir", "def", "function", "lambda", "if", "try", "mock"];

#[derive(Clone, Copy, PartialEq)]
enum Token<'a> {
    Code(&'a str),
    Literal(&'a str),
}

pub(super) fn python(shell: &mut Shell, call: &Call) -> Status {
    if let Some(at) =
        call.arguments.iter().take_while(|argument| argument.starts_with('-')).position(|argument| argument == "-m")
    {
        return shell.run_program(&call.arguments[at + 1..]);
    } else if call.options.has("-V") {
        return shell.prints_something();
    }
    script(shell, call, "-c", "#")
}

pub(super) fn node(shell: &mut Shell, call: &Call) -> Status {
    script(shell, call, "-e --eval -p --print", "//")
}

fn script(shell: &mut Shell, call: &Call, inline: &str, comment: &str) -> Status {
    let reads_input = call.options.operands.first().is_none_or(|script| script == "-");
    let code = call
        .options
        .value(inline)
        .map(str::to_owned)
        .or_else(|| reads_input.then(|| shell.read("-")))
        .unwrap_or_default();
    let tokens = tokens(&code, comment);
    let mut named = BTreeMap::new();
    for at in (0..tokens.len()).take_while(|&at| !BRANCHING.iter().any(|word| tokens[at] == Token::Code(word))) {
        if let [Token::Code(variable), Token::Code("="), value @ ..] = &tokens[at..] {
            named.insert(*variable, assigned_path(value));
        }
        for idiom in IDIOMS {
            let mut path = None;
            let fits = idiom.split(' ').enumerate().all(|(offset, wanted)| match (wanted, tokens.get(at + offset)) {
                ("P", Some(Token::Literal(literal))) => path.replace(*literal).is_none(),
                ("P", Some(Token::Code(variable))) => {
                    named.get(variable).copied().flatten().map(|named| path = Some(named)).is_some()
                }
                ("W", Some(Token::Literal(mode))) => mode.contains(['w', 'a', 'x', '+']),
                (_, token) => token == Some(&Token::Code(wanted)),
            });
            // After a `/` or a comma, the literal is only the end of a path.
            let is_whole =
                !idiom.starts_with('P') || at == 0 || !["/", ",", "+", "."].map(Token::Code).contains(&tokens[at - 1]);
            if let Some(path) = path.filter(|path| fits && is_whole && !path.contains(['{', '\\'])) {
                let is_removal = ["unlink", "remove", "rm"].iter().any(|verb| idiom.contains(verb));
                if is_removal { shell.files.remove(&shell.path(path), false) } else { shell.write(path) }
            }
        }
    }
    unknown(shell, call)
}

/// The path in `'a'`, `Path('a')` or `pathlib.Path('a')`, if the statement ends there.
fn assigned_path<'a>(value: &[Token<'a>]) -> Option<&'a str> {
    use Token::{Code, Literal};
    match value.strip_prefix(&[Code("pathlib"), Code(".")]).unwrap_or(value) {
        [Literal(path), Code(";" | "\n"), ..]
        | [Code("Path"), Code("("), Literal(path), Code(")"), Code(";" | "\n"), ..] => Some(path),
        _ => None,
    }
}

fn tokens<'a>(mut rest: &'a str, comment: &str) -> Vec<Token<'a>> {
    let mut tokens = Vec::new();
    while let Some(first) = rest.chars().next() {
        let quote = ["\"\"\"", "'''", "\"", "'", "`"].into_iter().find(|quote| rest.starts_with(quote));
        let length = if let Some(quote) = quote {
            let (inside, mut end) = (&rest[quote.len()..], 0);
            while end < inside.len() && !inside.as_bytes()[end..].starts_with(quote.as_bytes()) {
                end += if inside.as_bytes()[end] == b'\\' { 2 } else { 1 };
            }
            let Some(literal) = inside.get(..end).filter(|_| end < inside.len()) else { break };
            tokens.push(Token::Literal(literal));
            end + 2 * quote.len()
        } else if rest.starts_with(comment) {
            rest.find('\n').unwrap_or(rest.len())
        } else {
            let length =
                rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len()).max(first.len_utf8());
            tokens.extend((first != ' ' && first != '\t').then_some(Token::Code(&rest[..length])));
            length
        };
        rest = &rest[length..];
    }
    tokens
}
