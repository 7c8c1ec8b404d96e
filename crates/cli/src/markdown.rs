//! Text from outside, as Markdown that cannot mention, link or format.

use firsthand_record::inert;

use crate::render::counted;

const MAX_CHARS: usize = 240;

/// As many parts as fit, and a count of the rest.
pub(crate) fn within(bytes: usize, parts: impl Iterator<Item = String>, total: usize, noun: &str) -> String {
    let (mut kept, mut left) = (String::new(), total);
    for part in parts {
        if kept.len() + part.len() > bytes {
            break;
        }
        (kept, left) = (kept + &part, left - 1);
    }
    if left > 0 { format!("{kept}\nNot listed here: {}.\n", counted(left as u64, noun)) } else { kept }
}

/// A long path keeps its end, which has the file's name.
pub(crate) fn code(outside: &str) -> String {
    let start = outside.char_indices().rev().nth(MAX_CHARS).map_or(0, |(start, _)| start);
    format!("<code>{}{}</code>", if start > 0 { "…" } else { "" }, escaped(&outside[start..]))
}

pub(crate) fn text(outside: &str) -> String {
    outside.char_indices().nth(MAX_CHARS).map_or_else(|| escaped(outside), |(end, _)| escaped(&outside[..end]) + "…")
}

/// Entities are text both in Markdown and in the HTML within it, where a backslash is not an escape.
pub(crate) fn escaped(outside: &str) -> String {
    // GitHub finds mentions, references and addresses after it has decoded entities, so a joiner has to break them.
    const JOINER: &str = "&#8288;";
    let characters: Vec<_> = inert(outside).chars().collect();
    let mut text = String::new();
    for (index, &character) in characters.iter().enumerate() {
        let (before, after) = (&characters[..index], characters.get(index + 1).copied().unwrap_or(' '));
        let follows = |word: &str| {
            before.len() >= word.len()
                && word.chars().rev().zip(before.iter().rev()).all(|(a, b)| a.eq_ignore_ascii_case(b))
        };
        match character {
            '_' if after.is_alphanumeric() && before.last().is_some_and(|last| last.is_alphanumeric()) => {
                text.push('_')
            }
            '&' => text += "&amp;",
            '<' => text += "&lt;",
            '>' => text += "&gt;",
            '|' | '`' | '*' | '_' | '[' | ']' | '\\' | '~' | '$' => text += &format!("&#{};", u32::from(character)),
            _ => text.push(character),
        }
        let begins_link = match character {
            '@' => true,
            '#' => after.is_ascii_digit(),
            '-' => follows("gh") && after.is_ascii_digit(),
            ':' => after == '/',
            'w' | 'W' => follows("ww") && after == '.',
            _ => false,
        };
        text.extend(begins_link.then_some(JOINER));
    }
    text
}
