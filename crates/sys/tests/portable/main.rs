//! What holds on every system, tried on real processes and files.

mod files;
mod processes;
mod supervise;

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use firsthand_sys::supervise::{Launch, Supervised};
use firsthand_testbed::built_example;

/// The `actor` example.
struct Actor(Supervised);

impl Actor {
    fn launch(arguments: &[&str]) -> Launch<'static> {
        let argv: Vec<_> =
            [built_example("actor").into()].into_iter().chain(arguments.iter().map(OsString::from)).collect();
        Launch { has_input: true, ..Launch::new(&argv, Path::new(env!("CARGO_MANIFEST_DIR"))).unwrap() }
    }

    fn of(launch: Launch<'_>) -> Self {
        Self(launch.start().unwrap())
    }

    fn start() -> Self {
        Self::of(Self::launch(&[]))
    }

    fn pid(&self) -> u32 {
        self.0.tree.pid()
    }

    fn tell(&self, order: &str) {
        self.0.input.as_ref().unwrap().write_all(format!("{order}\n").as_bytes()).unwrap();
    }

    fn ask(&mut self, order: &str) -> String {
        self.tell(order);
        let mut answer = Vec::new();
        while !answer.ends_with(b"\n") {
            answer.extend(self.0.output.read().unwrap().expect("it answers").1);
        }
        String::from_utf8(answer).unwrap().trim().to_owned()
    }

    fn number(&mut self, order: &str) -> u64 {
        let answer = self.ask(order);
        answer.parse().unwrap_or_else(|_| panic!("it said {answer}"))
    }
}

fn is_running(pid: u32) -> bool {
    firsthand_sys::process_exists(pid).unwrap() && firsthand_sys::listing(pid).is_some_and(|found| !found.has_exited)
}

fn wait_until(what: &str, is_so: impl Fn() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(started.elapsed() < Duration::from_secs(30), "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(2));
    }
}
