//! Another process, as `/proc` shows it.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;

use crate::helper::Loan;
use crate::{AttachError, Mapping};

/// A process whose memory we may read.
#[derive(Debug)]
pub struct Process {
    pid: u32,
    memory: File,
}

impl Process {
    pub fn open(pid: u32) -> Result<Self, AttachError> {
        // A zombie's files refuse everyone but root, which would read as a refusal to attach.
        if is_dead(pid) {
            return Err(AttachError::Gone);
        }
        Ok(Self { pid, memory: File::open(format!("/proc/{pid}/mem"))? })
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// A helper that is lent its memory needs no permission of its own.
    pub fn lend_memory(&self) -> io::Result<Loan> {
        Loan::of_file(&self.memory)
    }

    /// Fills `buffer` from `address`.
    pub fn read(&self, address: u64, buffer: &mut [u8]) -> io::Result<()> {
        let local = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
        let remote = libc::iovec { iov_base: address as *mut _, iov_len: buffer.len() };
        // SAFETY: the kernel writes only to `buffer`, and checks the remote range itself.
        let copied = unsafe { libc::process_vm_readv(self.pid as libc::pid_t, &local, 1, &remote, 1, 0) };
        // The file copies twice, but is open even where a container's filter forbids the call.
        let copied = usize::try_from(copied).unwrap_or(0);
        self.memory.read_exact_at(&mut buffer[copied..], address.wrapping_add(copied as u64))
    }

    /// The mapped files, in order of address.
    pub fn mappings(&self) -> Result<Vec<Mapping>, AttachError> {
        let maps = fs::read(format!("/proc/{}/maps", self.pid))?;
        Ok(maps.split(|&byte| byte == b'\n').filter_map(parse_mapping).collect())
    }

    /// Whether it runs as our user and sees our file system, so that the paths that it names are
    /// as trustworthy as our own.
    pub fn shares_our_trust(&self) -> bool {
        let identity = |process: &str| {
            let namespace = |name| fs::read_link(format!("/proc/{process}/ns/{name}")).ok();
            let root = fs::read_link(format!("/proc/{process}/root")).ok()?;
            Some((status_field(process, "Uid")?, namespace("mnt"), namespace("user"), root))
        };
        identity("self").is_some_and(|ours| Some(ours) == identity(&self.pid.to_string()))
    }

    pub fn has_exited(&self) -> bool {
        // The file stays tied to the address space that it was opened on, whoever gets the pid next.
        matches!(self.memory.read_at(&mut [0], 0), Ok(0))
    }
}

/// Yama's `kernel.yama.ptrace_scope`, where the kernel has one.
pub fn ptrace_scope() -> Option<u8> {
    fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").ok()?.trim().parse().ok()
}

pub(super) fn status_field(task: impl std::fmt::Display, name: &str) -> Option<String> {
    let status = fs::read(format!("/proc/{task}/status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    status.lines().find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(':')?.trim().to_owned()))
}

/// Whether the task is a zombie. One that cannot be seen at all is left for the next call to explain.
pub(super) fn is_dead(task: u32) -> bool {
    status_field(task, "State").is_some_and(|state| state.starts_with(['Z', 'X']))
}

fn parse_mapping(line: &[u8]) -> Option<Mapping> {
    let mut fields = line.splitn(6, |&byte| byte == b' ');
    let hex = |text: &str| u64::from_str_radix(text, 16).ok();
    let (start, end) = str::from_utf8(fields.next()?).ok()?.split_once('-')?;
    let file_offset = hex(str::from_utf8(fields.nth(1)?).ok()?)?;
    let path = fields.nth(2)?.trim_ascii_start();
    path.starts_with(b"/").then_some(Mapping {
        addresses: hex(start)?..hex(end)?,
        file_offset,
        path: OsStr::from_bytes(path).into(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mapped_path_keeps_its_spaces() {
        let mapping = parse_mapping(b"7f00-8f00 r-xp 00001000 fe:00 42      /opt/my app/lib.so").unwrap();
        assert_eq!(
            mapping,
            Mapping { addresses: 0x7f00..0x8f00, file_offset: 0x1000, path: "/opt/my app/lib.so".into() }
        );
        assert_eq!(parse_mapping(b"7f00-8f00 rw-p 00000000 00:00 0      [heap]"), None);
    }
}
