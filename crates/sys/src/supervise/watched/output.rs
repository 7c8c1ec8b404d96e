//! Reading what a command prints, with a thread for each stream.

use std::io::{self, ErrorKind, PipeReader, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::Duration;

use crate::supervise::Stream;

const CHUNK: usize = 64 << 10;
const CHUNKS_IN_FLIGHT: usize = 4;
/// After the tree has ended, only a stranger can keep a pipe open. It is waited for this long in all,
const PATIENCE_AFTER_END: Duration = Duration::from_secs(2);
const TICK: Duration = Duration::from_millis(50);
/// and for more bytes than the tree can have left in the pipes.
const BYTES_AFTER_END: usize = 16 * CHUNK;

type Chunk = io::Result<(Stream, Vec<u8>)>;

/// Both streams of a command. It may be moved to a thread of its own.
#[derive(Debug)]
pub struct Output {
    chunks: Receiver<Chunk>,
    has_ended: Arc<AtomicBool>,
    time_left: Duration,
    bytes_left: usize,
    last: Vec<u8>,
}

impl Output {
    /// Also returns what to call when the tree has ended.
    pub(super) fn of(pipes: [PipeReader; 2]) -> io::Result<(Self, impl FnOnce() + Send + 'static)> {
        let (sender, chunks) = mpsc::sync_channel(CHUNKS_IN_FLIGHT);
        for (stream, pipe) in [Stream::Stdout, Stream::Stderr].into_iter().zip(pipes) {
            let sender = sender.clone();
            thread::Builder::new().spawn(move || pass_on(stream, pipe, &sender))?;
        }
        let has_ended = Arc::new(AtomicBool::new(false));
        let flag = Arc::clone(&has_ended);
        let output =
            Self { chunks, has_ended, time_left: PATIENCE_AFTER_END, bytes_left: BYTES_AFTER_END, last: Vec::new() };
        Ok((output, move || flag.store(true, Ordering::SeqCst)))
    }

    /// Waits for the next bytes. There are none once both streams are closed, or once the tree has
    /// ended and all that it wrote has been read.
    pub fn read(&mut self) -> io::Result<Option<(Stream, &[u8])>> {
        while !self.time_left.is_zero() && self.bytes_left > 0 {
            let has_ended = self.has_ended.load(Ordering::SeqCst);
            let started = std::time::Instant::now();
            let received = self.chunks.recv_timeout(TICK);
            if has_ended {
                self.time_left = self.time_left.saturating_sub(started.elapsed().min(TICK));
            }
            match received {
                Ok(chunk) => {
                    let stream;
                    (stream, self.last) = chunk?;
                    self.bytes_left = self.bytes_left.saturating_sub(if has_ended { self.last.len() } else { 0 });
                    return Ok(Some((stream, &self.last)));
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        Ok(None)
    }
}

fn pass_on(stream: Stream, mut pipe: PipeReader, sender: &SyncSender<Chunk>) {
    let mut buffer = vec![0; CHUNK];
    loop {
        let chunk = match pipe.read(&mut buffer) {
            Ok(0) => return,
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            read => read.map(|length| (stream, buffer[..length].to_vec())),
        };
        let is_broken = chunk.is_err();
        if sender.send(chunk).is_err() || is_broken {
            return;
        }
    }
}
