//! A progress bar, for work that takes long enough to want one.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use firsthand_heap::Progress;
use firsthand_leak::Round;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::render::{count, size};

/// Work that ends sooner draws nothing.
const DELAY: Duration = Duration::from_millis(300);
const REDRAW: Duration = Duration::from_millis(100);

/// Only its own thread draws, so a blocked terminal cannot hold up work on a paused process.
pub(crate) struct Bar {
    state: ProgressBar,
    drawer: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Bar {
    pub(crate) fn on_stderr() -> Self {
        let state = ProgressBar::hidden();
        let drawer = io::stderr().is_terminal().then(|| {
            let (stop, stopped) = mpsc::channel();
            let state = state.clone();
            let draw = move || {
                let shown = ProgressBar::with_draw_target(None, ProgressDrawTarget::stderr());
                let mut wait = DELAY;
                while stopped.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                    mirror(&state, &shown);
                    wait = REDRAW;
                }
                if wait == REDRAW {
                    shown.finish_and_clear();
                }
            };
            (stop, thread::spawn(draw))
        });
        Self { state, drawer }
    }
}

fn mirror(state: &ProgressBar, shown: &ProgressBar) {
    let total = state.length().unwrap_or(0);
    let template = if total == 0 { "{msg} {elapsed}" } else { "{msg:24} {bar:30} {percent:>3}% {elapsed}" };
    shown.set_style(ProgressStyle::with_template(template).expect("both templates are valid"));
    shown.update(|bar| {
        bar.set_len(total);
        bar.set_pos(state.position());
    });
    shown.set_message(state.message());
}

impl Progress for Bar {
    fn begin(&self, phase: &'static str, total: u64) {
        self.state.set_position(0);
        self.state.set_length(total);
        self.state.set_message(phase);
    }

    fn advance(&self, steps: u64) {
        self.state.inc(steps);
    }
}

/// A line for each round of a scenario: in one place on a terminal, and one after another in a log.
pub(crate) struct Rounds {
    bar: Bar,
    is_logged: bool,
}

impl Rounds {
    /// Whoever takes JSON through a pipe expects only errors on the other stream.
    pub(crate) fn on_stderr(is_json: bool) -> Self {
        let bar = Bar::on_stderr();
        bar.begin("starting", 0);
        Self { is_logged: bar.drawer.is_none() && !is_json, bar }
    }

    pub(crate) fn show(&self, Round { number, iterations, objects_reachable, bytes_reachable }: Round) {
        let round = match iterations {
            _ if number == 0 => "baseline".to_owned(),
            Some(iterations) if number <= iterations => format!("round {number} of {iterations}"),
            Some(_) => format!("round {number}, following growth"),
            None => format!("round {number}"),
        };
        let line = format!("{round}: {} objects, {}", count(objects_reachable), size(bytes_reachable));
        if self.is_logged {
            let _ = writeln!(io::stderr(), "{line}");
        }
        self.bar.state.set_message(line);
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        if let Some((stop, drawer)) = self.drawer.take() {
            drop(stop);
            let _ = drawer.join();
        }
    }
}
