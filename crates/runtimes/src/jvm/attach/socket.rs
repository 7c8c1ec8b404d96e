//! Having a live JVM write a heap dump, through HotSpot's attach mechanism.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use firsthand_sys::{Process, Signal};

use super::{OTHER_WAY, require_attachable, require_dump};
use crate::capture::{Refusal, wait_for};

const OPENING_LIMIT: Duration = Duration::from_secs(10);
const DUMP_LIMIT: Duration = Duration::from_secs(3600);

/// A connection to the JVM's attach listener, which takes one command.
pub(super) struct Listener(UnixStream);

impl Listener {
    pub(super) fn reach(process: &Process) -> Result<Self, Refusal> {
        let socket = its_file(process, ".java_pid");
        let connect = || {
            // Anyone can make a file of that name.
            let is_its_own = fs::symlink_metadata(&socket)
                .is_ok_and(|file| file.file_type().is_socket() && Some(file.uid()) == process.user());
            is_its_own.then(|| UnixStream::connect(&socket).ok())?
        };
        connect().map_or_else(|| start_listener(process, connect), Ok).map(Self)
    }

    /// `file` is as the JVM sees it.
    pub(super) fn dump(mut self, file: &Path, collects: bool) -> Result<(), Refusal> {
        let mut answer = String::new();
        let mut ask = || -> io::Result<usize> {
            self.0.set_read_timeout(Some(DUMP_LIMIT))?;
            // `-all` takes the heap as it is, where `-live` forces a full collection.
            let objects: &[u8] = if collects { b"\0-live\0\0" } else { b"\0-all\0\0" };
            self.0.write_all(&[b"1\0dumpheap\0", file.as_os_str().as_bytes(), objects].concat())?;
            self.0.read_to_string(&mut answer)
        };
        ask().map_err(|error| Refusal::new(format!("it did not answer: {error}"), OTHER_WAY))?;
        require_dump(answer.starts_with("0\n"), &answer, "check that its /tmp has room for its heap")
    }
}

fn its_file(process: &Process, prefix: &str) -> PathBuf {
    process.path_in_its_root(&process.scratch_folder().join(format!("{prefix}{}", process.own_id())))
}

/// SIGQUIT makes the JVM listen if it finds a certain file.
fn start_listener(process: &Process, connect: impl Fn() -> Option<UnixStream>) -> Result<UnixStream, Refusal> {
    require_attachable(process)?;
    // Unhandled, the signal would kill it.
    if !process.handles(Signal::Quit) {
        return Err(Refusal::new(
            "it has not finished starting, or runs with -Xrs",
            format!("try again, or {OTHER_WAY}"),
        ));
    }
    let trigger = its_file(process, ".attach_pid");
    let created = File::create_new(&trigger);
    if let Ok(file) = &created {
        // Before Java 11 it has to be the JVM's own.
        let _ = std::os::unix::fs::fchown(file, process.user(), None);
    }
    let signalled = match &created {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error.to_string()),
        _ => process.signal(Signal::Quit).map_err(|error| error.to_string()),
    };
    let stream = signalled.and_then(|()| wait_for(OPENING_LIMIT, connect).ok_or("it did not respond".to_owned()));
    if created.is_ok() {
        let _ = fs::remove_file(&trigger);
    }
    stream.map_err(|cause| {
        Refusal::new(
            format!("its attach listener did not start: {cause}"),
            format!("run firsthand as its user, or {OTHER_WAY}"),
        )
    })
}
