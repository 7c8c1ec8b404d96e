//! Making a record fit a model's context. Only lists and texts are cut, and the record says which.

use std::collections::BTreeMap;

use serde_json::{Value, json};

/// About 6,000 tokens.
const MAX_BYTES: usize = 24_000;
/// The items of a list and the bytes of a text that each try allows.
const LIMITS: [(usize, usize); 7] = [(200, 8000), (50, 8000), (24, 4000), (12, 2000), (6, 1000), (3, 500), (1, 200)];

/// How many items or bytes were left out, by a JSON pointer with `*` for each index.
type Cuts = BTreeMap<String, usize>;

pub(crate) fn abridged(mut record: Value) -> Value {
    if record.to_string().len() <= MAX_BYTES {
        return record;
    }
    // A leak must outlast the suspects that were steady.
    if let Some(findings) = record.get_mut("findings").and_then(Value::as_array_mut) {
        findings.sort_by_key(|finding| finding["leaked"] == false);
    }
    let mut tries = LIMITS.into_iter().map(|limits| {
        let mut cuts = Cuts::new();
        let mut short = cut(&record, "", limits, &mut cuts);
        // A failure's record has no other keys, and its texts show their own gaps.
        if short.as_object().is_some_and(|keys| keys.len() > 3) {
            short["abridged"] = json!(cuts);
        }
        short
    });
    let last = tries.next_back().unwrap_or_default();
    tries.find(|short| short.to_string().len() <= MAX_BYTES).unwrap_or(last)
}

fn cut(value: &Value, pointer: &str, limits @ (items, bytes): (usize, usize), cuts: &mut Cuts) -> Value {
    let mut note = |left_out| *cuts.entry(pointer.to_owned()).or_default() += left_out;
    match value {
        Value::String(text) if text.len() > bytes => {
            // A failure is usually told at the end of a command's output.
            let head = (0..=bytes / 4).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0);
            let tail = (text.len() - bytes * 3 / 4..).find(|&at| text.is_char_boundary(at)).unwrap_or(text.len());
            note(tail - head);
            format!("{}\n[{} bytes left out]\n{}", &text[..head], tail - head, &text[tail..]).into()
        }
        Value::Array(all) => {
            // Hops and counts mean nothing with a part missing, and are short.
            let is_sequence = all.len() <= 10 * items && all.iter().all(|item| !item.is_object());
            let kept = if is_sequence { all.len() } else { all.len().min(items) };
            if kept < all.len() {
                note(all.len() - kept);
            }
            all[..kept].iter().map(|item| cut(item, &format!("{pointer}/*"), limits, cuts)).collect()
        }
        Value::Object(keys) => {
            let entry =
                |(key, value): (&String, _)| (key.clone(), cut(value, &format!("{pointer}/{key}"), limits, cuts));
            Value::Object(keys.iter().map(entry).collect())
        }
        _ => value.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_list_keeps_its_leaks_and_their_whole_paths() {
        let finding = |number| json!({ "leaked": number == 999, "path": vec!["x".repeat(100); 30] });
        let findings: Vec<_> = (0..1000).map(finding).collect();
        let short = abridged(json!({ "schema": "", "execution": {}, "verdict": "LEAKING", "findings": findings }));
        assert!(short.to_string().len() <= MAX_BYTES);
        assert_eq!((&short["findings"][0], &short["verdict"]), (&finding(999), &json!("LEAKING")));
        assert_eq!(short["abridged"], json!({ "/findings": 1000 - short["findings"].as_array().unwrap().len() }));
    }

    #[test]
    fn a_long_text_keeps_its_ends_in_whole_characters() {
        let short = abridged(json!({ "a": 1, "b": 2, "c": 3, "text": format!("start{}end", "€".repeat(50_000)) }));
        let text = short["text"].as_str().unwrap();
        assert!(text.starts_with("start€") && text.ends_with("€end") && text.len() < 8100);
        assert!(text.contains(&format!("[{} bytes left out]", short["abridged"]["/text"])));
    }
}
