//! The command line.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, value_parser};
use firsthand_runtimes::Target;

const EXIT_CODES: &str = "\
Exit codes:
  0  It looked, and what you asked about is not there
  1  It looked, and it is there
  2  It did not look, or broke while looking";

/// Replaces claims with evidence.
#[derive(Debug, Parser)]
#[command(name = "firsthand", version, after_help = EXIT_CODES)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    #[command(flatten)]
    pub(crate) output: OutputFlags,
}

#[derive(Debug, Default, Args)]
#[command(next_help_heading = "Output")]
pub(crate) struct OutputFlags {
    /// Print the record as JSON instead of text
    #[arg(long, global = true)]
    pub(crate) json: bool,
    /// Also write the record to FILE, whatever the outcome
    #[arg(long, global = true, value_name = "FILE")]
    pub(crate) out: Option<PathBuf>,
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Ask about the heap of a .NET process or dump
    #[command(subcommand)]
    Heap(HeapQuestion),
}

#[derive(Debug, Subcommand)]
pub(crate) enum HeapQuestion {
    /// Name what keeps the instances of a type alive
    #[command(after_help = "\
Example:
  firsthand heap roots --pid 4213 --type CartView

Exit codes:
  0  ABSENT or OBSERVED_ONLY: nothing durable holds an instance
  1  RETAINED: a static field, timer, thread-local or handle holds one
  2  No verdict")]
    Roots {
        #[command(flatten)]
        target: TargetFlags,
        /// The type: in full, without generic arguments, or by its simple name
        #[arg(long = "type", value_name = "NAME", value_parser = type_name)]
        type_name: String,
        /// List at most N path shapes. Counts always cover every instance
        #[arg(long, value_name = "N", default_value_t = 10)]
        sample: usize,
        /// Show at most N hops of each path
        #[arg(long, value_name = "N", default_value_t = 40)]
        max_hops: usize,
    },
    /// Count objects and bytes by type, reachable apart from garbage
    #[command(after_help = "\
Example:
  firsthand heap census --dump shop.dmp --max CartView=1

Exit codes:
  0  No --max was exceeded
  1  A --max was exceeded
  2  Nothing was counted")]
    Census {
        #[command(flatten)]
        target: TargetFlags,
        /// List the N types with the most reachable bytes
        #[arg(long, value_name = "N", default_value_t = 25)]
        top: usize,
        /// Exit 1 if more than COUNT instances of TYPE are reachable. May be repeated
        #[arg(long, value_name = "TYPE=COUNT", value_parser = limit)]
        max: Vec<(String, u64)>,
    },
}

#[derive(Debug, Args)]
pub(crate) struct TargetFlags {
    #[command(flatten)]
    place: Place,
    /// The runtime's libmscordaccore.so, if no installed .NET matches the target
    #[arg(long, value_name = "PATH")]
    pub(crate) dac: Option<PathBuf>,
}

#[derive(Debug, Args)]
#[group(required = true, multiple = false)]
struct Place {
    /// A running process. It is paused while its heap is copied
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=i64::from(i32::MAX)))]
    pid: Option<u32>,
    /// A dump that has the heap, from createdump or dotnet-dump
    #[arg(long, value_name = "FILE")]
    dump: Option<PathBuf>,
}

impl TargetFlags {
    pub(crate) fn target(&self) -> Target {
        match (self.place.pid, &self.place.dump) {
            (Some(pid), _) => Target::Process(pid),
            (None, dump) => Target::Dump(dump.clone().unwrap_or_default()),
        }
    }
}

fn type_name(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("the type's name is empty") } else { Ok(text.trim().to_owned()) }
}

fn limit(text: &str) -> Result<(String, u64), &'static str> {
    let (name, count) = text.rsplit_once('=').ok_or("write it as TYPE=COUNT, such as CartView=0")?;
    Ok((type_name(name)?, count.trim().parse().map_err(|_| "COUNT must be a whole number, 0 or more")?))
}

/// What can be made out in a command line that was refused.
pub(crate) struct Salvaged {
    pub(crate) output: OutputFlags,
    pub(crate) is_heap: bool,
}

pub(crate) fn salvage(arguments: &[OsString]) -> Salvaged {
    let (mut output, mut command) = (OutputFlags::default(), None);
    let mut rest = arguments.iter().skip(1).take_while(|&argument| argument != "--").peekable();
    while let Some(argument) = rest.next() {
        match argument.as_bytes() {
            b"--json" => output.json = true,
            b"--out" => output.out = rest.next_if(|value| !value.as_bytes().starts_with(b"-")).map(PathBuf::from),
            flag @ [b'-', ..] => {
                if let Some(value) = flag.strip_prefix(b"--out=").filter(|value| !value.is_empty()) {
                    output.out = Some(std::ffi::OsStr::from_bytes(value).into());
                }
            }
            word => command = command.or(Some(word)),
        }
    }
    Salvaged { output, is_heap: command == Some(b"heap") }
}
