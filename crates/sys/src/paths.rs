//! The spellings of a path: the system's own, and that of bash, which on Windows is Git Bash.
//!
//! On Linux a path has one spelling, so nothing here allocates or asks the kernel unless its name says so.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::path::Path;

pub use crate::native::paths::{
    current_folder, from_bash, from_bytes, home, in_bash, named_in_bash, network_share, real, with_slashes,
};

/// Whether names that differ only in case are one name. That is the default on Windows and macOS, and is assumed.
pub const IGNORES_CASE: bool = !cfg!(target_os = "linux");

/// The folder whose entries stand for a process's open streams. Windows has none, and no such path.
pub const DESCRIPTORS: &str = if cfg!(target_os = "linux") { "/proc" } else { "/dev/fd" };

/// Equal for texts that are the same name.
#[inline]
pub fn folded(text: &str) -> Cow<'_, str> {
    match IGNORES_CASE && text.chars().any(char::is_uppercase) {
        // `str::to_lowercase` looks at a letter's neighbours, so a prefix would not stay one.
        true => text.chars().flat_map(char::to_lowercase).collect(),
        false => text.into(),
    }
}

/// The rest of `path`, if it is `folder` or is below it.
pub fn below<'a>(folder: &Path, path: &'a Path) -> Option<&'a Path> {
    if !IGNORES_CASE {
        return path.strip_prefix(folder).ok();
    }
    let is_same = |a: &OsStr, b: &OsStr| folded(&a.to_string_lossy()) == folded(&b.to_string_lossy());
    let mut rest = path.iter();
    folder.iter().all(|name| rest.next().is_some_and(|other| is_same(name, other))).then_some(rest.as_path())
}

/// Equal for the file names of one program, such as `git` and `Git.exe` on Windows.
pub fn program_name(file: &str) -> Cow<'_, str> {
    let name = folded(file);
    match name.strip_suffix(".exe").filter(|_| cfg!(windows)) {
        Some(stem) => stem.to_owned().into(),
        None => name,
    }
}
