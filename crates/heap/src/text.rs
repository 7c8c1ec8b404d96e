//! The contents of a string on a heap.

use std::borrow::Cow;

use crate::NodeId;

const MAX_VALUE_CHARS: usize = 200;

/// Two that are equal have the same encoding and bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Text<'a> {
    pub encoding: Encoding,
    pub content: &'a [u8],
    /// The object that has the characters, if that is not the string itself.
    pub storage: Option<NodeId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Encoding {
    Latin1,
    /// As between the quotes of a JSON string. It is shown with its escapes.
    Json,
    Utf16Little,
    Utf16Big,
}

impl Text<'_> {
    pub(crate) fn is_equal_to(&self, other: &Self) -> bool {
        (self.encoding, self.content) == (other.encoding, other.content)
    }

    pub fn decoded(&self) -> Cow<'_, str> {
        let utf16 = |unit: fn([u8; 2]) -> u16| {
            String::from_utf16_lossy(&self.content.as_chunks().0.iter().map(|&pair| unit(pair)).collect::<Vec<_>>())
                .into()
        };
        match self.encoding {
            Encoding::Latin1 => self.content.iter().map(|&byte| char::from(byte)).collect(),
            Encoding::Json => String::from_utf8_lossy(self.content),
            Encoding::Utf16Little => utf16(u16::from_le_bytes),
            Encoding::Utf16Big => utf16(u16::from_be_bytes),
        }
    }
}

pub(crate) fn excerpt(value: &str) -> String {
    value
        .char_indices()
        .nth(MAX_VALUE_CHARS)
        .map_or_else(|| value.to_owned(), |(end, _)| format!("{}...", &value[..end]))
}
