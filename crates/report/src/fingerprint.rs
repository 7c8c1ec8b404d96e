//! Identities that survive moved lines.

use std::hash::Hasher;

use firsthand_record::report::{Finding, Fingerprint, Standing};
use siphasher::sip::SipHasher13;

use crate::baseline::{self, Baseline, Place};

/// Tells apart the findings of one file that share a hash. They are in order of line. Returns how many of the
/// baseline's they are.
pub(crate) fn identify(findings: &mut [Finding], baseline: Option<&Baseline>) -> usize {
    let mut hashes: Vec<_> = findings.iter().map(|finding| finding.fingerprint.hash).zip(0..).collect();
    hashes.sort_unstable();
    let (mut matched, mut places, mut slots) = (0, Vec::<Place>::new(), Vec::new());
    for alike in hashes.chunk_by(|a: &(u64, usize), b| a.0 == b.0) {
        let hash = alike[0].0;
        places.clear();
        slots.clear();
        for &(_, index) in alike {
            let place = (findings[index].line, findings[index].column);
            // A build for two frameworks reports each finding twice.
            if place.0 == 0 || places.last() != Some(&place) {
                places.push(place);
            }
            slots.push(places.len() - 1);
        }
        let paired = baseline.map(|baseline| baseline::pair(baseline.with_hash(hash), &places));
        matched += paired.iter().flatten().filter(|(_, is_known)| *is_known).count();
        for (&(_, index), &slot) in alike.iter().zip(&slots) {
            let pair = paired.as_ref().map(|paired| paired[slot]);
            let occurrence = pair.map_or(slot as u32 + 1, |(occurrence, _)| occurrence);
            findings[index].fingerprint = Fingerprint { hash, occurrence };
            findings[index].baseline = pair.map(|(_, is_known)| if is_known { Standing::Known } else { Standing::New });
        }
    }
    matched
}

/// Baselines are committed and alerts are tracked by it, so it must be the same on every machine and in every version.
pub(crate) fn hash(finding: &Finding) -> u64 {
    let mut hasher = SipHasher13::new();
    let mut add = |text: &str| {
        hasher.write(text.as_bytes());
        hasher.write(&[0xff]);
    };
    let check = &finding.check;
    let about = finding.particulars.as_ref().filter(|about| !about.type_name.is_empty());
    let held_by = about.and_then(|about| about.held_by.as_deref()).unwrap_or_default();
    let key = about.and_then(|about| about.key.as_ref()?.split_once(' '));
    let (rule, held_by) = key.unwrap_or((&check.rule, held_by));
    let path = about.and_then(|about| about.declared_in.as_deref()).unwrap_or(&finding.path);
    [&check.tool, rule, path].into_iter().for_each(&mut add);
    if let Some(about) = about {
        add(&about.type_name);
        add(held_by);
    }
    match (check.runtime, about) {
        // The counts in its message change from run to run.
        (true, Some(_)) => {}
        (true, None) => {
            finding.message.split(|c: char| c.is_ascii_digit()).filter(|part| !part.is_empty()).for_each(add)
        }
        (false, _) => around_line_numbers(&finding.message, add),
    }
    hasher.finish()
}

/// Calls `add` with the message's parts, without the numbers of `line 12`, `Cart.cs:12:5` and `Cart.cs(12,5)`.
fn around_line_numbers(message: &str, mut add: impl FnMut(&str)) {
    let (bytes, mut start, mut at) = (message.as_bytes(), 0, 0);
    while let Some(skipped) = bytes[at..].iter().position(u8::is_ascii_digit) {
        let number = at + skipped;
        at = number + bytes[number..].iter().take_while(|byte| matches!(byte, b'0'..=b'9' | b':' | b',')).count();
        let before = &message[..number];
        let follows_file = before.strip_suffix([':', '(']).is_some_and(|name| {
            let stem = name.trim_end_matches(|c: char| c.is_ascii_lowercase());
            stem.len() < name.len() && stem.ends_with('.')
        });
        if follows_file || ["line ", "Line ", "lines "].iter().any(|word| before.ends_with(word)) {
            add(&message[start..number]);
            start = at;
        }
    }
    add(&message[start..]);
}
