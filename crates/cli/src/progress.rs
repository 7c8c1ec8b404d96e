//! A progress bar, for work that takes long enough to want one.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use firsthand_heap::Progress;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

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

impl Drop for Bar {
    fn drop(&mut self) {
        if let Some((stop, drawer)) = self.drawer.take() {
            drop(stop);
            let _ = drawer.join();
        }
    }
}
