//! Reading what a command prints.

use std::ffi::c_int;
use std::io::{self, PipeReader, Read};
use std::mem;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;

use super::calls::{NO_FILE, await_readable, checked};
use crate::supervise::Stream;

const CHUNK: usize = 64 << 10;

/// Both streams of a command. It may be moved to a thread of its own.
#[derive(Debug)]
pub struct Output {
    pipes: [PipeReader; 2],
    /// How much more each pipe may give. Whoever still holds it after the end is not waited for.
    allowances: [usize; 2],
    /// Becomes readable when the tree has ended, and is then dropped.
    end: Option<UnixStream>,
    /// Taking turns keeps a flood on one stream from starving the other.
    turn: usize,
    is_widened: [bool; 2],
    buffer: Vec<u8>,
}

impl Output {
    pub(super) fn new(pipes: [PipeReader; 2], end: UnixStream) -> Self {
        Self {
            pipes,
            allowances: [usize::MAX; 2],
            end: Some(end),
            turn: 0,
            is_widened: [false; 2],
            buffer: vec![0; CHUNK],
        }
    }

    /// Waits for the next bytes. There are none once both streams are closed, or once the tree has
    /// ended and all that it wrote has been read.
    pub fn read(&mut self) -> io::Result<Option<(Stream, &[u8])>> {
        while self.allowances != [0, 0] {
            let is_ready = self.await_pipes()?;
            let Some(index) = [self.turn, 1 - self.turn].into_iter().find(|&index| is_ready[index]) else { continue };
            self.turn = 1 - index;
            let allowance = &mut self.allowances[index];
            let length = self.pipes[index].read(&mut self.buffer[..CHUNK.min(*allowance)])?;
            *allowance = if length == 0 { 0 } else { *allowance - length };
            if length == CHUNK && !mem::replace(&mut self.is_widened[index], true) {
                widen(&self.pipes[index]);
            }
            if length > 0 {
                return Ok(Some(([Stream::Stdout, Stream::Stderr][index], &self.buffer[..length])));
            }
        }
        Ok(None)
    }

    fn await_pipes(&mut self) -> io::Result<[bool; 2]> {
        if let Some(end) = &self.end {
            let open = |index: usize| if self.allowances[index] > 0 { self.pipes[index].as_raw_fd() } else { NO_FILE };
            let [stdout, stderr, has_ended] = await_readable([open(0), open(1), end.as_raw_fd()], None)?;
            if !has_ended {
                return Ok([stdout, stderr]);
            }
            self.allowances = [unread(&self.pipes[0])?, unread(&self.pipes[1])?];
            self.end = None;
        }
        Ok(self.allowances.map(|allowance| allowance > 0))
    }
}

/// Lets a command that has filled its pipe go on writing while we read. A refusal costs only speed.
fn widen(pipe: &PipeReader) {
    // SAFETY: this setting takes an integer.
    unsafe { libc::fcntl(pipe.as_raw_fd(), libc::F_SETPIPE_SZ, 1 << 20) };
}

fn unread(pipe: &PipeReader) -> io::Result<usize> {
    let mut bytes: c_int = 0;
    // SAFETY: this request writes one `int`.
    checked(unsafe { libc::ioctl(pipe.as_raw_fd(), libc::FIONREAD, &mut bytes) })?;
    Ok(bytes as usize)
}
