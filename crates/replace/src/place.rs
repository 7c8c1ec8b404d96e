//! A locked folder, and looking at the files in it.

use std::io::{self, ErrorKind};
use std::time::Duration;

use crate::Reason::*;
use crate::adapter::{Adapter, Kind, Status, Unreachable, Writers};
use crate::names;
use crate::stop::{OrStop, Step, Stop, require};

const POLL: Duration = Duration::from_millis(1);
/// About ten seconds for another replacement, and half of one for a program that is saving the file.
const LOCK_POLLS: u32 = 10_000;
const WRITER_POLLS: u32 = 500;

pub(crate) struct Place<'a, A: Adapter> {
    pub(crate) files: &'a A,
    pub(crate) folder: A::Handle,
    path: &'a str,
    identity: (u64, u64),
}

/// An open regular file.
pub(crate) struct Found<'a, A: Adapter> {
    files: &'a A,
    pub(crate) handle: A::Handle,
    pub(crate) status: Status,
}

impl<'a, A: Adapter> Place<'a, A> {
    pub(crate) fn open(files: &'a A, path: &'a str) -> Step<Self> {
        let folder = files.open_folder(path).map_err(|unreachable| match unreachable {
            Unreachable::Link => {
                Stop::new(ContainmentViolation, format!("{path} is a link, or is reached through one"))
            }
            Unreachable::Other(error) => unopened(if path.is_empty() { "the workspace" } else { path }, &error),
        })?;
        let identity =
            files.status(&folder).or_stop(TargetObservationUnstable, "inspect the target's folder")?.identity;
        Ok(Self { files, folder, path, identity })
    }

    pub(crate) fn relpath(&self, name: &str) -> String {
        names::join(self.path, name)
    }

    pub(crate) fn lock(&self) -> Step<A::Lock> {
        for _ in 0..LOCK_POLLS {
            match self.files.try_lock(&self.folder).or_stop(TargetObservationUnstable, "lock the target's folder")? {
                Some(lock) => return Ok(lock),
                None => self.files.pause(POLL),
            }
        }
        Err(Stop::new(TargetObservationUnstable, "another process has kept the target's folder locked for 10 seconds"))
    }

    /// Starts from the root every time, so that a folder that was moved or swapped for a link is noticed.
    pub(crate) fn find(&self, name: &str) -> Step<Found<'a, A>> {
        let (files, path, afresh) = (self.files, self.relpath(name), Self::open(self.files, self.path)?);
        require(afresh.identity == self.identity, ContainmentViolation, "the target's folder was swapped for another")?;
        let handle = files.open(&self.folder, name).map_err(|error| unopened(&path, &error))?;
        let status = files.status(&handle).or_stop(TargetObservationUnstable, &format!("inspect {path}"))?;
        match status.kind {
            Kind::Regular => Ok(()),
            Kind::Link => Err(Stop::new(ContainmentViolation, format!("{path} is a link"))),
            Kind::Folder => Err(Stop::new(TargetNotRegularFile, format!("{path} is a folder"))),
            Kind::Special => Err(Stop::new(TargetNotRegularFile, format!("{path} is a pipe, socket or device"))),
        }?;
        // Patterns and leases go by spelling, so another case or a short name would slip past them.
        if let Some(spelling) = status.spelling.as_ref().filter(|&spelling| *spelling != path) {
            return Err(Stop::new(ContainmentViolation, format!("{path} is another spelling of {spelling}")));
        }
        Ok(Found { files, handle, status })
    }

    /// Like [`find`](Self::find), once no process has the file open for writing. Also says whether that is known.
    pub(crate) fn find_at_rest(&self, name: &str) -> Step<(Found<'a, A>, Writers)> {
        for _ in 0..WRITER_POLLS {
            let found = self.find(name)?;
            match self.files.writers(&found.handle).or_stop(TargetObservationUnstable, "look for other writers")? {
                Writers::Present => self.files.pause(POLL),
                writers => return Ok((found, writers)),
            }
        }
        Err(Stop::new(
            TargetObservationUnstable,
            format!("another process has {} open for writing", self.relpath(name)),
        ))
    }
}

fn unopened(path: &str, error: &io::Error) -> Stop {
    let reason = match error.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::InvalidFilename => TargetMissing,
        ErrorKind::Unsupported => PlatformUnsupported,
        _ => TargetReadFailed,
    };
    Stop::new(reason, format!("cannot open {path}: {error}"))
}

impl<A: Adapter> Found<'_, A> {
    /// As many bytes as its status gave, and one more if it has grown.
    pub(crate) fn read(&self) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; usize::try_from(self.status.size).map_err(io::Error::other)? + 1];
        let mut filled = 0;
        while let count @ 1.. = self.files.read_at(&self.handle, &mut bytes[filled..], filled as u64)? {
            filled += count;
        }
        bytes.truncate(filled);
        Ok(bytes)
    }

    /// Proves what hashing would, several times faster.
    pub(crate) fn holds(&self, bytes: &[u8]) -> io::Result<bool> {
        const CHUNK: usize = 65_536;
        let (mut chunk, mut rest) = (vec![0; CHUNK], bytes);
        while let count @ 1.. = self.files.read_at(&self.handle, &mut chunk, (bytes.len() - rest.len()) as u64)? {
            let Some(after) = rest.strip_prefix(&chunk[..count]) else { return Ok(false) };
            rest = after;
        }
        Ok(rest.is_empty())
    }
}
