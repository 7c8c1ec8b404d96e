//! A process's descriptors, threads and memory, from `/proc`.

use std::{fs, io};

use super::process::{Process, status_field};
use crate::{DescriptorKind, MemoryArea, Usage};

impl Process {
    pub fn usage(&self) -> io::Result<Usage> {
        let entry = |name: &str| format!("/proc/{}/{name}", self.pid());
        let links = fs::read_dir(entry("fd"))?.flatten().filter_map(|entry| fs::read_link(entry.path()).ok());
        Ok(Usage {
            descriptors: links.map(|link| kind_of(&link.to_string_lossy())).collect(),
            threads: status_field(self.pid(), "Threads").and_then(|count| count.parse().ok()).unwrap_or(0),
            memory: anonymous_areas(&String::from_utf8_lossy(&fs::read(entry("smaps"))?)),
        })
    }

    pub fn descriptor_limit(&self) -> Option<u64> {
        let soft_limit = |line: &str| line.strip_prefix("Max open files")?.split_whitespace().next()?.parse().ok();
        fs::read_to_string(format!("/proc/{}/limits", self.pid())).ok()?.lines().find_map(soft_limit)
    }
}

/// The name of the program that a process runs, even if the process may not be read.
pub fn program_name(pid: u32) -> Option<String> {
    status_field(pid, "Name")
}

fn kind_of(link: &str) -> DescriptorKind {
    match link.split_once(':') {
        _ if link.starts_with('/') => DescriptorKind::File,
        Some(("socket", _)) => DescriptorKind::Socket,
        Some(("pipe", _)) => DescriptorKind::Pipe,
        Some((_, "inotify")) => DescriptorKind::Watcher,
        _ => DescriptorKind::Other,
    }
}

/// Each area has a line as in `maps`, then lines such as `Swap: 4 kB`, and `VmFlags` last.
fn anonymous_areas(smaps: &str) -> Vec<MemoryArea> {
    let (mut areas, mut current) = (Vec::new(), None::<MemoryArea>);
    for line in smaps.lines() {
        let mut words = line.split_ascii_whitespace();
        match (words.next().unwrap_or_default(), &mut current) {
            ("Anonymous:" | "Swap:", Some(area)) => {
                area.used_bytes += words.next().and_then(|kib| kib.parse::<u64>().ok()).unwrap_or(0) << 10;
            }
            ("VmFlags:", Some(area)) => {
                area.is_kept_from_children = words.any(|flag| flag == "dc");
                areas.extend(current.take());
            }
            (key, _) if key.ends_with(':') => {}
            (range, _) => current = area_without_file(range, words),
        }
    }
    areas
}

fn area_without_file<'a>(range: &str, mut rest: impl Iterator<Item = &'a str>) -> Option<MemoryArea> {
    let hex = |text| u64::from_str_radix(text, 16).ok();
    let ((start, end), access, inode) = (range.split_once('-')?, rest.next()?, rest.nth(2)?);
    let is_accessible = !access.starts_with("---");
    let area =
        MemoryArea { addresses: hex(start)?..hex(end)?, is_accessible, is_kept_from_children: false, used_bytes: 0 };
    (inode == "0").then_some(area)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn areas_with_a_file_are_left_out_and_swap_counts() {
        let smaps = "10-20 rw-p 0 fe:00 42 /lib/a b.so\nAnonymous: 8 kB\nVmFlags: rd\n\
                     20-30 rw-p 0 00:00 0 [heap]\nRss: 9 kB\nAnonymous: 4 kB\nSwap: 1 kB\nVmFlags: rd dc\n";
        let area =
            MemoryArea { addresses: 0x20..0x30, is_accessible: true, is_kept_from_children: true, used_bytes: 5120 };
        assert_eq!(anonymous_areas(smaps), [area]);
    }
}
