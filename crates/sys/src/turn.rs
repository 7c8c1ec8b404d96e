//! Taking turns with other firsthands.

use std::fs::{File, TryLockError};
use std::thread;
use std::time::{Duration, Instant};

#[derive(Debug, Clone, Copy)]
pub enum Subject {
    Process(u32),
    /// The TCP ports of our network.
    Ports,
}

/// It ends on drop, or with this process.
#[derive(Debug)]
pub struct Turn {
    _locked: Option<File>,
}

impl Turn {
    /// `None` if another still has it after `patience`. Where nothing can be locked, it is always our turn.
    pub fn take(subject: Subject, patience: Duration) -> Option<Self> {
        let (file, started) = (crate::native::turn_file(subject).ok(), Instant::now());
        while let Some(Err(TryLockError::WouldBlock)) = file.as_ref().map(File::try_lock) {
            (started.elapsed() < patience).then(|| thread::sleep(Duration::from_millis(10)))?;
        }
        Some(Self { _locked: file })
    }
}
