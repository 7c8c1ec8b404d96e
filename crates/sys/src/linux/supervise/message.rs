//! What the supervising processes tell the one that launched them.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;

use crate::supervise::{Ending, Outcome};

#[derive(Debug, Clone, Copy)]
pub(super) enum Message {
    /// From the command's own process, so that it arrives even if the command kills the keeper.
    AboutToExec {
        pid: i32,
    },
    Started,
    NotStarted {
        errno: i32,
    },
    Ended(Outcome),
}

impl Message {
    /// It is lost if nobody is left to hear it.
    pub(super) fn send(self, mut socket: &UnixStream) {
        let words = match self {
            Self::AboutToExec { pid } => [0, pid, 0, 0],
            Self::Started => [1, 0, 0, 0],
            Self::NotStarted { errno } => [2, errno, 0, 0],
            Self::Ended(Outcome { ending, killed, is_all_gone }) => {
                let (kind, value) = match ending {
                    Ending::Exited { code } => (3, code as i32),
                    Ending::Signalled { signal } => (4, signal.into()),
                    Ending::Interrupted { signal } => (5, signal.into()),
                    Ending::TimedOut => (6, 0),
                    Ending::Stopped => (7, 0),
                };
                [kind, value, killed as i32, is_all_gone.into()]
            }
        };
        let _ = socket.write_all(words.map(i32::to_ne_bytes).as_flattened());
    }

    /// There is none once every sender is gone.
    pub(super) fn receive(mut socket: &UnixStream) -> Option<Self> {
        let mut words = [[0; 4]; 4];
        socket.read_exact(words.as_flattened_mut()).ok()?;
        let [kind, value, killed, is_all_gone] = words.map(i32::from_ne_bytes);
        let ending = match kind {
            0 => return Some(Self::AboutToExec { pid: value }),
            1 => return Some(Self::Started),
            2 => return Some(Self::NotStarted { errno: value }),
            3 => Ending::Exited { code: value as u32 },
            4 => Ending::Signalled { signal: value as u8 },
            5 => Ending::Interrupted { signal: value as u8 },
            6 => Ending::TimedOut,
            _ => Ending::Stopped,
        };
        Some(Self::Ended(Outcome { ending, killed: killed as u32, is_all_gone: is_all_gone != 0 }))
    }
}
