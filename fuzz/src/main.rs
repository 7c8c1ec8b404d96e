//! One libFuzzer program for every target, so that there is one build. `run` starts it.
#![no_main]

mod jail;
mod limits;
mod questions;
mod shop;
mod targets;

use std::sync::LazyLock;
use std::{env, fs};

use targets::Target;

static TARGET: LazyLock<Target> =
    LazyLock::new(|| targets::named(&env::var("FUZZ_TARGET").unwrap_or_default()).expect("FUZZ_TARGET names a target"));

fn start() {
    let Target { seeds, read } = *TARGET;
    jail::enter();
    limits::report_stack_overflows();
    // With one thread, an input covers the same code each time.
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    for (number, seed) in seeds().iter().enumerate() {
        assert!(read(seed), "seed {number} is refused, and would lead nowhere");
        fs::write(format!("/corpus/seed-{number}"), seed).unwrap();
    }
}

libfuzzer_sys::fuzz_target!(init: start(), |input: &[u8]| {
    (TARGET.read)(input);
});
