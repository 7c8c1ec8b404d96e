//! Reading and replacing a host's settings file.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

const MAX_SETTINGS_BYTES: u64 = 16 << 20;

pub(in crate::commands) fn read(path: &Path) -> io::Result<Option<String>> {
    match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => Ok(None),
        Ok(file) if !file.is_file() || file.len() > MAX_SETTINGS_BYTES => {
            Err(io::Error::other("it is not a regular file of up to 16 MiB"))
        }
        _ => fs::read_to_string(path).map(Some),
    }
}

/// Replaces the file that the path leads to, keeping its owner and mode. With no text, removes it.
pub(super) fn store(path: &Path, text: Option<&str>, root: &Path) -> io::Result<()> {
    if text.is_none() && !path.is_symlink() {
        fs::remove_file(path)?;
        let _ = path.ancestors().skip(1).take_while(|folder| *folder != root).try_for_each(fs::remove_dir);
        return Ok(());
    }
    let empty = if path.extension().is_some_and(|kind| kind == "json") { "{}\n" } else { "" };
    let path = path.canonicalize().unwrap_or(path.to_owned());
    let folder = path.parent().unwrap_or(root);
    fs::create_dir_all(folder)?;
    let mut sibling = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
    if let Ok(old) = fs::metadata(&path) {
        firsthand_sys::files::copy_access(&old, sibling.as_file())?;
    }
    sibling.write_all(text.unwrap_or(empty).as_bytes()).and_then(|()| sibling.as_file().sync_all())?;
    sibling.persist(path).map(drop).map_err(|failed| failed.error)
}
