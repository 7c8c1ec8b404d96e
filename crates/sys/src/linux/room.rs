//! The limits on a process's memory, as `/proc` and the cgroup file systems show them.

use std::fs;
use std::path::{Component, Path, PathBuf};

use crate::room::{Bound, Room};

/// The numbers of tmpfs and ramfs.
pub(super) const IN_MEMORY: [i64; 2] = [0x0102_1994, 0x8584_58f6];

/// The files of one version of cgroups.
struct Hierarchy {
    /// Its name among the controllers in `/proc/PID/cgroup`, which is also its folder.
    controller: &'static str,
    limit: &'static str,
    usage: &'static str,
    /// The rows of `memory.stat` for cached files, which the kernel drops before it kills.
    cache: [&'static str; 2],
}

const HIERARCHIES: [Hierarchy; 2] = [
    Hierarchy {
        controller: "",
        limit: "memory.max",
        usage: "memory.current",
        cache: ["inactive_file ", "active_file "],
    },
    Hierarchy {
        controller: "memory",
        limit: "memory.limit_in_bytes",
        usage: "memory.usage_in_bytes",
        cache: ["total_inactive_file ", "total_active_file "],
    },
];

/// The bytes that we can take before the kernel starts to kill processes.
pub fn available_memory() -> Option<u64> {
    Room::for_files_of(std::process::id()).map(|room| room.bytes)
}

pub(crate) fn under_each_bound(pid: u32) -> Vec<Room> {
    let process = PathBuf::from(format!("/proc/{pid}"));
    let under_limit = |limit, used| {
        Some(keyed_number(&process.join("limits"), limit)?.saturating_sub(kilobytes(&process.join("status"), used)?))
    };
    let membership = fs::read_to_string(process.join("cgroup")).unwrap_or_default();
    let mounts = [PathBuf::from("/sys/fs/cgroup"), process.join("root/sys/fs/cgroup")];
    [
        (Bound::Machine, kilobytes(Path::new("/proc/meminfo"), "MemAvailable:")),
        (Bound::ControlGroup, mounts.iter().filter_map(|mount| left_in_groups(mount, &membership)).min()),
        (Bound::DataLimit, under_limit("Max data size", "VmData:")),
        (Bound::AddressLimit, under_limit("Max address space", "VmSize:")),
    ]
    .into_iter()
    .filter_map(|(bound, bytes)| Some(Room { bytes: bytes?, bound }))
    .collect()
}

/// A group is bound by those above it too. In a container, the container's own group is the mount's root.
fn left_in_groups(mount: &Path, membership: &str) -> Option<u64> {
    let left = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let hierarchy = HIERARCHIES.iter().find(|known| controllers.split(',').any(|name| name == known.controller))?;
        let is_inside = |group: &&Path| !group.components().any(|part| part == Component::ParentDir);
        let folders =
            Path::new(group).ancestors().filter(is_inside).map(|group| mount.join(hierarchy.controller).join(group));
        folders.filter_map(|folder| hierarchy.left_in(&folder)).min()
    };
    membership.lines().filter_map(left).min()
}

impl Hierarchy {
    fn left_in(&self, group: &Path) -> Option<u64> {
        let number = |name| keyed_number(&group.join(name), "");
        let limit = number(self.limit)?;
        let cache = self.cache.iter().filter_map(|key| keyed_number(&group.join("memory.stat"), key)).sum();
        Some(limit.saturating_sub(number(self.usage)?.saturating_sub(cache)))
    }
}

/// The memory that a process has touched, apart from mapped files.
pub fn resident_bytes(pid: u32) -> Option<u64> {
    let status = PathBuf::from(format!("/proc/{pid}/status"));
    ["RssAnon:", "RssShmem:", "VmSwap:"].into_iter().map(|key| kilobytes(&status, key)).sum()
}

/// Whether the files there take memory, and not disk.
pub fn is_in_memory(path: &Path) -> bool {
    rustix::fs::statfs(path).is_ok_and(|system| IN_MEMORY.contains(&system.f_type))
}

/// If memory runs out, the kernel then kills this process and its later children before any other.
pub fn volunteer_to_be_killed() {
    let _ = fs::write("/proc/self/oom_score_adj", "1000");
}

fn kilobytes(file: &Path, key: &str) -> Option<u64> {
    keyed_number(file, key).map(|kilobytes| kilobytes * 1024)
}

/// `None` for "max" and "unlimited".
fn keyed_number(file: &Path, key: &str) -> Option<u64> {
    let text = fs::read(file).ok()?;
    String::from_utf8_lossy(&text)
        .lines()
        .find_map(|line| line.strip_prefix(key))?
        .split_whitespace()
        .next()?
        .parse()
        .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_group_above_a_process_counts_in_both_versions() {
        let mount = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("pod/app/memory.max", "max\n"),
            ("pod/app/memory.current", "100\n"),
            ("pod/memory.max", "1000\n"),
            ("pod/memory.current", "700\n"),
            ("pod/memory.stat", "anon 500\ninactive_file 150\nactive_file 50\n"),
            ("memory/memory.limit_in_bytes", "900\n"),
            ("memory/memory.usage_in_bytes", "800\n"),
        ] {
            let file = mount.path().join(file);
            fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(file, text)).unwrap();
        }
        assert_eq!(left_in_groups(mount.path(), "0::/pod/app\n"), Some(500));
        assert_eq!(left_in_groups(mount.path(), "5:cpu:/\n4:blkio,memory:/docker/4f\n"), Some(100));
        assert_eq!(left_in_groups(mount.path(), "0::/other\n"), None);
    }
}
