//! The flags of `firsthand completions` and `firsthand man`.

use clap::Subcommand;
use clap_complete::Shell;

use crate::NoRecord;

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Print completions for a shell
    #[command(
        after_help = "Example:\n  firsthand completions bash > ~/.local/share/bash-completion/completions/firsthand"
    )]
    Completions {
        #[arg(ignore_case = true)]
        shell: Shell,
        #[command(flatten)]
        no_record: NoRecord,
    },
    /// Print the man page
    #[command(after_help = "Example:\n  firsthand man | man -l -")]
    Man(NoRecord),
}
