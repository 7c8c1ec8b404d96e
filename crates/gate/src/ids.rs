//! What counts as an id in a call's arguments, and the tokens by which one is recognised in any text.

use firsthand_shell::RemoteCall;
use firsthand_workspace::digest;

use crate::hosts::{lists, words};
use crate::json::{self, Object};

const MAX_DEPTH: usize = 8;
const MAX_IDS: usize = 64;
const MAX_ID_BYTES: usize = 200;
/// Git and others accept the start of a long hash for the whole.
const SHORT_HASH: usize = 7;
const ID_WORDS: &str =
    "id ids uuid guid number numbers num no key keys ref sha ticket issue pr order account invoice incident";
/// What has one of these in its name is free text, a place, or meant to be new.
const PLAIN_WORDS: &str = "body content contents text title description message comment summary note notes query command script code \
    path file filename url uri branch name label labels tag version model color colour password token secret idempotency nonce date time";

/// A number with one of these in its name is a place or an amount, or is meant to be new.
const COUNTING_WORDS: &str = "idempotency new line page row column index count port sort version phone";
/// With a number after it, one of these names a standard.
const STANDARDS: &str = "aes base cp cve ed es float gpt h http int iso rfc rsa sha uint utf win windows x";

/// An argument that names something.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Id {
    /// As a message names it.
    pub(crate) argument: String,
    /// It is known if each of these is.
    pub(crate) parts: Vec<u64>,
}

fn is_uuid(text: &str) -> bool {
    text.len() == 36
        && text
            .bytes()
            .enumerate()
            .all(|(at, byte)| if [8, 13, 18, 23].contains(&at) { byte == b'-' } else { byte.is_ascii_hexdigit() })
}

fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn is_email(text: &str) -> bool {
    let is_domain = |domain: &str| {
        domain
            .rsplit_once('.')
            .is_some_and(|(_, top)| top.len() > 1 && top.bytes().all(|byte| byte.is_ascii_alphabetic()))
    };
    text.split_once('@').is_some_and(|(user, domain)| !user.is_empty() && is_domain(domain))
}

fn is_joining(character: char) -> bool {
    "-_.@+".contains(character)
}

/// The parts of a word that identify: a whole address or UUID, and each run that has a digit.
fn parts<'a>(word: &'a str, visit: &mut impl FnMut(&'a str)) {
    let mut rest = word.trim_matches(is_joining);
    if is_email(rest) {
        return visit(rest);
    }
    while !rest.is_empty() {
        let run = rest
            .get(..36)
            .filter(|start| is_uuid(start))
            .unwrap_or_else(|| rest.split(is_joining).next().unwrap_or_default());
        if run.bytes().any(|byte| byte.is_ascii_digit()) || (run.len() >= 16 && is_hex(run)) {
            visit(run);
        }
        rest = rest[run.len()..].trim_start_matches(is_joining);
    }
}

fn hash(part: &str) -> u64 {
    let part = part.trim_start_matches('0');
    if part.bytes().any(|byte| byte.is_ascii_uppercase()) {
        digest(&[&part.to_ascii_lowercase()])
    } else {
        digest(&[part])
    }
}

fn each_word<'a>(text: &'a str, mut visit: impl FnMut(&'a str)) {
    // The text may be JSON, whose escapes would stick to the word after them.
    for (index, piece) in text.split('\\').enumerate() {
        let escape = match piece.as_bytes().first().filter(|_| index > 0) {
            Some(b'n' | b'r' | b't') => 1,
            Some(b'u') => 5,
            _ => 0,
        };
        let words = piece.get(escape..).unwrap_or(piece).split(|c: char| !c.is_ascii_alphanumeric() && !is_joining(c));
        words.filter(|word| word.len() <= 4 * MAX_ID_BYTES).for_each(&mut visit);
    }
}

/// The hashes of whatever could be an id in `text`, sorted. None if there are more than `limit`.
pub(crate) fn tokens(text: &str, limit: usize) -> Option<Vec<u64>> {
    let (mut found, mut is_full) = (Vec::new(), false);
    let settle = |found: &mut Vec<u64>| {
        found.sort_unstable();
        found.dedup();
        found.len() > limit
    };
    each_word(text, |word| {
        if is_full {
            return;
        }
        parts(word, &mut |part| {
            found.push(hash(part));
            if is_uuid(part) {
                found.push(hash(&part.replace('-', "")));
            } else if part.len() > SHORT_HASH && is_hex(part) {
                found.extend([SHORT_HASH, 8, 12].iter().filter_map(|&length| part.get(..length)).map(hash));
            } else if let Some(number) =
                Some(part.trim_start_matches(char::is_alphabetic)).filter(|rest| rest.len() < part.len())
            {
                found.push(hash(number));
            }
        });
        is_full = found.len() > 2 * limit && settle(&mut found);
    });
    (!is_full && !settle(&mut found)).then_some(found)
}

fn is_date_or_version(value: &str) -> bool {
    let is_date =
        matches!(value.as_bytes(), [b'1' | b'2', _, _, _, b'-' | b'/', b'0' | b'1' | b'Q' | b'W', b'0'..=b'9', ..]);
    let is_time = matches!(value.as_bytes(), [b'0'..=b'2', b'0'..=b'9', b':', b'0'..=b'5', b'0'..=b'9', rest @ ..] if rest.first().is_none_or(|next| !next.is_ascii_digit()));
    let is_dotted = value.as_bytes().windows(3).any(|three| matches!(three, [b'0'..=b'9', b'.', b'0'..=b'9']));
    is_date || is_time || is_dotted || value.strip_prefix('v').is_some_and(|number| number.parse::<u8>().is_ok())
}

/// Whether letters and digits are mixed as in an id, and not as in `1500ms`, `sha256` or `us-east-1`.
fn is_mixed(value: &str) -> bool {
    let bytes = value.as_bytes();
    let turns = bytes
        .windows(2)
        .filter(|two| two.iter().all(u8::is_ascii_alphanumeric) && two[0].is_ascii_digit() != two[1].is_ascii_digit());
    let start = value.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
    let is_numbered =
        !start.is_empty() && !lists(STANDARDS, start) && bytes.iter().filter(|byte| byte.is_ascii_digit()).count() >= 3;
    (is_numbered || (turns.count() >= 3 && bytes.len() >= 8)) && !value.contains(['/', '.', '#'])
}

/// What an argument's name says of its values.
#[derive(Clone, Copy, Default)]
struct Key {
    is_plain: bool,
    is_of_id: bool,
}

impl Key {
    fn of(name: &str) -> Self {
        let words = words(name);
        let last = words.last().map_or("", String::as_str);
        let is_plain = lists(PLAIN_WORDS, last) || words.iter().any(|word| lists(COUNTING_WORDS, word) && last != "id");
        Self { is_plain, is_of_id: lists(ID_WORDS, last) }
    }
}

fn is_id(Key { is_plain, is_of_id }: Key, value: &str) -> bool {
    let has_digit = value.contains(|c: char| c.is_ascii_digit());
    match value {
        _ if is_plain || value.len() > MAX_ID_BYTES || value.contains(char::is_whitespace) || value.contains("://") => {
            false
        }
        _ if is_uuid(value)
            || is_email(value)
            || (value.len() >= 16 && is_hex(value) && value.contains(char::is_alphabetic)) =>
        {
            true
        }
        _ if is_date_or_version(value) || value.starts_with(['-', '/', '.']) => false,
        _ if is_of_id => has_digit && value != "0",
        _ => is_mixed(value),
    }
}

pub(crate) fn in_arguments(arguments: &str) -> Vec<Id> {
    let (mut ids, mut unvisited) = (Vec::new(), vec![(String::new(), Key::default(), arguments, 0)]);
    while let Some((path, key, value, depth)) = unvisited.pop().filter(|_| ids.len() < MAX_IDS) {
        if let Some(object) = Object::parse(value).filter(|_| depth < MAX_DEPTH) {
            // A key may itself be an id, which a message must not repeat.
            let shown = |key: &str| {
                if key.len() > 40 || key.contains(|c: char| c.is_ascii_digit() || c == '@') {
                    "*".to_owned()
                } else {
                    key.to_owned()
                }
            };
            let path = |key: &str| if path.is_empty() { shown(key) } else { format!("{path}.{}", shown(key)) };
            unvisited
                .extend(object.0.into_iter().rev().map(|(key, value)| (path(&key), Key::of(&key), value, depth + 1)));
        } else if let Some(elements) = json::elements(value).filter(|_| depth < MAX_DEPTH) {
            unvisited.extend(elements.into_iter().map(|value| (path.clone(), key, value, depth + 1)));
        } else if let Some(value) = json::text(value)
            .or(value.starts_with(char::is_numeric).then(|| value.into()))
            .filter(|value| is_id(key, value))
        {
            ids.extend(Id::of(format!("`{path}`"), &value));
        }
    }
    ids
}

/// An operand of a subcommand that acts on something names that thing.
pub(crate) fn in_remote_call(call: &RemoteCall) -> Vec<Id> {
    let id = |(option, value): &(Option<String>, String)| {
        let key = option.as_deref().map_or(Key { is_plain: false, is_of_id: value.parse::<u64>().is_ok() }, Key::of);
        Id::of(option.as_ref().map_or("an operand".to_owned(), |option| format!("`{option}`")), value)
            .filter(|_| is_id(key, value))
    };
    call.arguments.iter().filter_map(id).take(MAX_IDS).collect()
}

impl Id {
    fn of(argument: String, value: &str) -> Option<Self> {
        let mut found = Vec::new();
        each_word(value, |word| parts(word, &mut |part| found.push(hash(part))));
        (!found.is_empty()).then_some(Self { argument, parts: found })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn are_ids(pairs: &str) -> Vec<bool> {
        pairs
            .split_whitespace()
            .filter_map(|pair| pair.split_once('='))
            .map(|(key, value)| is_id(Key::of(key), value))
            .collect()
    }

    #[test]
    fn ids_are_told_from_dates_versions_and_quantities() {
        let ids = "x=0b9c1f0e-5d0a-4a57-9f43-6f1f1e7d2a10 x=9fceb02d0ae598e95dc9 to=ana@example.com x=INC0012345 ticket_id=PROJ-7 \
            issueNumber=42 id=cus_9s6XKzkNRiz8i3 user_ids=17 page_id=4521 x=cus_9s6XKzkN x=PROJ-123";
        let others = "x=2027-01-02 due_id=2027-01-02T10:00:00Z x=v1.2.3 x=1.20.3-rc1 x=1500ms x=12:30 count=4521 x=sha256 x=us-east-1 \
            body=INC0012345 path=src/a1234.py idempotency_key=a81b7c9d x=#ff0033 x=react@18.2.0 status=closed id=main line_number=42";
        assert_eq!((are_ids(ids), are_ids(others)), (vec![true; 11], vec![false; 17]));
    }

    #[test]
    fn an_id_is_found_however_the_text_sets_it() {
        for (text, value) in [
            (r#""see\nINC0012345.""#, "inc0012345"),
            (r#""{\"a\":\"x\\nINC0012345\"}""#, "12345"),
            ("https://x.test/issues/4521?a", "4521"),
            ("<Ana@Example.com>,", "ana@example.com"),
            ("commit 9fceb02d0ae598e95dc970b74767f19372d61af8", "9fceb02"),
            ("job-0b9c1f0e-5d0a-4a57-9f43-6f1f1e7d2a10.log", "0B9C1F0E-5D0A-4A57-9F43-6F1F1E7D2A10"),
        ] {
            let [id] = &in_arguments(&format!(r#"{{"a":[{{"id":"{value}"}}]}}"#))[..] else { panic!("{value}") };
            assert!(
                id.argument == "`a.id`" && id.parts.iter().all(|part| tokens(text, 99).unwrap().contains(part)),
                "{value}"
            );
        }
    }

    #[test]
    fn a_long_key_is_read_once_for_all_its_elements() {
        let arguments = format!(r#"{{"{}id":[7{}]}}"#, "a_".repeat(200_000), ",0".repeat(100_000));
        assert_eq!(in_arguments(&arguments).len(), 1);
    }
}
