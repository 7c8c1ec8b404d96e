//! Finding the file that a command's name stands for.

use std::env;
use std::ffi::{CString, OsStr};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::checked;

/// As `execvp` would from `folder`.
pub(crate) fn find_program(name: &OsStr, folder: &Path) -> io::Result<PathBuf> {
    if name.as_bytes().contains(&b'/') {
        return Ok(name.into());
    }
    let mut failure = io::Error::new(ErrorKind::NotFound, "it is in no folder on PATH");
    for place in env::split_paths(&env::var_os("PATH").unwrap_or("/bin:/usr/bin".into())) {
        let program = place.join(name);
        let file = folder.join(&program);
        if file.is_file() {
            let file = c_string(file)?;
            // SAFETY: the path ends in a NUL.
            match checked(unsafe { libc::faccessat(libc::AT_FDCWD, file.as_ptr(), libc::X_OK, libc::AT_EACCESS) }) {
                Ok(_) => return Ok(program),
                Err(error) => failure = error,
            }
        }
    }
    Err(failure)
}

pub(crate) fn c_string(text: impl AsRef<OsStr>) -> io::Result<CString> {
    Ok(CString::new(text.as_ref().as_bytes())?)
}
