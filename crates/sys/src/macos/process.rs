//! Another process, as libproc shows it. Its memory is out of reach without an entitlement.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::mem;
use std::path::PathBuf;
use std::time::Duration;

use super::table::{Entry, sysctl};
use crate::helper::Loan;
use crate::unix::host::{effective_user, text};
use crate::{AttachError, Mapping, Thread};

/// `kern.argmax`.
const MAX_ARGUMENT_BYTES: usize = 1 << 20;

/// A process that we may inspect.
#[derive(Debug)]
pub struct Process {
    pid: u32,
    started: u64,
}

fn no_memory() -> io::Error {
    io::Error::new(ErrorKind::Unsupported, "the memory of another process cannot be read on macOS")
}

impl Process {
    pub fn open(pid: u32) -> Result<Self, AttachError> {
        let entry = Entry::of(pid).filter(|entry| pid > 0 && !entry.listing.has_exited).ok_or(AttachError::Gone)?;
        if ![0, entry.user].contains(&effective_user()) {
            return Err(AttachError::Refused(ErrorKind::PermissionDenied.into()));
        }
        Ok(Self { pid, started: entry.listing.started })
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    fn entry(&self) -> Option<Entry> {
        Entry::of(self.pid).filter(|entry| entry.listing.started == self.started && !entry.listing.has_exited)
    }

    pub fn has_exited(&self) -> bool {
        self.entry().is_none()
    }

    /// Its effective user.
    pub fn user(&self) -> Option<u32> {
        self.entry().map(|entry| entry.user)
    }

    pub fn shares_our_trust(&self) -> bool {
        self.user() == Some(effective_user())
    }

    pub(crate) fn caught_signals(&self) -> Option<u64> {
        self.entry().map(|entry| entry.caught_signals.into())
    }

    pub fn lend_memory(&self) -> io::Result<Loan> {
        Err(no_memory())
    }

    pub fn read(&self, _address: u64, _buffer: &mut [u8]) -> io::Result<()> {
        Err(no_memory())
    }

    pub fn while_paused<T: Send>(&self, _: impl FnOnce(&[Thread]) -> T + Send) -> Result<(T, Duration), AttachError> {
        Err(no_memory().into())
    }

    /// # Safety
    /// `T` is the structure of that flavor, and zeroes are a valid one.
    unsafe fn info<T>(&self, flavor: i32, argument: u64) -> Option<T> {
        let size = size_of::<T>() as i32;
        // SAFETY: the caller vouches for `T`, and no more than its size is written.
        unsafe {
            let mut info: T = mem::zeroed();
            (libc::proc_pidinfo(self.pid as i32, flavor, argument, (&raw mut info).cast(), size) == size)
                .then_some(info)
        }
    }

    /// The mapped files, in order of address.
    pub fn mappings(&self) -> Result<Vec<Mapping>, AttachError> {
        let (mut mappings, mut address) = (Vec::new(), 0);
        // SAFETY: the structure is that of the flavor, and has only integers.
        let region_from = |at| unsafe { self.info::<libc::proc_regionwithpathinfo>(libc::PROC_PIDREGIONPATHINFO, at) };
        while let Some(found) = region_from(address) {
            let (region, path) = (found.prp_prinfo, text(found.prp_vip.vip_path.as_flattened()));
            let Some(end) = region.pri_address.checked_add(region.pri_size).filter(|&end| end > address) else { break };
            if !path.is_empty() {
                mappings.push(Mapping {
                    addresses: region.pri_address..end,
                    file_offset: region.pri_offset,
                    path: path.into(),
                });
            }
            address = end;
        }
        // Every process has its program mapped.
        if mappings.is_empty() { Err(io::Error::last_os_error().into()) } else { Ok(mappings) }
    }

    /// Its working directory, or else an empty path.
    pub fn folder(&self) -> PathBuf {
        // SAFETY: the structure is that of the flavor, and has only integers.
        let folders = unsafe { self.info::<libc::proc_vnodepathinfo>(libc::PROC_PIDVNODEPATHINFO, 0) };
        folders.map(|folders| text(folders.pvi_cdir.vip_path.as_flattened()).into()).unwrap_or_default()
    }

    pub fn executable(&self) -> io::Result<File> {
        let mut path = [0; libc::PROC_PIDPATHINFO_MAXSIZE as usize];
        // SAFETY: it writes no more than the length that is given.
        unsafe { libc::proc_pidpath(self.pid as i32, path.as_mut_ptr().cast(), path.len() as u32) };
        File::open(text(&path))
    }

    /// The temporary folder that the system gives our user, whatever `TMPDIR` says. HotSpot uses it.
    pub fn scratch_folder(&self) -> PathBuf {
        let mut path = [0; libc::PATH_MAX as usize];
        // SAFETY: it writes no more than the length that is given.
        let length = unsafe { libc::confstr(libc::_CS_DARWIN_USER_TEMP_DIR, path.as_mut_ptr(), path.len()) };
        if length == 0 { "/tmp".into() } else { text(&path).into() }
    }

    pub fn arguments(&self) -> Vec<String> {
        self.arguments_and_environment().0
    }

    pub(crate) fn environment(&self) -> Vec<String> {
        self.arguments_and_environment().1
    }

    /// The kernel gives the number of arguments, the program's path, padding, and then both lists.
    fn arguments_and_environment(&self) -> (Vec<String>, Vec<String>) {
        let bytes = sysctl(&mut [libc::CTL_KERN, libc::KERN_PROCARGS2, self.pid as i32], MAX_ARGUMENT_BYTES);
        let Some((count, strings)) = bytes.split_first_chunk() else { return Default::default() };
        let strings = strings.split(|&byte| byte == 0).skip(1).skip_while(|string| string.is_empty());
        let mut strings = strings.map(|string| String::from_utf8_lossy(string).into_owned());
        (strings.by_ref().take(u32::from_ne_bytes(*count) as usize).collect(), strings.collect())
    }
}
