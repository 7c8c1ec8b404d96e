//! The flags of the gate's commands.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use firsthand_record::time::Span;

const MAX_HOLDER_BYTES: usize = 200;

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Set the gate's hooks in this workspace's agent hosts, and require the project's tests
    #[command(after_help = "Example:\n  firsthand init --host claude --host codex --mcp --skill")]
    Init {
        /// claude, codex, gemini, cursor or copilot. May be repeated [default: those in use, and with --remove all]
        #[arg(long = "host", value_name = "NAME", value_delimiter = ',')]
        hosts: Vec<String>,
        /// Also register the MCP server
        #[arg(long)]
        mcp: bool,
        /// Also install the agent skill
        #[arg(long)]
        skill: bool,
        /// Set the hooks in your own settings, so that they apply in every repository and subfolder
        #[arg(long, conflicts_with_all = ["mcp", "skill"])]
        user: bool,
        /// Take it all out again, or only what --mcp and --skill name
        #[arg(long)]
        remove: bool,
    },
    /// Show what a shell command would write, and what the gate would say. It is not run
    #[command(after_help = "\
Example:
  firsthand explain 'cd src && sed -i s/a/b/ *.py'

Exit codes:
  0  The gate would let it run
  1  The gate would deny it
  2  It could not be judged")]
    Explain {
        /// The command, as one argument
        command: String,
        #[command(flatten)]
        holder: HolderFlag,
    },
    /// Keep other agents from writing some paths
    #[command(subcommand, after_help = "Example:\n  firsthand lease acquire src/api")]
    Lease(LeaseVerb),
    /// Let agents change protected files for a while. For a person only
    #[command(after_help = "Example:\n  firsthand override --for 10m")]
    Override {
        /// How long, such as 10m. 0s ends an override
        #[arg(long = "for", value_name = "TIME")]
        span: Span,
    },
    /// Say whether a process is alive
    #[command(after_help = "\
Example:
  firsthand alive --pid 4213

Exit codes:
  0  ALIVE
  1  GONE
  2  It cannot be told from here")]
    Alive {
        /// The process's id
        #[arg(long, value_name = "N", allow_negative_numbers = true)]
        pid: i64,
        /// The host that the process is on
        #[arg(long, value_name = "NAME")]
        on_host: Option<String>,
    },
    /// Say whether all that `[stop] require` lists has passed on the tree as it is now
    Verify(crate::verify::Flags),
    /// Take the checks as they now are, after `verify` has called them weakened. For a person only
    #[command(after_help = "Example:\n  firsthand verify\n  firsthand accept")]
    Accept,
    /// Show every agent of the repository: its host, branch and files, and whether it is getting anywhere
    #[command(after_help = "Example:\n  firsthand status --watch")]
    Status {
        /// Keep it on screen until you press Ctrl-C. With --json, print a line whenever it changes
        #[arg(long)]
        watch: bool,
    },
    /// List what agents' calls really changed, the newest first
    #[command(after_help = "Example:\n  firsthand history src/api --diff")]
    History {
        /// Show only changes to this file or folder
        path: Option<PathBuf>,
        /// Show the last N changes
        #[arg(long, short = 'n', value_name = "N", default_value_t = 50)]
        last: usize,
        /// Show only this holder's
        #[arg(long, value_name = "NAME")]
        holder: Option<String>,
        /// Show only the change with this id
        #[arg(long, value_name = "ID")]
        id: Option<String>,
        /// Show what changed in each file
        #[arg(long, short = 'p')]
        diff: bool,
    },
    /// Put back what one call changed. An undo can itself be undone
    #[command(after_help = "\
Example:
  firsthand undo 3fa85f6457

Exit codes:
  0  The files are as they were before that call
  1  It would overwrite later work and changed nothing, or a file was too large to keep
  2  There is no such change, or it could not be written")]
    Undo {
        /// As `firsthand history` lists it, or its start [default: the latest call's]
        id: Option<String>,
        /// Put back only this file or folder. May be repeated
        #[arg(long = "path", value_name = "PATH")]
        paths: Vec<PathBuf>,
        /// Overwrite later work too. It is kept, and undoing this undo brings it back
        #[arg(long)]
        force: bool,
    },
    /// Show what the gate decided and why, and the commands that were run here
    #[command(after_help = "Example:\n  firsthand log --last 200 --holder alice")]
    Log {
        /// Show the last N entries
        #[arg(long, short = 'n', value_name = "N", default_value_t = 50)]
        last: usize,
        /// Show only this holder's
        #[arg(long, value_name = "NAME")]
        holder: Option<String>,
    },
}

#[derive(Debug, Subcommand)]
pub enum LeaseVerb {
    /// Take all of the patterns, or none
    #[command(after_help = "\
Example:
  firsthand lease acquire src/api '**/*.sql' --ttl 2h

Exit codes:
  0  They are yours
  1  Another holder has a path that one of them matches
  2  Nothing was asked for, or could be stored")]
    Acquire {
        /// A file, a folder or a glob, from the workspace's root
        #[arg(required = true, value_name = "PATTERN")]
        patterns: Vec<String>,
        #[command(flatten)]
        holder: HolderFlag,
        /// How long it lasts after the holder's last call
        #[arg(long, value_name = "TIME", default_value = "50m")]
        ttl: Span,
        /// End it as soon as this process is gone
        #[arg(long, value_name = "N", allow_negative_numbers = true)]
        pid: Option<i64>,
        /// Let others take a shared lease of the same paths
        #[arg(long)]
        shared: bool,
    },
    /// Start the time of your leases anew. It exits 1 if they have ended
    #[command(after_help = "Example:\n  firsthand lease renew --holder alice")]
    Renew {
        #[command(flatten)]
        choice: Choice,
        /// A new length of time
        #[arg(long, value_name = "TIME")]
        ttl: Option<Span>,
    },
    /// End your leases. It exits 1 if a pattern is not yours
    #[command(after_help = "Example:\n  firsthand lease release src/api")]
    Release(Choice),
    /// Show the live leases and claims
    #[command(after_help = "Example:\n  firsthand lease list --json")]
    List,
    /// End everyone's leases, even if they cannot be read. For a person only
    #[command(after_help = "Example:\n  firsthand lease reset")]
    Reset,
}

#[derive(Debug, Args)]
pub struct Choice {
    /// As they were acquired [default: all of yours]
    #[arg(value_name = "PATTERN")]
    pub patterns: Vec<String>,
    #[command(flatten)]
    pub holder: HolderFlag,
}

#[derive(Debug, Args)]
pub struct HolderFlag {
    /// Who you are [default: FIRSTHAND_HOLDER, else the agent that runs this, else your login]
    #[arg(long = "holder", value_name = "NAME", value_parser = holder)]
    pub name: Option<String>,
}

fn holder(name: &str) -> Result<String, &'static str> {
    let is_valid = !name.trim().is_empty() && name.len() <= MAX_HOLDER_BYTES;
    is_valid.then(|| name.to_owned()).ok_or("a holder's name has 1 to 200 bytes")
}
