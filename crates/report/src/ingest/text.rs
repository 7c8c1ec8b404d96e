//! A file's bytes as text, within limits.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

const MAX_BYTES: u64 = 1 << 30;
const TOO_LARGE: &str = "it is larger than 1 GiB";
const CHUNK: usize = 128 << 10;

pub(crate) fn open(path: &Path) -> Result<File, String> {
    match path.metadata().map_err(unreadable)? {
        found if found.is_dir() => Err("it is a folder".to_owned()),
        found if found.len() > MAX_BYTES => Err(TOO_LARGE.to_owned()),
        _ => File::open(path).map_err(unreadable),
    }
}

fn unreadable(error: io::Error) -> String {
    format!("it cannot be read: {error}")
}

/// A byte order mark is dropped, and selects UTF-16 as Windows PowerShell writes it.
fn decoded(bytes: impl Read) -> io::Take<impl Read> {
    DecodeReaderBytesBuilder::new().strip_bom(true).utf8_passthru(true).build(bytes).take(MAX_BYTES + 1)
}

fn checked(text: Vec<u8>, source: &io::Take<impl Read>) -> Result<String, String> {
    if source.limit() == 0 {
        return Err(TOO_LARGE.to_owned());
    }
    String::from_utf8(text).map_err(|error| {
        format!("line {} is not UTF-8", firsthand_record::line_at(error.as_bytes(), error.utf8_error().valid_up_to()))
    })
}

pub(crate) fn whole(bytes: impl Read) -> Result<String, String> {
    let (mut source, mut text) = (decoded(bytes), Vec::new());
    source.read_to_end(&mut text).map_err(unreadable)?;
    checked(text, &source)
}

pub(crate) fn json_file(path: &Path) -> Result<String, String> {
    let file = open(path)?;
    json_object(&file, file.metadata().map_or(0, |found| found.len() as usize))
}

/// The text without its indentation, which is half of a usual log. No JSON string has a line break, so none is changed.
pub(crate) fn json_object(bytes: impl Read, expected_bytes: usize) -> Result<String, String> {
    let mut source = BufReader::with_capacity(CHUNK, decoded(bytes));
    let (mut text, mut has_begun) = (Vec::with_capacity(expected_bytes), false);
    loop {
        let mut chunk = source.fill_buf().map_err(unreadable)?;
        let length = chunk.len();
        if length == 0 {
            return if has_begun { checked(text, source.get_ref()) } else { Err("it is empty".to_owned()) };
        }
        if !has_begun {
            // A dump or an archive is refused before more of it is read.
            match chunk.trim_ascii_start() {
                [] => {}
                [b'{', 0, ..] | [0, b'{', ..] => return Err("it is UTF-16 without a byte order mark".to_owned()),
                [b'{', ..] => has_begun = true,
                [0x1f, 0x8b, ..] => return Err("it is compressed with gzip".to_owned()),
                _ => return Err("it is not a JSON object".to_owned()),
            }
        }
        while let Some(end) = memchr::memchr(b'\n', chunk) {
            let (line, rest) = chunk.split_at(end + 1);
            text.extend_from_slice(line);
            chunk = &rest[rest.iter().take_while(|&&byte| byte == b' ').count()..];
        }
        text.extend_from_slice(chunk);
        source.consume(length);
    }
}

/// Without the column, which counts from the end of the indentation.
pub(crate) fn explain(error: &serde_json::Error) -> String {
    let text = error.to_string();
    let what = if error.line() > 1 { text.rsplit_once(" column ").map_or(&*text, |(what, _)| what) } else { &text };
    if error.is_eof() { format!("it is cut short: {what}") } else { format!("it is malformed: {what}") }
}
