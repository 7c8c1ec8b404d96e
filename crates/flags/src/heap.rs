//! The flags of `firsthand heap`.

use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum, value_parser};

#[derive(Debug, Subcommand)]
pub enum HeapQuestion {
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
        /// The type: in full, without generic arguments, by its simple name, or as a pattern with *
        #[arg(long = "type", value_name = "NAME", value_parser = type_name)]
        type_name: String,
        /// Leave out the types that derive from it
        #[arg(long)]
        exact: bool,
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
        /// List only the types that match, such as 'Shop.*', with their retained sizes
        #[arg(long = "type", value_name = "PATTERN", value_parser = type_name)]
        type_name: Option<String>,
        /// List groups of types, with their retained sizes
        #[arg(long, alias = "group-by", value_name = "GROUP")]
        by: Option<Group>,
        /// Leave out the types that derive from those that are named
        #[arg(long)]
        exact: bool,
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
    /// Show one object's fields, retained size, largest children and entries
    #[command(after_help = "\
Example:
  firsthand heap show --dump shop.hprof --id 0x7ff8a1c0

Every suspect and path has an id. It exits 0 whatever it finds, and 2 if it could not look.")]
    Show {
        #[command(flatten)]
        target: TargetFlags,
        /// The object, as another answer about this heap names it
        #[arg(long)]
        id: String,
        /// List at most N children, and N entries
        #[arg(long, value_name = "N", default_value_t = 10)]
        top: usize,
        /// Show strings, numbers and keys, which may be secret
        #[arg(long)]
        show_values: bool,
    },
    /// List who points at an object or at a type's instances, by field
    #[command(after_help = "\
Example:
  firsthand heap holders --pid 4213 --type CartView

It exits 0 whatever it finds, and 2 if it could not look.")]
    Holders {
        #[command(flatten)]
        target: TargetFlags,
        #[command(flatten)]
        subject: SubjectFlags,
        /// Leave out the types that derive from it
        #[arg(long, conflicts_with = "id")]
        exact: bool,
        /// List the N holders with the most references
        #[arg(long, value_name = "N", default_value_t = 25)]
        top: usize,
    },
    /// List the stacks of a .NET or JVM heap's threads, and what each holds
    #[command(after_help = "\
Example:
  firsthand heap threads --dump java_pid4213.hprof

It exits 0 whatever it finds, and 2 if it could not look.")]
    Threads {
        #[command(flatten)]
        target: TargetFlags,
        /// List the N stacks whose threads hold the most
        #[arg(long, value_name = "N", default_value_t = 25)]
        top: usize,
    },
    /// Find near-empty collections, duplicate arrays and boxed numbers
    #[command(after_help = "\
Example:
  firsthand heap waste --pid 4213 --min-wasted-bytes 1000000

Exit codes:
  0  No field wastes that much
  1  One does
  2  Nothing was examined")]
    Waste {
        #[command(flatten)]
        target: TargetFlags,
        /// Report a field from N wasted bytes
        #[arg(long, value_name = "N", default_value_t = 65_536)]
        min_wasted_bytes: u64,
        /// List the N findings that waste the most
        #[arg(long, value_name = "N", default_value_t = 25)]
        top: usize,
    },
    /// Show what grew between two dumps, by holder and by type
    #[command(after_help = "\
Example:
  firsthand heap diff monday.heapsnapshot friday.heapsnapshot

Growth is not yet a leak, so it exits 0 whatever it finds, and 2 if it could not look.")]
    Diff {
        /// The earlier dump
        before: PathBuf,
        /// The later dump
        after: PathBuf,
        /// List the N holders and the N types that grew the most
        #[arg(long, value_name = "N", default_value_t = 10)]
        top: usize,
        #[command(flatten)]
        library: LibraryFlag,
    },
}

#[derive(Debug, Clone, Copy, ValueEnum)]
pub enum Group {
    /// A namespace or package
    Namespace,
    /// An assembly, a jar, or a JavaScript package or file
    Module,
    /// A class loader or load context
    Loader,
}

#[derive(Debug, Args)]
#[group(required = true, multiple = false)]
pub struct SubjectFlags {
    /// One object, as another answer about this heap names it
    #[arg(long)]
    pub id: Option<String>,
    /// Every instance of a type
    #[arg(long = "type", value_name = "NAME", value_parser = type_name)]
    pub type_name: Option<String>,
}

#[derive(Debug, Args)]
pub struct TargetFlags {
    #[command(flatten)]
    pub source: Source,
    #[command(flatten)]
    pub library: LibraryFlag,
}

#[derive(Debug, Default, Args)]
pub struct LibraryFlag {
    /// The .NET debugging library to use, or its folder, if no installed one matches
    #[arg(long, value_name = "PATH")]
    pub dac: Option<PathBuf>,
    /// Read a live process even if that might run its signal handler, or take more memory than it has left
    #[arg(long)]
    pub force: bool,
}

#[derive(Debug, Args)]
#[group(required = true, multiple = false)]
pub struct Source {
    /// A running process. It is paused while its heap is copied
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=i64::from(i32::MAX)))]
    pub pid: Option<u32>,
    /// A .NET dump with its heap, a V8 .heapsnapshot or a JVM .hprof
    #[arg(long, value_name = "FILE")]
    pub dump: Option<PathBuf>,
}

fn type_name(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("the type's name is empty") } else { Ok(text.trim().to_owned()) }
}

fn limit(text: &str) -> Result<(String, u64), &'static str> {
    let (name, count) = text.rsplit_once('=').ok_or("write it as TYPE=COUNT, such as CartView=0")?;
    Ok((type_name(name)?, count.trim().parse().map_err(|_| "COUNT must be a whole number, 0 or more")?))
}
