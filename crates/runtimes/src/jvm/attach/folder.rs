//! Where a JVM writes its dump.

use std::path::{Path, PathBuf};
use std::{fs, io};

use firsthand_sys::files::create_private_folder;

/// It is removed on drop, with all that is in it.
pub(super) struct PrivateFolder(pub(super) PathBuf);

impl PrivateFolder {
    pub(super) fn create_in(parent: &Path) -> io::Result<Self> {
        let mut names = tempfile::Builder::new();
        let created = names.prefix("firsthand-").disable_cleanup(true).make_in(parent, create_private_folder)?;
        Ok(Self(created.path().to_owned()))
    }

    /// On Windows an open file can keep its folder from being removed, so it is moved out. It stays private.
    pub(super) fn make_removable(&self, file: PathBuf) -> PathBuf {
        if cfg!(windows) && fs::rename(&file, self.beside()).is_ok() { self.beside() } else { file }
    }

    fn beside(&self) -> PathBuf {
        self.0.with_extension("heap")
    }
}

impl Drop for PrivateFolder {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
        if cfg!(windows) {
            let _ = fs::remove_file(self.beside());
        }
    }
}
