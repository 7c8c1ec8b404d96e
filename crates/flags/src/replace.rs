//! The flags of `firsthand replace`.

use std::path::PathBuf;

use clap::{ArgGroup, Args};

const USAGE: &str = "\
firsthand replace (--target <ID> | --path <REL>) --expect <DIGEST> --content <FILE>
       firsthand replace --effect <FILE> --content <FILE>
       firsthand replace --leftovers";

const AFTER_HELP: &str = r#"Nothing can be replaced until firsthand.toml lists it:
  [replace]
  allow = ["src/**"]

Example:
  old="sha256:$(sha256sum < src/app.py | cut -c-64)"
  firsthand replace --path src/app.py --expect "$old" --content new.py

Exit codes:
  0  Replaced and verified. With --leftovers: there are none
  1  Only with --leftovers: there are some
  2  The target was left alone
  3  The target was or may have been replaced, and something then failed"#;

#[derive(Debug, Args)]
#[command(override_usage = USAGE, after_help = AFTER_HELP)]
#[command(group = ArgGroup::new("what").required(true).args(["target", "path", "effect", "leftovers"]))]
pub struct Flags {
    /// The file that firsthand.toml lists as [replace.targets.ID]
    #[arg(long, value_name = "ID", requires_all = ["expect", "content"])]
    pub target: Option<String>,
    /// A file that firsthand.toml allows, by its path from the workspace's root
    #[arg(long, value_name = "REL", requires_all = ["expect", "content"])]
    pub path: Option<String>,
    /// A request that was approved beforehand, as triagecore.mediated_file_effect.v1 JSON
    #[arg(long, value_name = "FILE", requires = "content", conflicts_with = "expect")]
    pub effect: Option<PathBuf>,
    /// The digest of the bytes that the file must hold now, as sha256:HEX
    #[arg(long, value_name = "DIGEST")]
    pub expect: Option<String>,
    /// The file with the new bytes, in UTF-8, or - for standard input
    #[arg(long, value_name = "FILE")]
    pub content: Option<PathBuf>,
    /// List the backups and unfinished files that earlier runs left, and delete none
    #[arg(long, conflicts_with_all = ["expect", "content"])]
    pub leftovers: bool,
}
