//! Reads a process or a dump into a [`firsthand_heap::Graph`].

mod attach;
mod core_file;
pub mod dotnet;
mod image;
mod memory;

use std::path::PathBuf;

use firsthand_heap::Progress;
use firsthand_record::{Failure, Mode};

/// Where a heap is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Target {
    Process(u32),
    Dump(PathBuf),
}

impl Target {
    pub fn mode(&self) -> Mode {
        match self {
            Self::Process(_) => Mode::Attach,
            Self::Dump(_) => Mode::Dump,
        }
    }
}

impl std::fmt::Display for Target {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Process(pid) => write!(f, "process {pid}"),
            Self::Dump(path) => write!(f, "dump {}", path.display()),
        }
    }
}

/// Reads the target's heap and puts `question` to it.
///
/// A live target can be caught in the middle of an allocation. It is then read again, so the
/// question may be asked more than once.
pub fn examine<T>(
    target: &Target,
    options: &dotnet::Options,
    progress: &dyn Progress,
    question: impl Fn(&dotnet::Heap<'_>) -> Result<T, Failure>,
) -> Result<T, Failure> {
    let reading = dotnet::Reading { target, options, progress };
    match target {
        Target::Process(pid) => {
            let process = firsthand_sys::Process::open(*pid).map_err(|error| attach::failure(*pid, &error))?;
            reading.examine_process(&process, question).map_err(|failure| match process.has_exited() {
                // Whatever else went wrong follows from this.
                true => attach::failure(*pid, &firsthand_sys::AttachError::Gone),
                false => failure,
            })
        }
        Target::Dump(path) => reading.examine_dump(&core_file::CoreFile::open(path)?, question),
    }
}
