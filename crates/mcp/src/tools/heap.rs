//! The inputs of the heap tools. A model reads the comments on the types.

use std::collections::BTreeMap;

use firsthand_record::heap::Grouping;
use schemars::JsonSchema;
use serde::Deserialize;

use super::inputs::{Arguments, Input, flag, line, refusal};
use crate::Grants;

fn switch(name: &str, is_on: bool) -> Vec<String> {
    Vec::from_iter(is_on.then(|| format!("--{name}")))
}

impl Grants {
    fn values(&self, are_wanted: bool) -> Arguments {
        if are_wanted && !self.may_show_values {
            let hint = "leave out `show_values`, or ask the user to start the server as `firsthand mcp --show-values`";
            return Err(refusal("this server has no leave to show the values in a heap".to_owned(), hint.to_owned()));
        }
        Ok(switch("show-values", are_wanted))
    }
}

input! {
    /// Name what keeps the instances of a type alive: the static field, event, timer or closure, the path from it, and
    /// the reference to cut. All of `holders` must let go to free them.
    heap HeapRoots {
        /// In full, by its simple name, or as a pattern with `*`. A JavaScript function's name means its closures.
        r#type: String,
        /// Leave out the types that derive from it.
        #[serde(default)]
        exact: bool,
        /// How many path shapes to list. By default 10.
        sample: Option<u32>,
    }
}

impl Input for HeapRoots {
    fn arguments(self, grants: &Grants) -> Arguments {
        let flags = [
            grants.heap(self.dump, self.pid)?,
            flag("type", Some(self.r#type)),
            switch("exact", self.exact),
            flag("sample", self.sample),
        ];
        line("heap roots", &flags, Vec::new())
    }
}

input! {
    /// Count a heap's objects and bytes by type, reachable apart from garbage. `type` or `by` adds retained sizes.
    heap HeapCensus {
        /// How many types to list. By default 25.
        top: Option<u32>,
        /// The most reachable instances that each of these types may have.
        #[serde(default)]
        max: BTreeMap<String, u64>,
        /// List only the types that match this name or pattern, such as `Shop.*`.
        r#type: Option<String>,
        /// List groups of types.
        by: Option<Grouping>,
        /// Leave out the types that derive from those that are named.
        #[serde(default)]
        exact: bool,
    }
}

impl Input for HeapCensus {
    fn arguments(self, grants: &Grants) -> Arguments {
        let flags = [
            grants.heap(self.dump, self.pid)?,
            flag("top", self.top),
            self.max.iter().map(|(name, count)| format!("--max={name}={count}")).collect(),
            flag("type", self.r#type),
            flag("by", self.by.map(|grouping| format!("{grouping:?}").to_lowercase())),
            switch("exact", self.exact),
        ];
        line("heap census", &flags, Vec::new())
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
    /// Look inside one object: its fields, retained size and largest children, and a collection's length and entries.
    heap HeapShow {
        /// The `id` of a suspect, a path or a field, from another answer about this heap.
        id: String,
        /// How many children and entries to list. By default 10.
        top: Option<u32>,
        /// Also show strings, numbers and keys. The server needs leave for that.
        #[serde(default)]
        show_values: bool,
    }
}

impl Input for HeapShow {
    fn arguments(self, grants: &Grants) -> Arguments {
        let flags = [
            grants.heap(self.dump, self.pid)?,
            flag("id", Some(self.id)),
            flag("top", self.top),
            grants.values(self.show_values)?,
        ];
        line("heap show", &flags, Vec::new())
    }
}

input! {
    /// List who points directly at one object, or at the instances of a type, by field.
    heap HeapHolders {
        /// An `id` from another answer about this heap. Give this or `type`.
        id: Option<String>,
        /// A type's name or pattern.
        r#type: Option<String>,
        /// Leave out the types that derive from it.
        #[serde(default)]
        exact: bool,
        /// How many holders to list. By default 25.
        top: Option<u32>,
    }
}

impl Input for HeapHolders {
    fn arguments(self, grants: &Grants) -> Arguments {
        let flags = [
            grants.heap(self.dump, self.pid)?,
            flag("id", self.id),
            flag("type", self.r#type),
            switch("exact", self.exact),
            flag("top", self.top),
        ];
        line("heap holders", &flags, Vec::new())
    }
}

input! {
    /// List the stacks of a .NET or JVM heap's threads, equal ones together, with the memory that each holds.
    heap HeapThreads {
        /// How many stacks to list. By default 25.
        top: Option<u32>,
    }
}

impl Input for HeapThreads {
    fn arguments(self, grants: &Grants) -> Arguments {
        line("heap threads", &[grants.heap(self.dump, self.pid)?, flag("top", self.top)], Vec::new())
    }
}

input! {
    /// Find near-empty collections, duplicate arrays and boxed numbers, and the fields that hold them.
    heap HeapWaste {
        /// The least waste to report. By default 65536.
        min_wasted_bytes: Option<u64>,
        /// How many findings to list. By default 25.
        top: Option<u32>,
    }
}

impl Input for HeapWaste {
    fn arguments(self, grants: &Grants) -> Arguments {
        let flags =
            [grants.heap(self.dump, self.pid)?, flag("min-wasted-bytes", self.min_wasted_bytes), flag("top", self.top)];
        line("heap waste", &flags, Vec::new())
    }
}

input! {
    /// Find equal strings that a heap stores many times, and the fields that hold them.
    heap HeapDups {
        /// The least waste to report. By default 65536.
        min_wasted_bytes: Option<u64>,
        /// How many findings to list. By default 25.
        top: Option<u32>,
        /// Also show the strings. The server needs leave for that.
        #[serde(default)]
        show_values: bool,
    }
}

impl Input for HeapDups {
    fn arguments(self, grants: &Grants) -> Arguments {
        let flags = [
            grants.heap(self.dump, self.pid)?,
            flag("min-wasted-bytes", self.min_wasted_bytes),
            flag("top", self.top),
            grants.values(self.show_values)?,
        ];
        line("heap dups", &flags, Vec::new())
    }
}

input! {
    /// Show what grew between two dumps of one program, by holder and by type.
    HeapDiff {
        /// The path of the earlier dump.
        before: String,
        /// The path of the later dump.
        after: String,
        /// How many holders and types to list. By default 10.
        top: Option<u32>,
    }
}

impl Input for HeapDiff {
    fn arguments(self, grants: &Grants) -> Arguments {
        line("heap diff", &[flag("top", self.top), grants.library()], vec![self.before, self.after])
    }
}
