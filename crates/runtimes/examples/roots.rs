//! Prints who holds the instances of each type, as a line of JSON: `roots PID_OR_DUMP TYPE...`

use std::env;
use std::process::ExitCode;

use firsthand_heap::{Graph, Progress, RootsQuery};
use firsthand_record::Failure;
use firsthand_runtimes::{Options, Question, Target, examine, run_as_helper};
use serde_json::{Value, json};

struct WhoHolds(Vec<String>);

impl Question for WhoHolds {
    type Answer = Vec<Value>;

    fn ask(&self, heap: &impl Graph, progress: &dyn Progress) -> Result<Vec<Value>, Failure> {
        let answer = |name: &String| {
            let query = RootsQuery { type_name: name.clone(), sample: 5, max_hops: 20 };
            let roots = firsthand_heap::roots(heap, &query, progress)?;
            let defined = heap.locate(name).map(|place| format!("{}:{}", place.file, place.line));
            Ok(json!({ "scope": roots.scope, "retained": roots.retained, "defined": defined }))
        };
        self.0.iter().map(answer).collect()
    }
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
    let question = WhoHolds(names.iter().map(|name| name.to_string_lossy().into_owned()).collect());
    match examine(&target, &options, &(), &question) {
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
