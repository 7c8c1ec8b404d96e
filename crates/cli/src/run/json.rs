//! JSON as Python prints it, for callers that search the text: a space after each `,` and `:`, and only ASCII.

use std::io::{self, Write};

use firsthand_record::{Failure, State, ascii_json};
use serde::Serialize;
use serde_json::ser::{Formatter, PrettyFormatter, Serializer};

pub(super) fn line(value: &impl Serialize) -> String {
    formatted(value, Spaced)
}

pub(super) fn indented(value: &impl Serialize) -> String {
    formatted(value, PrettyFormatter::new())
}

pub(super) fn failure(failure: &Failure) -> String {
    let error: Vec<_> = [failure.detail()].into_iter().chain(failure.hint()).collect();
    let status = if failure.state() == State::NotEvaluated { "refused" } else { "error" };
    line(&serde_json::json!({ "error": error.join("; "), "status": status }))
}

/// In ASCII, a command's output can neither drive a terminal nor break the line.
fn formatted(value: &impl Serialize, formatter: impl Formatter) -> String {
    let mut json = Vec::new();
    value.serialize(&mut Serializer::with_formatter(&mut json, formatter)).expect("a record has only text keys");
    ascii_json(&String::from_utf8_lossy(&json)) + "\n"
}

struct Spaced;

impl Formatter for Spaced {
    fn begin_array_value<W: ?Sized + Write>(&mut self, writer: &mut W, is_first: bool) -> io::Result<()> {
        writer.write_all(if is_first { b"" } else { b", " })
    }

    fn begin_object_key<W: ?Sized + Write>(&mut self, writer: &mut W, is_first: bool) -> io::Result<()> {
        self.begin_array_value(writer, is_first)
    }

    fn begin_object_value<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        writer.write_all(b": ")
    }
}
