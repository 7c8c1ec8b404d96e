//! What an output flag may replace: an empty file, or an earlier output of its own kind.

use std::fmt;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use firsthand_flags::OutputKind;
use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};

/// Enough to tell a page or a SARIF log by, and more than any of our Markdown.
const HEAD_BYTES: u64 = 80 << 10;

/// The outputs that a command writes to one flag's file.
#[derive(Clone, Copy)]
pub(super) struct Replaceable {
    kind: OutputKind,
    /// The other commands' records are `report`'s inputs, so it replaces only its own.
    is_for_report: bool,
}

impl Replaceable {
    pub(super) fn new(kind: OutputKind, command: &[&str]) -> Self {
        Self { kind, is_for_report: command == ["report"] }
    }

    /// Whether the regular file is empty or one of these outputs.
    pub(super) fn includes(self, path: &Path) -> io::Result<bool> {
        let file = File::open(path)?;
        if file.metadata()?.len() == 0 {
            return Ok(true);
        }
        let is_ours = match self.kind {
            OutputKind::Record => {
                let schema = schema_of_our_record(file);
                return Ok(schema.is_some_and(|name| !self.is_for_report || name.starts_with("firsthand-report/")));
            }
            OutputKind::Page => crate::page::is_our_page,
            OutputKind::Sarif => firsthand_report::is_our_sarif,
            OutputKind::Markdown if self.is_for_report => crate::report::is_report_markdown,
            OutputKind::Markdown => crate::verify::is_verify_markdown,
        };
        let mut head = Vec::new();
        file.take(HEAD_BYTES).read_to_end(&mut head)?;
        Ok(is_ours(&String::from_utf8_lossy(&head)))
    }
}

/// Finishes "it is not ...".
impl fmt::Display for Replaceable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.kind {
            OutputKind::Record if self.is_for_report => "the record of an earlier report",
            OutputKind::Record => "a record that firsthand wrote",
            OutputKind::Page => "a page that firsthand wrote",
            OutputKind::Sarif => "a SARIF log that firsthand wrote",
            OutputKind::Markdown => "Markdown as firsthand wrote it",
        })
    }
}

fn schema_of_our_record(file: File) -> Option<String> {
    let mut schema = None;
    // The visitor stops as soon as it knows, which the parser takes for an error. A record can be huge.
    let _ = serde_json::Deserializer::from_reader(BufReader::new(file)).deserialize_map(OurSchema(&mut schema));
    schema
}

struct OurSchema<'a>(&'a mut Option<String>);

#[derive(Deserialize)]
struct Collector {
    tool: String,
}

impl<'de> Visitor<'de> for OurSchema<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a record")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut keys: A) -> Result<(), A::Error> {
        let (mut schema, mut is_our_collector) = (String::new(), false);
        while let Some(key) = keys.next_key::<String>()? {
            match key.as_str() {
                "schema" => schema = keys.next_value()?,
                "collector" => is_our_collector = keys.next_value::<Collector>()?.tool == "firsthand",
                _ => _ = keys.next_value::<IgnoredAny>()?,
            }
            // Own.NET's tools write `own-runtime` records too.
            if schema.starts_with("firsthand-") || (schema.starts_with("own-runtime/") && is_our_collector) {
                *self.0 = Some(schema);
                break;
            }
        }
        Ok(())
    }
}
