//! Where a process listens.

use std::net::{IpAddr, SocketAddr};

use super::{Process, field};

const PROC_PIDFDSOCKETINFO: i32 = 3;
const MAX_FILES: usize = 1 << 16;
/// The size of a `socket_fdinfo`, and the offsets in it of `soi_kind` and of its `tcp_sockinfo`.
const INFO_BYTES: usize = 792;
const KIND: usize = 256;
const TCP: usize = 264;
const SOCKINFO_TCP: i32 = 2;
const TSI_S_LISTEN: i32 = 1;
const INI_IPV6: u8 = 2;

impl Process {
    /// The TCP addresses on which it accepts connections.
    pub fn listening_addresses(&self) -> Vec<SocketAddr> {
        let pid = self.pid() as i32;
        let mut files = vec![libc::proc_fdinfo { proc_fd: 0, proc_fdtype: 0 }; MAX_FILES];
        let room = size_of_val(&files[..]) as i32;
        // SAFETY: it writes no more than `room` bytes of plain integers.
        let filled = unsafe { libc::proc_pidinfo(pid, libc::PROC_PIDLISTFDS, 0, files.as_mut_ptr().cast(), room) };
        files.truncate(filled.max(0) as usize / size_of::<libc::proc_fdinfo>());
        let address = |file: &libc::proc_fdinfo| {
            let mut info = [0_u8; INFO_BYTES];
            // SAFETY: it writes no more than the length that is given. For what is no socket it writes nothing.
            unsafe {
                libc::proc_pidfdinfo(
                    pid,
                    file.proc_fd,
                    PROC_PIDFDSOCKETINFO,
                    info.as_mut_ptr().cast(),
                    INFO_BYTES as i32,
                )
            };
            let number = |offset| i32::from_ne_bytes(field(&info, offset));
            let host = match info[TCP + 24] & INI_IPV6 {
                0 => IpAddr::from(field::<4>(&info, TCP + 60)),
                _ => IpAddr::from(field::<16>(&info, TCP + 48)),
            };
            let is_listening = number(KIND) == SOCKINFO_TCP && number(TCP + 80) == TSI_S_LISTEN;
            is_listening.then(|| SocketAddr::new(host, u16::from_be_bytes(field(&info, TCP + 4))))
        };
        files.iter().filter_map(address).collect()
    }
}
