//! Each tool's input, and the command line that it stands for. A model reads the comments on the types.
//!
//! A value is always attached to its flag or follows `--`, so none can be taken for a flag.

use std::collections::BTreeMap;
use std::fmt::Display;

use firsthand_leak::Scenario;
use firsthand_record::{Failure, ReasonCode, Stage};
use firsthand_workspace::{CONFIG_FILE, Workspace};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::Grants;

type Arguments = Result<Vec<String>, Failure>;

pub(super) trait Input: DeserializeOwned + JsonSchema {
    fn arguments(self, grants: &Grants) -> Arguments;
}

fn flag(name: &str, value: Option<impl Display>) -> Vec<String> {
    Vec::from_iter(value.map(|value| format!("--{name}={value}")))
}

fn line(command: &str, flags: &[Vec<String>], operands: Vec<String>) -> Arguments {
    let operands = operands.first().map(|_| "--".to_owned()).into_iter().chain(operands);
    Ok(command.split(' ').map(str::to_owned).chain(flags.concat()).chain(operands).collect())
}

fn refusal(detail: String, hint: String) -> Failure {
    Failure::not_evaluated(ReasonCode::Refused, Some(Stage::Prepare), detail).with_hint(hint)
}

impl Grants {
    fn library(&self) -> Vec<String> {
        flag("dac", self.debugging_library.as_ref())
    }

    fn check_attaching(&self, pid: Option<u32>) -> Result<(), Failure> {
        let Some(pid) = pid.filter(|_| !self.may_attach) else { return Ok(()) };
        let hint = "use a dump, or ask the user to start the server as `firsthand mcp --attach`";
        Err(refusal(format!("this server has no leave to attach to process {pid}"), hint.to_owned()))
    }

    fn heap(&self, dump: Option<String>, pid: Option<u32>) -> Arguments {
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
    /// Name what keeps the instances of a type alive: the static field, event, timer or closure, the path from it, and
    /// the reference to cut.
    heap HeapRoots {
        /// In full, without generic arguments, or by its simple name.
        r#type: String,
        /// How many path shapes to list. By default 10.
        sample: Option<u32>,
    }
}

impl Input for HeapRoots {
    fn arguments(self, grants: &Grants) -> Arguments {
        let flags = [grants.heap(self.dump, self.pid)?, flag("type", Some(self.r#type)), flag("sample", self.sample)];
        line("heap roots", &flags, Vec::new())
    }
}

input! {
    /// Count a heap's objects and bytes by type, reachable apart from garbage.
    heap HeapCensus {
        /// How many types to list. By default 25.
        top: Option<u32>,
        /// The most reachable instances that each of these types may have.
        #[serde(default)]
        max: BTreeMap<String, u64>,
    }
}

impl Input for HeapCensus {
    fn arguments(self, grants: &Grants) -> Arguments {
        let limits = self.max.iter().map(|(name, count)| format!("--max={name}={count}")).collect();
        line("heap census", &[grants.heap(self.dump, self.pid)?, flag("top", self.top), limits], Vec::new())
    }
}

input! {
    /// Find where a heap's memory accumulates, and who holds it. Start here if the leaking type is not known.
    heap HeapSuspects {
        /// How many places to list. By default 10.
        top: Option<u32>,
    }
}

impl Input for HeapSuspects {
    fn arguments(self, grants: &Grants) -> Arguments {
        line("heap suspects", &[grants.heap(self.dump, self.pid)?, flag("top", self.top)], Vec::new())
    }
}

input! {
    /// Find equal strings that a heap stores many times, and the fields that hold them. The strings are not shown.
    heap HeapDups {
        /// The least waste to report. By default 65536.
        min_wasted_bytes: Option<u64>,
        /// How many findings to list. By default 25.
        top: Option<u32>,
    }
}

impl Input for HeapDups {
    fn arguments(self, grants: &Grants) -> Arguments {
        let flags =
            [grants.heap(self.dump, self.pid)?, flag("min-wasted-bytes", self.min_wasted_bytes), flag("top", self.top)];
        line("heap dups", &flags, Vec::new())
    }
}

input! {
    /// Show what grew between two dumps of one program, by type and by path.
    HeapDiff {
        /// The path of the earlier dump.
        before: String,
        /// The path of the later dump.
        after: String,
        /// How many types to list. By default 10.
        top: Option<u32>,
    }
}

impl Input for HeapDiff {
    fn arguments(self, grants: &Grants) -> Arguments {
        line("heap diff", &[flag("top", self.top), grants.library()], vec![self.before, self.after])
    }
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
