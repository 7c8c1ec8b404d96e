//! Whether a process exists, which one it is, and on which machine.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;

use super::process::status_field;
use crate::Listing;

/// None if it is hidden from us, or if `/proc` is that of another pid namespace.
pub fn listing(pid: u32) -> Option<Listing> {
    fs::read_link("/proc/self").ok().filter(|own| own.as_os_str() == &*std::process::id().to_string())?;
    let mut line = [0; 1024];
    let length = File::open(format!("/proc/{pid}/stat")).and_then(|mut file| file.read(&mut line)).ok()?;
    // The name before these may have spaces and brackets.
    let after_name = line[..length].rsplit(|&byte| byte == b')').next()?;
    let fields: Vec<_> = str::from_utf8(after_name).ok()?.split_ascii_whitespace().collect();
    let [state, parent, threads, started] = [3, 4, 20, 22].map(|number| fields.get(number - 3).copied());
    // A process whose first thread has ended shows as a zombie while its others run.
    let has_exited = ["Z", "X"].contains(&state?) && threads?.parse::<u32>().ok()? <= 1;
    Some(Listing { parent: parent?.parse().ok()?, started: started?.parse().ok()?, has_exited })
}

pub(crate) fn pids_and_parents() -> Vec<(u32, u32)> {
    let pids = fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = pids.filter_map(|entry| entry.file_name().to_str()?.parse::<u32>().ok());
    pids.filter_map(|pid| Some((pid, status_field(pid, "PPid")?.parse().ok()?))).collect()
}

pub fn host_name() -> Option<String> {
    Some(fs::read_to_string("/proc/sys/kernel/hostname").ok()?.trim().to_owned())
}

/// It differs after each restart. A system whose start times are dates needs none.
pub fn boot_id() -> Option<String> {
    fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()
}

pub fn pid_namespace() -> Option<u64> {
    fs::metadata("/proc/self/ns/pid").ok().map(|namespace| namespace.ino())
}
