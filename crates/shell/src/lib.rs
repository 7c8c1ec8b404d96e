//! The files that a shell command would write, found without running it.
//!
//! The command is parsed as bash, and then played against a model of the file system. What cannot
//! be known is said to be [`Unknown`], and is never left out.
//!
//! ```
//! use firsthand_shell::Setting;
//!
//! # #[cfg(unix)] {
//! let setting = Setting { folder: "/no/such/shop".into(), ..Setting::default() };
//! let footprint = setting.command("grep total a.py > b.txt; ./build");
//! assert_eq!(footprint.writes[0].to_str(), Some("/no/such/shop/b.txt"));
//! assert_eq!(footprint.unknown[0].cause, "`build` may write anything");
//! # }
//! ```
#![forbid(unsafe_code)]

mod files;
mod footprint;
mod interpreter;
mod programs;
mod syntax;
mod wildcard;

use std::path::PathBuf;

use firsthand_sys::paths::named_in_bash;
pub use footprint::{Footprint, GitAct, Manner, OwnCall, RemoteCall, Tree, Unknown};
pub use programs::may_call_remote;

use crate::interpreter::{Effort, Shell};

/// Stands in text for a part that cannot be known. No argument or path can have this character.
const HOLE: &str = "\0";

pub fn is_known(text: &str) -> bool {
    !text.contains(HOLE)
}

/// Whether work that takes the product of two lengths is little enough.
fn is_small_product(a: usize, b: usize) -> bool {
    a.saturating_mul(b) <= 1 << 25
}

/// Where a call would run.
#[derive(Debug, Default, Clone)]
pub struct Setting {
    /// Absolute.
    pub folder: PathBuf,
    /// The variables that are known, such as `HOME`.
    pub variables: Vec<(String, String)>,
    /// The workspace's root. `git` is asked only about its repository, since another's config could run code.
    pub repository: Option<PathBuf>,
}

impl Setting {
    pub fn command(&self, command: &str) -> Footprint {
        let play = |effort| {
            let mut shell = Shell::new(self, effort);
            shell.run_text(command);
            shell
        };
        // Searching the disk as `grep` or `find` would is slow, so it waits until a write depends on it.
        let first = play(Effort::Quick);
        if first.would_learn_more() { play(Effort::Thorough) } else { first }.files.finish()
    }

    /// A command of PowerShell or `cmd`, which are not parsed. Only a call of firsthand in plain words is
    /// recognised, since every shell reads those alike.
    pub fn unparsed_command(&self, command: &str) -> Footprint {
        let unknown = Footprint::of_unknown("PowerShell and cmd commands are not parsed");
        if command.contains(['$', '`', '@', '#', '%', '^', '{']) || !command.to_lowercase().contains("firsthand") {
            return unknown;
        }
        let plain = command.trim_start().trim_start_matches('&').replace('\\', "/");
        Footprint { own_calls: self.command(&plain).own_calls, ..unknown }
    }

    /// A patch in the format of the `apply_patch` tool.
    pub fn patch(&self, patch: &str) -> Footprint {
        let mut shell = Shell::new(self, Effort::Quick);
        programs::apply_envelope(&mut shell, patch);
        shell.files.finish()
    }

    /// A tool that names the files that it writes in that manner, and those that it removes.
    pub fn named(&self, written: &[String], manner: Manner, removed: &[String]) -> Footprint {
        let mut shell = Shell::new(self, Effort::Quick);
        shell.files.manner = manner;
        let home = shell.variable("HOME");
        let expanded = |name: &String| {
            let name = named_in_bash(name, &self.folder);
            name.strip_prefix("~/").map_or(name.to_string(), |rest| format!("{home}/{rest}"))
        };
        for name in removed {
            shell.files.remove(&shell.path(&expanded(name)), false);
        }
        for name in written {
            shell.write(&expanded(name));
        }
        shell.files.finish()
    }
}
