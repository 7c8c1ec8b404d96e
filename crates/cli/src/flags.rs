//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, value_parser};
use firsthand_gate::Host;
use firsthand_runtimes::{Options, Target};

const AFTER_HELP: &str = "\
Example:
  firsthand heap roots --pid 4213 --type CartView

Exit codes:
  0  It looked, and what you asked about is not there
  1  It looked, and it is there
  2  It did not look, or broke while looking";

/// Replaces claims with evidence.
#[derive(Debug, Parser)]
#[command(name = "firsthand", version, after_help = AFTER_HELP)]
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

/// Keeps [`OutputFlags`] out of the help of a command that has no record.
#[derive(Debug, Args)]
pub(crate) struct NoRecord {
    #[arg(long, hide = true)]
    json: bool,
    #[arg(long, hide = true)]
    out: Option<PathBuf>,
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Ask about the heap of a .NET, Node or JVM process or dump
    #[command(after_help = "Example:\n  firsthand heap suspects --pid 4213")]
    Heap {
        #[command(subcommand)]
        question: HeapQuestion,
        /// Also write a self-contained page to FILE, with a zoomable picture of retained size
        #[arg(long, global = true, value_name = "FILE", help_heading = "Output")]
        html: Option<PathBuf>,
    },
    /// Replay a scenario, and say what leaks
    Leak(crate::leak::Flags),
    /// Replace one file only if it is what was expected, and prove the result
    Replace(crate::replace::Flags),
    /// Join static and runtime findings into one report, with the confirmed leaks first
    Report(crate::report::Flags),
    /// Run a reviewed command, chosen by id, and keep what it did as evidence
    Run(crate::run::Flags),
    #[command(flatten)]
    Gate(crate::gate::Command),
    /// Answer one event of an agent host, read from standard input
    #[command(after_help = "\
Example:
  firsthand hook pre --host gemini < event.json

It answers in the host's protocol, prints nothing to let a call pass, and exits 0.")]
    Hook {
        #[arg(value_parser = ["pre", "post", "prompt", "stop", "end"])]
        phase: String,
        /// claude, codex, gemini, cursor or copilot
        #[arg(long, value_name = "NAME", default_value = "claude")]
        host: Host,
        #[command(flatten)]
        no_record: NoRecord,
    },
    /// Serve these commands to an agent over MCP
    Mcp(crate::mcp::Flags),
    /// Check the runtimes, attaching, the config and each host's hooks, with a fix for each problem
    #[command(after_help = "\
Example:
  firsthand doctor

Exit codes:
  0  No problem was found
  1  One was")]
    Doctor,
    #[command(flatten)]
    Manual(crate::manuals::Command),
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
        #[arg(long, alias = "top", value_name = "N", default_value_t = 10)]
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
    /// Find where memory accumulates, without knowing the type
    #[command(after_help = "\
Example:
  firsthand heap suspects --dump shop.hprof --html shop.html

Big is not leaking, so it exits 0 whatever it finds, and 2 if it could not look.")]
    Suspects {
        #[command(flatten)]
        target: TargetFlags,
        /// List the N places that retain the most
        #[arg(long, value_name = "N", default_value_t = 10)]
        top: usize,
    },
    /// Find equal strings that are stored more than once
    #[command(after_help = "\
Example:
  firsthand heap dups --pid 4213 --min-wasted-bytes 1000000

Exit codes:
  0  No value or field wastes that much
  1  One does
  2  Nothing was compared")]
    Dups {
        #[command(flatten)]
        target: TargetFlags,
        /// Report a value, or a field's lesser values together, from N wasted bytes
        #[arg(long, value_name = "N", default_value_t = 65_536)]
        min_wasted_bytes: u64,
        /// List the N findings that waste the most
        #[arg(long, value_name = "N", default_value_t = 25)]
        top: usize,
        /// Show the strings themselves, which may be secret
        #[arg(long)]
        show_values: bool,
    },
    /// Show what grew between two dumps, by type and by path
    #[command(after_help = "\
Example:
  firsthand heap diff monday.heapsnapshot friday.heapsnapshot

Growth is not yet a leak, so it exits 0 whatever it finds, and 2 if it could not look.")]
    Diff {
        /// The earlier dump
        before: PathBuf,
        /// The later dump
        after: PathBuf,
        /// List the N types that grew the most
        #[arg(long, value_name = "N", default_value_t = 10)]
        top: usize,
        #[command(flatten)]
        library: LibraryFlag,
    },
}

#[derive(Debug, Args)]
pub(crate) struct TargetFlags {
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    pub(crate) library: LibraryFlag,
}

#[derive(Debug, Args)]
pub(crate) struct LibraryFlag {
    /// The .NET debugging library to use, or its folder, if no installed one matches
    #[arg(long, value_name = "PATH")]
    pub(crate) dac: Option<PathBuf>,
}

impl LibraryFlag {
    pub(crate) fn options(&self) -> Options {
        Options { helper: firsthand_sys::own_executable(), debugging_library: self.dac.clone() }
    }
}

#[derive(Debug, Args)]
#[group(required = true, multiple = false)]
struct Place {
    /// A running process. It is paused while its heap is copied
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=i64::from(i32::MAX)))]
    pid: Option<u32>,
    /// A .NET dump with its heap, a V8 .heapsnapshot or a JVM .hprof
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
    pub(crate) html: Option<PathBuf>,
    /// The words that are no flags, of which the first name the command.
    pub(crate) words: Vec<String>,
}

pub(crate) fn salvage(arguments: &[OsString]) -> Salvaged {
    let (mut output, mut html, mut words) = (OutputFlags::default(), None, Vec::new());
    let mut rest = arguments
        .iter()
        .skip(1)
        .map(|argument| argument.as_os_str())
        .take_while(|&argument| argument != "--")
        .peekable();
    while let Some(argument) = rest.next() {
        let (name, attached) = firsthand_sys::paths::split_at_equals(argument);
        let mut path = || {
            let value = attached.or_else(|| rest.next_if(|value| !value.as_encoded_bytes().starts_with(b"-")));
            value.filter(|value| !value.is_empty()).map(PathBuf::from)
        };
        match name {
            b"--json" => output.json = true,
            b"--out" => output.out = path(),
            b"--html" => html = path(),
            [b'-', ..] => {}
            _ => words.push(argument.to_string_lossy().into_owned()),
        }
    }
    // Any other command would not have written it.
    html.take_if(|_| words.first().is_none_or(|command| !["heap", "leak", "report"].contains(&&**command)));
    Salvaged { output, html, words }
}
