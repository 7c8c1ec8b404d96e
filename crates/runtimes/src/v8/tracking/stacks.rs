//! The allocation stacks in a snapshot.

use std::fs::File;
use std::io;

use firsthand_sys::Bytes;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::code::{Code, number};
use super::{Callee, Caller};

/// The parts of a snapshot that have the stacks.
#[derive(Deserialize)]
struct Stacks<'a> {
    snapshot: Value,
    nodes: Vec<u64>,
    trace_function_infos: Vec<u64>,
    /// Each stack is its id, its innermost function, two figures and a list of the stacks that go on from it.
    trace_tree: Vec<Value>,
    #[serde(borrow)]
    strings: Vec<&'a RawValue>,
}

pub(super) type Callers = FxHashMap<u64, Caller>;

/// The id of each node's stack, and the caller on each stack.
pub(super) fn read_stacks(file: &File, code: &Code) -> io::Result<Option<(Vec<u64>, Callers)>> {
    let bytes = Bytes::map(file)?;
    Ok(serde_json::from_slice::<Stacks<'_>>(&bytes).ok().and_then(|stacks| stacks.callers(code)))
}

impl Stacks<'_> {
    /// The width of a row that `fields` describes, and the column of each name.
    fn columns<const N: usize>(&self, fields: &str, names: [&str; N]) -> Option<(usize, [usize; N])> {
        let fields = self.snapshot["meta"][fields].as_array()?;
        let columns: Option<Vec<_>> = names.iter().map(|name| fields.iter().position(|field| field == name)).collect();
        Some((fields.len(), columns?.try_into().ok()?))
    }

    fn callers(&self, code: &Code) -> Option<(Vec<u64>, Callers)> {
        let (node_width, [stack_id]) = self.columns("node_fields", ["trace_node_id"])?;
        let (width, [name, script, line, column]) =
            self.columns("trace_function_info_fields", ["name", "script_id", "line", "column"])?;
        let (stack_width, [id, function, children]) =
            self.columns("trace_node_fields", ["id", "function_info_index", "children"])?;
        let mut callers = Callers::default();
        let mut unvisited = vec![(&self.trace_tree, None::<Caller>)];
        while let Some((stacks, outer)) = unvisited.pop() {
            for stack in stacks.chunks_exact(stack_width) {
                let info = self.trace_function_infos.chunks_exact(width).nth(number(&stack[function]) as usize)?;
                // These count from 1.
                let position = (info[line].saturating_sub(1) as u32, info[column].saturating_sub(1) as u32);
                let callee = || {
                    let name = serde_json::from_str(self.strings.get(info[name] as usize)?.get()).ok()?;
                    Some(Callee { name, script: info[script], position })
                };
                let caller = match code.function_at(info[script], position) {
                    Some(function) => Some(Caller { function, callee: None }),
                    None => outer.clone().map(|outer| Caller { callee: outer.callee.or_else(callee), ..outer }),
                };
                callers.extend(caller.clone().map(|caller| (number(&stack[id]), caller)));
                unvisited.push((stack[children].as_array()?, caller));
            }
        }
        Some((self.nodes.chunks_exact(node_width).map(|node| node[stack_id]).collect(), callers))
    }
}
