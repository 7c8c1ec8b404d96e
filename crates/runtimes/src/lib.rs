//! Opens a .NET, V8 or JVM process or dump as a [`firsthand_heap::Heap`].
//!
//! ```no_run
//! use std::sync::Arc;
//!
//! use firsthand_heap::{CensusQuery, census, suspects};
//! use firsthand_runtimes::{Options, Target, open};
//!
//! # fn ask(options: &Options) -> Result<(), firsthand_record::Failure> {
//! let heap = open(&Target::Dump("shop.hprof".into()), options, Arc::new(()))?;
//! let largest_types = census(&heap, &CensusQuery::default())?;
//! let largest_holders = suspects(&heap, 10)?;
//! # Ok(())
//! # }
//! ```

mod attach;
mod capture;
mod content;
mod dotnet;
mod dump;
mod image;
mod installed;
mod janitor;
mod jvm;
mod keeper;
mod memory;
mod open;
mod parts;
pub mod probes;
mod scanning;
mod scratch;
mod system;
mod v8;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use firsthand_record::{Failure, Mode};
use firsthand_sys::Process;

use crate::capture::Dumper;
pub use crate::content::{changed_while_read, out_of_memory};
pub use crate::installed::installed;
pub use crate::keeper::Keeper;
use crate::open::Reading;
pub use crate::open::{open, open_and_ask, open_collected};
pub use crate::scratch::Scratch;
pub use crate::v8::live::largest_node_heap;
pub use crate::v8::{Fetch, Page, Scripts};

/// The private parsers, for the crate in `fuzz`. Each says whether it took its input for valid.
#[cfg(fuzzing)]
pub mod fuzzing {
    pub use crate::dotnet::fuzzing::*;
    pub use crate::dump::read_minidump;
    pub use crate::image::read_images;
    pub use crate::jvm::read_class;
}

const HELPER_ARGUMENT: &str = "--as-helper";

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

#[derive(Debug, Clone)]
pub struct Options {
    /// A program that passes its arguments to [`run_as_helper`] before it does anything else.
    pub helper: PathBuf,
    /// The .NET `libmscordaccore.so` or `mscordaccore.dll` to use, or its folder, in place of one that is installed.
    pub debugging_library: Option<PathBuf>,
    /// Read a live process even where that could run its signal handler, or take more memory than it has left.
    pub force: bool,
}

/// Fails as [`open`] would for a process that is not there or refuses us.
pub fn require_process(pid: u32) -> Result<Process, Failure> {
    Process::open(pid).map_err(|error| attach::failure(pid, &error))
}

/// Whether the process has a runtime whose heap can be read.
pub fn is_managed(process: &Process) -> bool {
    let mappings = process.mappings().unwrap_or_default();
    dotnet::is_loaded(&mappings) || Dumper::of(process, &mappings).is_some()
}

/// Does a helper's work if the arguments, which follow the program's name, ask for it.
pub fn run_as_helper(arguments: &[OsString]) -> Option<ExitCode> {
    match arguments.split_first().filter(|(first, _)| *first == HELPER_ARGUMENT)?.1 {
        [] => Some(dotnet::serve()),
        [role] if role == scratch::ROLE => Some(ExitCode::from(scratch::serve().map_or(2, |()| 0))),
        [role, pid, force] => {
            capture::serve(role, pid.to_str()?.parse().ok()?, force == "true");
            Some(ExitCode::SUCCESS)
        }
        _ => None,
    }
}
