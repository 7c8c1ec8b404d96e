//! Where a process listens.

use std::net::{IpAddr, SocketAddr};

use windows_sys::Win32::Foundation::{ERROR_INSUFFICIENT_BUFFER, NO_ERROR};
use windows_sys::Win32::NetworkManagement::IpHelper::{GetExtendedTcpTable, TCP_TABLE_OWNER_PID_LISTENER};
use windows_sys::Win32::Networking::WinSock::{AF_INET, AF_INET6};

use super::Process;

const LISTENING: u32 = 2;

impl Process {
    /// The TCP addresses on which it, and no other process, accepts connections.
    pub fn listening_addresses(&self) -> Vec<SocketAddr> {
        let address = |host: IpAddr, port: u32, state, owner| {
            (state == LISTENING && owner == self.pid()).then(|| SocketAddr::new(host, u16::from_be(port as u16)))
        };
        // A `MIB_TCPROW_OWNER_PID`, and a `MIB_TCP6ROW_OWNER_PID`.
        let v4 = rows(AF_INET)
            .into_iter()
            .filter_map(|[state, host, port, _, _, owner]| address(host.to_ne_bytes().into(), port, state, owner));
        let v6 = rows::<14>(AF_INET6).into_iter().filter_map(|[a, b, c, d, _, port, .., state, owner]| {
            let host: [u8; 16] = [a, b, c, d].map(u32::to_ne_bytes).as_flattened().try_into().ok()?;
            address(host.into(), port, state, owner)
        });
        v4.chain(v6).collect()
    }
}

/// The table is a count and then the rows, each of `N` words.
fn rows<const N: usize>(family: u16) -> Vec<[u32; N]> {
    let mut size = 4096;
    loop {
        let mut table = vec![0_u32; size as usize / 4 + 1];
        // SAFETY: the buffer has at least the size that is given.
        match unsafe {
            GetExtendedTcpTable(table.as_mut_ptr().cast(), &mut size, 0, family.into(), TCP_TABLE_OWNER_PID_LISTENER, 0)
        } {
            NO_ERROR => return table[1..].as_chunks().0.iter().take(table[0] as usize).copied().collect(),
            ERROR_INSUFFICIENT_BUFFER => {}
            _ => return Vec::new(),
        }
    }
}
