//! Linux: `openat2` beneath the root, `flock` on the folder, and `RENAME_EXCHANGE`.

mod lock;
mod security;

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use rustix::fs::{self, AtFlags, Mode, OFlags, RenameFlags, ResolveFlags};
use rustix::io::Errno;
use rustix::process::{Resource, getrlimit};

use super::{Adapter, Host, Kind, Platform, Security, Status, Unreachable, Writers};

/// The adapter of this system.
#[derive(Debug)]
pub struct Native {
    root: OwnedFd,
}

impl Native {
    /// Links in `root` itself are followed, once.
    pub fn beneath(root: &Path) -> io::Result<Self> {
        Ok(Self { root: fs::open(root, OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())? })
    }
}

fn open_beneath(folder: impl AsFd, path: &str, flags: OFlags, mode: Mode) -> Result<File, Errno> {
    let resolve = ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS;
    fs::openat2(folder, path, flags | OFlags::CLOEXEC, mode, resolve).map(File::from)
}

impl Adapter for Native {
    type Handle = File;
    type Lock = lock::Lock;

    fn platform(&self) -> Platform {
        Platform::Linux
    }

    fn host(&self, _: &File) -> io::Result<Host> {
        Ok(Host::Linux)
    }

    fn open_folder(&self, path: &str) -> Result<File, Unreachable> {
        let path = if path.is_empty() { "." } else { path };
        open_beneath(&self.root, path, OFlags::RDONLY | OFlags::DIRECTORY, Mode::empty()).map_err(|error| match error {
            Errno::LOOP => Unreachable::Link,
            other => Unreachable::Other(other.into()),
        })
    }

    fn try_lock(&self, folder: &File) -> io::Result<Option<lock::Lock>> {
        lock::try_lock(folder)
    }

    fn open(&self, folder: &File, name: &str) -> io::Result<File> {
        // Really opening a pipe would wake its writer, and opening a device can start it.
        let named = open_beneath(folder, name, OFlags::PATH | OFlags::NOFOLLOW, Mode::empty())?;
        if !named.metadata()?.is_file() {
            return Ok(named);
        }
        Ok(open_beneath(folder, name, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY, Mode::empty())?)
    }

    fn status(&self, handle: &File) -> io::Result<Status> {
        let metadata = handle.metadata()?;
        let kind = match metadata.mode() & libc::S_IFMT {
            libc::S_IFREG => Kind::Regular,
            libc::S_IFDIR => Kind::Folder,
            libc::S_IFLNK => Kind::Link,
            _ => Kind::Special,
        };
        Ok(Status {
            kind,
            identity: (metadata.dev(), metadata.ino()),
            size: metadata.len(),
            modified: metadata.modified()?,
            links: metadata.nlink(),
            is_read_only: metadata.mode() & libc::S_IWUSR == 0,
            spelling: None,
        })
    }

    fn security(&self, file: &File) -> io::Result<Security> {
        security::read(file).map(Security::Posix)
    }

    fn writers(&self, file: &File) -> io::Result<Writers> {
        lock::writers(file)
    }

    fn read_at(&self, file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        file.read_at(buffer, offset)
    }

    fn create(&self, folder: &File, name: &str) -> io::Result<File> {
        Ok(open_beneath(folder, name, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL, security::PRIVATE)?)
    }

    fn reproduce(&self, file: &File, wanted: &Security) -> io::Result<()> {
        match wanted {
            Security::Posix(wanted) => security::reproduce(file, wanted),
            Security::Windows(_) => Err(ErrorKind::Unsupported.into()),
        }
    }

    fn write(&self, mut file: &File, bytes: &[u8]) -> io::Result<()> {
        // The kernel's own answer is a fatal signal.
        if getrlimit(Resource::Fsize).current.is_some_and(|limit| bytes.len() as u64 > limit) {
            return Err(Errno::FBIG.into());
        }
        file.write_all(bytes)
    }

    fn sync_file(&self, file: &File) -> io::Result<()> {
        file.sync_all()
    }

    fn swap(&self, folder: &File, target: &str, sibling: &str, _: &str) -> io::Result<()> {
        Ok(fs::renameat_with(folder, sibling, folder, target, RenameFlags::EXCHANGE)?)
    }

    fn sync_folder(&self, folder: &File) -> io::Result<()> {
        folder.sync_all()
    }

    fn remove(&self, folder: &File, name: &str) -> io::Result<()> {
        Ok(fs::unlinkat(folder, name, AtFlags::empty())?)
    }
}
