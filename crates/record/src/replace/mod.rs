//! The records of `replace`.

mod digest;
mod leftovers;
mod reason;
mod replacement;

pub use self::digest::Digest;
pub use self::leftovers::{Leftover, Leftovers, Search};
pub use self::reason::{Outcome, Reason};
pub use self::replacement::{Particulars, Proof, Replacement};
use crate::{Failure, Record};

pub const SCHEMA: &str = "firsthand-replace/1";

/// That of `--leftovers`, with a replacement as one more alternative.
pub(crate) fn schema() -> schemars::Schema {
    let (mut schema, mut generator) = (Record::<Leftovers>::schema(), schemars::SchemaGenerator::default());
    let replacement = generator.subschema_for::<Replacement>();
    schema
        .get_mut("anyOf")
        .and_then(|forms| forms.as_array_mut())
        .expect("a record has forms")
        .push(replacement.into());
    let definitions = schema.get_mut("$defs").and_then(|definitions| definitions.as_object_mut());
    definitions.expect("a record has definitions").extend(generator.take_definitions(true));
    schema
}

/// No record of `replace` has an absolute path, though a failure from elsewhere may quote one.
pub fn without_absolute_paths(mut failure: Failure) -> Failure {
    let (detail, hint) = match &mut failure {
        Failure::NotEvaluated { reason } => (&mut reason.detail, &mut reason.hint),
        Failure::Error { error } => (&mut error.detail, &mut error.hint),
    };
    for text in [detail].into_iter().chain(hint) {
        *text = text.split(' ').map(veiled).collect::<Vec<_>>().join(" ");
    }
    failure
}

fn veiled(word: &str) -> String {
    const AROUND: [char; 9] = ['\'', '"', '`', '(', ')', '=', ':', ',', ';'];
    let bare = word.trim_end_matches(AROUND);
    if let Some((before, _)) = bare.split_once(r":\")
        && before.ends_with(|drive: char| drive.is_ascii_alphabetic())
    {
        return word.replacen(&bare[before.len() - 1..], "<absolute path>", 1);
    }
    match bare.split_once('/') {
        Some((before, path)) if !path.is_empty() && (before.is_empty() || before.ends_with(AROUND)) => {
            word.replacen(&format!("/{path}"), "<absolute path>", 1)
        }
        _ => word.to_owned(),
    }
}
