//! Text that came from outside.

use std::fmt::Write;

/// The text, with whatever could drive a terminal or reorder a line spelled out.
pub fn inert(text: &str) -> String {
    if text.bytes().fold(true, |is_plain, byte| is_plain & matches!(byte, b' '..=b'~')) {
        return text.to_owned();
    }
    let is_active = |c: char| {
        c.is_control()
            || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.chars().map(|c| if is_active(c) { c.escape_unicode().to_string() } else { c.to_string() }).collect()
}

/// JSON with all but printable ASCII escaped, as Python's `json.dumps` writes it.
pub fn ascii_json(json: &str) -> String {
    let mut ascii = String::with_capacity(json.len() + 1);
    for unit in json.encode_utf16() {
        match unit {
            ..0x7f => ascii.push(char::from(unit as u8)),
            _ => _ = write!(ascii, "\\u{unit:04x}"),
        }
    }
    ascii
}

/// The line that a byte is on, from 1.
pub fn line_at(text: &[u8], offset: usize) -> usize {
    1 + text.iter().take(offset).filter(|&&byte| byte == b'\n').count()
}
