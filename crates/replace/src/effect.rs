//! A request that was approved beforehand: `triagecore.mediated_file_effect.v1`.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::io::Read;

use firsthand_record::Failure;
use serde::Deserializer as _;
use serde::de::{MapAccess, Visitor};
use serde_json::Value;

use crate::names::MAX_PATH_LENGTH;
use crate::{Digest, digest};

const SCHEMA: &str = "triagecore.mediated_file_effect.v1";
const KEYS: [&str; 10] = [
    "schema",
    "operation",
    "target_file_id",
    "canonical_relpath",
    "expected_pre_digest",
    "expected_post_digest",
    "content_size_bytes",
    "declared_context_digest",
    "broker_connection_id",
    "client_request_id",
];
const MAX_BYTES: u64 = 1 << 20;
const MAX_IDENTIFIER_LENGTH: usize = 512;

/// A well-formed effect. Nothing here shows who approved it, or that it was not used before.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Effect {
    pub(crate) target_file_id: String,
    pub(crate) canonical_relpath: String,
    pub(crate) expected_pre_digest: Digest,
    pub(crate) expected_post_digest: Digest,
    pub(crate) content_size_bytes: u64,
    digest: Digest,
}

impl Effect {
    /// A failure quotes no value, since the wrong file may have been given.
    pub fn read(source: impl Read) -> Result<Self, Failure> {
        let fields = Fields::read(source)?;
        fields.text("operation", "`replace`", |operation| operation == "replace")?;
        fields.digest("declared_context_digest")?;
        fields.text("broker_connection_id", IDENTIFIER, is_identifier)?;
        fields.text("client_request_id", IDENTIFIER, is_identifier)?;
        let is_path = |path: &str| (1..=MAX_PATH_LENGTH).contains(&path.chars().count()) && !path.contains('\0');
        let size = fields.0["content_size_bytes"].as_u64();
        Ok(Self {
            target_file_id: fields.text("target_file_id", FILE_ID, is_file_id)?,
            canonical_relpath: fields.text(
                "canonical_relpath",
                "a string of 1 to 4,096 characters with no NUL",
                is_path,
            )?,
            expected_pre_digest: fields.digest("expected_pre_digest")?,
            expected_post_digest: fields.digest("expected_post_digest")?,
            content_size_bytes: size
                .ok_or_else(|| malformed("has a value of `content_size_bytes` that is not plain digits"))?,
            digest: digest(fields.canonical_json().as_bytes()),
        })
    }

    /// Of the effect as sorted, compact, ASCII JSON, however it was saved.
    pub fn digest(&self) -> &Digest {
        &self.digest
    }
}

const IDENTIFIER: &str = "a string of 1 to 512 characters, with no control character and no space at either end";
const FILE_ID: &str = r"an id of 1 to 512 characters, with no space at either end and no `/`, `\`, `:`, `~` or `..`";

fn is_identifier(text: &str) -> bool {
    (1..=MAX_IDENTIFIER_LENGTH).contains(&text.chars().count())
        && text.trim() == text
        && !text.contains(|c: char| c.is_ascii_control())
}

pub(crate) fn is_file_id(text: &str) -> bool {
    is_identifier(text) && !text.contains(['/', '\\', ':', '~']) && !text.contains("..")
}

fn malformed(cause: impl Display) -> Failure {
    Failure::usage(format!("the effect {cause}"))
        .with_hint(format!("give a UTF-8 JSON object with exactly these keys: {}", KEYS.join(", ")))
}

/// Each of `KEYS`, and no other.
struct Fields(BTreeMap<String, Value>);

impl Fields {
    fn read(source: impl Read) -> Result<Self, Failure> {
        let mut bytes = Vec::new();
        let read = source.take(MAX_BYTES + 1).read_to_end(&mut bytes);
        if read.map_err(|error| malformed(format!("cannot be read: {error}")))? as u64 > MAX_BYTES {
            return Err(malformed("is larger than 1 MiB"));
        }
        let text = str::from_utf8(&bytes).map_err(|_| malformed("is not UTF-8"))?;
        let mut json = serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}'));
        let entries = json.deserialize_map(Entries).and_then(|entries| json.end().map(|()| entries));
        let entries = entries.map_err(|error| match error.is_data() {
            true => malformed("is not a JSON object"),
            false => malformed(format!("is not JSON: {error}")),
        })?;

        // Only once it is known to be an effect are its keys fit to be quoted.
        if !entries.iter().any(|(key, value)| key == "schema" && value == SCHEMA) {
            return Err(malformed(format!("does not have the `schema` {SCHEMA}")));
        }
        let mut fields = BTreeMap::new();
        for (key, value) in entries {
            if !KEYS.contains(&key.as_str()) {
                return Err(malformed(format!("has the unknown key `{key:.64}`")));
            } else if fields.insert(key.clone(), value).is_some() {
                return Err(malformed(format!("has the key `{key}` twice")));
            }
        }
        match KEYS.iter().find(|&&key| !fields.contains_key(key)) {
            Some(key) => Err(malformed(format!("lacks the key `{key}`"))),
            None => Ok(Self(fields)),
        }
    }

    fn text(&self, key: &str, wanted: &str, is_valid: impl Fn(&str) -> bool) -> Result<String, Failure> {
        let text = self.0[key].as_str().filter(|text| is_valid(text));
        text.map(str::to_owned).ok_or_else(|| malformed(format!("has a value of `{key}` that is not {wanted}")))
    }

    fn digest(&self, key: &str) -> Result<Digest, Failure> {
        let text = self.0[key].as_str().unwrap_or_default();
        text.parse().map_err(|cause| malformed(format!("has a value of `{key}` that {cause}")))
    }

    fn canonical_json(&self) -> String {
        firsthand_record::ascii_json(&serde_json::to_string(&self.0).expect("its keys are text"))
    }
}

/// Keeps a key that comes twice, of which a map would silently take the last.
struct Entries;

impl<'de> Visitor<'de> for Entries {
    type Value = Vec<(String, Value)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}
