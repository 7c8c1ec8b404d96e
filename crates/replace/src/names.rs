//! The paths that can be targets, and the names of the files that are put beside them.

use std::hash::{BuildHasher, RandomState};

use crate::Reason::{ContainmentViolation, InvalidExecutorInput};
use crate::adapter::Platform;
use crate::stop::{Step, require};

pub(crate) const MAX_PATH_LENGTH: usize = 4096;
const MARK: &str = ".firsthand-";
/// Leaves room for the rest within the shortest limit in use, eCryptfs's 143 bytes.
const MAX_STEM_BYTES: usize = 100;

/// With no empty name and no `.`. A path that is refused may be absolute, so it is not quoted.
pub(crate) fn canonical(path: &str, platform: Platform) -> Step<String> {
    let names: Vec<_> = path.split('/').filter(|name| !["", "."].contains(name)).collect();
    require(!path.starts_with('/'), ContainmentViolation, "the target's path is absolute")?;
    require(!names.contains(&".."), ContainmentViolation, "the target's path has `..` in it")?;
    require(!names.is_empty(), InvalidExecutorInput, "the target's path names no file")?;
    let is_possible = path.len() <= MAX_PATH_LENGTH && !path.contains('\0');
    require(is_possible, InvalidExecutorInput, "the target's path is over 4,096 bytes or has a NUL in it")?;
    require(
        platform != Platform::Windows || names.iter().all(|name| is_plain_on_windows(name)),
        ContainmentViolation,
        "the target's path has a drive, stream, device name, wildcard, backslash, or trailing dot or space",
    )?;
    Ok(names.join("/"))
}

fn is_plain_on_windows(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default().trim_end_matches(' ').to_ascii_uppercase();
    let is_device = match stem.strip_prefix("COM").or(stem.strip_prefix("LPT")) {
        Some(port) => port.parse().is_ok_and(|digit| matches!(digit, '0'..='9' | '¹' | '²' | '³')),
        None => ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"].contains(&stem.as_str()),
    };
    !is_device
        && !name.ends_with(['.', ' '])
        && !name.contains(|c: char| c.is_ascii_control() || r#"\:*?"<>|"#.contains(c))
}

/// The folder and the name.
pub(crate) fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

pub(crate) fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}

/// A hidden name that tells whose it is, but does not end in an extension that a tool would load.
pub(crate) fn spare(target: &str) -> String {
    let stem: String =
        target.char_indices().take_while(|(at, c)| at + c.len_utf8() <= MAX_STEM_BYTES).map(|(_, c)| c).collect();
    format!(".{stem}{MARK}{:016x}", RandomState::new().hash_one(()))
}

pub(crate) fn is_spare(name: &str) -> bool {
    let tag = name.strip_prefix('.').and_then(|rest| rest.rsplit_once(MARK));
    tag.is_some_and(|(_, tag)| tag.len() == 16 && tag.bytes().all(|digit| digit.is_ascii_hexdigit()))
}
