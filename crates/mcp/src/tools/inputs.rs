//! Each tool's input, and the command line that it stands for. A model reads the comments on the types.
//!
//! A value is always attached to its flag or follows `--`, so none can be taken for a flag.

use std::fmt::Display;

use firsthand_leak::Scenario;
use firsthand_record::{Failure, ReasonCode, Stage};
use firsthand_workspace::{CONFIG_FILE, Workspace};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::Grants;

pub(super) type Arguments = Result<Vec<String>, Failure>;

pub(super) trait Input: DeserializeOwned + JsonSchema {
    fn arguments(self, grants: &Grants) -> Arguments;
}

pub(super) fn flag(name: &str, value: Option<impl Display>) -> Vec<String> {
    Vec::from_iter(value.map(|value| format!("--{name}={value}")))
}

pub(super) fn line(command: &str, flags: &[Vec<String>], operands: Vec<String>) -> Arguments {
    let operands = operands.first().map(|_| "--".to_owned()).into_iter().chain(operands);
    Ok(command.split(' ').map(str::to_owned).chain(flags.concat()).chain(operands).collect())
}

pub(super) fn refusal(detail: String, hint: String) -> Failure {
    Failure::not_evaluated(ReasonCode::Refused, Some(Stage::Prepare), detail).with_hint(hint)
}

impl Grants {
    pub(super) fn library(&self) -> Vec<String> {
        flag("dac", self.debugging_library.as_ref())
    }

    fn check_attaching(&self, pid: Option<u32>) -> Result<(), Failure> {
        let Some(pid) = pid.filter(|_| !self.may_attach) else { return Ok(()) };
        let hint = "use a dump, or ask the user to start the server as `firsthand mcp --attach`";
        Err(refusal(format!("this server has no leave to attach to process {pid}"), hint.to_owned()))
    }

    pub(super) fn heap(&self, dump: Option<String>, pid: Option<u32>) -> Arguments {
        if dump.is_some() == pid.is_some() {
            return Err(Failure::usage("give exactly one of `dump` and `pid`").with_hint("see the tool's input schema"));
        }
        self.check_attaching(pid)?;
        Ok([flag("dump", dump), flag("pid", pid), self.library()].concat())
    }
}

/// Declares an input that takes no other keys. Those of a question about one heap also say which.
macro_rules! input {
    ($(#[$about:meta])* heap $name:ident { $($fields:tt)* }) => {
        input! {
            $(#[$about])*
            $name {
                /// The path of a .NET dump, a V8 .heapsnapshot or a JVM .hprof. Give this or `pid`.
                dump: Option<String>,
                /// A running .NET, Node or JVM process, which is paused for a moment. The server needs leave to attach.
                pid: Option<u32>,
                $($fields)*
            }
        }
    };
    ($(#[$about:meta])* $name:ident { $($fields:tt)* }) => {
        $(#[$about])*
        #[derive(Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub(super) struct $name { $($fields)* }
    };
}

input! {
    /// Replay a listed leak scenario, and say what grows in each round and who holds it. An unknown id gets the list.
    Leak {
        /// A scenario's id, as firsthand.toml has it.
        id: String,
    }
}

impl Input for Leak {
    fn arguments(self, grants: &Grants) -> Arguments {
        let workspace = Workspace::current()?;
        let config = workspace.config()?;
        let Some(path) = config.scenario(&self.id).map(|path| workspace.root().join(path)) else {
            let hint = match config.scenarios().map(|(id, _)| id).collect::<Vec<_>>().join(", ") {
                none if none.is_empty() => format!("ask the user to list one under [leak.scenarios] in {CONFIG_FILE}"),
                ids => format!("choose one of: {ids}"),
            };
            return Err(refusal(format!("the scenario `{}` is not listed", self.id), hint));
        };
        grants.check_attaching(Scenario::read(&path)?.running_process())?;
        line("leak", &[grants.library()], vec![path.display().to_string()])
    }
}

input! {
    /// Run a reviewed command by its id, such as the tests, and keep what it did as evidence. `run_list` has the ids.
    Run {
        /// A command's id in the allowlist.
        id: String,
        /// What the run is to confirm or refute.
        claim: Option<String>,
    }
}

impl Input for Run {
    fn arguments(self, _: &Grants) -> Arguments {
        line("run", &[flag("claim", self.claim)], vec![self.id])
    }
}

input! {
    /// List the ids of the commands that `run` takes.
    RunList {}
}

impl Input for RunList {
    fn arguments(self, _: &Grants) -> Arguments {
        line("run --list", &[], Vec::new())
    }
}

input! {
    /// Replace the whole of a file that firsthand.toml allows, only if it is what you expect, and prove the result.
    Replace {
        /// The file, from the workspace's root. Give this or `target`.
        path: Option<String>,
        /// The id of a file under [replace.targets].
        target: Option<String>,
        /// The digest of the file as you read it: `sha256:` and 64 digits. If it is wrong, nothing is changed, and
        /// `observed_pre_digest` has the right one; read the file again before you use that.
        expect: String,
        /// The file's new text.
        #[expect(dead_code, reason = "it is the call's input, and no argument")]
        content: String,
    }
}

impl Input for Replace {
    fn arguments(self, _: &Grants) -> Arguments {
        let flags = [flag("path", self.path), flag("target", self.target), flag("expect", Some(self.expect))];
        line("replace --content=-", &flags, Vec::new())
    }
}

input! {
    /// Keep other agents from writing some paths while you work on them. You get all of the patterns, or none.
    LeaseAcquire {
        /// Files, folders or globs, from the workspace's root.
        patterns: Vec<String>,
        /// How long it lasts after your last call, such as `2h`. By default `50m`.
        ttl: Option<String>,
        /// Let others take a shared lease of the same paths.
        #[serde(default)]
        shared: bool,
    }
}

impl Input for LeaseAcquire {
    fn arguments(self, _: &Grants) -> Arguments {
        line(
            if self.shared { "lease acquire --shared" } else { "lease acquire" },
            &[flag("ttl", self.ttl)],
            self.patterns,
        )
    }
}

input! {
    /// Start the time of your leases anew.
    LeaseRenew {
        /// As they were acquired. By default all of yours.
        #[serde(default)]
        patterns: Vec<String>,
        /// A new length of time, such as `2h`.
        ttl: Option<String>,
    }
}

impl Input for LeaseRenew {
    fn arguments(self, _: &Grants) -> Arguments {
        line("lease renew", &[flag("ttl", self.ttl)], self.patterns)
    }
}

input! {
    /// End your leases.
    LeaseRelease {
        /// As they were acquired. By default all of yours.
        #[serde(default)]
        patterns: Vec<String>,
    }
}

impl Input for LeaseRelease {
    fn arguments(self, _: &Grants) -> Arguments {
        line("lease release", &[], self.patterns)
    }
}

input! {
    /// List who holds which paths, and until when.
    LeaseList {}
}

impl Input for LeaseList {
    fn arguments(self, _: &Grants) -> Arguments {
        line("lease list", &[], Vec::new())
    }
}

input! {
    /// List each command and scenario that must pass before work is done, as fresh, stale, failed, weakened or never
    /// run on the tree as it is now. Settle one with the tool that its `kind` names, and its `id`.
    Verify {}
}

impl Input for Verify {
    fn arguments(self, _: &Grants) -> Arguments {
        line("verify", &[], Vec::new())
    }
}
