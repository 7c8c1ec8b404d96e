//! Keeping the state folder alive through `git clean -x`.
//!
//! The state cannot simply live in `.git`, which Codex's sandbox makes read-only to the commands that it runs. So each
//! file gets a second name there, as a hard link. The files are rewritten in place, so both names always have the same
//! bytes, and a state folder that has vanished is put back from those names.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use firsthand_sys::files::{create_private_folders, identity};

use crate::root::ignore_in_git;
use crate::{STATE_FOLDER, Workspace, attempts, conversation, digest, relative_to};

/// The folders whose files are kept. The output of runs is not.
const KEPT: [&str; 3] = ["", conversation::FOLDER, attempts::DETAILS_FOLDER];

fn files_in(folder: &Path) -> Vec<std::ffi::OsString> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let files = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()));
    let mut names: Vec<_> = files.map(|entry| entry.file_name()).collect();
    // These are the lock on Windows and the ignore file, which every state folder gets anew.
    names.retain(|name| !name.as_encoded_bytes().starts_with(b"."));
    names.sort();
    names
}

/// A link cannot cross file systems or leave a read-only mount, and then a copy has to do.
fn link_or_copy(from: &Path, to: &Path) -> io::Result<()> {
    fs::hard_link(from, to).or_else(|_| fs::copy(from, to).map(drop))
}

fn is_current(file: &Path, backup: &Path) -> bool {
    let time = |path| fs::metadata(path).and_then(|file| file.modified()).ok();
    match (identity(file), identity(backup)) {
        (Ok(file), Ok(backup)) if file == backup => true,
        (Ok((volume, _)), Ok((other, _))) => volume != other && time(backup) > time(file),
        _ => false,
    }
}

impl Workspace {
    fn backup_folder(&self) -> Option<PathBuf> {
        let checkout = self.checkout()?;
        let inside = relative_to(checkout.root(), self.root())?;
        Some(checkout.own_folder().join(format!("state-{:016x}", digest(&[&inside]))))
    }

    /// Brings the backup up to date. Where `.git` is read-only it does nothing, and the next hook does it.
    pub fn back_up_state(&self) {
        let Some(backup) = self.backup_folder().filter(|_| is_real_folder(&self.state_folder())) else { return };
        let _ = create_private_folders(&backup);
        for (folder, backup) in KEPT.map(|name| (self.state_folder().join(name), backup.join(name))) {
            let (names, backed_up) = (files_in(&folder), files_in(&backup));
            for gone in backed_up.iter().filter(|name| names.binary_search(name).is_err()) {
                let _ = fs::remove_file(backup.join(gone));
            }
            for name in names.iter().filter(|name| !is_current(&folder.join(name), &backup.join(name))) {
                // A copy must not be written through an older link.
                let _ = fs::remove_file(backup.join(name));
                let _ =
                    create_private_folders(&backup).and_then(|()| link_or_copy(&folder.join(name), &backup.join(name)));
            }
        }
    }

    /// A command writes in `.git` only once `init` or a hook has.
    pub(crate) fn refresh_backup(&self) {
        if self.backup_folder().is_some_and(|backup| backup.is_dir()) {
            self.back_up_state();
        }
    }

    /// After this, removing the state folder removes the state.
    pub fn forget_backup(&self) {
        let _ = self.backup_folder().map(fs::remove_dir_all);
    }

    /// Puts back a state folder that has vanished, and says whether there is one now.
    pub(crate) fn restore_state(&self) -> bool {
        let Some(backup) = self.backup_folder().filter(|backup| backup.is_dir()) else { return false };
        // It is built under another name, so that no other process sees half of it.
        let draft = self.root().join(format!("{STATE_FOLDER}.{}", std::process::id()));
        let build = || {
            create_private_folders(&draft).and_then(|()| ignore_in_git(&draft))?;
            for (from, to) in KEPT.map(|name| (backup.join(name), draft.join(name))) {
                create_private_folders(&to)?;
                files_in(&from).iter().try_for_each(|name| link_or_copy(&from.join(name), &to.join(name)))?;
            }
            fs::rename(&draft, self.state_folder())
        };
        if self.root().is_dir() && build().is_err() {
            let _ = fs::remove_dir_all(&draft);
        }
        is_real_folder(&self.state_folder())
    }
}

fn is_real_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}
