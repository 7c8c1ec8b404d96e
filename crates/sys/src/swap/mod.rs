//! The calls that replace a file. They report facts and judge nothing, and no error names a path.

mod facts;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod native;

use std::io;
use std::time::Duration;

pub use facts::{Host, Kind, Platform, Posix, Security, Status, Writers};
pub use native::Native;

/// Why a folder could not be opened.
#[derive(Debug)]
pub enum Unreachable {
    /// It, or a folder above it, is a link or a reparse point.
    Link,
    Other(io::Error),
}

/// The files beneath one root. A `path` starts there and has `/` between its names. A `name` has no `/`.
pub trait Adapter {
    /// An open file or folder.
    type Handle;
    type Lock;

    fn platform(&self) -> Platform;
    fn host(&self, folder: &Self::Handle) -> io::Result<Host>;
    /// Follows no link. The root is the empty path.
    fn open_folder(&self, path: &str) -> Result<Self::Handle, Unreachable>;
    /// Keeps other callers out of the folder until the lock is dropped or its process dies. `None` if one is in it.
    fn try_lock(&self, folder: &Self::Handle) -> io::Result<Option<Self::Lock>>;
    fn pause(&self, time: Duration) {
        std::thread::sleep(time);
    }

    /// Opens whatever has the name, without following it or waiting for it. Only a regular file can be read.
    fn open(&self, folder: &Self::Handle, name: &str) -> io::Result<Self::Handle>;
    fn status(&self, handle: &Self::Handle) -> io::Result<Status>;
    fn security(&self, file: &Self::Handle) -> io::Result<Security>;
    fn writers(&self, file: &Self::Handle) -> io::Result<Writers>;
    /// Reads some bytes, and none only at the end.
    fn read_at(&self, file: &Self::Handle, buffer: &mut [u8], offset: u64) -> io::Result<usize>;

    /// Creates a file that only its owner can open. It fails if the name is taken.
    fn create(&self, folder: &Self::Handle, name: &str) -> io::Result<Self::Handle>;
    /// Gives a new file the part of `security` that [`swap`](Self::swap) does not carry over.
    fn reproduce(&self, file: &Self::Handle, security: &Security) -> io::Result<()>;
    fn write(&self, file: &Self::Handle, bytes: &[u8]) -> io::Result<()>;
    fn sync_file(&self, file: &Self::Handle) -> io::Result<()>;

    /// In one call, moves `sibling` to `target` and `target` to `backup`, none of which may be open.
    /// On Linux, `backup` must be `sibling`. An error has the system's own code.
    fn swap(&self, folder: &Self::Handle, target: &str, sibling: &str, backup: &str) -> io::Result<()>;
    fn sync_folder(&self, folder: &Self::Handle) -> io::Result<()>;
    fn remove(&self, folder: &Self::Handle, name: &str) -> io::Result<()>;
}
