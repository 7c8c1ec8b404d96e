//! Which names of properties are code. Any other may be a key that the program was given, such as a token.
//!
//! V8 does not tell `object.name` from `object[key]`. So a name is shown only if compiled code or a script has it too.

use std::hash::BuildHasher;
use std::sync::{Arc, OnceLock};

use firsthand_heap::{BitSet, NodeId, looks_random};
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::file::{EdgeKind, Snapshot};
use super::scripts::{Script, Scripts, is_in_word, whole_words};

/// The nodes whose strings are all from source code. Feedback is not among them: it has the keys that code has met.
const TABLES_OF_NAMES: [&str; 4] = ["(constant pool)", "system / ScopeInfo", "(Read-only roots)", "(Strong root list)"];
/// The literals in a constant pool lie this deep at most.
const LITERAL_DEPTH: usize = 4;
/// The names that the runtimes' own objects have. V8 drops the code of theirs that has not run for a while.
const RUNTIME_NAMES: &str = "__proto__ _cache _events _idleNext _idlePrev _onImmediate _onTimeout _pathCache \
    _readableState _timerArgs _writableState children exports listener owner_symbol parent process";

#[derive(Default)]
pub(super) struct CodeNames {
    /// The hashes of the names in the snapshot's compiled code.
    compiled: OnceLock<FxHashSet<u64>>,
    /// The scripts' files are read only for a name that is not there.
    written: OnceLock<(Vec<Arc<Script>>, FxHashSet<u64>)>,
}

impl CodeNames {
    /// `property` is as the snapshot has it: `name`, `#name`, `get name` or `<symbol name>`.
    pub(super) fn includes(&self, property: &str, snapshot: &Snapshot<'_>, urls: &[String], scripts: &Scripts) -> bool {
        let symbol = property.strip_prefix("<symbol").and_then(|rest| rest.strip_suffix('>')).map(str::trim_start);
        let name =
            symbol.or_else(|| ["get ", "set "].iter().find_map(|word| property.strip_prefix(word))).unwrap_or(property);
        if looks_random(name) {
            return false;
        }
        if symbol == Some("") || RUNTIME_NAMES.split_whitespace().any(|known| known == name) {
            return true;
        }
        if self.compiled.get_or_init(|| compiled_names(snapshot)).contains(&hash(name)) {
            return true;
        }
        let (files, known) = self.written.get_or_init(|| {
            let files: Vec<_> = urls.iter().filter_map(|url| scripts.script(url)).collect();
            let known = files.iter().flat_map(|file| words(&file.text)).map(hash).collect();
            (files, known)
        });
        // An event's name can be several words, as `cart:changed` is.
        known.contains(&hash(name))
            || (words(name).next().is_some()
                && words(name).all(|word| known.contains(&hash(word)))
                && files.iter().any(|file| whole_words(&file.text, name).next().is_some()))
    }
}

fn hash(name: &str) -> u64 {
    FxBuildHasher.hash_one(name)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_in_word(c)).filter(|word| !word.is_empty())
}

fn compiled_names(snapshot: &Snapshot<'_>) -> FxHashSet<u64> {
    let [code, array, shape, hidden, synthetic, string] =
        ["code", "array", "object shape", "hidden", "synthetic", "string"].map(|name| snapshot.kind_named(name));
    let kind = |node| Some(snapshot.kind(node));
    let nodes = (0..snapshot.node_count() as NodeId).into_par_iter().with_min_len(1 << 14);
    let is_table =
        |node| TABLES_OF_NAMES.iter().any(|name| snapshot.strings.raw(snapshot.name(node)).ends_with(name.as_bytes()));
    let found: Vec<_> = nodes
        .filter(|&node| kind(node) == code || ([array, synthetic].contains(&kind(node)) && is_table(node)))
        .collect();

    let (mut names, mut seen) = (FxHashSet::default(), BitSet::new(snapshot.node_count()));
    let text = |node: NodeId| (kind(node) == string).then(|| snapshot.name_of(node));
    for &node in &found {
        names.extend(snapshot.internal(node, "name_or_scope_info").and_then(text).map(|name| hash(&name)));
        // The snapshot has the first kilobyte of each script.
        snapshot
            .internal(node, "source")
            .and_then(text)
            .into_iter()
            .for_each(|source| names.extend(words(&source).map(hash)));
    }
    let is_function =
        |node| ["script", "script_or_debug_info"].iter().any(|name| snapshot.internal(node, name).is_some());
    let mut tables: Vec<_> = found.into_iter().filter(|&node| is_table(node)).map(|node| (node, 0)).collect();
    while let Some((table, depth)) = tables.pop() {
        let has_literals = depth > 0 || snapshot.name_of(table).ends_with(TABLES_OF_NAMES[0]);
        for edge in snapshot.strong_edges(table) {
            let is_map = edge.kind == EdgeKind::Internal && snapshot.strings.raw(edge.name) == b"map";
            // An inner function has a pool of its own, and leads on to its script's values.
            let is_literal = [code, array, shape, hidden].contains(&kind(edge.to)) && !is_function(edge.to);
            match text(edge.to) {
                Some(name) => _ = names.insert(hash(&name)),
                None if has_literals && is_literal && !is_map && depth < LITERAL_DEPTH && seen.insert(edge.to) => {
                    tables.push((edge.to, depth + 1))
                }
                None => {}
            }
        }
    }
    names
}
