//! Paths where the system and bash spell them alike.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, io};

/// Absolute, with no links, with names as they are stored, and on Windows without `\\?\`.
pub fn real(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    path.as_ref().canonicalize()
}

/// As [`real`] would give it.
pub fn current_folder() -> io::Result<PathBuf> {
    env::current_dir()
}

/// `HOME`, or on Windows `USERPROFILE`. The user database is not asked, since a static executable cannot.
pub fn home() -> Option<PathBuf> {
    env::var_os("HOME").map(PathBuf::from)
}

/// A name as git prints it.
#[inline]
pub fn from_bytes(bytes: &[u8]) -> Cow<'_, Path> {
    Path::new(OsStr::from_bytes(bytes)).into()
}

/// With `/` between its names.
#[inline]
pub fn with_slashes<'a>(path: impl Into<Cow<'a, str>>) -> Cow<'a, str> {
    path.into()
}

/// As bash spells it, so that it is absolute if it starts with `/`. It has a NUL if it cannot be known.
#[inline]
pub fn in_bash<'a>(path: impl Into<Cow<'a, str>>) -> Cow<'a, str> {
    path.into()
}

/// As [`in_bash`], for a name that a program other than bash is given in `folder`.
#[inline]
pub fn named_in_bash<'a>(name: impl Into<Cow<'a, str>>, _folder: &Path) -> Cow<'a, str> {
    name.into()
}

/// The system's path for an absolute one of bash. None if only that bash knows where it is.
#[inline]
pub fn from_bash(path: &str) -> Option<Cow<'_, Path>> {
    Some(Path::new(path).into())
}

/// The server and share, if merely looking at the path would connect to them.
#[inline]
pub fn network_share(_path: &Path) -> Option<OsString> {
    None
}
