//! The application's functions that ran, with their statements.

use std::io;
use std::ops::Range;

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::{Channel, Function};
use crate::Scripts;
use crate::probes::{Found, find_statements};

/// A line and a column of a script's file, from 0.
pub(super) type Position = (u32, u32);

/// Where a function lies, with its index if it is the application's.
type Span = (Range<Position>, Option<usize>);

#[derive(Default)]
pub(super) struct Code {
    pub(super) functions: Vec<Function>,
    /// By script, those of each function that ran.
    spans: FxHashMap<u64, Vec<Span>>,
}

impl Code {
    /// It leaves the debugger on.
    pub(super) fn of(channel: &mut dyn Channel, coverage: &Value, scripts: &Scripts) -> io::Result<Self> {
        let (mut code, mut origins) = (Self::default(), FxHashMap::default());
        channel.exchange("Debugger.enable", json!({}), &mut |event| {
            let origin = ["startLine", "startColumn"].map(|key| number(&event["params"][key]) as u32);
            origins.extend(event["params"]["scriptId"].as_str().map(|id| (id.to_owned(), origin.into())));
        })?;
        for covered in coverage["result"].as_array().into_iter().flatten() {
            let (id, url) =
                (covered["scriptId"].as_str().unwrap_or_default(), covered["url"].as_str().unwrap_or_default());
            let is_foreign = url.is_empty()
                || ["node:", "blob:"].iter().any(|scheme| url.starts_with(scheme))
                || url.contains("/node_modules/");
            let Some(&origin) = origins.get(id).filter(|_| !is_foreign) else { continue };
            let Ok(source) = channel.call("Debugger.getScriptSource", json!({ "scriptId": id })) else { continue };
            let script = Script::new(source["scriptSource"].as_str().unwrap_or_default(), origin);
            let locate = |offset| {
                let (line, column) = script.position(offset);
                scripts.locate(url, line, column)
            };
            let functions = covered["functions"].as_array().map_or(&[][..], Vec::as_slice);
            let ranges: Vec<_> = functions.iter().map(range_of).collect();
            for (_, range) in functions.iter().zip(&ranges).filter(|(it, _)| it["ranges"][0]["count"] != 0) {
                let own = locate(range.start).map(|location| {
                    let is_nested = |other: &&Range<usize>| {
                        *other != range && range.contains(&other.start) && other.end <= range.end
                    };
                    let nested: Vec<_> = ranges.iter().filter(is_nested).cloned().collect();
                    let statement = |found: Found| locate(found.offset).map(|location| found.at(location));
                    let found = find_statements(&script.text, range.clone(), &nested);
                    code.functions
                        .push(Function { location, statements: found.into_iter().filter_map(statement).collect() });
                    code.functions.len() - 1
                });
                let span = script.position(range.start)..script.position(range.end);
                code.spans.entry(id.parse().unwrap_or(0)).or_default().push((span, own));
            }
        }
        Ok(code)
    }

    /// The innermost function at a position, if that is the application's.
    pub(super) fn function_at(&self, script: u64, position: Position) -> Option<usize> {
        let around = self.spans.get(&script)?.iter().filter(|(span, _)| span.contains(&position));
        around.max_by_key(|(span, _)| span.start)?.1
    }
}

pub(super) fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

fn range_of(function: &Value) -> Range<usize> {
    let [start, end] = ["startOffset", "endOffset"].map(|key| number(&function["ranges"][0][key]) as usize);
    start..end
}

/// V8 counts offsets in UTF-16 units.
struct Script {
    text: Vec<u16>,
    line_starts: Vec<usize>,
    /// Where it begins in its file, which may be a page.
    origin: Position,
}

impl Script {
    fn new(source: &str, origin: Position) -> Self {
        let text: Vec<_> = source.encode_utf16().collect();
        let breaks = text.iter().enumerate().filter(|&(_, &unit)| unit == u16::from(b'\n'));
        Self { line_starts: [0].into_iter().chain(breaks.map(|(offset, _)| offset + 1)).collect(), text, origin }
    }

    fn position(&self, offset: usize) -> Position {
        let line = self.line_starts.partition_point(|&start| start <= offset) - 1;
        let column = (offset - self.line_starts[line]) as u32;
        (self.origin.0 + line as u32, if line == 0 { self.origin.1 + column } else { column })
    }
}
