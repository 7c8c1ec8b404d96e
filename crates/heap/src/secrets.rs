//! Telling a name from a token.

/// No name that a programmer types is longer.
const MAX_NAME_CHARS: usize = 80;
/// Shorter texts say too little either way, and are too short to be keys.
const MIN_TOKEN_CHARS: usize = 12;
/// A name has few words as short as `By` or `8`. Random letters and digits fall apart into many.
const MAX_SHORT_WORDS: usize = 3;

/// Whether a text is more like a key, token or address than like a name, even if the program's code has it.
pub fn looks_random(text: &str) -> bool {
    let length = text.chars().count();
    let (mut words, mut previous) = (Vec::<usize>::new(), ' ');
    for c in text.chars() {
        let starts_word = !previous.is_alphanumeric()
            || c.is_numeric() != previous.is_numeric()
            || (c.is_uppercase() && previous.is_lowercase());
        match words.last_mut() {
            _ if !c.is_alphanumeric() => {}
            Some(word) if !starts_word => *word += 1,
            _ => words.push(1),
        }
        previous = c;
    }
    let has_short_words = words.iter().filter(|&&word| word <= 2).count() > MAX_SHORT_WORDS;
    let has_long_word = words.iter().any(|&word| word > MIN_TOKEN_CHARS + 6);
    let is_address =
        text.contains("://") || text.split_once('@').is_some_and(|(user, host)| !user.is_empty() && host.contains('.'));
    length > MAX_NAME_CHARS || is_address || (length >= MIN_TOKEN_CHARS && (has_short_words || has_long_word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_told_from_a_name() {
        for name in
            ["_events", "getElementsByTagNameNS", "cart:item-added", "http-nio-8080-exec-7", "MAX_OPEN_CARTS", "x"]
        {
            assert!(!looks_random(name), "{name}");
        }
        for token in
            ["sk_test_qwAbCdEfGhIjKl", "3f2a9c1d7b4e8f60", "AKIAQWERTZUIOPASDFGH", "ann@shop.test", "redis://u:p@db"]
        {
            assert!(looks_random(token), "{token}");
        }
    }
}
