//! The flags of `firsthand run`.

use std::ffi::OsString;

use clap::Args;

const USAGE: &str = "\
firsthand run <ID> [--claim <TEXT>]
       firsthand run --list [--config <FILE>]
       firsthand run --config <FILE> --command-id <ID> --claim <TEXT> --environment-label <TEXT>
                     --cwd <FOLDER> --artifact-dir <FOLDER> --run-id <ID>";

const AFTER_HELP: &str = r#"Example:
  firsthand run tests --claim "The cart's tests pass"

firsthand.toml lists the commands:
  [run.commands]
  tests = ["cargo", "test"]
  lint = { argv = ["npm", "run", "lint"], timeout_seconds = 120 }

Or they are in an allowlist, a JSON file that only you can write:
  { "version": 1, "commands": {
      "tests": { "argv": ["cargo", "test"], "timeout_seconds": 300, "max_output_bytes": 65536 } } }
A command may also have "env": ["PATH", "HOME"] and "on_output_limit": "keep-ends".
For the short form, name the file in firsthand.toml:
  [run]
  allowlist = "commands.json"

Exit codes are the command's own, or:
  2      Refused, and nothing ran; or the evidence could not be kept
  124    It ran out of time
  125    It printed more than its cap
  126    It could not be started
  128+N  It died of signal N, or that signal interrupted the run"#;

const LONG_FORM: &str = "Long form, as context-kit's run-evidence-command.py takes it";

// Python's argparse takes a flag's prefix, and the last of a repeated flag.
#[derive(Debug, Args)]
#[command(override_usage = USAGE, after_help = AFTER_HELP, infer_long_args = true, args_override_self = true)]
pub struct Flags {
    /// The command to run, from firsthand.toml or the workspace's allowlist
    #[arg(conflicts_with_all = ["list", "config", "long"], required_unless_present_any = ["list", "config", "long"])]
    pub id: Option<String>,
    /// What the run is to confirm or refute
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub claim: Option<String>,
    /// List the allowlist's commands, and run none
    #[arg(long, conflicts_with_all = ["claim", "long"])]
    pub list: bool,
    /// The allowlist [default: $CONTEXT_KIT_RUNTIME_EVIDENCE_CONFIG]
    #[arg(long, value_name = "FILE", help_heading = LONG_FORM)]
    pub config: Option<OsString>,
    #[command(flatten)]
    pub long: LongFlags,
}

#[derive(Debug, Args)]
#[group(id = "long")]
#[command(next_help_heading = LONG_FORM)]
pub struct LongFlags {
    /// The command to run
    #[arg(long, value_name = "ID")]
    pub command_id: Option<String>,
    /// Your name for this environment, such as "staging"
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub environment_label: Option<String>,
    /// The absolute path to run in
    #[arg(long, value_name = "FOLDER")]
    pub cwd: Option<OsString>,
    /// Where the artifacts go [default: $CONTEXT_KIT_DATA/runtime-evidence]
    #[arg(long, value_name = "FOLDER")]
    pub artifact_dir: Option<OsString>,
    /// The artifacts' name, which no earlier run there may have
    #[arg(long, value_name = "ID")]
    pub run_id: Option<String>,
}
