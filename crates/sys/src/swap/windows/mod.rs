//! Windows: folders pinned by open handles, a named object as the lock, and `ReplaceFileW`.

mod calls;

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::windows::fs::{FileExt, OpenOptionsExt};
use std::os::windows::io::OwnedHandle;
use std::path::{Path, PathBuf};

use windows_sys::Win32::Foundation::ERROR_SHARING_VIOLATION;
use windows_sys::Win32::Storage::FileSystem::{
    FILE_ATTRIBUTE_DIRECTORY, FILE_ATTRIBUTE_READONLY, FILE_ATTRIBUTE_REPARSE_POINT, FILE_FLAG_BACKUP_SEMANTICS,
    FILE_FLAG_OPEN_REPARSE_POINT, FILE_SHARE_DELETE, FILE_SHARE_READ, FILE_SHARE_WRITE,
};

use super::{Adapter, Host, Kind, Platform, Security, Status, Unreachable, Writers};
use crate::native::calls::{identity, information, joined};
use crate::native::security::{self, Private};

/// The adapter of this system.
#[derive(Debug)]
pub struct Native {
    /// It begins with `\\?\`, so Windows takes every name that is joined to it literally.
    root: PathBuf,
}

#[derive(Debug)]
pub struct Handle {
    file: File,
    path: PathBuf,
    /// `ReplaceFileW` takes paths. While these are open, no folder on the way can be renamed or removed.
    ancestors: Vec<File>,
}

impl Native {
    /// Links in `root` itself are followed, once.
    pub fn beneath(root: &Path) -> io::Result<Self> {
        Ok(Self { root: fs::canonicalize(root)? })
    }
}

/// Opens a file, a folder or a reparse point itself.
fn open_shared(path: PathBuf, sharing: u32) -> io::Result<Handle> {
    let flags = FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT;
    let file = File::options().read(true).share_mode(sharing).custom_flags(flags).open(&path)?;
    Ok(Handle { file, path, ancestors: Vec::new() })
}

fn pin_folder(path: PathBuf) -> Result<Handle, Unreachable> {
    let folder = open_shared(path, FILE_SHARE_READ | FILE_SHARE_WRITE).map_err(Unreachable::Other)?;
    match kind(information(&folder.file).map_err(Unreachable::Other)?.dwFileAttributes) {
        Kind::Folder => Ok(folder),
        Kind::Link => Err(Unreachable::Link),
        Kind::Regular | Kind::Special => Err(Unreachable::Other(ErrorKind::NotADirectory.into())),
    }
}

fn kind(attributes: u32) -> Kind {
    match (attributes & FILE_ATTRIBUTE_REPARSE_POINT, attributes & FILE_ATTRIBUTE_DIRECTORY) {
        (0, 0) => Kind::Regular,
        (0, _) => Kind::Folder,
        _ => Kind::Link,
    }
}

impl Adapter for Native {
    type Handle = Handle;
    type Lock = OwnedHandle;

    fn platform(&self) -> Platform {
        Platform::Windows
    }

    fn host(&self, folder: &Handle) -> io::Result<Host> {
        Ok(Host::Windows { file_system: calls::file_system(&folder.file)?, default_owner: security::default_owner()? })
    }

    fn open_folder(&self, path: &str) -> Result<Handle, Unreachable> {
        path.split_terminator('/').try_fold(pin_folder(self.root.clone())?, |mut parent, name| {
            let folder = pin_folder(parent.path.join(name))?;
            parent.ancestors.push(parent.file);
            Ok(Handle { ancestors: parent.ancestors, ..folder })
        })
    }

    fn try_lock(&self, folder: &Handle) -> io::Result<Option<OwnedHandle>> {
        let (volume, number) = self.status(folder)?.identity;
        calls::claim_name(&format!(r"Global\firsthand-replace-{volume:x}-{number:x}"))
    }

    fn open(&self, folder: &Handle, name: &str) -> io::Result<Handle> {
        open_shared(folder.path.join(name), FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)
    }

    fn status(&self, handle: &Handle) -> io::Result<Status> {
        let information = information(&handle.file)?;
        let path = calls::final_path(&handle.file)?;
        let path = path.strip_prefix(&self.root).map_err(|_| io::Error::other("it has left the workspace"))?;
        Ok(Status {
            kind: kind(information.dwFileAttributes),
            identity: identity(&information),
            size: joined(information.nFileSizeHigh, information.nFileSizeLow),
            modified: handle.file.metadata()?.modified()?,
            links: information.nNumberOfLinks.into(),
            is_read_only: information.dwFileAttributes & FILE_ATTRIBUTE_READONLY != 0,
            spelling: Some(path.to_string_lossy().replace('\\', "/")),
        })
    }

    fn security(&self, file: &Handle) -> io::Result<Security> {
        security::descriptor(&file.file).map(Security::Windows)
    }

    fn writers(&self, file: &Handle) -> io::Result<Writers> {
        match open_shared(file.path.clone(), FILE_SHARE_READ | FILE_SHARE_DELETE) {
            Err(error) if error.raw_os_error() == Some(ERROR_SHARING_VIOLATION as i32) => Ok(Writers::Present),
            opened => opened.map(|_| Writers::Absent),
        }
    }

    fn read_at(&self, file: &Handle, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        file.file.seek_read(buffer, offset)
    }

    fn create(&self, folder: &Handle, name: &str) -> io::Result<Handle> {
        let path = folder.path.join(name);
        let file = Private::file(&security::default_owner()?)?.create_file(&path, 0)?;
        Ok(Handle { file, path, ancestors: Vec::new() })
    }

    /// `ReplaceFileW` carries the DACL over, and the owner is the token's.
    fn reproduce(&self, _: &Handle, _: &Security) -> io::Result<()> {
        Ok(())
    }

    fn write(&self, file: &Handle, bytes: &[u8]) -> io::Result<()> {
        (&file.file).write_all(bytes)
    }

    fn sync_file(&self, file: &Handle) -> io::Result<()> {
        file.file.sync_all()
    }

    fn swap(&self, folder: &Handle, target: &str, sibling: &str, backup: &str) -> io::Result<()> {
        calls::replace_file([target, sibling, backup].map(|name| folder.path.join(name)))
    }

    /// Windows documents no way to flush a folder, and `REPLACEFILE_WRITE_THROUGH` is not supported.
    fn sync_folder(&self, _: &Handle) -> io::Result<()> {
        Ok(())
    }

    fn remove(&self, folder: &Handle, name: &str) -> io::Result<()> {
        fs::remove_file(folder.path.join(name))
    }
}
