//! Keeping the environment's values out of the output that a failure quotes.

use std::borrow::Cow;
use std::ops::Range;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const HIDDEN: &str = "[hidden]";
/// A shorter value is more likely a flag than a secret, and would blot out much else.
const MIN_VALUE_BYTES: usize = 6;
/// For what its name or its place in an address marks as a secret.
const MIN_SECRET_BYTES: usize = 3;
/// A word of a value that is this long and mixes kinds of characters is taken for a token.
const MIN_TOKEN_BYTES: usize = 10;
const SECRET_WORDS: [&str; 9] = ["pass", "pwd", "secret", "token", "key", "sig", "auth", "credential", "cookie"];
/// Variables that only say where things are. Hiding them would take the paths out of every stack trace.
const PUBLIC_NAMES: [&str; 17] = [
    "_",
    "PATH",
    "PWD",
    "OLDPWD",
    "HOME",
    "SHELL",
    "TERM",
    "LANG",
    "TMPDIR",
    "TMP",
    "TEMP",
    "USERPROFILE",
    "SYSTEMROOT",
    "DOTNET_ROOT",
    "JAVA_HOME",
    "INIT_CWD",
    "GITHUB_WORKSPACE",
];
/// As JavaScript's `encodeURIComponent` escapes.
const ESCAPED_IN_URLS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'!').remove(b'~');

/// The texts to hide.
#[derive(Debug, Default)]
pub(crate) struct Secrets(Vec<String>);

impl Secrets {
    /// Of names and their values.
    pub(crate) fn of(variables: impl IntoIterator<Item = (String, String)>) -> Self {
        let is_public = |name: &str| PUBLIC_NAMES.iter().any(|public| public.eq_ignore_ascii_case(name));
        let mut texts = Vec::new();
        for (name, value) in variables.into_iter().filter(|(name, _)| !is_public(name)) {
            texts.extend(secret_parts(&name, &value).into_iter().flat_map(spellings));
        }
        texts.sort_unstable();
        texts.dedup();
        Self(texts)
    }

    /// The password of any address is hidden too, since the program may have read that from a file.
    pub(crate) fn hide_in(&self, text: &str) -> String {
        let known = self.0.iter().flat_map(|secret| text.match_indices(secret).map(|(at, it)| at..at + it.len()));
        let mut ranges: Vec<_> = known.chain(credentials(text).filter_map(|login| password_in(text, login))).collect();
        ranges.sort_unstable_by_key(|range| range.start);
        let (mut shown, mut done) = (String::new(), 0);
        for range in ranges {
            if range.start > done || shown.is_empty() {
                shown.extend([&text[done..range.start], HIDDEN]);
            }
            done = done.max(range.end);
        }
        shown + &text[done..]
    }
}

fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    SECRET_WORDS.iter().any(|word| name.contains(word))
}

/// The value, and each part of it that a program might print alone.
fn secret_parts<'a>(name: &str, value: &'a str) -> Vec<&'a str> {
    let lines = value.lines().flat_map(|line| line.split("\\n")).map(str::trim);
    let words = value.split(|c: char| !c.is_ascii_alphanumeric() && !"-_+%".contains(c)).filter(|word| is_token(word));
    let plain = [value].into_iter().chain(lines).chain(words).filter(|part| part.len() >= MIN_VALUE_BYTES);

    let logins = credentials(value).map(|login| &value[password_in(value, login.clone()).unwrap_or(login)]);
    // As in a query, a connection string, JSON or a command line.
    let settings = value.split([';', '&', ',', '?', '\n']).chain(value.split_whitespace()).filter_map(|setting| {
        let (key, value) = setting.split_once('=').or_else(|| setting.split_once(':'))?;
        is_secret_name(key).then(|| value.trim_matches([' ', '"', '\'', '{', '}']))
    });
    let is_switch = ["true", "false", "yes", "off"].iter().any(|word| word.eq_ignore_ascii_case(value));
    let named = Some(value.trim()).filter(|_| is_secret_name(name) && !is_switch);
    let listed = named.into_iter().flat_map(|value| value.split([',', ' ', ':']));
    let marked = logins.chain(settings).chain(named).filter(|part| part.len() >= MIN_SECRET_BYTES);
    plain.chain(listed.filter(|part| part.len() >= MIN_VALUE_BYTES)).chain(marked).collect()
}

fn is_token(word: &str) -> bool {
    let has_inner_capital = word.chars().skip(1).any(|c| c.is_ascii_uppercase());
    word.len() >= MIN_TOKEN_BYTES && (has_inner_capital || word.contains(|c: char| c.is_ascii_digit()))
}

/// As it is, and as an address or a JSON string would have it.
fn spellings(text: &str) -> [String; 4] {
    let decoded = percent_decode_str(text).decode_utf8().unwrap_or(Cow::Borrowed(text));
    let quoted = serde_json::Value::from(text).to_string();
    let escaped = utf8_percent_encode(text, ESCAPED_IN_URLS).to_string();
    [text.to_owned(), decoded.into_owned(), escaped, quoted[1..quoted.len() - 1].to_owned()]
}

/// Where each address has its `user:password`.
fn credentials(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices("://").filter_map(|(at, mark)| {
        let start = at + mark.len();
        let address = text[start..].split(char::is_whitespace).next()?;
        // An @ in the path is no login, unless a password with a slash in it comes first.
        let end = address.split("://").next()?.rfind('@')?;
        let (user, _) = address[..end].split_once(':').unwrap_or((&address[..end], ""));
        (!user.contains('/')).then_some(start..start + end)
    })
}

fn password_in(text: &str, login: Range<usize>) -> Option<Range<usize>> {
    Some(login.start + text[login.clone()].find(':')? + 1..login.end).filter(|range| !range.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(name: &str, value: &str, output: &str) -> String {
        Secrets::of([(name.to_owned(), value.to_owned())]).hide_in(output)
    }

    #[test]
    fn a_value_and_each_secret_part_of_it_is_hidden() {
        for (name, value, printed) in [
            ("DATABASE_URL", "postgres://u:pw1@db/x", "postgres://u:pw1@db/x"),
            ("DATABASE_URL", "postgres://u:pw1@db/x", "pw1"),
            ("DATABASE_URL", "postgres://u:p%40ss@db/x", "p@ss"),
            ("DATABASE_URL", "redis://:a/b@c@db", "a/b@c"),
            ("REMOTE", "https://ghtoken@host/repo", "ghtoken"),
            ("ConnectionStrings__Main", "Server=db;User Id=sa;Password=two words;", "two words"),
            ("HOOK", "https://hooks.test/services/T0/xYzAbCdEfGhI?x=1", "xYzAbCdEfGhI"),
            ("SERVICE", "https://api.test/?api_key=plain&v=2", "plain"),
            ("CONFIG", r#"{"user": "me", "secret": "letmein"}"#, "letmein"),
            ("OPTS", "-Xmx1g -Ddb.password=letmein -ea", "letmein"),
            ("CERT", "-----BEGIN-----\nmiddle line\n-----END-----", "middle line"),
            ("AUTH", "Bearer abcdefg", "abcdefg"),
            ("PIN_KEY", "4711", "4711"),
            ("PHRASE", "a \"b\" & c", r#"a \"b\" & c"#),
            ("PHRASE", "a \"b\" & c", "a%20%22b%22%20%26%20c"),
        ] {
            assert_eq!(shown(name, value, &format!("<{printed}>")), "<[hidden]>", "{name}={value}");
        }
    }

    #[test]
    fn what_is_no_secret_stays_readable() {
        let output = "postgres refused: true at /home/me/app/a.js, see https://host/@scope";
        for (name, value) in [("DATABASE_URL", "postgres://u:pw1@db/x"), ("PWD", "/home/me/app"), ("USE_AUTH", "true")]
        {
            assert_eq!(shown(name, value, output), output);
        }
    }

    #[test]
    fn overlapping_secrets_and_unknown_passwords_leave_nothing() {
        let secrets =
            Secrets::of([("A", "abcdefgh"), ("B", "efghijkl")].map(|(name, value)| (name.into(), value.into())));
        assert_eq!(secrets.hide_in("abcdefghijkl amqp://me:pw@mq"), "[hidden] amqp://me:[hidden]@mq");
    }
}
