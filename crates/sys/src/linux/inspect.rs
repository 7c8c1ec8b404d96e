//! What it takes to ask a process for something: how it was started, and where it listens.

use std::fs::{self, File};
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};

use super::process::{Process, status_field};

/// The state of a listening socket in `/proc/net/tcp`.
const LISTENING: &str = "0A";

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

    pub(crate) fn environment(&self) -> Vec<String> {
        self.strings_in("environ")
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

    /// Where a runtime in it keeps its sockets, by its own name for that.
    pub fn scratch_folder(&self) -> PathBuf {
        "/tmp".into()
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

    /// The TCP addresses on which it, and no other process, accepts connections, in order of descriptor.
    pub fn listening_addresses(&self) -> Vec<SocketAddr> {
        let descriptors = fs::read_dir(self.entry("fd")).into_iter().flatten().flatten();
        let open: Vec<_> = descriptors.filter_map(|entry| fs::read_link(entry.path()).ok()).collect();
        let tables = ["net/tcp", "net/tcp6"].map(|name| fs::read_to_string(self.entry(name)).unwrap_or_default());
        let address = |line: &str| {
            let [_, local, _, LISTENING, _, _, _, _, _, inode, ..] = line.split_whitespace().collect::<Vec<_>>()[..]
            else {
                return None;
            };
            let (host, port) = local.split_once(':')?;
            let order = open.iter().position(|link| *link == Path::new(&format!("socket:[{inode}]")))?;
            // The address is in words of the machine's byte order.
            let words =
                (0..host.len() / 8).map(|word| u32::from_str_radix(&host[8 * word..][..8], 16).map(u32::to_ne_bytes));
            let bytes = words.collect::<Result<Vec<_>, _>>().ok()?.concat();
            let host = <[u8; 4]>::try_from(&bytes[..])
                .map(IpAddr::from)
                .or(<[u8; 16]>::try_from(&bytes[..]).map(IpAddr::from));
            Some((order, SocketAddr::new(host.ok()?, u16::from_str_radix(port, 16).ok()?)))
        };
        let mut addresses: Vec<_> = tables.iter().flat_map(|table| table.lines()).filter_map(address).collect();
        addresses.sort();
        addresses.into_iter().map(|(_, address)| address).collect()
    }

    /// A bit for each signal that it has a handler for.
    pub(crate) fn caught_signals(&self) -> Option<u64> {
        u64::from_str_radix(&status_field(self.pid(), "SigCgt")?, 16).ok()
    }
}
