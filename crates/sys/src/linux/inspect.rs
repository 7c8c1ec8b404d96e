//! What it takes to ask a process for something: how it was started, where it listens, and signals.

use std::fs::{self, File};
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};

use super::process::{Process, status_field};

/// The state of a listening socket in `/proc/net/tcp`.
const LISTENING: &str = "0A";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Signal {
    Quit = libc::SIGQUIT as isize,
    Terminate = libc::SIGTERM as isize,
    User1 = libc::SIGUSR1 as isize,
}

/// A process and its descendants, each before its children.
pub fn family(pid: u32) -> Vec<u32> {
    let pids = fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = pids.filter_map(|entry| entry.file_name().to_str()?.parse::<u32>().ok());
    let mut others: Vec<(u32, u32)> =
        pids.filter_map(|pid| Some((pid, status_field(pid, "PPid")?.parse().ok()?))).collect();
    let (mut family, mut visited) = (vec![pid], 0);
    while let Some(&parent) = family.get(visited) {
        family.extend(others.extract_if(.., |other| other.1 == parent).map(|(child, _)| child));
        visited += 1;
    }
    family
}

impl Process {
    fn entry(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.pid()).into()
    }

    fn strings_in(&self, name: &str) -> Vec<String> {
        let bytes = fs::read(self.entry(name)).unwrap_or_default();
        bytes.split(|&byte| byte == 0).map(|text| String::from_utf8_lossy(text).into_owned()).collect()
    }

    pub fn arguments(&self) -> Vec<String> {
        self.strings_in("cmdline")
    }

    /// From the environment that it was started with.
    pub fn variable(&self, name: &str) -> Option<String> {
        self.strings_in("environ")
            .iter()
            .find_map(|entry| Some(entry.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
    }

    /// Its working directory.
    pub fn folder(&self) -> PathBuf {
        self.entry("cwd")
    }

    pub fn executable(&self) -> io::Result<File> {
        File::open(self.entry("exe"))
    }

    /// Its effective user.
    pub fn user(&self) -> Option<u32> {
        status_field(self.pid(), "Uid")?.split_whitespace().nth(1)?.parse().ok()
    }

    /// The id that it sees itself as having, which differs from ours in a container.
    pub fn own_id(&self) -> u32 {
        status_field(self.pid(), "NSpid")
            .and_then(|ids| ids.split('\t').next_back()?.parse().ok())
            .unwrap_or(self.pid())
    }

    /// How we reach what it calls `path`.
    pub fn path_in_its_root(&self, path: &Path) -> PathBuf {
        let is_ours = fs::read_link(self.entry("ns/mnt")).ok() == fs::read_link("/proc/self/ns/mnt").ok()
            && fs::read_link(self.entry("root")).is_ok_and(|root| root == Path::new("/"));
        // The plain path still works after the process has exited.
        if is_ours { path.to_owned() } else { self.entry("root").join(path.strip_prefix("/").unwrap_or(path)) }
    }

    pub fn shares_our_network(&self) -> bool {
        fs::read_link(self.entry("ns/net")).ok() == fs::read_link("/proc/self/ns/net").ok()
    }

    /// The TCP addresses on which it, and no other process, accepts connections.
    pub fn listening_addresses(&self) -> Vec<SocketAddr> {
        let descriptors = fs::read_dir(self.entry("fd")).into_iter().flatten().flatten();
        let open: Vec<_> = descriptors.filter_map(|entry| fs::read_link(entry.path()).ok()).collect();
        let tables = ["net/tcp", "net/tcp6"].map(|name| fs::read_to_string(self.entry(name)).unwrap_or_default());
        let address = |line: &str| {
            let [_, local, _, LISTENING, _, _, _, _, _, inode, ..] = line.split_whitespace().collect::<Vec<_>>()[..]
            else {
                return None;
            };
            let (host, port) = local.split_once(':').filter(|_| open.contains(&format!("socket:[{inode}]").into()))?;
            // The address is in words of the machine's byte order.
            let words =
                (0..host.len() / 8).map(|word| u32::from_str_radix(&host[8 * word..][..8], 16).map(u32::to_ne_bytes));
            let bytes = words.collect::<Result<Vec<_>, _>>().ok()?.concat();
            let host = <[u8; 4]>::try_from(&bytes[..])
                .map(IpAddr::from)
                .or(<[u8; 16]>::try_from(&bytes[..]).map(IpAddr::from));
            Some(SocketAddr::new(host.ok()?, u16::from_str_radix(port, 16).ok()?))
        };
        tables.iter().flat_map(|table| table.lines()).filter_map(address).collect()
    }

    /// Whether it has a handler for the signal.
    pub fn handles(&self, signal: Signal) -> bool {
        let caught = status_field(self.pid(), "SigCgt").and_then(|mask| u64::from_str_radix(&mask, 16).ok());
        caught.is_some_and(|mask| mask >> (signal as u32 - 1) & 1 != 0)
    }

    pub fn signal(&self, signal: Signal) -> io::Result<()> {
        // Another process may have the id by now.
        if self.has_exited() {
            return Err(io::ErrorKind::NotFound.into());
        }
        // SAFETY: it takes two integers, and the id is positive, so it names one process.
        if unsafe { libc::kill(self.pid() as libc::pid_t, signal as libc::c_int) } == 0 {
            Ok(())
        } else {
            Err(io::Error::last_os_error())
        }
    }
}
