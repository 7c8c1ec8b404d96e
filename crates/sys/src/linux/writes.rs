//! Whether a file can change without its times showing it.
//!
//! A write through a shared mapping sets the times only if its page was clean.

use std::fs::File;
use std::os::fd::AsRawFd;

use super::room::IN_MEMORY;
use crate::files::Writers;

const F_SETSIG: libc::c_int = 10;
/// ext4, XFS, Btrfs, F2FS and ZFS. On an overlay or a network, a lease does not see every mapping.
const LOCAL_DISKS: [i64; 5] = [0xef53, 0x5846_5342, 0x9123_683e, 0xf2f5_2010, 0x2fc1_2fc1];

/// `file` is open only for reading.
pub fn writers(file: &File) -> Writers {
    match rustix::fs::fstatfs(file).map(|system| system.f_type) {
        Ok(system) if IN_MEMORY.contains(&system) => Writers::Traceless,
        Ok(system) if LOCAL_DISKS.contains(&system) && can_be_leased(file) => Writers::None,
        _ => Writers::Possible,
    }
}

/// The kernel grants a read lease only while nobody has the file open or mapped for writing.
fn can_be_leased(file: &File) -> bool {
    // SAFETY: these settings take integers. A writer that comes meanwhile sends us SIGURG, which is ignored.
    unsafe {
        libc::fcntl(file.as_raw_fd(), F_SETSIG, libc::SIGURG) == 0
            && libc::fcntl(file.as_raw_fd(), libc::F_SETLEASE, libc::F_RDLCK) == 0
            && libc::fcntl(file.as_raw_fd(), libc::F_SETLEASE, libc::F_UNLCK) == 0
    }
}
