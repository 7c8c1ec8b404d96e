//! Whether a process exists, which one it is, and on which machine.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;

/// What the process table has for a process.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Listing {
    pub parent: u32,
    /// In clock ticks since the machine started.
    pub started: u64,
    pub has_exited: bool,
}

/// Whether the kernel has a process of this id, be it a zombie or another user's.
pub fn process_exists(pid: u32) -> io::Result<bool> {
    let pid = libc::pid_t::try_from(pid).ok().filter(|pid| *pid > 0).ok_or(io::ErrorKind::InvalidInput)?;
    // SAFETY: it takes integers, and signal 0 is never delivered.
    match (unsafe { libc::kill(pid, 0) } != 0).then(io::Error::last_os_error) {
        None => Ok(true),
        Some(error) if error.raw_os_error() == Some(libc::EPERM) => Ok(true),
        Some(error) if error.raw_os_error() == Some(libc::ESRCH) => Ok(false),
        Some(error) => Err(error),
    }
}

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

pub fn host_name() -> Option<String> {
    Some(fs::read_to_string("/proc/sys/kernel/hostname").ok()?.trim().to_owned())
}

/// It differs after each restart.
pub fn boot_id() -> Option<String> {
    fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()
}

pub fn pid_namespace() -> Option<u64> {
    fs::metadata("/proc/self/ns/pid").ok().map(|namespace| namespace.ino())
}

/// Makes a write past the limit on file size fail, where it would end the process.
pub fn survive_file_size_limit() {
    // SAFETY: ignoring a signal installs no code.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
}
