//! A command that we started, whose output is always drained.

use std::cell::RefCell;
use std::ffi::OsString;
use std::io::{PipeWriter, Write};
use std::path::Path;
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use firsthand_record::Failure;
use firsthand_sys::supervise::{Ending, Launch, Output, Stream, Supervised, Tree, is_same_variable};
use firsthand_sys::{Process, Signal};

use super::bounds::{Bounds, TICK, not_started, step_failed};
use crate::secrets::Secrets;

const TAIL_BYTES: usize = 8 << 10;
const TAIL_LINES: usize = 20;
/// How long a runtime gets to remove its own sockets and counters.
const GRACE: Duration = Duration::from_secs(2);
/// How the lines begin that Node and the JVM print because of us.
const LINES_WE_CAUSE: [&str; 5] = [
    "Debugger listening on",
    "Debugger attached",
    "Debugger ending on",
    "For help, see: https://nodejs.org",
    "Picked up JAVA_TOOL_OPTIONS",
];

/// Dropping it ends the command and all its descendants.
pub(crate) struct Program {
    name: String,
    tree: RefCell<Tree>,
    input: Option<Arc<PipeWriter>>,
    heard: Arc<(Mutex<Heard>, Condvar)>,
}

#[derive(Default)]
struct Heard {
    /// The end of both streams.
    tail: Vec<u8>,
    /// Text that has yet to come on standard output.
    awaited: Option<String>,
    /// What may be the beginning of that.
    unmatched: Vec<u8>,
    is_drained: bool,
}

impl Heard {
    fn take(&mut self, stream: Stream, bytes: &[u8]) {
        keep_last(&mut self.tail, bytes, TAIL_BYTES);
        if let (Stream::Stdout, Some(awaited)) = (stream, &self.awaited) {
            self.unmatched.extend(bytes);
            if memchr::memmem::find(&self.unmatched, awaited.as_bytes()).is_some() {
                self.awaited = None;
            } else {
                keep_last(&mut self.unmatched, &[], awaited.len());
            }
        }
    }
}

fn keep_last(kept: &mut Vec<u8>, more: &[u8], length: usize) {
    kept.extend(more);
    kept.drain(..kept.len().saturating_sub(length));
}

/// How to start one.
pub(crate) struct Command<'a> {
    pub(crate) argv: &'a [String],
    pub(crate) folder: &'a Path,
    /// Besides ours.
    pub(crate) variables: Vec<(OsString, OsString)>,
    pub(crate) has_input: bool,
    /// Text to listen for from the very start.
    pub(crate) awaited: Option<String>,
}

impl Program {
    pub(crate) fn start(command: Command<'_>, bounds: Bounds<'_>) -> Result<Self, Failure> {
        let Command { argv, folder, variables, has_input, awaited } = command;
        let started = Launch::new(argv, folder).and_then(|mut launch| {
            launch
                .environment
                .retain(|(name, _)| variables.iter().all(|(replaced, _)| !is_same_variable(replaced, name)));
            launch.environment.extend(variables);
            Launch { has_input, interrupts: bounds.interrupts, ..launch }.start()
        });
        let Supervised { tree, input, output } = started.map_err(|error| {
            let hint = format!("check that it is installed and executable; a path is relative to {}", folder.display());
            not_started(format!("cannot start {}: {error}", argv[0]), &hint)
        })?;
        let heard = Arc::new((Mutex::new(Heard { awaited, ..Heard::default() }), Condvar::new()));
        let shared = Arc::clone(&heard);
        thread::spawn(move || drain(output, &shared));
        Ok(Self { name: argv[0].clone(), tree: RefCell::new(tree), input: input.map(Arc::new), heard })
    }

    pub(crate) fn pid(&self) -> u32 {
        self.tree.borrow().pid()
    }

    /// How it ended, if it does within `limit`.
    pub(crate) fn ending(&self, limit: Duration) -> Option<Ending> {
        self.tree.borrow_mut().wait_at_most(limit).map(|outcome| outcome.ending)
    }

    pub(crate) fn describe(&self, ending: Ending) -> String {
        match ending {
            Ending::Exited { code } => format!("{} exited with code {code}", self.name),
            Ending::Signalled { signal } => format!("{} died of signal {signal}", self.name),
            _ => format!("{} was stopped", self.name),
        }
    }

    fn heard(&self, limit: Duration, is_enough: impl Fn(&Heard) -> bool) -> MutexGuard<'_, Heard> {
        let (heard, changed) = &*self.heard;
        let waited = changed.wait_timeout_while(heard.lock().expect(POISON), limit, |heard| !is_enough(heard));
        waited.expect(POISON).0
    }

    /// Only what is printed from now on can meet `expect`.
    pub(crate) fn send(&self, line: &str, expect: Option<&str>, bounds: Bounds<'_>) -> Result<(), Failure> {
        let mut heard = self.heard(Duration::ZERO, |_| true);
        (heard.awaited, heard.unmatched) = (expect.filter(|text| !text.is_empty()).map(str::to_owned), Vec::new());
        drop(heard);
        let (input, line) = (self.input.clone().expect("an application has an input"), format!("{line}\n"));
        let written = bounds.call("it to read its input", move || (&*input).write_all(line.as_bytes()))?;
        written.map_err(|error| step_failed(format!("cannot write to it: {error}"), "it has to read its input"))?;
        self.await_text(bounds)
    }

    pub(crate) fn await_text(&self, bounds: Bounds<'_>) -> Result<(), Failure> {
        let Some(text) = self.heard(Duration::ZERO, |_| true).awaited.clone() else { return Ok(()) };
        let has_come = |heard: &Heard| heard.awaited.is_none();
        bounds.until(&format!("{text:?} on standard output"), || has_come(&self.heard(TICK, has_come)).then_some(()))
    }

    /// Its last lines, all of them if it has ended.
    pub(crate) fn tail(&self, secrets: &Secrets) -> Vec<String> {
        let limit = if self.ending(TICK).is_some() { GRACE } else { Duration::ZERO };
        let kept = self.heard(limit, |heard| heard.is_drained).tail.clone();
        let text = secrets.hide_in(&String::from_utf8_lossy(&kept));
        // What was cut off may be the start of a secret, which could then not be recognised.
        let is_cut = kept.len() == TAIL_BYTES;
        let text = if is_cut { text.split_once('\n').map_or("", |(_, whole_lines)| whole_lines) } else { &text };
        let is_its_own = |line: &&str| !LINES_WE_CAUSE.iter().any(|ours| line.starts_with(ours));
        let lines: Vec<_> = text.lines().filter(is_its_own).map(str::to_owned).collect();
        lines[lines.len().saturating_sub(TAIL_LINES)..].to_vec()
    }

    /// Asks it to end, and gives it a moment to.
    pub(crate) fn ask_to_end(&self) {
        let is_running = self.ending(TICK).is_none();
        if is_running && Process::open(self.pid()).is_ok_and(|process| process.signal(Signal::Terminate).is_ok()) {
            self.ending(GRACE);
        }
    }
}

const POISON: &str = "nothing panics while it holds the output";

fn drain(mut output: Output, (heard, changed): &(Mutex<Heard>, Condvar)) {
    while let Ok(Some((stream, bytes))) = output.read() {
        heard.lock().expect(POISON).take(stream, bytes);
        changed.notify_all();
    }
    heard.lock().expect(POISON).is_drained = true;
    changed.notify_all();
}

/// Those of a process and its descendants, parents first.
pub(crate) fn processes(pid: u32) -> impl Iterator<Item = Process> {
    firsthand_sys::family(pid).into_iter().filter_map(|pid| Process::open(pid).ok())
}

/// Where a process or one of its descendants listens.
pub(crate) fn port_of(pid: u32, bounds: Bounds<'_>) -> Result<u16, Failure> {
    let ports = || {
        let mut ports: Vec<_> =
            processes(pid).flat_map(|process| process.listening_addresses()).map(|at| at.port()).collect();
        ports.sort_unstable();
        ports.dedup();
        Some(ports).filter(|ports| !ports.is_empty())
    };
    match bounds.poll("it to listen on a port", ports)?[..] {
        [port] => Ok(port),
        ref several => {
            Err(step_failed(format!("it listens on several ports: {several:?}"), "write the one you mean for {port}"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_found_across_reads_and_only_on_standard_output() {
        let mut heard = Heard { awaited: Some("opened".to_owned()), ..Heard::default() };
        heard.take(Stream::Stderr, b"opened");
        heard.take(Stream::Stdout, &[&[b'x'; 100_000][..], b"ope"].concat());
        assert!(heard.awaited.is_some() && heard.tail.len() == TAIL_BYTES);
        heard.take(Stream::Stdout, b"ned, and more");
        assert!(heard.awaited.is_none());
    }
}
