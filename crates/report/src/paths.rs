//! Paths as any machine writes them, made comparable. Only their text is looked at.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const ESCAPED_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// What paths are made relative to.
#[derive(Debug, Clone)]
pub struct Root {
    spellings: Vec<String>,
    prefixes: Vec<String>,
}

impl Root {
    /// `spellings` are absolute names of the root, and `strip` are other prefixes to remove.
    pub fn new<'a>(spellings: impl IntoIterator<Item = &'a str>, strip: impl IntoIterator<Item = &'a str>) -> Self {
        let plain = |path: &str| tidy(&from_path_or_uri(path));
        Self { spellings: spellings.into_iter().map(plain).collect(), prefixes: strip.into_iter().map(plain).collect() }
    }

    /// Whether it is absolute on some system, if not on this one.
    pub fn is_absolute(path: &str) -> bool {
        is_absolute(&from_path_or_uri(path))
    }

    pub(crate) fn folder(&self) -> Option<&str> {
        self.spellings.first().map(String::as_str)
    }

    pub(crate) fn relative(&self, path: &str) -> String {
        let path = tidy(path);
        let from_root = shortest_rest(&path, &self.spellings);
        let stripped = shortest_rest(&path, &self.prefixes).or_else(|| shortest_rest(from_root?, &self.prefixes));
        stripped.into_iter().chain(from_root).min_by_key(|rest| rest.len()).unwrap_or(&path).to_owned()
    }
}

fn shortest_rest<'a>(path: &'a str, prefixes: &[String]) -> Option<&'a str> {
    let rest = |prefix: &String| {
        let prefix = prefix.trim_end_matches('/');
        let (head, rest) = path.split_at_checked(prefix.len())?;
        let is_windows = has_drive(prefix) || prefix.starts_with("//");
        (head == prefix || is_windows && head.to_lowercase() == prefix.to_lowercase()).then_some(())?;
        if rest.is_empty() && !prefix.is_empty() { Some(".") } else { rest.strip_prefix('/') }
    };
    prefixes.iter().filter_map(rest).min_by_key(|rest| rest.len())
}

fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [letter, b':'] | [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic())
}

fn is_remote(path: &str) -> bool {
    path.split_once("://")
        .is_some_and(|(scheme, _)| scheme.len() > 1 && scheme.bytes().all(|b| b.is_ascii_alphanumeric()))
}

pub(crate) fn is_absolute(path: &str) -> bool {
    path.starts_with(['/', '\\']) || has_drive(path) || is_remote(path)
}

fn after_file_scheme(uri: &str) -> Option<&str> {
    uri.split_at_checked(5).filter(|(scheme, _)| scheme.eq_ignore_ascii_case("file:")).map(|(_, rest)| rest)
}

/// For where a path is expected, and so `%` is only itself.
pub(crate) fn from_path_or_uri(text: &str) -> Cow<'_, str> {
    if after_file_scheme(text).is_some() { from_uri(text) } else { text.into() }
}

pub(crate) fn from_uri(uri: &str) -> Cow<'_, str> {
    let decoded = |text| percent_decode_str(text).decode_utf8().unwrap_or(Cow::Borrowed(text));
    let Some(rest) = after_file_scheme(uri) else {
        // A backslash shows that it is a Windows path, and no URI.
        return if is_remote(uri) || uri.contains('\\') { uri.into() } else { decoded(uri) };
    };
    let rest = decoded(rest);
    let local = rest.strip_prefix("//localhost").or(rest.strip_prefix("//"));
    let path = local.filter(|path| path.starts_with('/') || has_drive(path)).unwrap_or(&rest);
    path.strip_prefix('/').filter(|path| has_drive(path)).unwrap_or(path).to_owned().into()
}

/// A URI reference for a path that `Root::relative` gave.
pub(crate) fn to_uri(path: &str) -> String {
    let encoded = |path| utf8_percent_encode(path, ESCAPED_IN_PATH).to_string();
    match path {
        _ if is_remote(path) => {
            let is_allowed = |c: char| c.is_ascii_alphanumeric() || "%:?#=&@+,;".contains(c);
            let piece = |piece| if str::chars(piece).all(is_allowed) { piece.to_owned() } else { encoded(piece) };
            path.char_indices().map(|(at, c)| piece(&path[at..at + c.len_utf8()])).collect()
        }
        _ if has_drive(path) => format!("file:///{}{}", &path[..2], encoded(&path[2..])),
        _ if path.starts_with("//") => format!("file:{}", encoded(path)),
        _ if path.starts_with('/') => format!("file://{}", encoded(path)),
        _ => encoded(path),
    }
}

/// With forward slashes, a capital drive letter, and no segment that leads nowhere.
fn tidy(path: &str) -> String {
    if path.is_empty() || is_remote(path) {
        return path.to_owned();
    }
    let path = path.replace('\\', "/");
    let path = path.strip_prefix("//?/").unwrap_or(&path);
    let (start, rest) = match path {
        _ if has_drive(path) => (path[..2].to_ascii_uppercase() + "/", &path[2..]),
        _ if path.starts_with("//") && !path.starts_with("///") => ("//".to_owned(), path),
        _ => (if path.starts_with('/') { "/" } else { "" }.to_owned(), path),
    };
    let mut segments = Vec::new();
    for segment in rest.split('/').filter(|segment| !matches!(*segment, "" | ".")) {
        match (segment, segments.last()) {
            ("..", Some(&last)) if last != ".." => drop(segments.pop()),
            ("..", None) if !start.is_empty() => {}
            _ => segments.push(segment),
        }
    }
    if start.is_empty() && segments.is_empty() { ".".to_owned() } else { start + &segments.join("/") }
}
