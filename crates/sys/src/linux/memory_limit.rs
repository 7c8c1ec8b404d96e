//! How much memory we can take before the kernel starts to kill processes.

use std::fs;
use std::path::Path;

/// The bytes left on the machine and in each of our control groups, whichever is least.
pub fn available_memory() -> Option<u64> {
    let machine = keyed_number(Path::new("/proc/meminfo"), "MemAvailable:").map(|kilobytes| kilobytes * 1024);
    let membership = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let groups =
        membership.lines().filter_map(|line| line.strip_prefix("0::/")).flat_map(|ours| Path::new(ours).ancestors());
    groups.filter_map(|group| left_in_group(&Path::new("/sys/fs/cgroup").join(group))).chain(machine).min()
}

fn left_in_group(group: &Path) -> Option<u64> {
    let number = |name| keyed_number(&group.join(name), "");
    let cache = |key| keyed_number(&group.join("memory.stat"), key).unwrap_or(0);
    let used = number("memory.current")?.saturating_sub(cache("inactive_file ") + cache("active_file "));
    Some(number("memory.max")?.saturating_sub(used))
}

fn keyed_number(file: &Path, key: &str) -> Option<u64> {
    let text = fs::read_to_string(file).ok()?;
    text.lines().find_map(|line| line.strip_prefix(key))?.split_whitespace().next()?.parse().ok()
}
