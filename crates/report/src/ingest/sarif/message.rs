//! A SARIF message, and the plain text that it stands for.

use std::fmt;

use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::ingest::MAX_MESSAGE_BYTES;

pub(super) enum Message {
    /// It needs no look-up, as nearly all do not.
    Plain(Box<str>),
    Composed(Box<Composed>),
}

#[derive(Deserialize)]
pub(super) struct Composed {
    text: Option<Box<str>>,
    markdown: Option<Box<str>>,
    #[serde(alias = "formatId")]
    id: Option<Box<str>>,
    arguments: Option<Vec<serde_json::Value>>,
}

impl<'de> Deserialize<'de> for Message {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct EitherVersion;

        impl<'de> Visitor<'de> for EitherVersion {
            type Value = Message;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a message")
            }

            fn visit_str<E>(self, text: &str) -> Result<Message, E> {
                Ok(Message::Plain(text.into()))
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Message, A::Error> {
                let has_markup = |text: &str| memchr::memchr3(b'{', b'}', b']', text.as_bytes()).is_some();
                Ok(match Composed::deserialize(MapAccessDeserializer::new(map))? {
                    Composed { text: Some(text), .. } if !has_markup(&text) => Message::Plain(text),
                    composed => Message::Composed(composed.into()),
                })
            }
        }
        deserializer.deserialize_any(EitherVersion)
    }
}

impl Message {
    /// As it is written, with any placeholders.
    pub(super) fn template(&self) -> Option<&str> {
        match self {
            Self::Plain(text) => Some(text),
            Self::Composed(message) => message.text.as_deref().or(message.markdown.as_deref()),
        }
    }

    /// `look_up` gives the template that has an id.
    pub(super) fn text<'a>(&self, look_up: impl FnOnce(&str) -> Option<&'a str>) -> Box<str> {
        let message = match self {
            Self::Plain(text) => return text.clone(),
            Self::Composed(message) => message,
        };
        let word = |argument: &serde_json::Value| argument.as_str().map_or_else(|| argument.to_string(), str::to_owned);
        let arguments: Vec<_> = message.arguments.iter().flatten().map(word).collect();
        match self.template().or_else(|| look_up(message.id.as_deref()?)) {
            Some(template) => without_links(&filled(template, &arguments)).into(),
            None => message.id.iter().map(|id| id.to_string()).chain(arguments).collect::<Vec<_>>().join(" ").into(),
        }
    }
}

/// It stops a little beyond what is kept, so that a small log cannot ask for endless text.
fn filled(template: &str, arguments: &[String]) -> String {
    let (mut text, mut characters) = (String::new(), template.chars());
    while let Some(character) = characters.next().filter(|_| text.len() <= 2 * MAX_MESSAGE_BYTES) {
        let rest = characters.as_str();
        let (number, after) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).take(9).count());
        let argument = number.parse().ok().and_then(|index: usize| arguments.get(index));
        match (character, argument, after.strip_prefix('}')) {
            ('{', Some(argument), Some(after)) => {
                text += argument;
                characters = after.chars();
            }
            ('{' | '}', ..) if rest.starts_with(character) => text.extend(characters.next()),
            _ => text.push(character),
        }
    }
    text
}

/// `[text](1)` points at one of the result's other locations, which are not kept.
fn without_links(mut rest: &str) -> String {
    let mut text = String::new();
    while let Some((before, after)) = rest.split_once("](") {
        let digits = after.bytes().take_while(u8::is_ascii_digit).count();
        let opening = before.rmatch_indices('[').find(|&(at, _)| !before[..at].ends_with('\\'));
        rest = match (opening, after[digits..].strip_prefix(')')) {
            (Some((at, _)), Some(after)) if digits > 0 && !before.ends_with('\\') => {
                text.extend([&before[..at], &before[at + 1..].replace("\\[", "[").replace("\\]", "]")]);
                after
            }
            _ => {
                text.extend([before, "]("]);
                after
            }
        };
    }
    text + rest
}
