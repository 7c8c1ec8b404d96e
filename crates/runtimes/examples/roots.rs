//! Prints who holds the instances of each type, as a line of JSON: `roots PID_OR_DUMP TYPE...`

use std::env;
use std::process::ExitCode;
use std::sync::Arc;

use firsthand_heap::{Heap, RootsQuery};
use firsthand_record::Failure;
use firsthand_runtimes::{Options, Target, open, run_as_helper};
use serde_json::{Value, json};

fn who_holds(heap: &Heap, name: &str) -> Result<Value, Failure> {
    let roots = firsthand_heap::roots(heap, &RootsQuery { sample: 5, max_hops: 20, ..RootsQuery::of(name) })?;
    let defined = heap.graph().locate(name).map(|location| location.to_string());
    Ok(json!({ "scope": roots.scope, "retained": roots.retained, "defined": defined }))
}

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    if let Some(code) = run_as_helper(&arguments) {
        return code;
    }
    let [place, names @ ..] = &arguments[..] else {
        eprintln!("usage: roots PID_OR_DUMP TYPE...");
        return ExitCode::from(2);
    };
    let target = place.to_string_lossy().parse().map_or_else(|_| Target::Dump(place.into()), Target::Process);
    let options = Options { helper: firsthand_sys::own_executable(), debugging_library: None, force: false };
    let answer_all =
        |heap: Heap| names.iter().map(|name| who_holds(&heap, &name.to_string_lossy())).collect::<Result<Vec<_>, _>>();
    match open(&target, &options, Arc::new(())).and_then(answer_all) {
        Ok(answers) => {
            answers.iter().for_each(|answer| println!("{answer}"));
            ExitCode::SUCCESS
        }
        Err(failure) => {
            println!("{}", json!(failure));
            ExitCode::from(2)
        }
    }
}
