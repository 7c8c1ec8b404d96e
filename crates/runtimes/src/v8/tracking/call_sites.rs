//! The statement in which the application calls into a library.
//!
//! An allocation's stack has only functions. Mostly the callee's name picks out the statement. Where it does not, as
//! with `on` for `addListener`, a breakpoint that never stops notes who calls it in a few more rounds.

use std::cmp::Reverse;
use std::io;

use firsthand_heap::Location;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::code::number;
use super::{Callee, Caller, Channel, Tracked};
use crate::probes::Action;

const MAX_BREAKPOINTS: usize = 16;
/// A breakpoint's condition is slow, so a function that was called more often than this gets none.
const MAX_CALLS: u64 = 1000;
const NOTES: &str = "globalThis[Symbol.for('firsthand.calls')]";

/// It adds the breakpoint's number and the stack to the notes, and is false.
fn condition(breakpoint: usize) -> String {
    format!(
        "(() => {{
            const {{ prepareStackTrace, stackTraceLimit }} = Error;
            Object.assign(Error, {{ prepareStackTrace: (_, frames) => frames, stackTraceLimit: 8 }});
            const frames = new Error().stack.map((at) => [at.getFileName() ?? '', at.getLineNumber() ?? 0, at.getColumnNumber() ?? 0]);
            Object.assign(Error, {{ prepareStackTrace, stackTraceLimit }});
            ({NOTES} ??= new Set()).add(JSON.stringify([{breakpoint}, frames]));
        }})()"
    )
}

fn calls_of(callee: &Callee, coverage: &Value) -> u64 {
    let (scripts, id) = (coverage["result"].as_array().into_iter().flatten(), callee.script.to_string());
    let functions = scripts.filter(|script| script["scriptId"] == id).flat_map(|script| script["functions"].as_array());
    let namesakes = functions.flatten().filter(|function| function["functionName"] == *callee.name);
    namesakes.map(|function| number(&function["ranges"][0]["count"])).max().unwrap_or(0)
}

impl Tracked {
    /// The lines of the caller that call its callee.
    pub fn call_sites(&self, caller: &Caller) -> &[Location] {
        self.call_sites.get(caller).map_or(&[], Vec::as_slice)
    }

    /// Whether more rounds would show more of those.
    pub fn awaits_calls(&self) -> bool {
        !self.watched.is_empty()
    }

    pub(super) fn find_call_sites(&mut self, channel: &mut dyn Channel, coverage: &Value) -> io::Result<()> {
        let mut objects = FxHashMap::<&Caller, u64>::default();
        self.stack_ids
            .iter()
            .filter_map(|id| self.callers.get(id))
            .for_each(|caller| *objects.entry(caller).or_default() += 1);
        let mut callers = Vec::from_iter(objects);
        callers.sort_by_key(|&(caller, objects)| (Reverse(objects), caller));
        // The application's own `debugger` statements must not stop it either.
        channel.call("Debugger.setSkipAllPauses", json!({ "skip": true }))?;
        for (caller, callee) in callers.into_iter().filter_map(|(caller, _)| Some((caller, caller.callee.as_ref()?))) {
            let statements = self.functions[caller.function].statements.iter();
            let named =
                statements.filter(|statement| matches!(&statement.action, Action::Call(name) if *name == callee.name));
            let sites: Vec<_> = named.map(|statement| statement.location.clone()).collect();
            if sites.is_empty() && self.watched.len() < MAX_BREAKPOINTS && calls_of(callee, coverage) <= MAX_CALLS {
                let (line, column) = callee.position;
                let location =
                    json!({ "scriptId": callee.script.to_string(), "lineNumber": line, "columnNumber": column });
                // It is refused if the function has one already, for another caller, and that one serves both.
                let _ = channel.call(
                    "Debugger.setBreakpoint",
                    json!({ "location": location, "condition": condition(self.watched.len()) }),
                );
                self.watched.push(caller.clone());
            }
            self.call_sites.insert(caller.clone(), sites);
        }
        Ok(())
    }

    /// Takes the notes of the breakpoints, and removes both. Without the notes, a function stands in for its statement.
    pub(crate) fn add_call_sites(&mut self, channel: &mut dyn Channel) {
        let _ = channel.call("Debugger.disable", json!({}));
        let expression = format!("[[...{NOTES} ?? []], delete {NOTES}][0]");
        let answer = channel.call("Runtime.evaluate", json!({ "expression": expression, "returnByValue": true }));
        for note in
            answer.unwrap_or_default()["result"]["value"].as_array().into_iter().flatten().filter_map(Value::as_str)
        {
            let Ok((breakpoint, frames)) = serde_json::from_str::<(usize, Vec<(String, u32, u32)>)>(note) else {
                continue;
            };
            let locate = |(url, line, column): &(String, u32, u32)| {
                self.scripts.locate(url, line.checked_sub(1)?, column.checked_sub(1)?)
            };
            let (Some(site), Some(noted)) = (frames.iter().find_map(locate), self.watched.get(breakpoint)) else {
                continue;
            };
            for caller in self.watched.iter().filter(|caller| caller.callee == noted.callee) {
                let is_its_own =
                    self.functions[caller.function].statements.iter().any(|statement| statement.location == site);
                self.call_sites.entry(caller.clone()).or_default().extend(is_its_own.then(|| site.clone()));
            }
        }
    }
}
