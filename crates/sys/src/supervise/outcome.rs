//! What a supervised command gives back.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// What came first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// Only on Windows can the code be above 255.
    Exited {
        code: u32,
    },
    /// The command died of a signal that was not ours.
    Signalled {
        signal: u8,
    },
    TimedOut,
    /// [`Tree::stop`] was called.
    Stopped,
    /// This process was signalled, or the keeper that stands in for it as the command's parent.
    Interrupted {
        signal: u8,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Outcome {
    pub ending: Ending,
    /// How many processes were seen to die of being killed, the command included.
    pub killed: u32,
    /// Whether the kernel confirmed that no descendant is left. One that became another user may be.
    pub is_all_gone: bool,
}
